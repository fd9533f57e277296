"""What a user can ask, and how that becomes a question about masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import index
from typing import Any, TypeAlias, get_args

import numpy as np

from plylens.agents.contract import Analysis
from plylens.errors import PlylensError, check_number, unknown
from plylens.explain.moves.explanation import Method
from plylens.explain.moves.question import Question
from plylens.explain.targets.contract import Subject
from plylens.explain.targets.regions import Grouping, Regions

Moves: TypeAlias = str | int | Sequence[str] | np.ndarray
"""One move for all cases, or one for each: by name, or by its index as agents give it."""


@dataclass(frozen=True, kw_only=True)
class Inquiry:
    """The keywords that every way of explaining takes."""

    method: Method = "subset-lime"
    move: Moves | None = None
    """The move to explain. The default is the best."""
    versus: Moves | None = None
    """Explain why `move` and not this one."""
    value: bool = False
    """Explain the value instead of a move."""
    regions: Regions | None = None
    budget: int | None = None
    """The most subsets that the method may score for each case."""
    seed: int = 0
    decay: float = 0.9
    """Subset-LIME: how much less a subset counts for each piece that it drops."""
    tolerance: float = 0.0
    """Sufficient sets: the share of the score that may be lost."""
    draw_moves: bool = False
    """Draw one move in each subset, instead of reading probabilities."""

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise unknown("method", str(self.method), get_args(Method))
        check_number("decay", self.decay, 0.01, 1)
        check_number("tolerance", self.tolerance, 0, 1)
        if self.value and (self.move is not None or self.versus is not None):
            raise PlylensError("Explain the value or a move, not both.")


def pose(
    subject: Subject, grouping: Grouping, inquiry: Inquiry, whole: Analysis, rng: np.random.Generator
) -> Question:
    notation = subject.notation

    def parse(written: Moves) -> np.ndarray:
        names: Any = [written] * len(whole.move) if np.ndim(written) == 0 else written
        if len(names) != len(whole.move):
            raise PlylensError(f"Give one move, or one for each of the {len(whole.move)} positions.")
        moves = np.array([notation.move(name) if isinstance(name, str) else index(name) for name in names])
        for move, legal in zip(moves, subject.legal, strict=True):
            if not (0 <= move < len(legal) and legal[move]):
                raise PlylensError(notation.why_illegal(move, legal))
        return moves

    moves = whole.move if inquiry.move is None else parse(inquiry.move)
    rivals = None if inquiry.versus is None else parse(inquiry.versus)
    if rivals is not None and inquiry.move is not None and (rivals == moves).all():
        raise PlylensError("versus must name another move than the one that is explained.")
    lone_number = len(notation.names) == 1 and whole.value is not None
    return Question(
        subject, grouping, moves, rivals, inquiry.value or lone_number, rng if inquiry.draw_moves else None
    )
