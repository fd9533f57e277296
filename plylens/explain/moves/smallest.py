"""The search for a smallest set of pieces that passes a test."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from plylens.explain.moves.masks import mask_keys

DEFAULT_BUDGET = 16_384  # enough for all sets of up to three pieces out of 42
EXHAUSTIVE_SHARE = 0.8  # of the budget, where it does not cover all sets


@dataclass(frozen=True)
class Smallest:
    sets: np.ndarray
    """[ties, pieces]: the smallest sets that passed, the widest margin first. There may be none."""
    subsets: int
    """How many sets were tested."""
    exact: bool
    """Whether all smaller sets were among them."""


def smallest_sets(
    margin: Callable[[np.ndarray], np.ndarray], pieces: int, budget: int, least: int = 0
) -> Smallest:
    """Find sets [sets, pieces] of at least `least` pieces whose `margin` is 0 or more, in `budget` tests.

    All sets are tried by rising size while the budget allows. Beyond that, the whole is whittled down, and
    the sets that came closest are grown.
    """
    search = _Search(margin, pieces, budget, least)
    allowance = budget if 2**pieces - 1 <= budget else EXHAUSTIVE_SHARE * budget
    size, sets = least, np.zeros((1, pieces), np.bool_)
    while size <= pieces and not len(search.best) and search.tested + math.comb(pieces, size) <= allowance:
        sets, _ = search.test(_sets_of_size(pieces, size))
        size += 1
    if not len(search.best) and size <= pieces:
        if search.passes(whole := np.ones(pieces, np.bool_)):
            search.whittle(whole)
        search.grow(sets)
    return Smallest(search.best, search.tested, exact=search.size <= size)


def _sets_of_size(pieces: int, size: int) -> np.ndarray:
    members = np.array(list(itertools.combinations(range(pieces), size)), np.int64)
    sets = np.zeros((len(members), pieces), np.bool_)
    np.put_along_axis(sets, members, True, axis=1)
    return sets


class _Search:
    def __init__(
        self, margin: Callable[[np.ndarray], np.ndarray], pieces: int, budget: int, least: int
    ) -> None:
        self._margin, self._budget, self._least = margin, budget, least
        self._single = np.eye(pieces, dtype=np.bool_)
        self.tested, self.size, self.best = 0, pieces + 1, self._single[:0]

    def test(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return as many of the sets as the budget allows, with their margins, the widest first."""
        sets = sets[sets.sum(axis=1) >= self._least][: self._budget - self.tested]
        margins = self._margin(sets) if len(sets) else np.zeros(0)
        self.tested += len(sets)
        order = np.argsort(-margins, kind="stable")
        sets, margins = sets[order], margins[order]
        passed = sets[margins >= 0]
        if len(passed) and (size := int(passed.sum(axis=1).min())) < self.size:
            self.size, self.best = size, passed[passed.sum(axis=1) == size]
        return sets, margins

    def passes(self, members: np.ndarray) -> bool:
        return bool((self.test(members[None])[1] >= 0).any())

    def whittle(self, members: np.ndarray) -> None:
        """Drop pieces from a set that passes, the least missed first, until each is needed."""
        while True:
            fewer, margins = self.test(members & ~self._single[members])
            if not (margins >= 0).any():
                return
            # Pieces that can each be spared may not all be spared together, so drop only half at a time.
            spared = fewer[margins >= 0]
            jointly, margins = self.test(np.logical_and.accumulate(spared[: 1 + len(spared) // 2])[1:])
            members = min([spared[0], *jointly[margins >= 0]], key=np.count_nonzero)

    def grow(self, sets: np.ndarray) -> None:
        """Search with a beam from sets of one size, ordered by margin, for a smaller set than the best."""
        pieces = len(self._single)
        while len(sets) and (size := int(sets[0].sum()) + 1) < self.size:
            width = max(1, (self._budget - self.tested) // (pieces * (self.size - size + 1)))
            larger = (sets[:width, None] | self._single)[~sets[:width]]
            sets, margins = self.test(larger[np.unique(mask_keys(larger), return_index=True)[1]])
            if (margins >= 0).any():
                self.whittle(sets[0])
