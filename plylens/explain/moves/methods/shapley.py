"""Shapley values: exact where the budget covers all subsets, and otherwise those of a fitted surrogate."""

import math

import numpy as np

from plylens.envs.chance import Seed
from plylens.explain.moves.methods.masks import (
    DEFAULT_BUDGET,
    Attribution,
    MaskScore,
    Noise,
    check_sizes,
    every_mask,
    mask_keys,
    scores_of,
    without_rounding,
)
from plylens.explain.threads import one_blas_thread

MAX_PAIRS = 2048  # the surrogate's cost grows with their cube


def shapley(
    score: MaskScore, pieces: int, *, budget: int = DEFAULT_BUDGET, seed: Seed = 0, noise: Noise = 0.0
) -> Attribution:
    """Credit each piece with its mean gain in score, over all orders in which the pieces could be added.

    An estimate scores at most 4,096 subsets, whatever the budget.
    """
    check_sizes(pieces, budget)
    if 2**pieces <= budget:
        masks = every_mask(pieces)
        scores = scores_of(score, masks)
        values, errors = _weigh(_weights(masks), scores, noise)
        return Attribution(without_rounding(values, scores), errors, len(masks), exact=True)

    from plylens.explain.moves.methods.surrogate import surrogate_shapley  # SciPy is slow to import

    masks = _sample_pairs(pieces, min(budget // 2, MAX_PAIRS), np.random.default_rng(seed))
    scores = scores_of(score, np.concatenate([masks, ~masks]))
    # Whatever a subset and its complement have in common cancels out of every Shapley value.
    differences = (scores[: len(masks)] - scores[len(masks) :]).reshape(len(masks), -1)
    direct = _weights(masks) - _weights(~masks)
    with one_blas_thread():
        estimates = [surrogate_shapley(masks, each / 2, direct) for each in differences.T]
    values, errors = (
        np.transpose(part).reshape(pieces, *scores.shape[1:]) for part in zip(*estimates, strict=True)
    )
    return Attribution(without_rounding(values, scores), errors, len(scores), exact=False)


def _weigh(weights: np.ndarray, scores: np.ndarray, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
    """Sum the scores by `weights` [subsets, pieces]. Also return the errors that noise leaves in the sums."""
    spread = np.multiply.outer(np.linalg.norm(weights, axis=0), np.broadcast_to(noise, scores.shape[1:]))
    return weights.T @ scores, spread


def _weights(masks: np.ndarray) -> np.ndarray:
    """[subsets, pieces]: what each subset's score adds to each piece's value."""
    pieces, sizes = masks.shape[1], masks.sum(axis=1, keepdims=True)
    joining = np.array([1 / (pieces * math.comb(pieces - 1, size)) for size in range(pieces)] + [0])
    return np.where(masks, joining[sizes - 1], -joining[sizes])


def _sample_pairs(pieces: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` subsets of at most half the pieces, no two equal or complementary, the empty one first.

    Every size weighs the same in a Shapley value, so each gets an equal share, or all that it has.
    """
    parts, sizes = [np.zeros((1, pieces), np.bool_)], range(1, pieces // 2 + 1)
    for size in sizes:
        halved = 2 * size == pieces  # the complements of these have the same size
        share = math.ceil((count - sum(map(len, parts))) / (len(sizes) - size + 1))
        wanted = min(math.comb(pieces, size) // (1 + halved), share)
        masks = parts[0][:0]
        while len(masks) < wanted:
            drawn = rng.permuted(np.tile(np.arange(pieces) < size, (4 * wanted, 1)), axis=1)
            masks = np.concatenate([masks, drawn ^ (halved & drawn[:, :1])])
            masks = masks[np.sort(np.unique(mask_keys(masks), return_index=True)[1])]
        parts.append(masks[:wanted])
    return np.concatenate(parts)
