"""Running a user's attribution method, and checking what it asks for and returns."""

from typing import Any

import numpy as np

from plylens.errors import PlylensError
from plylens.explain.moves.methods.masks import Attribution, MaskScore, mask_keys, without_rounding
from plylens.explain.moves.methods.registry import Method


def run_custom(
    method: Method, score: MaskScore, pieces: int, budget: int, rng: np.random.Generator
) -> Attribution:
    """`score` gives [subsets, 1] for one instance. The result's errors are not known, and are left at 0."""
    asked, scores = [np.zeros((0, pieces), np.bool_)], [np.zeros((0, 1))]

    def checked_score(masks: Any) -> np.ndarray:
        masks = np.array(masks)
        if masks.shape[1:] != (pieces,) or not np.isin(masks, (0, 1)).all():
            raise PlylensError(f"{method.name} must pass score boolean masks of shape [subsets, {pieces}].")
        asked.append(masks.astype(np.bool_))
        if sum(map(len, asked)) > budget:
            raise PlylensError(f"{method.name} scores more than {budget:,} subsets. Raise the budget.")
        scores.append(score(asked[-1]) if len(masks) else scores[0])
        return scores[-1][:, 0].copy()

    values = np.asarray(method(checked_score, pieces, budget=budget, rng=rng) if pieces else ())
    if values.shape != (pieces,) or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise PlylensError(f"{method.name} must return one finite number for each of the {pieces} pieces.")
    masks, values = np.concatenate(asked), without_rounding(values[:, None], np.concatenate(scores))
    exact = len(np.unique(mask_keys(masks))) == 2**pieces
    return Attribution(values, np.zeros_like(values), len(masks), exact)
