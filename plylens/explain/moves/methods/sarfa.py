"""SARFA: specific and relevant feature attribution (Puri et al., 2020)."""

from collections.abc import Callable

import numpy as np

from plylens.explain.moves.methods.masks import ROUNDING, Attribution, MaskScore, leave_one_out


def sarfa(score: MaskScore, pieces: int, *, preferences: Callable[[np.ndarray], np.ndarray]) -> Attribution:
    """Credit a piece if removing it lowers the move's probability, and leaves the other moves as they were.

    `preferences` maps masks to Q values or logits [subsets, moves], with the explained move first, and NaN
    where a move has none. Saliency is the harmonic mean of the fall and 1 / (1 + KL) over the other moves.
    """
    whole, *perturbed = preferences(leave_one_out(pieces))
    saliency = np.array([_saliency(whole, each) for each in perturbed]).reshape(pieces, 1)
    return Attribution(saliency, np.zeros_like(saliency), pieces + 1, exact=False)


def _saliency(before: np.ndarray, after: np.ndarray) -> float:
    if np.isnan(after[0]):
        return 1.0  # the move itself is gone
    common = ~np.isnan(before + after)
    before, after = before[common], after[common]
    if (
        not common[0]
        or (fall := np.exp(_log_softmax(before)[0]) - np.exp(_log_softmax(after)[0])) <= ROUNDING**2
    ):
        return 0.0
    others_before, others_after = _log_softmax(before[1:]), _log_softmax(after[1:])
    similarity = 1 / (1 + np.exp(others_after) @ (others_after - others_before))
    return float(2 * fall * similarity / (fall + similarity))


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits)
