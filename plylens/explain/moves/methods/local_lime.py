"""Subset-LIME near the position, with a neighbourhood that adapts to what it finds."""

import numpy as np

from plylens.envs.chance import Seed
from plylens.explain.moves.methods.masks import (
    Attribution,
    MaskScore,
    Noise,
    check_sizes,
    every_mask,
    scores_of,
    without_rounding,
)
from plylens.explain.moves.methods.subset_lime import Relevance, exact_banzhaf, sampled_banzhaf

LOCAL_BUDGET = 2048
KEEP = 0.9  # how often a piece is kept in the first round
KEEP_IDLE, KEEP_LEADING = 0.45, 0.97  # later, for a piece that adds nothing and the one that adds most
ROUNDS = 3


def local_lime(
    score: MaskScore, pieces: int, *, budget: int = LOCAL_BUDGET, seed: Seed = 0, noise: Noise = 0.0
) -> Relevance:
    """Average each piece's weighted Banzhaf value over rounds, which keep the leading pieces ever more often.

    Pieces that work together, as in a line, show their worth only while the others are kept. An effect that
    needs this very background fades as that is varied. Scores of several instances need all subsets to fit.
    """
    check_sizes(pieces, budget)
    rng, exact = np.random.default_rng(seed), 2**pieces <= budget
    count = ROUNDS if exact else max(1, min(ROUNDS, budget // (4 * pieces + 8)))
    if exact:
        scores = scores_of(score, masks := every_mask(pieces))
    keep, rounds = np.full(pieces, KEEP), []
    for _ in range(count):
        if exact:
            rounds.append(exact_banzhaf(masks, scores, keep, noise))
        else:
            scores = scores_of(score, masks := rng.random((budget // count, pieces)) < keep.ravel())
            rounds.append(sampled_banzhaf(masks, scores, keep.ravel()))
        values = without_rounding(np.mean([each for each, _ in rounds], axis=0), scores)
        shares = np.maximum(values, 0) / np.maximum(np.abs(values).max(axis=0, initial=0), 1e-30)
        keep = KEEP_IDLE + (KEEP_LEADING - KEEP_IDLE) * np.sqrt(shares)
    # Exact rounds share their scores, and so their noise.
    spreads = np.array([each for _, each in rounds])
    errors = spreads.mean(axis=0) if exact else np.linalg.norm(spreads, axis=0) / count
    found = Attribution(values, errors, len(masks) * (1 if exact else count), exact)
    sizes = np.where(np.abs(values) > found.margins, np.abs(values), 0)
    return Relevance(**vars(found), shares=sizes / np.where(sizes.any(axis=0), sizes.sum(axis=0), 1))
