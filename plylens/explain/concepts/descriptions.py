"""Short rules over named features, found by beam search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, Literal, TypeAlias

import numpy as np

Features: TypeAlias = Mapping[str, np.ndarray]
"""By name, one number for each input."""
Merit: TypeAlias = Callable[[Any, Any, int, int], Any]

MAX_CONDITIONS = 4
MAX_THRESHOLDS = 32  # that are tried on each feature
MAX_ROWS = 2**15  # that a rule is learned from
BEAM, DIGITS = 24, 7
MIN_GAIN = 0.01  # in merit, for which one more condition is worth reading


@dataclass(frozen=True)
class Condition:
    feature: str
    test: Literal[">=", "<=", "=", "is", "not"]
    """The last two are for a feature that is 0 or 1."""
    number: float = 0.0

    def __str__(self) -> str:
        if self.test in ("is", "not"):
            return self.feature if self.test == "is" else f"NOT {self.feature}"
        return f"{self.feature} {self.test} {self.number:.{DIGITS}g}"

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


def matches(conditions: Sequence[Condition], features: Features, inputs: int) -> np.ndarray:
    return np.all([np.ones(inputs, np.bool_), *(each.holds(features) for each in conditions)], axis=0)


def score_rule(
    conditions: Sequence[Condition], features: Features, members: np.ndarray, rows: np.ndarray
) -> Rule:
    matched = matches(conditions, features, len(members))
    hits, guesses, truths = (int(each[rows].sum()) for each in (matched & members, matched, members))
    return Rule(list(conditions), hits / max(guesses, 1), hits / max(truths, 1))


def f1_score(hits: Any, guesses: Any, size: int, total: int) -> Any:
    return 2 * hits / (size + guesses)


def contrast(hits: Any, guesses: Any, size: int, total: int) -> Any:
    """The share of the members that a rule takes in, less that of the others. It suits a majority."""
    return hits / size - (guesses - hits) / max(total - size, 1)


class Describer:
    """Learns rules from the rows that `learning` marks, and scores them on those that `testing` marks."""

    def __init__(
        self, features: Features, learning: np.ndarray, testing: np.ndarray, beam: int = BEAM
    ) -> None:
        self._features, self._testing, self._beam = features, testing, beam
        rows = np.flatnonzero(learning)
        self._rows = rows[:: -(-len(rows) // MAX_ROWS) or 1]
        seen = {name: column[self._rows] for name, column in features.items()}
        self._conditions = [each for name in seen for each in _conditions(name, seen[name], features[name])]
        self._matches = np.array([_bits(condition.holds(seen)) for condition in self._conditions])

    def __call__(self, members: np.ndarray, merit: Merit = f1_score) -> Rule:
        chosen = (
            self._search(members[self._rows], merit) if self._conditions and members[self._rows].any() else ()
        )
        conditions = [self._conditions[index] for index in sorted(chosen)]
        return score_rule(conditions, self._features, members, self._testing)

    def baseline(self, members: np.ndarray) -> float:
        """The F1 of matching everything."""
        return score_rule((), self._features, members, self._testing).f1

    def _search(self, members: np.ndarray, merit: Merit) -> tuple[int, ...]:
        wanted, size, total = _bits(members), int(members.sum()), len(members)
        beam: list[tuple[tuple[int, ...], np.ndarray]] = [((), _bits(np.ones_like(members)))]
        best, best_merit = beam[0][0], merit(size, total, size, total)
        for length in range(1, MAX_CONDITIONS + 1):
            hits, guesses = (
                np.array([_count(self._matches & (matched & among)) for _, matched in beam], float)
                for among in (wanted, ~np.uint64(0))
            )
            # Equal scores are nearly always one rule in another order, or with an idle condition.
            scores, places = np.unique(-merit(hits, guesses, size, total), return_index=True)
            steps = zip(*np.unravel_index(places[: self._beam], hits.shape), strict=True)
            beam = [((*beam[old][0], int(new)), beam[old][1] & self._matches[new]) for old, new in steps]
            if (found := -scores[0] - MIN_GAIN * length) > best_merit:
                best, best_merit = beam[0][0], found
        return best


def _conditions(name: str, seen: np.ndarray, whole: np.ndarray) -> list[Condition]:
    values = np.unique(seen)
    if len(values) < 2:
        return []
    if np.isin(whole, (0, 1)).all():
        return [Condition(name, "is"), Condition(name, "not")]
    if len(values) > MAX_THRESHOLDS:
        values = np.unique(np.quantile(seen, np.linspace(0, 1, MAX_THRESHOLDS), method="nearest"))
    # A rule means just what it prints, and still takes in the value that it was made from.
    down, up = (
        Context(DIGITS, rounding).create_decimal_from_float for rounding in (ROUND_FLOOR, ROUND_CEILING)
    )
    return [Condition(name, ">=", float(down(each))) for each in values[1:].tolist()] + [
        Condition(name, "<=", float(up(each))) for each in values[:-1].tolist()
    ]


def _bits(flags: np.ndarray) -> np.ndarray:
    return np.packbits(np.pad(flags, (0, -len(flags) % 64))).view(np.uint64)


def _count(bits: np.ndarray) -> np.ndarray:
    return np.bitwise_count(bits).sum(axis=-1)
