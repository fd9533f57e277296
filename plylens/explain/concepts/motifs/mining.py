"""Finding the itemsets that make a policy play a move, or avoid it.

Candidates come from explanations of moves and from a beam search. Each is pruned until all its items are
needed, and sequential covering then keeps the strongest for as long as they explain something new.
"""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.special import rel_entr

from plylens.explain.concepts.motifs.motif import Pattern
from plylens.explain.concepts.motifs.table import Itemset, MoveTable

MAX_SAMPLES = 500_000  # entries, counting each image under a symmetry
MAX_COUNTED = 12_000  # entries. The sums for a commoner itemset are extrapolated
MAX_ITEMS, BEAM, BRANCHING = 6, 40, 5
MAX_MOTIFS = 32  # from one search
MIN_ODDS_RATIO = 3  # against a random player. A large motif needs one more for each further item
MAX_NEAR_MISS = 0.6  # the share of a motif's strength that may survive the failure of one item
MAX_DILUTED = 0.9  # the share of its log-lift that may survive leaving one item out
FORCED = 0.6  # the strength of a motif that all but forces its move
# Nats of evidence for each item: of a motif, of a forcing motif, and of a candidate.
ITEM_COST, FORCED_COST, MIN_GAIN = 25.0, 10.0, 5.0
MIN_LEFT = 0.05  # of a position's probability. With less, the position is explained
PRIOR = 8.0  # imagined entries, which keep a rate from resting on a few real ones
NO_BITS, ONE_BIT = np.uint64(0), np.uint64(1)


class Counts(NamedTuple):
    """Sums over some entries. Each may be an array."""

    offered: np.ndarray
    played: np.ndarray
    expected: np.ndarray
    """How often a random player would have played them."""

    @property
    def chance(self) -> np.ndarray:
        return np.clip(self.expected / np.maximum(self.offered, 1e-9), 1e-6, 1 - 1e-6)

    @property
    def rate(self) -> np.ndarray:
        return np.clip((self.played + PRIOR * self.chance) / (self.offered + PRIOR), 1e-9, 1 - 1e-9)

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
    def log_lift(self) -> np.ndarray:
        return np.log(self.rate / self.chance)

    def odds_ratio(self, avoid: bool) -> np.ndarray:
        ratio = self.rate / (1 - self.rate) * (1 - self.chance) / self.chance
        return 1 / ratio if avoid else ratio


def mine(
    table: MoveTable,
    policy: np.ndarray,
    rng: np.random.Generator,
    proposals: Mapping[bool, Sequence[Itemset]],
    accept: Callable[[Pattern], bool],
) -> list[Pattern]:
    """Find the patterns that `policy` [positions, moves] follows, of those that `accept` lets through.

    `proposals` are by whether they are to avoid. Those to play are sought first, since a forced move makes
    all the others look avoided.
    """
    miner, found = Miner(table, policy, rng), list[Pattern]()
    found += miner.cover(miner.search(False).union(proposals.get(False, ())), False, accept, forcing=True)
    for avoid in (False, True):  # the forced moves no longer crowd these searches
        candidates = miner.search(avoid) | miner.grow(proposals.get(avoid, ()), avoid)
        found += miner.cover(candidates, avoid, accept, forcing=False)
    return found


