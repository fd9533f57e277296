"""Muon (Jordan et al., 2024): momentum, with each weight matrix's update made nearly orthogonal.

`torch.optim.Muon` computes in bfloat16, which makes learning several times slower on processors without it,
and does not take convolutions.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from plylens.training.optimizers.parallel import ParallelMap

MOMENTUM = 0.9
ADAM_SCALE = 0.2  # the typical size of Adam's update, so that both take one learning rate
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # an odd quintic that drives singular values towards 1
ROUNDS = 4
MIN_PARALLEL = 10_000  # weights: smaller matrices would spend their time in Python


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, parallel: ParallelMap) -> None:
        super().__init__([{"params": list(matrices)}], {"lr": 0.0, "weight_decay": weight_decay})
        self._parallel = parallel

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        matrices, updates = [weights for weights in group["params"] if weights.grad is not None], []
        for weights in matrices:
            momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
            momentum.lerp_(weights.grad, 1 - MOMENTUM)
            updates.append(weights.grad.lerp(momentum, MOMENTUM).flatten(1))
        large = any(each.numel() >= MIN_PARALLEL for each in updates)
        orthogonal = self._parallel(orthogonalise, updates) if large else map(orthogonalise, updates)
        for weights, update in zip(matrices, orthogonal, strict=True):
            size = group["lr"] * ADAM_SCALE * math.sqrt(max(update.shape))
            weights.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.reshape_as(weights), alpha=size)


def orthogonalise(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix
