"""Gradient steps on a policy-value network."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from plylens.agents.networks.architectures import predict
from plylens.envs.game import Game
from plylens.errors import PlylensError
from plylens.training.optimizers.gradients import ShardedGradients
from plylens.training.optimizers.muon import Muon

Losses: TypeAlias = Callable[..., list[Tensor]]
"""From log-probabilities, values and a batch's other fields to means: the loss to descend, then its parts.

An illegal move's log-probability is 0, so that products stay finite.
"""

WEIGHT_DECAY = 0.05
MAX_GRADIENT_NORM = 1.0
WARM_UP_STEPS = 30


class Learner:
    def __init__(self, game: Game, network: nn.Module) -> None:
        self.game, self.network, self.steps = game, network.train(), 0
        self._parameters = list(network.parameters())
        if not self._parameters:
            raise PlylensError("The network has no parameters to train.")
        others = [each for each in self._parameters if not _is_matrix(each)]
        self._optimizers = [
            Muon(filter(_is_matrix, self._parameters), WEIGHT_DECAY),
            torch.optim.AdamW([{"params": others}], weight_decay=WEIGHT_DECAY, fused=True),
        ]

    def tensors(self, *arrays: np.ndarray) -> list[Tensor]:
        # A copy is aligned alike in every run, and some sums round by alignment.
        return [torch.tensor(array, device=self._parameters[0].device) for array in arrays]

    def descend(
        self, losses: Losses, batch: Sequence[Tensor], learning_rate: float, threads: int = 1
    ) -> list[float]:
        """Take one step on observations, legal moves and any other fields. Return the loss's parts."""

        def of_shard(network: nn.Module, shard: Sequence[Tensor]) -> Tensor:
            observations, legal, *others = shard
            logits, values = predict(network, observations, self.game)
            log_policy = logits.masked_fill(~legal, -torch.inf).log_softmax(dim=1).masked_fill(~legal, 0)
            return torch.stack(losses(log_policy, values, *others))

        loss, *figures = self._gradients(of_shard, batch, threads)
        norm = nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM, foreach=not loss.is_mps)
        if not (loss + norm).isfinite():
            raise PlylensError(
                "The loss became NaN or infinite. The last checkpoint is kept. "
                "Start a new run from it with --init and a lower --learning-rate."
            )
        self.steps += 1
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate * min(1.0, self.steps / WARM_UP_STEPS)
            optimizer.step()
        return [each.item() for each in figures]

    @cached_property
    def _gradients(self) -> ShardedGradients:
        """Made at the first step, when the algorithm has set the network's mode."""
        return ShardedGradients(self.game, self.network)

    def state(self) -> dict[str, Any]:
        moments = [optimizer.state_dict()["state"] for optimizer in self._optimizers]
        return {"network": self.network.state_dict(), "steps": self.steps, "moments": moments}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self.steps = state["steps"]
        for optimizer, moments in zip(self._optimizers, state["moments"], strict=True):
            by_index = {int(index): moment for index, moment in moments.items()}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": by_index})
            for weights, loaded in optimizer.state.items():  # fused steps need the weights' memory layout
                for name in (name for name, moment in loaded.items() if moment.ndim):
                    loaded[name] = torch.empty_like(weights).copy_(loaded[name])


def _is_matrix(weights: Tensor) -> bool:
    """Whether Muon suits these weights. Biases, norms and narrow heads are left to Adam."""
    return weights.ndim >= 2 and min(weights.flatten(1).shape) >= 16
