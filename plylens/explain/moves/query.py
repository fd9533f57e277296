"""What the user asks about some instances, and how that gives each mask a score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import index
from typing import Any, TypeAlias

import numpy as np

from plylens.agents.contract import Analysis
from plylens.envs.chance import sample
from plylens.errors import MAX_SEED, PlylensError, check_count, check_number
from plylens.explain.moves.methods.masks import MaskScore
from plylens.explain.moves.methods.registry import DEFAULT_METHOD, MethodLike
from plylens.explain.targets.contract import ExplanationTarget
from plylens.explain.targets.regions import Grouping, Regions

Metric: TypeAlias = Callable[[Analysis, np.ndarray], np.ndarray]
"""One number from each row of an analysis, given each row's instance."""

Moves: TypeAlias = str | int | Sequence[str] | np.ndarray
"""One move for all instances, or one for each: by name, or by its index as agents give it."""

MAX_ROWS = 2**13  # that a target analyses at once


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords that every way of explaining takes."""

    method: MethodLike = DEFAULT_METHOD
    move: Moves | None = None
    """The move to explain. The default is the best."""
    versus: Moves | None = None
    """Explain why `move` and not this one."""
    value: bool = False
    """Explain the value instead of a move."""
    regions: Regions | None = None
    budget: int | None = None
    """The most subsets that the method may score for each instance."""
    seed: int = 0
    decay: float = 0.9
    """Subset-LIME: how much less a subset counts for each piece that it drops."""
    tolerance: float | None = None
    """Sufficient sets: the share of the score that may be lost. Without it, a network gets an anchor."""
    draw_moves: bool = False
    """Draw one move in each subset, instead of reading probabilities."""

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0, MAX_SEED)
        check_number("decay", self.decay, 0.01, 1)
        check_number("tolerance", self.tolerance or 0, 0, 1)
        if self.value and (self.move is not None or self.versus is not None):
            raise PlylensError("Explain the value or a move, not both.")


@dataclass(frozen=True)
class Query:
    """Why this move, why this move and not its foil, or why this value?"""

    target: ExplanationTarget
    grouping: Grouping
    options: Options
    moves: np.ndarray
    """[instances]"""
    foils: np.ndarray | None
    of_value: bool
    move_rng: np.random.Generator | None
    """If given, a move is drawn from each policy, and stands in for it."""

    def score(self, found: Analysis, instances: np.ndarray) -> np.ndarray:
        """The value, the move's probability, or that less its foil's."""
        if self.of_value:
            if found.value is None:
                raise PlylensError(
                    f"{self.target.name} does not judge positions: it has no value to explain."
                )
            return found.value
        rows = np.arange(len(instances))
        own = found.policy[rows, self.moves[instances]]
        return own if self.foils is None else own - found.policy[rows, self.foils[instances]]

    def lead(self, found: Analysis, instances: np.ndarray) -> np.ndarray:
        """As `score`, but a lone move is set against the best of the others, so the sign decides."""
        if self.of_value or self.foils is not None:
            return self.score(found, instances)
        return self.score(found, instances) - self.others(found, instances).max(axis=1)

    def others(self, found: Analysis, instances: np.ndarray) -> np.ndarray:
        """The policy without the move."""
        return np.where(np.arange(found.policy.shape[1]) == self.moves[instances, None], 0, found.policy)

    def analyze(self, instances: np.ndarray, masks: np.ndarray) -> tuple[Analysis, np.ndarray]:
        """Analyse every instance under every mask. Also return each row's instance."""
        rows = np.tile(instances, len(masks))
        found = self.target.analyze(rows, self.grouping.dropped(instances, masks))
        if self.move_rng is not None:
            drawn = sample(found.policy, self.move_rng)[:, None] == np.arange(found.policy.shape[1])
            found = Analysis(found.move, 1.0 * drawn * found.policy.any(axis=1, keepdims=True), found.value)
        return found, rows

    def scorer(self, instances: np.ndarray, read: Metric) -> MaskScore:
        """Score [subsets, instances], for instances with equally many units, in as few calls as possible."""

        def score(masks: np.ndarray) -> np.ndarray:
            step = max(1, MAX_ROWS // len(instances))
            batches = np.split(masks, range(step, len(masks), step))
            parts = [read(*self.analyze(instances, batch)) for batch in batches]
            return np.concatenate(parts).reshape(len(masks), len(instances))

        return score


def make_query(
    target: ExplanationTarget, grouping: Grouping, options: Options, whole: Analysis, rng: np.random.Generator
) -> Query:
    notation = target.notation

    def parse(written: Moves) -> np.ndarray:
        names: Any = [written] * len(whole.move) if np.ndim(written) == 0 else written
        if len(names) != len(whole.move):
            raise PlylensError(f"Give one move, or one for each of the {len(whole.move)} positions.")
        moves = np.array([notation.move(name) if isinstance(name, str) else index(name) for name in names])
        for move, legal in zip(moves, target.legal, strict=True):
            if not (0 <= move < len(legal) and legal[move]):
                raise PlylensError(notation.why_illegal(move, legal))
        return moves

    moves = whole.move if options.move is None else parse(options.move)
    foils = None if options.versus is None else parse(options.versus)
    if foils is not None and options.move is not None and (foils == moves).all():
        raise PlylensError("versus must name another move than the one that is explained.")
    lone_number = len(notation.names) == 1 and whole.value is not None
    move_rng = rng if options.draw_moves else None
    return Query(target, grouping, options, moves, foils, options.value or lone_number, move_rng)
