"""The replay buffer: the newest samples, drawn under random symmetries."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from plylens.envs.game import Game

MAX_SAMPLES = 1_000_000
MAX_BYTES = 256 * 2**20
WINDOW = 0.35  # the share of all samples so far that is drawn from, newest first


class Samples(NamedTuple):
    observations: np.ndarray  # [rows, *observation]
    legal: np.ndarray  # [rows, moves]
    policy: np.ndarray  # [rows, moves], all zero where every move loses
    values: np.ndarray  # [rows, players]: what is still to be earned, in max returns, the mover's first


class Replay:
    def __init__(self, game: Game) -> None:
        self.game, self.added, self._window = game, 0, 0
        sample_bytes = 4 * math.prod(game.rules.observation) + 5 * game.moves + 4 * game.players
        self.capacity = min(MAX_SAMPLES, MAX_BYTES // sample_bytes)
        self._ring = Samples(
            np.zeros((self.capacity, *game.rules.observation), np.float32),
            np.zeros((self.capacity, game.moves), np.bool_),
            np.zeros((self.capacity, game.moves), np.float32),
            np.zeros((self.capacity, game.players), np.float32),
        )

    def add(self, samples: Samples) -> None:
        count = len(samples.legal)
        rows = (self.added + np.arange(count)) % self.capacity
        for store, new in zip(self._ring, samples, strict=True):
            store[rows] = new
        self.added += count
        # The window never reaches back to a sample that has left it, so checkpoints need only the window.
        self._window = min(self.capacity, self._window + count, max(count, int(WINDOW * self.added)))

    def draw(self, count: int, rng: np.random.Generator) -> Samples:
        rows = (self.added - 1 - rng.integers(self._window, size=count)) % self.capacity
        batch = Samples(*(store.take(rows, axis=0) for store in self._ring))
        # The rows are in random order, so each symmetry can take an even share of them.
        flat, (entries, moves) = batch.observations.reshape(count, -1), self.game.symmetries
        for offset, symmetry in enumerate(rng.permutation(len(moves))):
            share = slice(offset, None, len(moves))
            for array, order in ((flat, entries), (batch.legal, moves), (batch.policy, moves)):
                array[share] = array[share].take(order[symmetry], axis=1)
        return batch

    def state(self) -> dict[str, Any]:
        rows = np.arange(self.added - self._window, self.added) % self.capacity
        return {"added": self.added, "window": [store[rows] for store in self._ring]}

    def restore(self, state: Mapping[str, Any]) -> None:
        window = Samples(*state["window"])
        self.added = state["added"] - len(window.legal)
        self.add(window)
        self._window = len(window.legal)
