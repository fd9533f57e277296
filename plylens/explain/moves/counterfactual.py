"""The fewest pieces whose removal changes the answer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from plylens.explain.moves.masks import ROUNDING, MaskScore, check_sizes, scores_of
from plylens.explain.moves.smallest import DEFAULT_BUDGET, Smallest, smallest_sets


def counterfactual(
    lead: MaskScore, pieces: int, *, budget: int = DEFAULT_BUDGET, whole: float | None = None
) -> Smallest:
    """Find the fewest pieces to remove so that `lead`, such as a move's over its best rival, is overturned.

    Of several such sets, the result holds the one that overturns it most. It holds none if none was found.
    `whole` is the lead with all pieces, if that is known.
    """
    check_sizes(pieces, budget)
    margin = overturning(scores_of(lead, np.ones((1, pieces), np.bool_))[0] if whole is None else whole)
    found = smallest_sets(lambda removed: margin(scores_of(lead, ~removed)), pieces, budget - 1, least=1)
    return replace(found, sets=found.sets[:1], subsets=found.subsets + 1)


def overturning(whole: float) -> Callable[[np.ndarray], np.ndarray]:
    """Return a margin that is at least 0 for the leads that overturn `whole`.

    A lead is overturned once it is gone. A deficit must become a lead, and a tie a deficit.
    """
    if whole > ROUNDING:
        return lambda leads: ROUNDING - leads
    side = 1 if whole < -ROUNDING else -1
    return lambda leads: side * leads - 2 * ROUNDING
