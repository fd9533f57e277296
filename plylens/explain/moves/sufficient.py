"""The smallest set of pieces that, alone, gives the score of them all."""

from dataclasses import replace

import numpy as np

from plylens.envs.chance import Seed
from plylens.errors import check_number
from plylens.explain.moves.masks import ROUNDING, MaskScore, check_sizes, every_mask, scores_of
from plylens.explain.moves.smallest import DEFAULT_BUDGET, Smallest, smallest_sets

MAX_TIES, SUPERSETS = 16, 128  # how many sets are compared, and on how many supersets each


def sufficient_set(
    score: MaskScore, pieces: int, *, tolerance: float = 0.0, budget: int = DEFAULT_BUDGET, seed: Seed = 0
) -> Smallest:
    """Find the fewest pieces whose score falls short of the whole's by at most the share `tolerance`.

    A score below zero must be as low. Of several such sets, the result holds the one whose supersets score
    best on average, as far as the budget allows comparing them.
    """
    check_number("tolerance", tolerance, 0, 1)
    check_sizes(pieces, budget)
    (whole,) = scores_of(score, everything := np.ones((1, pieces), np.bool_))
    side, needed = -1 if whole < 0 else 1, abs(whole) * (1 - tolerance - ROUNDING)
    found = smallest_sets(lambda kept: side * scores_of(score, kept) - needed, pieces, budget - 1)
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
