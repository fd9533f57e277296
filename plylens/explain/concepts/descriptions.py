"""Short rules over named features, found by beam search for the best F1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Literal, TypeAlias

import numpy as np

Features: TypeAlias = Mapping[str, np.ndarray]
"""By name, one number for each input."""

MAX_CONDITIONS = 4
MAX_THRESHOLDS = 32  # that are tried on each feature
MAX_ROWS = 2**15  # that a rule is learned from
BEAM, DIGITS = 24, 7
MIN_GAIN = 0.01  # in F1, for which one more condition is worth reading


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


def score_rule(
    conditions: Sequence[Condition], features: Features, members: np.ndarray, rows: np.ndarray
) -> Rule:
    matched = np.ones(len(members), np.bool_)
    for condition in conditions:
        matched &= condition.holds(features)
    hits, guesses, truths = (int(each[rows].sum()) for each in (matched & members, matched, members))
    return Rule(list(conditions), hits / max(guesses, 1), hits / max(truths, 1))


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

    def __call__(self, members: np.ndarray) -> Rule:
        chosen = self._search(members[self._rows]) if self._conditions and members[self._rows].any() else ()
        return score_rule(
            [self._conditions[index] for index in sorted(chosen)], self._features, members, self._testing
        )

    def baseline(self, members: np.ndarray) -> float:
        """The F1 of matching everything."""
        return score_rule((), self._features, members, self._testing).f1

    def _search(self, members: np.ndarray) -> tuple[int, ...]:
        wanted, size = _bits(members), members.sum()
        beam: list[tuple[tuple[int, ...], np.ndarray]] = [((), _bits(np.ones_like(members)))]
        best, best_merit = beam[0][0], 2 * size / (size + len(members))
        for length in range(1, MAX_CONDITIONS + 1):
            f1 = np.array(
                [
                    2 * _count(self._matches & (matched & wanted)) / (size + _count(self._matches & matched))
                    for _, matched in beam
                ]
            )
            # Equal scores are nearly always one rule in another order, or with an idle condition.
            scores, places = np.unique(-f1, return_index=True)
            steps = zip(*np.unravel_index(places[: self._beam], f1.shape), strict=True)
            beam = [((*beam[old][0], int(new)), beam[old][1] & self._matches[new]) for old, new in steps]
            if (merit := -scores[0] - MIN_GAIN * length) > best_merit:
                best, best_merit = beam[0][0], merit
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
