"""Smallest sufficient sets and counterfactuals, which share one search for a smallest set that passes."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from plylens.envs.chance import Seed
from plylens.errors import check_number
from plylens.explain.moves.methods.masks import (
    ROUNDING,
    MaskScore,
    check_sizes,
    every_mask,
    mask_keys,
    scores_of,
)

SET_BUDGET = 16_384  # enough for all sets of up to three pieces out of 42
EXHAUSTIVE_SHARE = 0.8  # of the budget, where it does not cover all sets
MAX_TIES, SUPERSETS = 16, 128  # how many sets are compared, and on how many supersets each


@dataclass(frozen=True)
class MinimalSets:
    sets: np.ndarray
    """[ties, pieces]: the smallest sets that passed, the widest margin first. There may be none."""
    subsets: int
    """How many sets were tested."""
    exact: bool
    """Whether all smaller sets were among them."""


def _smallest_sets(
    margin: Callable[[np.ndarray], np.ndarray], pieces: int, budget: int, least: int = 0
) -> MinimalSets:
    """Find sets [sets, pieces] of at least `least` pieces whose `margin` is 0 or more, in `budget` tests.

    All sets are tried by rising size while the budget allows. Beyond that come backward elimination from
    the whole, and a beam search from the sets that came closest.
    """
    search = _Search(margin, pieces, budget, least)
    allowance = budget if 2**pieces - 1 <= budget else EXHAUSTIVE_SHARE * budget
    size, sets = least, np.zeros((1, pieces), np.bool_)
    while size <= pieces and not len(search.best) and search.tested + math.comb(pieces, size) <= allowance:
        sets, _ = search.test(_sets_of_size(pieces, size))
        size += 1
    if not len(search.best) and size <= pieces:
        if search.passes(whole := np.ones(pieces, np.bool_)):
            search.eliminate(whole)
        search.grow(sets)
    return MinimalSets(search.best, search.tested, exact=search.size <= size)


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

    def eliminate(self, members: np.ndarray) -> None:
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
                self.eliminate(sets[0])


def sufficient_set(
    score: MaskScore, pieces: int, *, tolerance: float = 0.0, budget: int = SET_BUDGET, seed: Seed = 0
) -> MinimalSets:
    """Find the fewest pieces whose score falls short of the whole's by at most the share `tolerance`.

    A score below zero must be as low. Of several such sets, the result holds the one whose supersets score
    best on average, as far as the budget allows comparing them.
    """
    check_number("tolerance", tolerance, 0, 1)
    check_sizes(pieces, budget)
    (whole,) = scores_of(score, everything := np.ones((1, pieces), np.bool_))
    side, needed = -1 if whole < 0 else 1, abs(whole) * (1 - tolerance - ROUNDING)
    found = _smallest_sets(lambda kept: side * scores_of(score, kept) - needed, pieces, budget - 1)
    # An agent that plays by chance may score the whole lower the second time.
    ties, tested = found.sets[:MAX_TIES] if len(found.sets) else everything, found.subsets + 1
    found = replace(found, exact=found.exact or tested >= 2**pieces)
    count = min(SUPERSETS, (budget - tested) // len(ties))
    if len(ties) == 1 or count < 2:
        return replace(found, sets=ties[:1], subsets=tested)

    free = pieces - int(ties[0].sum())
    extras = every_mask(free) if 2**free <= count else np.random.default_rng(seed).random((count, free)) < 0.5
    supersets = np.ones((len(ties), len(extras), pieces), np.bool_)
    for masks, members in zip(supersets, ties, strict=True):
        masks[:, ~members] = extras
    means = side * scores_of(score, np.concatenate(supersets)).reshape(len(ties), -1).mean(axis=1)
    return replace(found, sets=ties[[means.argmax()]], subsets=tested + len(ties) * len(extras))


def counterfactual(
    lead: MaskScore, pieces: int, *, budget: int = SET_BUDGET, whole: float | None = None
) -> MinimalSets:
    """Find the fewest pieces to remove so that `lead`, such as a move's over its best foil, is overturned.

    Of several such sets, the result holds the one that overturns it most. It holds none if none was found.
    `whole` is the lead with all pieces, if that is known.
    """
    check_sizes(pieces, budget)
    margin = overturning(scores_of(lead, np.ones((1, pieces), np.bool_))[0] if whole is None else whole)
    found = _smallest_sets(lambda removed: margin(scores_of(lead, ~removed)), pieces, budget - 1, least=1)
    return replace(found, sets=found.sets[:1], subsets=found.subsets + 1)


def overturning(whole: float) -> Callable[[np.ndarray], np.ndarray]:
    """Return a margin that is at least 0 for the leads that overturn `whole`.

    A lead is overturned once it is gone. A deficit must become a lead, and a tie a deficit.
    """
    if whole > ROUNDING:
        return lambda leads: ROUNDING - leads
    side = 1 if whole < -ROUNDING else -1
    return lambda leads: side * leads - 2 * ROUNDING
