"""Sufficient sets for networks, as anchors (Ribeiro et al., 2018), which hold a decision near the position.

A saturated network's exact score needs nearly every piece, and with nearly all of them hidden it is asked
about inputs that it has never seen.
"""

import numpy as np

from plylens.envs.chance import Seed
from plylens.explain.moves.methods.local_lime import KEEP, LOCAL_BUDGET, local_lime
from plylens.explain.moves.methods.masks import ROUNDING, MaskScore, scores_of
from plylens.explain.moves.methods.minimal_sets import MinimalSets

PRECISION, SAMPLES = 0.9, 128
LEADING = 0.55  # of the mean of the two largest effects


def anchor(
    score: MaskScore,
    pieces: int,
    *,
    lead: MaskScore,
    whole: float,
    budget: int = LOCAL_BUDGET,
    seed: Seed = 0,
) -> MinimalSets:
    """Take the pieces with the leading effects on `score`, and then more by effect until they are an anchor.

    That is, `lead` has the sign of `whole` in `PRECISION` of the subsets that keep them.
    """
    rng, side = np.random.default_rng(seed), -1 if whole < -ROUNDING else 1
    found = local_lime(
        lambda masks: side * score(masks), pieces, budget=max(8, min(budget // 2, LOCAL_BUDGET)), seed=rng
    )
    effects = np.where(found.shares > 0, found.values, 0)
    order, tested = np.argsort(-found.values, kind="stable"), found.subsets
    kept = (effects > 0) & (effects >= LEADING * effects[order[:2]].sum() / 2)
    others = rng.random((min(SAMPLES, max(1, (budget - tested) // (pieces + 1))), pieces)) < KEEP
    for piece in order[kept.sum() :]:
        tested += len(others)
        if np.mean(side * scores_of(lead, others | kept) >= -ROUNDING) >= PRECISION:
            break
        kept[piece] = True
    return MinimalSets(kept[None], tested, exact=False)
