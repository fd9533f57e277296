"""Asking a network about observations, from NumPy."""

import copy

import numpy as np
import torch
from torch import nn

from plylens.agents.networks import predict
from plylens.envs.game import Game
from plylens.errors import PlylensError


def masked_softmax(logits: np.ndarray, legal: np.ndarray) -> np.ndarray:
    logits = np.where(legal, logits, -np.inf)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


class NetworkEvaluator:
    """A frozen copy of a network. The original keeps its mode and may go on learning."""

    def __init__(self, game: Game, network: nn.Module, batch_size: int = 512) -> None:
        self.game, self.batch_size = game, batch_size
        self.network = copy.deepcopy(network).eval()

    def __call__(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return logits [rows, moves] and values [rows, players], in the game's own units."""
        logits = np.empty((len(observations), self.game.moves), np.float32)
        values = np.empty((len(observations), self.game.players), np.float32)
        with torch.inference_mode():
            for start in range(0, len(observations), self.batch_size):
                rows = slice(start, start + self.batch_size)
                outputs = predict(self.network, torch.from_numpy(observations[rows]), self.game)
                logits[rows], values[rows] = (output.float().cpu().numpy() for output in outputs)
        np.maximum(logits, -1e30, out=logits)  # a network may rule out a move with minus infinity
        if not (np.isfinite(logits).all() and np.isfinite(values).all()):
            raise PlylensError("The network returned NaN or infinity. Its weights or its input are broken.")
        return logits, values * self.game.rules.max_return