class Miner:
    """A sample of a table's entries under every symmetry, weighted by what is still unexplained."""

    def __init__(self, table: MoveTable, policy: np.ndarray, rng: np.random.Generator) -> None:
        # Squaring brings a policy closer to what the agent plays, and leaves an indifferent one as it is.
        sharp = policy**2 / (policy**2).sum(axis=1, keepdims=True)
        self._table, self._policy = table, sharp[table.rows, table.moves].astype(float)
        self._open = np.ones(len(table.rows), np.bool_)
        # Importance sampling keeps the likely moves of a large board, and a few of the many others.
        importance = self._policy + 2 / table.legal.sum(axis=1)[table.rows]
        room = MAX_SAMPLES / len(table.symmetries)
        kept = np.minimum(1, importance * room / importance.sum()) if len(importance) > room else 1
        self._sample = np.flatnonzero(rng.random(len(importance)) < kept)
        self._kept = np.broadcast_to(kept, importance.shape)[self._sample]
        sampled = table.values[:, self._sample]
        columns = np.hstack([sampled[order] for order in table.symmetries])
        columns = np.pad(columns, [(0, 0), (0, -columns.shape[1] % 64)])  # with entries of no weight
        self._values = np.ascontiguousarray(columns.T)
        self._usable = np.zeros((len(sampled), max(sampled.max(initial=0) + 1, *map(len, table.terms))), bool)
        for column, terms in enumerate(table.terms):
            self._usable[column, : len(terms)] = [term is not None for term in terms]
        bits = [
            np.packbits(columns == kind, axis=1, bitorder="little") for kind in range(self._usable.shape[1])
        ]
        self._bits = np.stack(bits, axis=1).view(np.uint64)
        self._weights = np.zeros((len(self._values), 3), np.float32)
        self._refused: set[tuple[Itemset, bool]] = set()
        self._reweigh()

    def search(self, avoid: bool) -> set[Itemset]:
        """Grow itemsets one item at a time, keeping the best of each size."""
        beam: list[Itemset] = [()]
        found: set[Itemset] = set()
        for _ in range(MAX_ITEMS):
            children: dict[Itemset, float] = {}
            for parent in beam:
                children |= self._extensions(parent, avoid, BRANCHING if parent else BEAM)
            ranked = sorted(children, key=children.__getitem__, reverse=True)
            found.update(ranked[: 3 * BEAM])
            beam = ranked[:BEAM]
        return found

    def grow(self, proposals: Iterable[Itemset], avoid: bool) -> set[Itemset]:
        """Add what explanations cannot show, such as empty cells, to each proposal while that helps."""
        found: set[Itemset] = set()
        waiting = list(proposals)
        while waiting:
            if (items := waiting.pop()) not in found:
                found.add(items)
                waiting += self._extensions(items, avoid, 2) if len(items) < MAX_ITEMS else []
        return found

    def cover(
        self, candidates: Iterable[Itemset], avoid: bool, accept: Callable[[Pattern], bool], *, forcing: bool
    ) -> list[Pattern]:
        """Take the best candidate, set the moves that it fits aside, and judge the others anew.

        With `forcing`, only motifs that all but force their move are taken.
        """
        pruned: dict[Itemset, tuple[float, Itemset]] = {}
        ranked = {self._prune(each, avoid, pruned) for each in candidates}
        worst = -1 if forcing else 0
        queue, found = sorted(each for each in ranked if each[0] < worst), list[Pattern]()
        while queue and len(found) < MAX_MOTIFS:
            rank, items = self._prune(heapq.heappop(queue)[1], avoid, pruned)
            if rank >= worst or (items, avoid) in self._refused:
                continue
            if queue and rank > queue[0][0]:
                heapq.heappush(queue, (rank, items))
            elif accept(pattern := self._table.pattern(items, avoid=avoid)):
                found.append(pattern)
                self._open[self._table.fits(pattern)] = False
                self._reweigh()
                pruned.clear()
            else:
                self._refused.add((items, avoid))
        return found

    def _reweigh(self) -> None:
        """Ask how the policy divides what is left among the moves that no motif fits yet (Luce's axiom)."""
        rows, sample = self._table.rows, self._sample
        left, choices = (np.bincount(rows, each) for each in (self._policy * self._open, self._open))
        left, choices = left[rows[sample]], choices[rows[sample]]
        weights = np.stack([left, self._policy[sample], left / np.maximum(choices, 1)], axis=1)
        weights *= (self._open[sample] * (choices > 1) / self._kept)[:, None]
        weights[left < MIN_LEFT] = 0
        images = len(self._table.symmetries)
        self._weights[: images * len(weights)] = np.tile(weights, (images, 1))

    def _extensions(self, parent: Itemset, avoid: bool, count: int) -> dict[Itemset, float]:
        sums = _tally(self._bits, _as_array(parent), self._weights, self._values)
        counts, whole = Counts(*np.moveaxis(sums, -1, 0)), Counts(*sums[0].sum(axis=0))
        # What an item adds is measured against the lift that its parent already has.
        expected = counts.expected * whole.rate / whole.chance
        gain = counts._replace(expected=expected).evidence(avoid) * self._usable
        merit, children = counts.merit(avoid), dict[Itemset, float]()
        for best in np.argsort(-gain, axis=None, kind="stable").tolist():
            if gain[item := divmod(best, gain.shape[1])] < MIN_GAIN or len(children) == count:
                break
            if not self._table.strays(child := (*parent, item)):
                children[self._table.images(child)[0]] = float(merit[item])
        return children

    def _prune(self, items: Itemset, avoid: bool, known: dict) -> tuple[float, Itemset]:
        """Drop items until none can go. Return what is left after its rank, which is zero if it is weak.

        An item is needed if the near misses, the entries that fail only that item, are much weaker.
        """
        if not items or items in known:
            return known.get(items, (0.0, ()))
        sums = _near_misses(self._bits, _as_array(items), self._weights)
        fitting, near = Counts(*sums[-1]), Counts(*sums[:-1].T)
        if (strength := fitting.strength(avoid)) <= 0:
            known[items] = 0.0, ()
            return known[items]
        surviving = near.strength(avoid) / strength + PRIOR / (near.offered + PRIOR)
        diluted = Counts(*(sums[:-1] + sums[-1]).T).log_lift / fitting.log_lift
        spare = np.maximum(surviving / MAX_NEAR_MISS, diluted / MAX_DILUTED)
        strays = self._table.strays(items) or ([items[spare.argmax()]] if spare.max() > 1 else [])
        if strays:
            known[items] = self._prune(self._table.images(set(items) - set(strays))[0], avoid, known)
        else:
            known[items] = self._rank(items, fitting, avoid), items
        return known[items]

    def _rank(self, items: Itemset, counts: Counts, avoid: bool) -> float:
        """Lower is better. Forced moves come first, and then the tendencies that say most in fewest items."""
        repeats = len(self._table.symmetries) / len(self._table.images(items))
        evidence = float(counts.evidence(avoid)) / repeats / len(items)
        if not avoid and counts.strength(avoid) >= FORCED and evidence > FORCED_COST:
            return -1 - float(counts.merit(avoid))
        sound = evidence > ITEM_COST and counts.odds_ratio(avoid) >= MIN_ODDS_RATIO + max(
            0, len(items) - (3 if avoid else 2)
        )
        # All moves to avoid are rare, so only the ratio of their rates tells a blunder from a poor move.
        worth = evidence * float(counts.log_lift) ** 4 if avoid else evidence
        return -worth / (1 + worth) if sound else 0.0


def _as_array(items: Itemset) -> np.ndarray:
    return np.array(items, np.int64).reshape(-1, 2)


# In both kernels, `bits` [columns, kinds, words] has a bit for each entry that has that value in that column.


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _tally(bits: np.ndarray, items: np.ndarray, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """[columns, kinds, 3]: the weights of the entries that have all `items`, by each column's value."""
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
def _near_misses(bits: np.ndarray, items: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[items + 1, 3]: the weights of the entries that fail only each item, and last of those that fit."""
    sums = np.zeros((len(items) + 1, 3))
    for failed in range(len(sums)):
        found = np.full(bits.shape[2], ~NO_BITS)
        for place, (column, value) in enumerate(items):
            found &= ~bits[column, value] if place == failed else bits[column, value]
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
