"""Self-play: many games side by side, each restarted when it finishes."""

import math
import time

import numpy as np

from plylens.agents.search.algorithms import Algorithm, Gumbel
from plylens.agents.search.driver import Evaluator, Search
from plylens.envs.chance import sample
from plylens.envs.game import Game, Positions
from plylens.errors import PlylensError
from plylens.training.replay import Samples

# A value target looks this share of a game ahead, on average. Looking further is noisier. But a result
# reaches the opening only by being relayed from one network to the next, and a run has time for few relays.
HORIZON_SHARE = 0.12
MIN_HORIZON = 2.0  # plies
OPENING_SHARE = 0.25  # the mean length of a random opening, as a share of a game's
THINNED_SHARE = 0.1  # of the openings, in games where an explanation takes pieces off the board
MASKED_SHARE = 0.05  # of the samples, in games where an explanation hides the owners of pieces


class SelfPlay:
    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        algorithm: Algorithm,
        simulations: int,
        games: int,
        rng: np.random.Generator,
        *,
        cache: bool = True,
    ) -> None:
        self.game, self.rng = game, rng
        self.search = Search(game, evaluator, algorithm, simulations, games, cache=cache)
        self.games_finished = self.plies_finished = 0
        self.positions = self._openings(games)

    def play(self, moves: int, deadline: float = math.inf) -> Samples:
        """Play `moves` moves in every game, or stop at `deadline`. The next call goes on from there."""
        game, steps = self.game, []
        for _ in range(moves):
            before, found = self.positions, self.search.run(self.positions, self.rng)
            observations, legal = self._observe(before), game.legal(before)
            # Gumbel noise already makes the best move a draw from the policy.
            gumbel = isinstance(self.search.algorithm, Gumbel)
            after = game.step(before, found.move if gumbel else sample(found.policy, self.rng), self.rng)
            steps.append((before, observations, legal, found.policy, found.returns, after))
            self._replace_finished(after)
            if time.monotonic() > deadline:
                break

        before, observations, legal, policy, expected, after = map(np.stack, zip(*steps, strict=True))
        _check_scale(game, after["returns"])
        decay = 1 - 1 / max(MIN_HORIZON, HORIZON_SHARE * self._mean_length)
        gains = mix_returns(expected, after, game.finished(after), decay) - before["returns"]
        seats = (before["player"][..., None] + np.arange(game.players)) % game.players
        values = np.take_along_axis(gains, seats, axis=-1) / game.rules.max_return
        return Samples(*map(np.concatenate, (observations, legal, policy, values)))

    @property
    def _mean_length(self) -> float:
        return self.plies_finished / max(self.games_finished, 1)

    def _observe(self, positions: Positions) -> np.ndarray:
        game = self.game
        if game.rules.pieces and game.rules.pieces.hides_owner:
            positions = remove_some_pieces(game, positions, MASKED_SHARE, self.rng)
        return game.observe(positions)

    def _replace_finished(self, positions: Positions) -> None:
        finished = self.game.finished(positions)
        self.games_finished += int(finished.sum())
        self.plies_finished += int(positions["ply"][positions["over"]].sum())
        self.positions = positions.copy()
        self.positions[finished] = self._openings(int(finished.sum()))

    def _openings(self, count: int) -> Positions:
        """Start games with random moves: mostly a few, now and then many."""
        game, rng = self.game, self.rng
        mean_plies = OPENING_SHARE * self._mean_length
        positions = game.wander(game.start(count, rng), rng.exponential(mean_plies, count).round(), rng)
        if game.rules.pieces and not game.rules.pieces.hides_owner:
            # Such a position has best moves of its own, so it must be played out.
            positions = remove_some_pieces(game, positions, THINNED_SHARE, rng)
        return positions


def mix_returns(expected: np.ndarray, after: Positions, finished: np.ndarray, decay: float) -> np.ndarray:
    """Blend the search's expected returns [moves, games, players] with what followed: TD(lambda).

    `after` [moves, games] holds the position after each move. Where the record stops or a game was cut
    off, nothing followed, and the search's own estimate stands.
    """
    targets = expected.copy()
    for move in reversed(range(len(expected))):
        later = targets[min(move + 1, len(expected) - 1)]
        later = np.where(finished[move, :, None], expected[move], later)
        later = np.where(after["over"][move, :, None], after["returns"][move], later)
        targets[move] += decay * (later - expected[move])
    return targets


def remove_some_pieces(game: Game, positions: Positions, share: float, rng: np.random.Generator) -> Positions:
    """In a `share` of the positions, remove a random fraction of the pieces."""
    rows = np.flatnonzero(rng.random(len(positions)) < share)
    pieces = game.pieces(positions[rows])
    result = positions.copy()
    result[rows] = game.remove(positions[rows], rng.random(pieces.shape) < rng.random((len(rows), 1)))
    return result


def _check_scale(game: Game, returns: np.ndarray) -> None:
    largest = np.abs(returns).max()
    if not largest <= game.rules.max_return * 1.0001:
        raise PlylensError(
            f"{game} paid {largest:g}, beyond its max_return of {game.rules.max_return:g}. Raise max_return."
        )
