"""The replay buffer: the newest samples, drawn under random symmetries."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plylens.agents.networks.devices import CPU
from plylens.envs.game import Game
from plylens.errors import PlylensError
from plylens.training.algorithms.base import OffPolicyAlgorithm

MAX_SAMPLES, MAX_BYTES = 1_000_000, 256 * 2**20
ROOMY = 4  # times as much, for a GPU that plays as many more games
KINDS = "observation", "board", "moves", "move"
LAYOUTS = {
    "observations": "observation",
    "legal": "moves",
    "policy": "moves",
    "moves": "move",
} | dict.fromkeys(("value", "episode", "mover"))
FIRST_FIELDS = "observations", "legal", "policy", "value"  # of a checkpoint that names none


def sample_bytes(samples: Mapping[str, Any]) -> int:
    return sum(each[0].nbytes for each in samples.values())


class Replay:
    """A ring of whatever fields the first samples have."""

    def __init__(
        self, game: Game, algo: OffPolicyAlgorithm, device: torch.device = CPU, *, roomy: bool = False
    ) -> None:
        self._game, self._algo, self._device, self._roomy = game, algo, device, roomy
        self.added = self._window = self._capacity = 0
        self._ring: dict[str, Tensor] = {}
        self._orders: dict[str, Tensor] = {}
        """For each field that symmetries change, one row of indices for each symmetry."""

    @property
    def stored(self) -> dict[str, Tensor]:
        """Views of the samples, which may be changed in place."""
        return {name: store[: self.added] for name, store in self._ring.items()}

    def add(self, samples: Mapping[str, np.ndarray]) -> None:
        if not self._ring:
            self._allocate(samples)
        count = len(samples["legal"])
        kept = min(count, self._capacity)
        rows = self._rows(self.added + np.arange(count - kept, count))
        for name, store in self._ring.items():
            store.index_copy_(0, rows, torch.from_numpy(samples[name][count - kept :]).to(store))
        self.added += count
        # The window never reaches back to a sample that has left it, so checkpoints need only the window.
        wanted = max(count, int(self._algo.replay_window * self.added))
        self._window = min(self._capacity, self._window + count, wanted)

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, Tensor]:
        rows = self._rows(self.added - 1 - rng.integers(self._window, size=count))
        batch = {name: store.index_select(0, rows) for name, store in self._ring.items()}
        # The rows are in random order, so each symmetry can take an even share of them.
        for offset, symmetry in enumerate(rng.permutation(len(self._orders.get("legal", ()))).tolist()):
            for name, orders in self._orders.items() if symmetry else ():  # the first is the identity
                share, order = batch[name].view(count, -1)[offset :: len(orders)], orders[symmetry]
                share.copy_(
                    order[share] if self._layouts[name] == "move" else share.gather(1, order.expand_as(share))
                )
        return batch

    def state(self) -> dict[str, Any]:
        rows = self._rows(np.arange(self.added - self._window, self.added))
        window = [store[rows].cpu().numpy() for store in self._ring.values()]
        return {"added": self.added, "window": window, "fields": list(self._ring)}

    def restore(self, state: Mapping[str, Any]) -> None:
        window = dict(zip(state.get("fields", FIRST_FIELDS), state["window"], strict=True))
        self.added = state["added"] - len(window["legal"])
        self.add(window)
        self._window = min(len(window["legal"]), self._capacity)

    def _allocate(self, samples: Mapping[str, np.ndarray]) -> None:
        fitting = min(MAX_SAMPLES, MAX_BYTES // sample_bytes(samples)) * (ROOMY if self._roomy else 1)
        self._capacity = self._algo.replay_size or fitting
        for name, array in samples.items():
            dtype = torch.from_numpy(array).dtype
            self._ring[name] = torch.empty(self._capacity, *array.shape[1:], dtype=dtype, device=self._device)
        if self._algo.symmetries and self._game.rules.symmetries:
            self._layouts = _layouts(self._game, self._algo, samples)
            for name, layout in self._layouts.items():
                order = _order(self._game, layout, name, samples[name][0].size)
                self._orders[name] = torch.as_tensor(order, device=self._device)

    def _rows(self, numbers: np.ndarray) -> Tensor:
        return torch.from_numpy(numbers % self._capacity).to(self._device)


def _layouts(game: Game, algo: OffPolicyAlgorithm, samples: Mapping[str, np.ndarray]) -> dict[str, str]:
    """Say how symmetries change each field that they do, and refuse to guess at one that they might."""
    known = {**LAYOUTS, **algo.layouts} | {name: target.layout for name, target in algo.targets(game).items()}
    sizes = {game.moves, math.prod(game.rules.observation[-2:])} - {1, game.players}
    for name in samples.keys() - known:
        if samples[name].dtype.kind in "iu" or any(samples[name][0].size % size == 0 for size in sizes):
            raise PlylensError(f"Say in layouts how symmetries change {name}: as one of {[*KINDS, None]}.")
    return {name: layout for name in samples if (layout := known.get(name))}


def _order(game: Game, layout: str, name: str, size: int) -> np.ndarray:
    """[symmetries, size]: where each entry comes from, or for a move what it becomes."""
    entries, moves = game.symmetries
    cells = math.prod(game.rules.observation[-2:])
    if layout == "move":
        return moves.argsort(axis=1)
    order = {"observation": entries, "moves": moves, "board": entries[:, :cells] % cells}.get(layout)
    if order is None or size % order.shape[1]:
        raise PlylensError(f"{name}, with {size} entries, cannot be laid out as {layout}.")
    return np.hstack([first + order for first in range(0, size, order.shape[1])])  # each plane alike
