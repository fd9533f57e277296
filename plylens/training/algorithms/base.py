"""The algorithm contract: settings, a way to collect samples, and a loss."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from plylens.training.algorithms.heads import Head, as_heads
from plylens.training.settings import Settings, setting, word_or_function

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor, nn

    from plylens.agents.contract import Agent
    from plylens.agents.network_agent import NetworkAgent
    from plylens.agents.search.policies import SearchPolicy
    from plylens.envs.game import Game
    from plylens.envs.rules import Target
    from plylens.training.actors.actor import Actor, Job
    from plylens.training.actors.pools import ActorPool
    from plylens.training.actors.rollout import Network, Rollout
    from plylens.training.config import Resources
    from plylens.training.hardware.detection import Hardware

OPTIMIZERS = "muon", "adamw", "sgd"
SCHEDULES: dict[str, Callable[[float], float]] = {
    "trapezoid": lambda done: min(1.0, 2 * (1 - done)),
    "constant": lambda done: 1.0,
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}
"""From the share of the budget that is spent to a share of the peak learning rate."""


@dataclass(frozen=True, kw_only=True)
class Algorithm(Settings, ABC):
    """An on-policy learner: each iteration collects samples, learns from them, and drops them.

    Subclass it as a frozen dataclass, and write `collect` and `losses`.
    """

    games: int = setting(512, "Games that are played side by side.", limits=(1, 65_536))
    moves: int = setting(16, "Moves that the learner makes in each game in one iteration.", limits=(1, 4096))
    batch_size: int = setting(1024, "Samples in each gradient step.", limits=(2, 1_000_000))
    epochs: int = setting(1, "How many times a sample is learned from.", limits=(1, 100))
    optimizer: str | Callable[..., Any] = setting(
        "muon",
        "Muon takes the weight matrices, and AdamW the rest.",
        choices=OPTIMIZERS,
        check=partial(word_or_function, OPTIMIZERS),
    )
    learning_rate: float = setting(0.01, "The peak learning rate.", limits=(1e-8, 1))
    schedule: str | Callable[[float], float] = setting(
        "trapezoid",
        "How the rate falls. A trapezoid falls to zero over the second half.",
        choices=[*SCHEDULES],
        check=partial(word_or_function, [*SCHEDULES]),
    )
    warmup_steps: int = setting(30, "Steps over which the rate first rises.", limits=(0, 1_000_000))
    weight_decay: float = setting(0.05, "Weight decay, for each unit of learning rate.", limits=(0, 100))
    max_grad_norm: float = setting(1.0, "Gradients are clipped to this norm.", limits=(1e-6, 1e12))
    heads: tuple[Head, ...] = setting(
        (), "The game's auxiliary targets to learn too.", kind=tuple[str, ...], check=as_heads
    )

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def search_policy(self) -> SearchPolicy | None:
        """If it plays by tree search, which a game may refuse and a GPU may run."""
        return None

    @abstractmethod
    def collect(self, network: Network, actor: Actor) -> Rollout:
        """Play on in the actor's games, and return `rollout.samples(...)`. It may run on another machine."""

    @abstractmethod
    def losses(self, outputs: Mapping[str, Tensor], batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Return means over the rows: `loss`, which is descended, and any others, which are recorded.

        `outputs` are the network's, and `log_policy`, which is 0 for illegal moves. `batch` has the fields
        of the samples, and may be any part of a batch.
        """

    def prepare(self, samples: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """See all of an iteration's samples at once before they are used, as to normalise advantages."""
        return samples

    def defaults(self, game: Game, resources: Resources) -> dict[str, Any]:
        """Defaults of its own settings or of the run's that differ from the declared ones."""
        return {}

    def targets(self, game: Game) -> dict[str, Target]:
        """Facts about the end of each sample's game. Each is a field, filled in once that has `ended`."""
        return {head.name: head.target_in(game) for head in self.heads}

    def outputs(self, game: Game) -> dict[str, tuple[int, ...]]:
        """The shapes of the network's outputs, other than `logits` and `value`."""
        return {head.name: head.target_in(game).shape for head in self.heads}

    def bytes_a_game(self, game: Game) -> int:
        """The working memory that `collect` needs for each game, besides its samples."""
        return 0

    def jobs(self, pool: ActorPool, hardware: Hardware) -> Callable[[nn.Module], Job]:
        """Return what turns each iteration's network into the job that the actors do."""
        from plylens.agents.networks.inference import NetworkEvaluator  # imports torch

        frozen = partial(NetworkEvaluator, pool.actors[0].game, device=hardware.playing_device)
        return lambda network: partial(self.collect, frozen(network).outputs)


@dataclass(frozen=True, kw_only=True)
class OffPolicyAlgorithm(Algorithm):
    """One that learns from a replay buffer, while the next games are played."""

    replay_size: int | None = setting(
        None,
        "The most samples in the replay buffer. By default, a million or 256 MB.",
        kind=int,
        limits=(1, 100_000_000),
    )
    replay_window: float = setting(
        0.35, "The share of all samples so far that is drawn from, newest first.", limits=(0, 1)
    )
    symmetries: bool = setting(True, "Draw samples under the game's symmetries.")
    grows: bool = setting(False, "Double moves and batch_size at 250,000 and at 3 million samples.")
    promote: float | None = setting(
        None,
        "Replace the best network only with one that scores this much against it.",
        kind=float,
        limits=(0, 1),
    )

    layouts: ClassVar[Mapping[str, str | None]] = {}
    """How symmetries change further fields: as an "observation", "board", "moves" or "move", or None."""

    def contender(self, agent: NetworkAgent) -> Agent:
        """How a network plays when it is to be promoted."""
        return agent
