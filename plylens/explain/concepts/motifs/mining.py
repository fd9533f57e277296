"""Finding the itemsets that make a policy play a move, or avoid it.

Candidates come from explanations of moves and from a beam search. Each is pruned until all its items are
needed, and sequential covering then keeps the best for as long as they explain something new.
"""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from plylens.explain.concepts.motifs.counting import PRIOR, Counts, Index
from plylens.explain.concepts.motifs.motif import Pattern
from plylens.explain.concepts.motifs.table import Itemset, MoveTable

MAX_SAMPLED = 500_000  # entries in which candidates are sought, counting each image under a symmetry
MAX_ITEMS, BEAM, BRANCHING = 6, 40, 5
MAX_MOTIFS = 32  # from one search
# The share of its strength that may survive the failure of one item: in a motif, and in a forcing one.
MAX_NEAR_MISS, MAX_FORCING_NEAR_MISS = 0.6, 0.75
FORCING = 0.6  # the strength of a motif that all but forces its move
# Nats of evidence for each item: of a motif, of a forcing motif, and of a candidate.
ITEM_COST, FORCING_COST, MIN_GAIN = 25.0, 10.0, 5.0
MIN_LEFT = 0.05  # of a position's probability. With less, the position is explained

FORCED, TENDENCY, WEAK = range(3)


class Candidate(NamedTuple):
    """The best sorts first."""

    grade: int
    cost: float
    items: Itemset


def mine(
    table: MoveTable,
    policy: np.ndarray,
    rng: np.random.Generator,
    proposals: Mapping[bool, Sequence[Itemset]],
    accept: Callable[[Pattern], bool],
) -> list[Pattern]:
    """Find the patterns that `policy` [positions, moves] follows, of those that `accept` lets through.

    `proposals` are by whether they are to avoid. Forced moves are explained first, since they crowd a search
    for anything else, and make all other moves look avoided.
    """
    miner = Miner(table, policy, rng)
    found = miner.cover(miner.search(False).union(proposals.get(False, ())), False, accept, FORCED)
    for avoid in (False, True):
        candidates = miner.search(avoid) | miner.grow(proposals.get(avoid, ()), avoid)
        found += miner.cover(candidates, avoid, accept, TENDENCY)
    return found


