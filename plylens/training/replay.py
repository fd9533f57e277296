"""The replay buffer. It keeps positions, which are small, and makes observations when they are drawn."""

from typing import NamedTuple

import numpy as np

from plylens.envs.game import Game
from plylens.training.selfplay import Samples, remove_some_pieces

MAX_POSITIONS = 1_000_000
MAX_BYTES = 512 * 2**20
WINDOW = 0.5  # the share of all positions so far that is drawn from, newest first
MASKED_SHARE = 0.05  # of the samples, in games where an explanation hides the owners of pieces


class Minibatch(NamedTuple):
    observations: np.ndarray
    legal: np.ndarray
    policy: np.ndarray
    values: np.ndarray


class Replay:
    def __init__(self, game: Game) -> None:
        self.game, self.added, self._newest = game, 0, 0
        position_bytes = game.dtype.itemsize + 4 * (game.moves + game.players)
        self.capacity = min(MAX_POSITIONS, MAX_BYTES // position_bytes)
        self._ring = Samples(
            np.zeros(self.capacity, game.dtype),
            np.zeros((self.capacity, game.moves), np.float32),
            np.zeros((self.capacity, game.players), np.float32),
        )

    def add(self, samples: Samples) -> None:
        self._newest = len(samples.positions)
        rows = (self.added + np.arange(self._newest)) % self.capacity
        for store, new in zip(self._ring, samples, strict=True):
            store[rows] = new
        self.added += self._newest

    def draw(self, count: int, rng: np.random.Generator) -> Minibatch:
        """Draw recent positions, each under a random symmetry."""
        game = self.game
        window = min(self.capacity, max(self._newest, int(WINDOW * self.added)))
        rows = (self.added - 1 - rng.integers(window, size=count)) % self.capacity
        positions, policy, values = (store.take(rows, axis=0) for store in self._ring)
        legal = game.legal(positions)
        if game.rules.pieces and game.rules.pieces.hides_owner:
            positions = remove_some_pieces(game, positions, MASKED_SHARE, rng)
        observations = game.observe(positions)

        # The rows are in random order, so each symmetry can take a fixed share of them, from a random start.
        flat, symmetries = observations.reshape(count, -1), list(zip(*game.symmetries, strict=True))
        for offset, (entries, moves) in zip(rng.permutation(len(symmetries)), symmetries, strict=True):
            share = slice(offset, None, len(symmetries))
            flat[share] = flat[share].take(entries, axis=1)
            legal[share], policy[share] = legal[share].take(moves, axis=1), policy[share].take(moves, axis=1)
        return Minibatch(observations, legal, policy, values)
