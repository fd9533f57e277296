"""Proximal policy optimisation (PPO), and A2C as its special case."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from plylens.training.algorithms.base import Algorithm
from plylens.training.settings import setting

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

    from plylens.envs.game import Game
    from plylens.training.actors.actor import Actor
    from plylens.training.actors.rollout import Network, Rollout, Step
    from plylens.training.config import Resources


@dataclass(frozen=True, kw_only=True)
class PPO(Algorithm):
    clip: float = setting(0.2, "How far a step may move the probability ratio from 1.", limits=(0, 1000))
    gae_lambda: float = setting(0.8, "Lambda in generalised advantage estimation.", limits=(0, 1))
    entropy: float = setting(0.1, "The weight of the entropy bonus.", limits=(0, 10))
    discount: float = setting(1.0, "What a reward is worth one move earlier.", limits=(0, 1))

    def defaults(self, game: Game, resources: Resources) -> dict[str, Any]:
        # Without search, a learner meets tactics only where play leads it, so its openings are longer.
        own: dict[str, Any] = {"iterations": 200, "opponents": ("self", "past"), "weights": (3.0, 1.0)}
        if game.compiled:
            own["opening_share"] = 0.6
        else:  # samples cost a hundred times more, so there are fewer, and each is used more
            own |= {
                "iterations": 50,
                "games": 64,
                "moves": 32,
                "batch_size": 512,
                "epochs": 4,
                "learning_rate": 3e-3,
            }
        # With no opponent's moves to add noise, advantages can look further.
        return own | ({"gae_lambda": 0.95, "discount": 0.99, "entropy": 0.01} if game.players == 1 else {})

    def collect(self, network: Network, actor: Actor) -> Rollout:
        def act(step: Step) -> dict[str, np.ndarray]:
            outputs = network(step.observations)
            policy = step.softmax(outputs["logits"])
            moves = step.sample(policy)
            return {
                "moves": moves,
                "probability": policy[range(len(moves)), moves],
                "value": outputs["value"],
            }

        rollout = actor.rollout(act)
        returns = rollout.lambda_returns(rollout["value"], network, self.gae_lambda, self.discount)
        advantage = (returns - rollout["value"])[..., 0]
        return rollout.samples("moves", "probability", advantage=advantage, value=returns)

    def prepare(self, samples: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        advantage, value = samples["advantage"], samples["value"]
        # Measured against the targets' own variance, the value loss weighs the same on any scale of rewards.
        return samples | {
            "advantage": (advantage - advantage.mean()) / (advantage.std() + 1e-8),
            "value_weight": (1 / value.var().clip(1e-4)).repeat(len(value)),
        }

    def losses(self, outputs: Mapping[str, Tensor], batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        log_policy, advantage = outputs["log_policy"], batch["advantage"]
        ratio = log_policy.gather(1, batch["moves"][:, None])[:, 0].exp() / batch["probability"]
        policy_loss = (
            -(ratio * advantage).minimum(ratio.clamp(1 - self.clip, 1 + self.clip) * advantage).mean()
        )
        value_loss = (outputs["value"] - batch["value"]).square().mean()
        entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()
        loss = policy_loss + batch["value_weight"][0] * value_loss - self.entropy * entropy
        return {"loss": loss, "policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}


@dataclass(frozen=True, kw_only=True)
class A2C(PPO):
    """One step on all of an iteration's samples, in which clipping never bites. So these are no settings."""

    batch_size: ClassVar[int] = 2**62  # type: ignore[misc]
    epochs: ClassVar[int] = 1  # type: ignore[misc]
    clip: ClassVar[float] = 1.0  # type: ignore[misc]

    def defaults(self, game: Game, resources: Resources) -> dict[str, Any]:
        uncompiled = {"iterations": 400, "games": 32, "moves": 8, "learning_rate": 1e-3}
        return super().defaults(game, resources) | (
            {"iterations": 1200, "moves": 4} if game.compiled else uncompiled
        )
