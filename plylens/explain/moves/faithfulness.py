"""How well an explanation predicts the scores of subsets that it was not made from. Each runs from 0 to 1."""

import numpy as np

from plylens.explain.moves.methods.local_lime import KEEP
from plylens.explain.moves.methods.masks import ROUNDING, MaskScore, mask_keys, scores_of
from plylens.explain.moves.methods.minimal_sets import overturning

SUBSETS, REPEATS = 128, 32


class RecordedScore:
    """A score function that records its masks, so that faithfulness can be measured on others."""

    def __init__(self, score: MaskScore, rng: np.random.Generator) -> None:
        self._score, self._rng = score, rng
        self.calls: list[tuple[np.ndarray, np.ndarray]] = []

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        self.calls.append((masks, scores := scores_of(self._score, masks)))
        return scores

    def noise(self, pieces: int) -> np.ndarray:
        """[instances]: the standard deviation of a score from one call to the next."""
        masks = self._rng.random((REPEATS, pieces)) < 0.5
        first, second = np.split(scores_of(self._score, np.concatenate([masks, masks])), 2)
        return np.sqrt(((first - second) ** 2).mean(axis=0) / 2)

    def attribution_faithfulness(self, values: np.ndarray, *, exact: bool, local: bool) -> np.ndarray:
        """[instances]: the share of score variance that a sum of `values` [pieces, instances] explains.

        Exact values leave no subset unseen, and cannot overfit, so they are measured on all subsets.
        `local` ones are measured near the position.
        """
        keep = KEEP if local else 0.5
        calls = self.calls if exact else [self._unseen(np.full(len(values), keep), fresh=not local)]
        masks, scores = map(np.concatenate, zip(*calls, strict=True))
        weights = np.where(masks, keep, 1 - keep).prod(axis=1) if exact else np.ones(len(masks))
        weights /= weights.sum()
        predicted, scores = (each - weights @ each for each in (masks @ values, scores))
        agreement = np.maximum(weights @ (predicted * scores), 0) ** 2
        spreads = (weights @ predicted**2) * (weights @ scores**2)
        return np.minimum(agreement / np.where(spreads > 0, spreads, np.inf), 1)

    def sufficiency(self, kept: np.ndarray, whole: float) -> float:
        """The share of the whole's score that the set keeps, on average, when other pieces join it."""
        _, scores = self._unseen(np.where(kept, 1, 0.5))
        return float(np.clip(scores / whole, 0, 1).mean()) if abs(whole) > ROUNDING else 0.0

    def precision(self, kept: np.ndarray, whole: float) -> float:
        """How often the decision stands when the set is kept and a few other pieces go."""
        _, leads = self._unseen(np.where(kept, 1, KEEP), fresh=False)
        return float(((-1 if whole < -ROUNDING else 1) * leads >= -ROUNDING).mean())

    def robustness(self, removed: np.ndarray, whole: float) -> float:
        """How often the decision stays changed when a few other pieces go as well."""
        _, leads = self._unseen(np.where(removed, 0, KEEP))
        return float((overturning(whole)(leads) >= 0).mean())

    def _unseen(self, keep: np.ndarray, *, fresh: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Score random masks that keep each piece with its own probability.

        `fresh` leaves out old ones, unless few are new. Near the position, those are the likeliest.
        """
        masks = self._rng.random((4 * SUBSETS, len(keep))) < keep
        seen = mask_keys(np.concatenate([masks[:0], *(earlier for earlier, _ in self.calls)]))
        new = masks[~np.isin(mask_keys(masks), seen)]
        masks = (new if fresh and len(new) >= SUBSETS // 8 else masks)[:SUBSETS]
        return masks, scores_of(self._score, masks)
