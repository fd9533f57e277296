"""Subset-LIME (Heckel, "XAI on Reinforcement Learning"), which rescales weighted Banzhaf values."""

from dataclasses import dataclass

import numpy as np

from plylens.envs.chance import Seed
from plylens.errors import check_number
from plylens.explain.moves.methods.masks import (
    DEFAULT_BUDGET,
    Attribution,
    MaskScore,
    Noise,
    check_sizes,
    every_mask,
    scores_of,
    without_rounding,
)


@dataclass(frozen=True)
class Relevance(Attribution):
    shares: np.ndarray
    """Never negative, and with a sum of 1, or all zero if not informative."""

    @property
    def informative(self) -> np.ndarray:
        """For each instance, whether any piece matters more than another, beyond the sampling error."""
        return np.any(self.shares, axis=0)


def subset_lime(
    score: MaskScore,
    pieces: int,
    *,
    decay: float = 0.9,
    budget: int = DEFAULT_BUDGET,
    seed: Seed = 0,
    noise: Noise = 0.0,
) -> Relevance:
    """Credit each piece with the score of every subset that keeps it.

    A subset counts `decay` times less for each piece that it drops. Up to a shift and a scale, that credit is
    the weighted mean score with the piece less that without it, which is what `values` holds. With more than
    `budget` subsets, that many are sampled, and `values` are unbiased estimates. `shares` are the paper's
    result: `values` less their minimum, scaled.
    """
    check_number("decay", decay, 0.01, 1)
    check_sizes(pieces, budget)
    keep = 1 / (1 + decay)  # keeping each piece this often draws subsets in proportion to their weights
    exact = 2**pieces <= budget
    masks = every_mask(pieces) if exact else np.random.default_rng(seed).random((budget, pieces)) < keep
    scores = scores_of(score, masks)
    keep_each = np.full(pieces, keep)
    values, errors = (
        exact_banzhaf(masks, scores, keep_each, noise) if exact else sampled_banzhaf(masks, scores, keep_each)
    )
    found = Attribution(without_rounding(values, scores), errors, len(masks), exact)

    lowest = found.values.min(axis=0, initial=np.inf)
    ceiling = (found.values + found.margins).min(axis=0, initial=np.inf)
    distinct = (found.values - found.margins > ceiling).any(axis=0)
    credit = without_rounding(found.values - lowest, scores) * distinct
    return Relevance(**vars(found), shares=credit / np.where(credit.any(axis=0), credit.sum(axis=0), 1))


def exact_banzhaf(
    masks: np.ndarray, scores: np.ndarray, keep: np.ndarray, noise: Noise
) -> tuple[np.ndarray, np.ndarray]:
    """Return values and errors from every subset. `keep` is [pieces], or has a column for each instance."""
    kept, columns = masks.astype(np.float64), scores.reshape(len(masks), -1)
    keep = keep if keep.ndim == 2 else keep[:, None]
    weights, variance = np.exp(kept @ np.log(keep) + (1 - kept) @ np.log1p(-keep)), keep * (1 - keep)
    weighted = weights * (columns - (weights * columns).sum(axis=0))
    squares = (kept.T @ weights**2) * (1 - keep) ** 2 + ((1 - kept).T @ weights**2) * keep**2
    values, errors = (
        kept.T @ weighted / variance,
        np.sqrt(squares) / variance * np.ones(columns.shape[1]) * noise,
    )
    return values.reshape(len(keep), *scores.shape[1:]), errors.reshape(len(keep), *scores.shape[1:])


def sampled_banzhaf(masks: np.ndarray, scores: np.ndarray, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit slopes to one half of the sample, and correct them by their mean error on the other.

    The fit takes out the noise that each piece would add to the others. The correction removes its bias.
    """
    pieces, variance = masks.shape[1], keep * (1 - keep)
    design = np.column_stack([np.ones(len(masks)), masks - keep])
    ridge = np.diag([0, *4 * variance * pieces**2 / len(masks)])  # for samples barely larger than the board
    halves = [(design[half::2], scores[half::2]) for half in (0, 1)]
    estimates, variances = [], []
    for (x, y), (test_x, test_y) in (halves, halves[::-1]):
        slopes = np.linalg.solve(x.T @ x + ridge, x.T @ y)
        residuals, contrasts, count = test_y - test_x @ slopes, (test_x[:, 1:] / variance).T, len(test_y)
        correction = contrasts @ residuals / count
        estimates.append(slopes[1:] + correction)
        variances.append((contrasts**2 @ residuals**2 / count - correction**2) / (count - 1))
    return np.mean(estimates, axis=0), np.sqrt(np.maximum(np.sum(variances, axis=0), 0)) / 2
