"""AlphaZero: play with search, then teach the network what the search found."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from plylens.errors import PlylensError
from plylens.training.algorithms.base import OffPolicyAlgorithm
from plylens.training.settings import setting, word

if TYPE_CHECKING:
    from torch import Tensor, nn

    from plylens.agents.contract import Agent
    from plylens.agents.network_agent import NetworkAgent
    from plylens.agents.search.policies import SearchPolicy
    from plylens.envs.game import Game
    from plylens.envs.rules import Target
    from plylens.training.actors.actor import Actor, Job
    from plylens.training.actors.pools import ActorPool
    from plylens.training.actors.rollout import Rollout
    from plylens.training.config import Resources
    from plylens.training.hardware.detection import Hardware

SEARCHES = "gumbel", "puct"
EDGE_BYTES = 56  # in a tree, which is copied as it grows
MAX_GPU_GAMES = 8192
GPU_BYTES_A_GAME, GPU_BYTES_AN_EDGE = 4 * 2**20, 256  # for the network, and for each move and simulation


def _search(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return word(SEARCHES, name, value)
    from plylens.agents.search.policies import SearchPolicy

    if not isinstance(value, SearchPolicy):
        raise PlylensError(f"{name} must be gumbel, puct or a search policy such as Puct(), not {value!r}.")
    return value


@dataclass(frozen=True, kw_only=True)
class AlphaZero(OffPolicyAlgorithm):
    search: str | SearchPolicy = setting("gumbel", "Self-play's search.", choices=SEARCHES, check=_search)
    simulations: int = setting(32, "Simulations for each move.", limits=(2, 10_000))
    root_noise: float | None = setting(
        None,
        "The search's noise: Gumbel's scale, or PUCT's share of Dirichlet noise.",
        kind=float,
        limits=(0, 1000),
    )
    exploration: float | None = setting(
        None,
        "The share of moves that are drawn uniformly. It is 0.1 without chance or secrets.",
        kind=float,
        limits=(0, 1),
    )
    value_target: str = setting(
        "td",
        "TD(lambda) over search values, the search's value, or the outcome.",
        choices=("td", "search", "outcome"),
    )
    td_lambda: float | None = setting(
        None, "Lambda in TD(lambda). By default it follows the games' length.", kind=float, limits=(0, 1)
    )

    @property
    def search_policy(self) -> SearchPolicy:
        from plylens.agents.search.policies import Gumbel, Puct

        named = {"gumbel": Gumbel(), "puct": Puct(1.5, noise=0.25, temperature=1)}
        policy: Any = named[self.search] if isinstance(self.search, str) else self.search
        if self.root_noise is not None and "noise" not in policy.__dataclass_fields__:
            raise PlylensError(f"{type(policy).__name__} has no noise for root_noise to set.")
        return policy if self.root_noise is None else replace(policy, noise=self.root_noise)

    def defaults(self, game: Game, resources: Resources) -> dict[str, Any]:
        own = {"epochs": 4, "grows": self.moves is None and self.batch_size is None}
        if not game.compiled:  # samples cost a hundred times more, so there are fewer, and each is used more
            return own | {"games": 16, "moves": 48, "simulations": 8, "batch_size": 256, "epochs": 12}
        if not resources.gpu_bytes:
            return own
        simulations = self.simulations or self.declarations()["simulations"].default
        each = max(GPU_BYTES_A_GAME, GPU_BYTES_AN_EDGE * game.moves * simulations)
        games = min(MAX_GPU_GAMES, 1 << max(1, resources.gpu_bytes // each).bit_length() - 1)
        return own | {"games": games, "batch_size": max(games, 1024), "grows": False}

    def collect(self, network: Any, actor: Actor) -> Rollout:
        """`network` is an evaluator for search, or on a GPU the actor's own search."""
        from plylens.training.algorithms.selfplay import self_play

        return self_play(self, network, actor)

    def jobs(self, pool: ActorPool, hardware: Hardware) -> Callable[[nn.Module], Job]:
        from plylens.training.algorithms.selfplay import GpuJobs, cpu_job

        if hardware.trees_on_gpu:
            return GpuJobs(self, pool)
        return lambda network: cpu_job(self, network, pool, hardware.playing_device)

    def losses(self, outputs: Mapping[str, Tensor], batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        target = batch["value"]
        if self.value_target == "outcome":  # until a game ends, and if it is cut off, TD(lambda) stands in
            target = (batch["outcome"] - batch["earned"]).where(batch["ended"][:, None], target)
        policy_loss = -(batch["policy"] * outputs["log_policy"]).sum(dim=1).mean()
        value_loss = (outputs["value"] - target).square().mean()
        return {"loss": policy_loss + value_loss, "policy_loss": policy_loss, "value_loss": value_loss}

    def targets(self, game: Game) -> dict[str, Target]:
        from plylens.training.algorithms.selfplay import outcome

        return super().targets(game) | ({"outcome": outcome(game)} if self.value_target == "outcome" else {})

    def bytes_a_game(self, game: Game) -> int:
        return EDGE_BYTES * game.moves * (self.simulations + 1)

    def contender(self, agent: NetworkAgent) -> Agent:
        """It searches without the solver, which would hide the difference between two networks."""
        from plylens.agents.search.policies import Puct

        return type(agent)(agent.game, agent.network, self.simulations, Puct(proofs=False))
