"""Weighted counts of the entries that have some items, by bitsets."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.special import rel_entr

from plylens.explain.concepts.motifs.table import Itemset

PRIOR = 8.0  # imagined entries, which keep a rate from resting on a few real ones
MAX_COUNTED = 12_000  # entries. The sums for a commoner itemset are extrapolated
NO_BITS, ONE_BIT = np.uint64(0), np.uint64(1)


@dataclass(frozen=True)
class Counts:
    """Sums over some entries. Each may be an array."""

    offered: np.ndarray
    played: np.ndarray
    expected: np.ndarray
    """How often a random player would have played them."""

    @cached_property
    def chance(self) -> np.ndarray:
        return _within(self.expected / np.maximum(self.offered, 1e-9), 1e-6)

    @cached_property
    def rate(self) -> np.ndarray:
        return _within((self.played + PRIOR * self.chance) / (self.offered + PRIOR), 1e-9)

    def evidence(self, avoid: bool) -> np.ndarray:
        """The log-likelihood ratio of their own rate against chance, or zero if it is on the wrong side."""
        rate, chance = self.rate, self.chance
        divergence = rel_entr(rate, chance) + rel_entr(1 - rate, 1 - chance)
        return np.where((rate < chance) == avoid, self.offered * divergence.clip(0), 0)

    def strength(self, avoid: bool) -> np.ndarray:
        """How far their rate is along the way from chance to always, or to never."""
        return (self.rate - self.chance) / ((not avoid) - self.chance)

    def merit(self, avoid: bool) -> np.ndarray:
        """Strength counts far more than frequency, so that a shape comes before its own parts."""
        return self.strength(avoid) * self.evidence(avoid) ** 0.25

    @property
    def lift(self) -> np.ndarray:
        return self.rate / self.chance

    def odds_ratio(self, avoid: bool) -> np.ndarray:
        ratio = self.rate / (1 - self.rate) * (1 - self.chance) / self.chance
        return 1 / ratio if avoid else ratio


class Index:
    """Entries with `values` [columns, entries] below `kinds`, and one `Counts` each in `weights`.

    An entry that fails an item by having the value `absent` is no near miss.
    """

    def __init__(self, values: np.ndarray, kinds: int, absent: int) -> None:
        self._values, self._absent, entries = values, absent, values.shape[1]
        bits = np.stack(
            [np.packbits(values == kind, axis=1, bitorder="little") for kind in range(kinds)], axis=1
        )
        self._bits = np.pad(bits, [(0, 0), (0, 0), (0, -bits.shape[2] % 8)]).view(np.uint64)
        self._padded = np.zeros((64 * self._bits.shape[2], 3), np.float32)
        self.weights = self._padded[:entries]

    def tally(self, items: Itemset) -> np.ndarray:
        """[columns, kinds, 3]: the weights of the entries that have all `items`, by each column's value."""
        return _tally(self._bits, _as_array(items), self._padded, self._by_entry)

    def near_misses(self, items: Itemset) -> np.ndarray:
        """[items + 1, 3]: the weights of the entries that fail only each item, and last of those that fit."""
        return _near_misses(self._bits, _as_array(items), self._padded, self._absent)

    @cached_property
    def _by_entry(self) -> np.ndarray:
        return np.ascontiguousarray(self._values.T)


def _within(share: np.ndarray, margin: float) -> np.ndarray:
    return np.minimum(np.maximum(share, margin), 1 - margin)  # on few numbers, far quicker than `clip`


def _as_array(items: Itemset) -> np.ndarray:
    return np.array(items, np.int64).reshape(-1, 2)


# In both kernels, `bits` [columns, kinds, words] has a bit for each entry that has that value in that column.


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _tally(bits: np.ndarray, items: np.ndarray, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    columns, kinds, words = bits.shape
    sums, counted = np.zeros((columns, kinds, 3)), 0
    for word in range(words):
        fitting = ~NO_BITS
        for column, value in items:
            fitting &= bits[column, value, word]
        while fitting:
            entry = 64 * word + np.int64(trailing_zeros(fitting))
            fitting &= fitting - ONE_BIT
            offered, played, expected = weights[entry, 0], weights[entry, 1], weights[entry, 2]
            counted += offered > 0
            for column in range(columns if offered > 0 else 0):
                value = values[entry, column]
                sums[column, value, 0] += offered
                sums[column, value, 1] += played
                sums[column, value, 2] += expected
        if counted > MAX_COUNTED:
            return sums * words / (word + 1)
    return sums


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _near_misses(bits: np.ndarray, items: np.ndarray, weights: np.ndarray, absent: int) -> np.ndarray:
    sums = np.zeros((len(items) + 1, 3))
    for failed in range(len(sums)):
        found = np.full(bits.shape[2], ~NO_BITS)
        for place, (column, value) in enumerate(items):
            found &= ~bits[column, value] if place == failed else bits[column, value]
        if failed < len(items) and absent >= 0:
            found &= ~bits[items[failed, 0], absent]
        counted = 0
        for word, fitting in enumerate(found):
            while fitting:
                entry = 64 * word + np.int64(trailing_zeros(fitting))
                fitting &= fitting - ONE_BIT
                counted += 1
                for count in range(3):
                    sums[failed, count] += weights[entry, count]
            if counted > MAX_COUNTED:
                sums[failed] *= len(found) / (word + 1)
                break
    return sums
