"""All that a method sees: masks of pieces, and a function that scores them."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from plylens.errors import PlylensError, check_count

MaskScore: TypeAlias = Callable[[np.ndarray], np.ndarray]
"""From masks [subsets, pieces], True where a piece is kept, to scores [subsets].

Subset-LIME and Shapley values also take scores [subsets, instances], and then explain them all at once.
"""
Noise: TypeAlias = float | np.ndarray
"""The standard deviation of one mask's score from call to call, for all instances or for each."""

DEFAULT_BUDGET, MAX_BUDGET, MAX_PIECES = 4096, 2**20, 1024
ROUNDING = 1e-6  # scores that differ by less than this share are equal: networks compute in float32


@dataclass(frozen=True)
class Attribution:
    values: np.ndarray
    """[pieces], or [pieces, instances]: what each piece adds to the score. Below zero, it argues against."""
    errors: np.ndarray
    """Their standard errors, from sampling and from noise in the scores."""
    subsets: int
    """How many subsets were scored."""
    exact: bool
    """Whether those were all of them."""

    @property
    def margins(self) -> np.ndarray:
        """Half the widths of intervals that cover all the values together with 95% confidence."""
        return NormalDist().inv_cdf(1 - 0.025 / max(1, len(self.values))) * self.errors

    @property
    def informative(self) -> np.ndarray:
        """For each instance, whether any piece has an effect beyond the sampling error."""
        return (np.abs(self.values) > self.margins).any(axis=0)


def check_sizes(pieces: int, budget: int) -> None:
    check_count("budget", budget, 8, MAX_BUDGET)
    if pieces > MAX_PIECES:
        raise PlylensError(
            f"{pieces:,} pieces are over the limit of {MAX_PIECES:,}. Group them into regions."
        )


def every_mask(pieces: int) -> np.ndarray:
    return (np.arange(2**pieces)[:, None] >> np.arange(pieces) & 1).astype(np.bool_)


def leave_one_out(pieces: int) -> np.ndarray:
    """The whole, and then each subset that lacks one piece."""
    return ~np.eye(pieces + 1, pieces, -1, dtype=np.bool_)


def scores_of(score: MaskScore, masks: np.ndarray) -> np.ndarray:
    scores = np.asarray(score(masks), np.float64)
    if scores.shape[:1] != (len(masks),) or not np.isfinite(scores).all():
        raise PlylensError(
            f"The score function must return one finite number for each of {len(masks)} masks."
        )
    return scores


def without_rounding(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Rounding errors must not be scaled up into a finding."""
    return np.where(np.abs(values) > ROUNDING * np.abs(scores).max(axis=0), values, 0.0)


def mask_keys(masks: np.ndarray) -> np.ndarray:
    """[subsets] of values that sort, and that are equal only for equal masks."""
    packed = np.packbits(np.pad(masks, [(0, 0), (0, 64 - masks.shape[1] % 64)]), axis=1)
    packed = np.ascontiguousarray(packed)
    return packed.view(np.uint64 if packed.shape[1] == 8 else f"V{packed.shape[1]}")[:, 0]
