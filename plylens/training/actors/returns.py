"""Value targets for every player at once, so that it never matters who moves next."""

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions


def lambda_returns(
    game: Game,
    before: Positions,
    after: Positions,
    values: np.ndarray,
    bootstrap: np.ndarray,
    trace: float,
    discount: float = 1.0,
    cut: np.ndarray | None = None,
) -> np.ndarray:
    """Return what each player earns from each position on, as TD(lambda) estimates it.

    `before` and `after` [moves, games] are the positions around each of the learner's moves, with any
    replies included. `values` [moves, games, players] estimate `before`. `bootstrap` estimate `after`, and
    are read only where nothing follows: at the end of the record, and where a game was cut off.
    Traces decay by `trace`, and are `cut` [moves, games] at exploring moves, which say nothing of the policy.
    """
    rewards, stopped = after["returns"] - before["returns"], game.finished(after)
    returns, later = np.empty_like(values), bootstrap[-1]
    for move in reversed(range(len(values))):
        later = np.where(stopped[move, :, None], bootstrap[move], later)
        returns[move] = rewards[move] + discount * np.where(after["over"][move, :, None], 0, later)
        if cut is not None:
            returns[move] = np.where(cut[move, :, None], values[move], returns[move])
        later = values[move] + trace * (returns[move] - values[move])
    return returns


def mover_first(values: np.ndarray, positions: Positions) -> np.ndarray:
    """Reorder values [..., players] from seat order to a network's, which begins with the mover."""
    return _rotated(values, positions["player"])


def by_seat(values: np.ndarray, positions: Positions) -> np.ndarray:
    return _rotated(values, -positions["player"])


def _rotated(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    players = values.shape[-1]
    return np.take_along_axis(values, (first[..., None] + np.arange(players)) % players, axis=-1)
