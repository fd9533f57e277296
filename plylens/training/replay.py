"""The replay buffer: the newest samples, drawn under random symmetries."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from plylens.agents.networks.devices import CPU
from plylens.envs.game import Game

MAX_SAMPLES = 1_000_000
MAX_BYTES = 256 * 2**20
ROOMY = 4  # times as much, for a GPU that plays as many more games
WINDOW = 0.35  # the share of all samples so far that is drawn from, newest first


class Samples(NamedTuple):
    observations: np.ndarray  # [rows, *observation]
    legal: np.ndarray  # [rows, moves]
    policy: np.ndarray  # [rows, moves], all zero where every move loses
    values: np.ndarray  # [rows, players]: what is still to be earned, in max returns, the mover's first


def sample_bytes(game: Game) -> int:
    return 4 * math.prod(game.rules.observation) + 5 * game.moves + 4 * game.players


class Replay:
    def __init__(self, game: Game, device: torch.device = CPU, *, roomy: bool = False) -> None:
        self.added, self._window, self._device = 0, 0, device
        self.capacity = min(MAX_SAMPLES, MAX_BYTES // sample_bytes(game)) * (ROOMY if roomy else 1)
        shapes = game.rules.observation, (game.moves,), (game.moves,), (game.players,)
        self._ring = [
            torch.empty(self.capacity, *shape, dtype=dtype, device=device)
            for shape, dtype in zip(shapes, (torch.float, torch.bool, torch.float, torch.float), strict=True)
        ]
        self._entries, self._moves = (torch.as_tensor(each, device=device) for each in game.symmetries)

    def add(self, samples: Samples) -> None:
        count = len(samples.legal)
        kept = min(count, self.capacity)
        rows = self._rows(self.added + np.arange(count - kept, count))
        for store, new in zip(self._ring, samples, strict=True):
            store.index_copy_(0, rows, torch.from_numpy(new[count - kept :]).to(store))
        self.added += count
        # The window never reaches back to a sample that has left it, so checkpoints need only the window.
        self._window = min(self.capacity, self._window + count, max(count, int(WINDOW * self.added)))

    def draw(self, count: int, rng: np.random.Generator) -> list[torch.Tensor]:
        """Return the fields of `Samples`, on the buffer's device."""
        rows = self._rows(self.added - 1 - rng.integers(self._window, size=count))
        observations, legal, policy, _ = batch = [store.index_select(0, rows) for store in self._ring]
        # The rows are in random order, so each symmetry can take an even share of them.
        turned = (observations.view(count, -1), self._entries), (legal, self._moves), (policy, self._moves)
        for offset, symmetry in enumerate(rng.permutation(len(self._moves)).tolist()):
            for tensor, orders in turned if symmetry else ():  # the first is the identity
                share = tensor[offset :: len(orders)]
                share.copy_(share.gather(1, orders[symmetry].expand_as(share)))
        return batch

    def state(self) -> dict[str, Any]:
        rows = self._rows(np.arange(self.added - self._window, self.added))
        return {"added": self.added, "window": [store[rows].cpu().numpy() for store in self._ring]}

    def restore(self, state: Mapping[str, Any]) -> None:
        window = Samples(*state["window"])
        self.added = state["added"] - len(window.legal)
        self.add(window)
        self._window = min(len(window.legal), self.capacity)

    def _rows(self, numbers: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(numbers % self.capacity).to(self._device)