class Miner:
    """A table's entries, weighted by what is still unexplained.

    Candidates are sought in a sample of them under every symmetry, and judged at last on them all.
    """

    def __init__(self, table: MoveTable, policy: np.ndarray, rng: np.random.Generator) -> None:
        # Squaring brings a policy closer to what the agent plays, and leaves an indifferent one as it is.
        sharp = policy**2 / (policy**2).sum(axis=1, keepdims=True)
        self._table, self._policy = table, sharp[table.rows, table.moves].astype(float)
        self._open = np.ones(len(table.rows), np.bool_)
        kinds = max(int(table.values.max()) + 1, *map(len, table.terms))
        self._usable = np.zeros((len(table.terms), kinds), np.bool_)
        for column, terms in enumerate(table.terms):
            self._usable[column, : len(terms)] = [term is not None for term in terms]

        # Importance sampling keeps the likely moves of a large board, and a few of the many others.
        importance = self._policy + 2 / table.legal.sum(axis=1)[table.rows]
        room = MAX_SAMPLED / len(table.symmetries)
        kept = (importance * room / importance.sum()).clip(len(importance) <= room, 1)
        self._sampled = np.flatnonzero(rng.random(len(kept)) < kept)
        self._kept, values = kept[self._sampled, None], table.values[:, self._sampled]
        self._sample = Index(np.hstack([values[order] for order in table.symmetries]), kinds, table.absent)
        self._whole = Index(table.values, kinds, table.absent)
        self._refused: set[tuple[Itemset, bool]] = set()
        self._reweigh(np.arange(len(table.rows)))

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
        self, candidates: Iterable[Itemset], avoid: bool, accept: Callable[[Pattern], bool], worst: int
    ) -> list[Pattern]:
        """Take the best candidate down to the grade `worst`, set its moves aside, and judge the rest anew."""
        rough = Pruner(self._table, self._sample.near_misses, avoid)
        exact = Pruner(self._table, self._near_misses, avoid)
        queue = sorted({each for each in map(rough, candidates) if each.grade <= worst})
        found: list[Pattern] = []
        while queue and len(found) < MAX_MOTIFS:
            best = exact(heapq.heappop(queue).items)
            if best.grade > worst or (best.items, avoid) in self._refused:
                continue
            if queue and best > queue[0]:
                heapq.heappush(queue, best)
            elif accept(pattern := self._table.pattern(best.items, avoid=avoid)):
                found.append(pattern)
                self._explain(self._table.fits(pattern))
                exact = Pruner(self._table, self._near_misses, avoid)
                for sibling in self._table.siblings(best.items):
                    heapq.heappush(queue, best._replace(items=sibling))
            else:
                self._refused.add((best.items, avoid))
        return found

    def _explain(self, entries: np.ndarray) -> None:
        rows, self._open[entries] = self._table.rows, False
        self._reweigh(np.flatnonzero(np.isin(rows, rows[entries], kind="table")))

    def _reweigh(self, entries: np.ndarray) -> None:
        """Ask how the policy divides what is left among the moves that no motif fits yet (Luce's axiom)."""
        rows, policy, is_open = self._table.rows[entries], self._policy[entries], self._open[entries]
        left, choices = (np.bincount(rows, each)[rows] for each in (policy * is_open, is_open))
        counted = is_open & (choices > 1) & (left >= MIN_LEFT)
        self._whole.weights[entries] = (
            np.stack([left, policy, left / choices.clip(1)], axis=1) * counted[:, None]
        )
        by_image = self._sample.weights.reshape(len(self._table.symmetries), -1, 3)
        by_image[:] = self._whole.weights[self._sampled] / self._kept

    def _near_misses(self, items: Itemset) -> np.ndarray:
        images = [tuple((order[c], value) for c, value in items) for order in self._table.symmetries.tolist()]
        return np.sum([self._whole.near_misses(image) for image in images], axis=0)

    def _extensions(self, parent: Itemset, avoid: bool, count: int) -> dict[Itemset, float]:
        """The itemsets with one more item that gain most over their parent, each with its merit."""
        sums = self._sample.tally(parent)
        counts, whole = Counts(*np.moveaxis(sums, -1, 0)), Counts(*sums[0].sum(axis=0))
        expected = counts.expected * whole.lift
        gain = Counts(counts.offered, counts.played, expected).evidence(avoid) * self._usable
        merit, children = counts.merit(avoid), dict[Itemset, float]()
        for best in np.argsort(-gain, axis=None, kind="stable").tolist():
            if gain[item := divmod(best, gain.shape[1])] < MIN_GAIN or len(children) == count:
                break
            if not self._table.strays(child := (*parent, item)):
                children[self._table.images(child)[0]] = float(merit[item])
        return children


class Pruner:
    """Drops a candidate's items until none can go, and grades what is left.

    An item is needed if the near misses, the entries that fail only that item, are many and much weaker.
    """

    def __init__(self, table: MoveTable, near_misses: Callable[[Itemset], np.ndarray], avoid: bool) -> None:
        self._table, self._near_misses, self._avoid = table, near_misses, avoid
        self._known: dict[Itemset, Candidate] = {(): Candidate(WEAK, 0, ())}

    def __call__(self, items: Itemset) -> Candidate:
        if items not in self._known:
            self._known[items] = self._prune(items)
        return self._known[items]

    def _prune(self, items: Itemset) -> Candidate:
        sums, avoid = self._near_misses(items), self._avoid
        fitting, near, looser = Counts(*sums[-1]), Counts(*sums[:-1].T), Counts(*(sums[:-1] + sums[-1]).T)
        if (strength := fitting.strength(avoid)) <= 0:
            return self(())
        surviving = near.strength(avoid) / strength + PRIOR / (near.offered + PRIOR)
        added = (fitting.lift / looser.lift) ** (-1 if avoid else 1)
        most = MAX_FORCING_NEAR_MISS if strength >= FORCING and not avoid else MAX_NEAR_MISS
        spare = np.maximum(surviving / most, self._table.min_lift / added)
        if dropped := self._table.strays(items) or ([items[spare.argmax()]] if spare.max() > 1 else []):
            return self(self._table.images(set(items) - set(dropped))[0])
        return self._grade(items, fitting)

    def _grade(self, items: Itemset, counts: Counts) -> Candidate:
        avoid, repeats = self._avoid, len(self._table.symmetries) / len(self._table.images(items))
        evidence = float(counts.evidence(avoid)) / repeats / len(items)
        if not avoid and counts.strength(avoid) >= FORCING and evidence > FORCING_COST:
            return Candidate(FORCED, -float(counts.merit(avoid)), items)
        least = self._table.min_odds_ratio + max(0, len(items) - (3 if avoid else 2))
        grade = TENDENCY if evidence > ITEM_COST and counts.odds_ratio(avoid) >= least else WEAK
        return Candidate(grade, -self._table.worth(items, evidence, float(counts.lift)), items)
