"""Asking a network about observations, from NumPy."""

import copy

import numpy as np
import torch
from torch import nn

from plylens.agents.networks.architectures import named_outputs, predict
from plylens.agents.networks.devices import device_of, memory_advice
from plylens.agents.networks.threads import torch_threads, usable_cores
from plylens.envs.game import Game
from plylens.errors import PlylensError

RULED_OUT = -1e30  # a logit
MASKED = -1e3  # below this, a logit is how a network rules out a move
NOT_FINITE = "The network returned NaN or infinity. Its weights or its input are broken."


class NetworkEvaluator:
    """A frozen copy of a network. The original keeps its mode and may go on learning."""

    def __init__(
        self, game: Game, network: nn.Module, batch_size: int = 512, *, device: torch.device | None = None
    ) -> None:
        self.game, self.batch_size = game, batch_size
        with memory_advice(), torch.inference_mode(False):  # its tensors could not be recorded
            self.network = copy.deepcopy(network).eval().to(device)
        self.device = device_of(self.network)

    def __call__(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return logits [rows, moves] and values [rows, players], in the game's own units."""
        outputs = np.empty((len(observations), self.game.moves + self.game.players), np.float32)
        logits, values = outputs[:, : self.game.moves], outputs[:, self.game.moves :]
        for start in range(0, len(observations), self.batch_size):
            rows = slice(start, start + self.batch_size)
            logits[rows], values[rows] = self.forward(observations[rows])
        if not np.isfinite(outputs).all():
            np.maximum(logits, RULED_OUT, out=logits)  # a network may rule out a move with minus infinity
            if not np.isfinite(outputs).all():
                raise PlylensError(NOT_FINITE)
        return logits, values * self.game.rules.max_return

    def outputs(self, observations: np.ndarray) -> dict[str, np.ndarray]:
        """All of the network's outputs by name, in its own units."""
        with torch.inference_mode(), memory_advice():
            found = named_outputs(self.network, torch.from_numpy(observations), self.game)
            arrays = {name: each.float().cpu().numpy() for name, each in found.items()}
        arrays["logits"] = np.maximum(arrays["logits"], RULED_OUT)
        if not all(np.isfinite(each).all() for each in arrays.values()):
            raise PlylensError(NOT_FINITE)
        return arrays

    def forward(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with torch.inference_mode(), memory_advice(), torch_threads(usable_cores()):
            logits, values = predict(self.network, torch.from_numpy(observations), self.game)
            return logits.float().cpu().numpy(), values.float().cpu().numpy()

    @torch.no_grad()
    def predict(self, observations: torch.Tensor) -> torch.Tensor:
        """[rows, moves + players]: the same answers side by side, unchecked and still on the device."""
        logits, values = predict(self.network, observations, self.game)
        return torch.cat(
            [logits.float().clamp(min=RULED_OUT), values.float() * self.game.rules.max_return], 1
        )


def is_roughly(found: np.ndarray, exact: np.ndarray, share: float) -> bool:
    """Whether outputs are off by at most a share of their size, to which masked logits add nothing."""
    kept = exact > MASKED
    if not np.array_equal(kept, found > MASKED):
        return False
    return bool(np.abs(found[kept] - exact[kept]).sum() <= share * np.abs(exact[kept]).sum())
