"""Games in which it matters how much is won, and not only who wins."""

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions


def stakes_vary(game: Game, ends: Positions | None = None) -> bool:
    """Whether some wins are worth more than others, in these games or else in the game's playthroughs.

    So they are if any is worth less than `max_return`, since the largest stakes may be rare.
    """
    ends = game.playthroughs.ends if ends is None else ends
    returns = ends["returns"] if game.players == 1 else ends["returns"][ends["over"]]
    spreads = np.ptp(returns, axis=1) if game.players > 1 else np.abs(returns[:, 0])
    decided = spreads > 0
    if not np.allclose(tied := returns[~decided, 0], tied[:1]):  # as in a cooperative game
        return True
    largest, spreads = np.abs(returns[decided]).max(axis=1), spreads[decided]
    return not (np.allclose(largest, game.rules.max_return) and np.allclose(spreads, spreads[:1]))


def rivals_return(ends: Positions, seats: np.ndarray) -> np.ndarray:
    """[rows]: the mean return of the other seats."""
    returns = ends["returns"]
    return (returns.sum(axis=1) - returns[np.arange(len(ends)), seats]) / max(1, returns.shape[1] - 1)


def mean_stake(game: Game) -> float:
    """By how much an average random game is won."""
    ends = game.playthroughs.ends
    leads = np.abs(ends["returns"][:, 0] - rivals_return(ends, np.zeros(len(ends), np.int64)))
    return float(leads[leads > 0].mean()) if leads.any() else game.rules.max_return


def margin_points(margins: np.ndarray, stake: float) -> np.ndarray:
    """Turn leads in return into points: a half for none, and 1 for a lead of `stake`.

    They are linear in the return, so their mean is over a half exactly if more is won than lost.
    """
    return 0.5 + margins / (2 * stake)
