"""Subset-LIME (Heckel, "XAI on Reinforcement Learning"). It sees only masks and their scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from plylens.envs.chance import Seed
from plylens.errors import check_count, check_number

MaskScore: TypeAlias = Callable[[np.ndarray], np.ndarray]
"""From masks [subsets, pieces], True where a piece is kept, to one score a subset."""

DEFAULT_BUDGET = 4096
MAX_BUDGET = 2**22


@dataclass(frozen=True)
class Relevance:
    shares: np.ndarray
    """[pieces], summing to 1, or all zero if no piece matters more than another."""
    subsets: int
    """How many subsets were scored."""
    exact: bool
    """Whether those were all of them."""

    @property
    def informative(self) -> bool:
        return bool(self.shares.any())


def subset_lime(
    score: MaskScore, pieces: int, *, decay: float = 0.9, budget: int = DEFAULT_BUDGET, seed: Seed = 0
) -> Relevance:
    """Credit each piece with the move's probability in every subset that keeps it.

    A subset counts `decay` times less for each piece that it drops. The smallest credit is then taken from
    all, and the rest scaled to a sum of 1. With more than `budget` subsets, that many are sampled.
    """
    check_number("decay", decay, 0.01, 1)
    check_count("budget", budget, 2, MAX_BUDGET)
    exact = 2**pieces <= budget
    if exact:
        masks = (np.arange(2**pieces)[:, None] >> np.arange(pieces) & 1).astype(np.bool_)
        weights = decay ** (~masks).sum(axis=1)
    else:
        # Keeping each piece with this probability draws subsets in proportion to their weights.
        masks = np.random.default_rng(seed).random((budget, pieces)) < 1 / (1 + decay)
        weights = np.ones(budget)
    scores = np.asarray(score(masks), np.float64)

    # Centring the scores lowers every piece's credit alike, which the shift undoes. Without it, a sampled
    # credit would mostly count how often the piece happened to be kept.
    credit = (weights * (scores - np.average(scores, weights=weights))) @ masks / weights.sum()
    credit -= credit.min(initial=np.inf)
    credit[credit <= 1e-9 * np.abs(scores).max()] = 0  # rounding must not be scaled up into a finding
    return Relevance(credit / credit.sum() if credit.any() else credit, len(masks), exact)
