"""Value targets for every player at once, so that it never matters who moves next."""

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions


def lambda_returns(
    game: Game,
    before: Positions,
    after: Positions,
    values: np.ndarray,
    beyond: np.ndarray,
    decay: float,
    discount: float = 1.0,
    strayed: np.ndarray | None = None,
) -> np.ndarray:
    """Return what each player earns from each position on, as TD(lambda) estimates it.

    `before` and `after` [moves, games] are the positions around each of the learner's moves, with any
    replies included. `values` [moves, games, players] estimate `before`. `beyond` estimate `after`, and are
    read only where nothing follows: at the end of the record, and where a game was cut off. A move
    that `strayed` [moves, games] from the learner's own choice says nothing about the position before it.
    """
    rewards, stopped = after["returns"] - before["returns"], game.finished(after)
    returns, later = np.empty_like(values), beyond[-1]
    for move in reversed(range(len(values))):
        later = np.where(stopped[move, :, None], beyond[move], later)
        returns[move] = rewards[move] + discount * np.where(after["over"][move, :, None], 0, later)
        if strayed is not None:
            returns[move] = np.where(strayed[move, :, None], values[move], returns[move])
        later = values[move] + decay * (returns[move] - values[move])
    return returns


def mover_first(values: np.ndarray, positions: Positions) -> np.ndarray:
    """Reorder values [..., players] from seat order to a network's, which begins with the mover."""
    return _rotated(values, positions["player"])


def by_seat(values: np.ndarray, positions: Positions) -> np.ndarray:
    return _rotated(values, -positions["player"])


def _rotated(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    players = values.shape[-1]
    return np.take_along_axis(values, (first[..., None] + np.arange(players)) % players, axis=-1)
