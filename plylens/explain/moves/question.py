"""What is asked about some cases, as scores of masks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from plylens.agents.contract import Analysis
from plylens.envs.chance import sample
from plylens.errors import PlylensError
from plylens.explain.moves.masks import MaskScore
from plylens.explain.targets.contract import Subject
from plylens.explain.targets.regions import Grouping

Reading: TypeAlias = Callable[[Analysis, np.ndarray], np.ndarray]
"""One number from each row of an analysis, given each row's case."""

MAX_ROWS = 2**13  # that a subject is asked about at once


@dataclass(frozen=True)
class Question:
    """Why this move, why this move and not its rival, or why this value?"""

    subject: Subject
    grouping: Grouping
    moves: np.ndarray
    """[cases]"""
    rivals: np.ndarray | None
    of_value: bool
    dice: np.random.Generator | None
    """If given, a move is drawn from each policy, and stands in for it."""

    def score(self, found: Analysis, cases: np.ndarray) -> np.ndarray:
        """The value, the move's probability, or that less its rival's."""
        if self.of_value:
            if found.value is None:
                raise PlylensError(
                    f"{self.subject.name} does not judge positions, so it has no value to explain."
                )
            return found.value
        rows = np.arange(len(cases))
        own = found.policy[rows, self.moves[cases]]
        return own if self.rivals is None else own - found.policy[rows, self.rivals[cases]]

    def lead(self, found: Analysis, cases: np.ndarray) -> np.ndarray:
        """As `score`, but a lone move is set against the best of the others, so the sign is the answer."""
        if self.of_value or self.rivals is not None:
            return self.score(found, cases)
        return self.score(found, cases) - self.others(found, cases).max(axis=1)

    def others(self, found: Analysis, cases: np.ndarray) -> np.ndarray:
        """The policy without the move."""
        return np.where(np.arange(found.policy.shape[1]) == self.moves[cases, None], 0, found.policy)

    def ask(self, cases: np.ndarray, masks: np.ndarray) -> tuple[Analysis, np.ndarray]:
        """Analyse every case under every mask. Also return each row's case."""
        rows = np.tile(cases, len(masks))
        found = self.subject.ask(rows, self.grouping.dropped(cases, masks))
        if self.dice is not None:
            drawn = sample(found.policy, self.dice)[:, None] == np.arange(found.policy.shape[1])
            found = Analysis(found.move, 1.0 * drawn * found.policy.any(axis=1, keepdims=True), found.value)
        return found, rows

    def scorer(self, cases: np.ndarray, read: Reading) -> MaskScore:
        """Give scores [subsets, cases] for cases with equally many units, in as few calls as possible."""

        def score(masks: np.ndarray) -> np.ndarray:
            step = max(1, MAX_ROWS // len(cases))
            parts = [
                read(*self.ask(cases, masks[start : start + step])) for start in range(0, len(masks), step)
            ]
            return np.concatenate(parts).reshape(len(masks), len(cases))

        return score
