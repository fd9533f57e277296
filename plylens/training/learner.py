"""Fitting a network to the search's policies and values."""

import numpy as np
import torch
from torch import nn

from plylens.agents.networks import predict
from plylens.envs.game import Game
from plylens.errors import PlylensError
from plylens.training.muon import Muon
from plylens.training.replay import Samples

WEIGHT_DECAY = 0.05
MAX_GRADIENT_NORM = 1.0
WARM_UP_STEPS = 30


class Learner:
    def __init__(self, game: Game, network: nn.Module) -> None:
        self.game, self.network, self.steps = game, network.train(), 0
        self._parameters = list(network.parameters())
        self._optimizers = [
            Muon(filter(_is_matrix, self._parameters), WEIGHT_DECAY),
            torch.optim.AdamW(
                [{"params": [each for each in self._parameters if not _is_matrix(each)]}],
                weight_decay=WEIGHT_DECAY,
                fused=True,
            ),
        ]

    def step(self, batch: Samples, learning_rate: float) -> np.ndarray:
        """Take one gradient step. Return the policy's cross-entropy and the value's squared error."""
        self.steps += 1
        device = self._parameters[0].device
        observations, legal, policy, targets = (torch.from_numpy(array).to(device) for array in batch)

        logits, values = predict(self.network, observations, self.game)
        log_policy = logits.masked_fill(~legal, -torch.inf).log_softmax(dim=1).masked_fill(~legal, 0)
        losses = torch.stack([-(policy * log_policy).sum(dim=1).mean(), (values - targets).square().mean()])
        if not losses.isfinite().all():
            raise PlylensError(
                "The loss became NaN or infinite. Lower the learning rate, or check the network."
            )

        self.network.zero_grad()
        losses.sum().backward()
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM, foreach=True)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate * min(1.0, self.steps / WARM_UP_STEPS)
            optimizer.step()
        return losses.detach().float().cpu().numpy()


def _is_matrix(weights: torch.Tensor) -> bool:
    """Whether Muon suits these weights. Biases, norms and narrow heads are left to Adam."""
    return weights.ndim >= 2 and min(weights.flatten(1).shape) >= 16
