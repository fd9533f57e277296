"""Short rules over named features, found by beam search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from plylens.explain.concepts.activations.inputs import evenly_spaced

Features: TypeAlias = Mapping[str, np.ndarray]
"""By name, one number for each input."""
Objective: TypeAlias = Callable[[Any, Any, int, int], Any]

MAX_CONDITIONS = 4
MAX_THRESHOLDS = 32  # that are tried on each feature
MAX_ROWS = 2**15  # that a rule is learned from
BEAM, DIGITS = 24, 7
MIN_GAIN = 0.01  # in the objective, for which one more condition is worth reading


@dataclass(frozen=True)
class Condition:
    feature: str
    test: Literal[">=", "<=", "=", "is", "not"]
    """The last two are for a feature that is 0 or 1."""
    number: float = 0.0

    def __str__(self) -> str:
        if self.test in ("is", "not"):
            return self.feature if self.test == "is" else f"NOT {self.feature}"
        return f"{self.feature} {self.test} {np.format_float_positional(self.number, trim='-')}"

    def holds(self, features: Features) -> np.ndarray:
        compare = {">=": np.greater_equal, "<=": np.less_equal, "is": np.not_equal}.get(self.test, np.equal)
        return compare(features[self.feature], self.number)


@dataclass(frozen=True)
class Rule:
    """Conditions that must all hold, scored on inputs that they were not learned from."""

    conditions: list[Condition]
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)

    def __str__(self) -> str:
        return " AND ".join(map(str, self.conditions)) or "anything"


def features_of(features: Features, rows: np.ndarray) -> Features:
    return {name: column[rows] for name, column in features.items()}


def matches(conditions: Sequence[Condition], features: Features, inputs: int) -> np.ndarray:
    return np.all([np.ones(inputs, np.bool_), *(each.holds(features) for each in conditions)], axis=0)


def score_rule(
    conditions: Sequence[Condition], features: Features, members: np.ndarray, rows: np.ndarray
) -> Rule:
    matched = matches(conditions, features, len(members))
    hits, predicted, actual = (int(each[rows].sum()) for each in (matched & members, matched, members))
    return Rule(list(conditions), hits / max(predicted, 1), hits / max(actual, 1))


def f1_score(hits: Any, predicted: Any, size: int, total: int) -> Any:
    return 2 * hits / (size + predicted)


def contrast(hits: Any, predicted: Any, size: int, total: int) -> Any:
    """The share of the members that a rule takes in, less that of the others. It suits a majority."""
    return hits / size - (predicted - hits) / max(total - size, 1)


class _Candidate(NamedTuple):
    conditions: tuple[int, ...]
    matched: np.ndarray
    """One bit for each row that is learned from."""


class RuleLearner:
    """Learns rules from the rows that `learning` marks, and scores them on those that `testing` marks."""

    def __init__(
        self, features: Features, learning: np.ndarray, testing: np.ndarray, beam: int = BEAM
    ) -> None:
        self._features, self._testing, self._beam = features, testing, beam
        self._rows = evenly_spaced(np.flatnonzero(learning), MAX_ROWS)
        seen = features_of(features, self._rows)
        self._conditions = [each for name in seen for each in _conditions(name, seen[name], features[name])]
        self._matches = np.array([_bits(condition.holds(seen)) for condition in self._conditions])

    def __call__(self, members: np.ndarray, objective: Objective = f1_score) -> Rule:
        known = members[self._rows]
        chosen = self._search(known, objective) if self._conditions and known.any() else ()
        conditions = [self._conditions[index] for index in sorted(chosen)]
        return score_rule(conditions, self._features, members, self._testing)

    def baseline(self, members: np.ndarray) -> float:
        """The F1 of matching everything."""
        return score_rule((), self._features, members, self._testing).f1

    def _search(self, members: np.ndarray, objective: Objective) -> tuple[int, ...]:
        wanted, size, total = _bits(members), int(members.sum()), len(members)
        beam = [_Candidate((), _bits(np.ones_like(members)))]
        best, best_score = beam[0], objective(size, total, size, total)
        for length in range(1, MAX_CONDITIONS + 1):
            hits = np.array([_count(self._matches & (each.matched & wanted)) for each in beam], float)
            predicted = np.array([_count(self._matches & each.matched) for each in beam], float)
            # Equal scores are nearly always one rule in another order, or with a redundant condition.
            scores, firsts = np.unique(-objective(hits, predicted, size, total), return_index=True)
            steps = zip(*np.unravel_index(firsts[: self._beam], hits.shape), strict=True)
            beam = [self._narrowed(beam[old], int(new)) for old, new in steps]
            if (found := -scores[0] - MIN_GAIN * length) > best_score:
                best, best_score = beam[0], found
        return best.conditions

    def _narrowed(self, candidate: _Candidate, condition: int) -> _Candidate:
        return _Candidate((*candidate.conditions, condition), candidate.matched & self._matches[condition])


def _conditions(name: str, seen: np.ndarray, whole: np.ndarray) -> list[Condition]:
    values = np.unique(seen)
    if len(values) < 2:
        return []
    if np.isin(whole, (0, 1)).all():
        return [Condition(name, "is"), Condition(name, "not")]
    if len(values) > MAX_THRESHOLDS:
        values = np.unique(np.quantile(seen, np.linspace(0, 1, MAX_THRESHOLDS), method="nearest"))
    # A rule means just what it prints, and still takes in the value that it was made from.
    down = Context(DIGITS, ROUND_FLOOR).create_decimal_from_float
    up = Context(DIGITS, ROUND_CEILING).create_decimal_from_float
    at_least = [Condition(name, ">=", float(down(each))) for each in values[1:].tolist()]
    at_most = [Condition(name, "<=", float(up(each))) for each in values[:-1].tolist()]
    return at_least + at_most


def _bits(flags: np.ndarray) -> np.ndarray:
    return np.packbits(np.pad(flags, (0, -len(flags) % 64))).view(np.uint64)


def _count(bits: np.ndarray) -> np.ndarray:
    return np.bitwise_count(bits).sum(axis=-1)
