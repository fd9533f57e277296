"""The legal moves of some positions as rows of a table, in whose columns patterns are sought."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from plylens.explain.concepts.motifs.motif import Pattern, Score, Term

Item: TypeAlias = tuple[int, int]
"""A column and a value in it."""
Itemset: TypeAlias = tuple[Item, ...]


class MoveTable(ABC):
    """An entry is one legal move in one position. A subclass says what the columns are."""

    rows: np.ndarray
    """[entries]: each one's position, in rising order."""
    moves: np.ndarray
    """[entries]"""
    values: np.ndarray
    """[columns, entries] of uint8."""
    terms: Sequence[Sequence[Term | None]]
    """What each value of each column means, or None where patterns must not use it."""
    symmetries: np.ndarray
    """[symmetries, columns]: the column that each becomes, with the identity first."""
    legal: np.ndarray
    """[positions, moves]"""
    absent = -1
    """The value, if any, which says that a column does not apply, as a cell that is off the board."""
    min_lift = 1.25
    """The factor by which each item of a motif must change the move's rate."""
    min_odds_ratio = 3.0
    """Of a motif against a random player. A large one needs one more for each further item."""

    @abstractmethod
    def describe(self, pattern: Pattern) -> str:
        """Put a pattern into words that hold for its whole family."""

    def family(self, pattern: Pattern) -> Hashable:
        """Patterns with the same key form a family."""
        return pattern.avoid, self.describe(pattern)

    def strays(self, items: Itemset) -> list[Item]:
        """The items that make no sense beside the others."""
        return []

    def worth(self, items: Itemset, evidence: float, lift: float) -> float:
        """Rank a tendency by its evidence for each item. The lift puts a shape before its own parts."""
        return evidence * float(np.log(lift)) ** 4

    def siblings(self, items: Itemset) -> list[Itemset]:
        """Itemsets that are worth trying once this one has proved itself."""
        return []

    def pieces(self, entries: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """[entries, columns]: the index in `names` of the piece that each column shows, or -1."""
        return np.full((len(entries), len(self.values)), -1)

    def locate(self, entry: int, items: Itemset) -> tuple[str | None, dict[str, str]]:
        """Name an entry's cell, and give the contents of the items' cells by name."""
        return None, {}

    def pattern(self, items: Itemset, *, avoid: bool) -> Pattern:
        return Pattern(tuple(term for column, value in items if (term := self.terms[column][value])), avoid)

    def images(self, items: Iterable[Item]) -> list[Itemset]:
        """The distinct forms of an itemset under the symmetries. The first stands for them all."""
        items = list(items)
        return sorted({tuple(sorted((order[c], value) for c, value in items)) for order in self._orders})

    def forms(self, pattern: Pattern) -> list[Itemset]:
        """There are none if this table lacks one of the pattern's terms."""
        known = all(term in self._items for term in pattern.terms)
        return self.images(self._items[term] for term in pattern.terms) if known else []

    def holds(self, items: Itemset) -> np.ndarray:
        """[entries]"""
        found = np.ones(len(self.rows), np.bool_)
        for column, value in items:
            found &= self.values[column] == value
        return found

    def fits(self, *patterns: Pattern) -> np.ndarray:
        """The entries that any of the patterns fits."""
        found = np.zeros(len(self.rows), np.bool_)
        for pattern in patterns:
            for items in self.forms(pattern):
                found |= self.holds(items)
        return np.flatnonzero(found)

    def marked(self, entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions in which `entries` are some legal moves but not all, and those moves as a mask."""
        rows, places = np.unique(self.rows[entries], return_inverse=True)
        moves = np.zeros((len(rows), self.legal.shape[1]), np.bool_)
        moves[places, self.moves[entries]] = True
        choice = (moves != self.legal[rows]).any(axis=1)
        return rows[choice], moves[choice]

    def score(self, patterns: Sequence[Pattern], policy: np.ndarray) -> Score:
        """Score patterns of one sign as one, against a policy [positions, moves]. Ties count in shares."""
        rows, moves = self.marked(self.fits(*patterns))
        if not len(rows):
            return Score(0, 0.0, 0.0, 0.0)
        policy = policy[rows]
        best = policy == policy.max(axis=1, keepdims=True)
        played, chance = (_share(moves, among) for among in (best, self.legal[rows]))
        effect = _share(moves, policy) - chance
        if patterns[0].avoid:
            played, chance = 1 - played, 1 - chance
        return Score(len(rows), played, chance, effect)

    @cached_property
    def _items(self) -> dict[Term, Item]:
        return {term: (c, v) for c, terms in enumerate(self.terms) for v, term in enumerate(terms) if term}

    @cached_property
    def _orders(self) -> list[list[int]]:
        return self.symmetries.tolist()


def _share(moves: np.ndarray, weights: np.ndarray) -> float:
    return float(np.mean((moves * weights).sum(axis=1) / weights.sum(axis=1)))
