"""A person's way through the sets of puzzles. The game in progress is no part of it."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class PuzzleProgress:
    family: int | None = None
    """The place of the family whose set is open."""
    number: int = 0
    """From 0, the easiest."""
    answer: str | None = None
    results: defaultdict[int, dict[int, bool]] = field(default_factory=lambda: defaultdict(dict))
    """By family and number, whether the last answer was right."""

    def begin(self, family: int, count: int) -> None:
        """Open the easiest of a set's `count` puzzles that is unsolved."""
        unsolved = (number for number in range(count) if not self.results[family].get(number))
        self.family, self.number, self.answer = family, next(unsolved, 0), None

    def record(self, answer: str, *, right: bool) -> None:
        assert self.family is not None
        self.answer, self.results[self.family][self.number] = answer, right

    def advance(self, count: int) -> None:
        """After the last puzzle, the set is closed."""
        self.number, self.answer = self.number + 1, None
        if self.number >= count:
            self.close()

    def close(self) -> None:
        self.family = self.answer = None

    def solved(self, family: int) -> int:
        return sum(self.results[family].values())
