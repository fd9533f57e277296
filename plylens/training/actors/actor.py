"""The games that a learner trains on. Each that ends is restarted against a new opponent."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions, copy_of, lead
from plylens.envs.records.serialization import pack, unpack
from plylens.envs.wrappers.opposed import EVERY_SEAT, Tables
from plylens.errors import PlylensError
from plylens.training.actors.league import Draw, League
from plylens.training.evaluation.stakes import margin_points, rivals_return
from plylens.training.recipe import SELF

THINNED_SHARE = 0.1  # of the openings, in games where an explanation takes pieces off the board


class Practice(Tables):
    def __init__(self, league: League, count: int, rng: np.random.Generator) -> None:
        super().__init__(league.game, count)
        self.league, self.rng, self.draw = league, rng, Draw(league)
        self.slots = np.zeros(count, np.int64)
        self.games_finished = self._plies_finished = 0
        self._rewarded = False
        # Where the board starts empty, taking pieces off leaves a position that can be played on.
        game, pieces = self.game, self.game.rules.pieces
        self._thins = pieces and not pieces.hides_owner and not game.pieces(game.start(1, 0)).any()
        self.deal(np.arange(count), rng)

    @property
    def mean_length(self) -> float:
        """The plies of an average game so far. A game that was cut off counts as none."""
        return self._plies_finished / max(self.games_finished, 1)

    @property
    def has_results(self) -> bool:
        """Whether any game has reached its end, or paid anything on the way."""
        return self._rewarded or self._plies_finished > 0

    def show(self, positions: Positions) -> np.ndarray:
        """Observe positions for learning, a few of them with owners hidden as an explanation hides them."""
        game, share = self.game, self.league.recipe.masked_share
        if share and game.rules.pieces and game.rules.pieces.hides_owner:
            positions = remove_some_pieces(game, positions, share, self.rng)
        return game.observe(positions)

    def advance(self, moves: np.ndarray) -> Positions:
        """Play the learner's moves and any replies. Return where they led, and replace finished games."""
        game, self.positions = self.game, copy_of(self.positions)
        self.step(np.arange(len(moves)), moves, self.rng)
        after, ended = self.positions, np.flatnonzero(game.finished(self.positions))
        paid = after["returns"][~self.forfeited]
        if not game.foreign and not game.within_max_return(paid):  # a foreign game's bound is a guess
            largest = np.abs(paid).max()
            raise PlylensError(
                f"{game} paid {largest:g}, beyond its max_return of {game.rules.max_return:g}. Raise it."
            )
        self._rewarded |= bool(paid.any())
        if ended.size:
            self.games_finished += len(ended)
            self._plies_finished += int(after["ply"][after["over"]].sum())
            opposed = ended[self.seats[ended] != EVERY_SEAT]
            self.draw.record(self.slots[opposed], self._points(after[opposed], self.seats[opposed]))
            self.positions = copy_of(after)
            self.deal(ended, self.rng)
        return after

    def _points(self, ends: Positions, seats: np.ndarray) -> np.ndarray:
        if not self.league.stakes_vary:
            return (np.sign(lead(ends, seats)) + 1) / 2
        margins = ends["returns"][np.arange(len(ends)), seats] - rivals_return(ends, seats)
        return margin_points(margins, self.league.mean_stake)

    def seat(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[Positions, np.ndarray]:
        """Open with random moves, mostly a few and now and then many."""
        game, count, share = self.game, len(rows), self.league.recipe.opening_share
        positions = game.wander(
            game.start(count, rng), rng.exponential(share * self.mean_length, count).round(), rng
        )
        if share and self._thins:
            # Such a position has best moves of its own, so it must be played out.
            thinned = remove_some_pieces(game, positions, THINNED_SHARE, rng)
            np.copyto(positions, thinned, where=game.legal(thinned).any(axis=1))
        self.slots[rows] = self.draw(count, rng)
        alone = self.league.names[self.slots[rows]] == SELF
        return positions, np.where(alone, EVERY_SEAT, rng.integers(game.players, size=count))

    def reply(self, rows: np.ndarray, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        moves, slots = np.zeros(len(rows), np.int64), self.slots[rows]
        for slot in np.unique(slots):
            theirs = np.flatnonzero(slots == slot)
            moves[theirs] = self.league.act(slot, positions.take(theirs), rng)
        return moves

    def state(self) -> dict[str, Any]:
        return {
            "positions": pack(self.positions),
            "seats": self.seats,
            "slots": self.slots,
            "scores": self.draw.scores,
            "featured": self.draw.featured,
            "counts": [self.draw.drawn, self.games_finished, self._plies_finished],
            "rewarded": self._rewarded,
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.positions = unpack(self.game, state["positions"])
        self.seats, self.slots, self.draw.scores = state["seats"], state["slots"], state["scores"]
        self.draw.featured = state["featured"]
        self.draw.drawn, self.games_finished, self._plies_finished = state["counts"]
        self._rewarded = state.get("rewarded", False)
        self.rng.bit_generator.state = state["rng"]


def remove_some_pieces(game: Game, positions: Positions, share: float, rng: np.random.Generator) -> Positions:
    """In a `share` of the positions, remove a random fraction of the pieces."""
    rows = np.flatnonzero(rng.random(len(positions)) < share)
    chosen, result = positions.take(rows), copy_of(positions)
    result[rows] = game.remove(chosen, rng.random(game.pieces(chosen).shape) < rng.random((len(rows), 1)))
    return result
