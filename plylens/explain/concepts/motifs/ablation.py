"""Removing pieces: to propose motifs from explanations of moves, and to test that a motif is a cause."""

from collections import Counter

import numpy as np

from plylens.explain.concepts.motifs.motif import Ablation, Pattern
from plylens.explain.concepts.motifs.table import Itemset, MoveTable
from plylens.explain.targets.contract import ExplanationTarget

OCCLUSIONS = 2  # for each position of the table
MAX_BATCH = 2**14
MIN_CHANGE = 1.0  # in a move's log-odds, for a piece to be part of its explanation
MAX_PIECES, MIN_VOTES, MAX_PROPOSALS = 5, 3, 60  # the last for each size and sign
MIN_TRIALS, MAX_TRIALS = 50, 500


def propose(
    table: MoveTable, target: ExplanationTarget, rng: np.random.Generator
) -> dict[bool, list[Itemset]]:
    """Explain moves by occlusion, and return the sets of their top pieces that recur around a move.

    The key says whether they deter a move. The others are what a best move rests on.
    """
    order = rng.permutation(len(target.present))
    chosen = np.sort(order[target.present[order].sum(axis=1).cumsum() <= OCCLUSIONS * len(order)])
    places, pieces = target.present[chosen].nonzero()
    if not len(pieces):
        return {}
    single = np.eye(len(target.pieces), dtype=np.bool_)
    intact = _policy(target, chosen, np.zeros_like(target.present[chosen]))
    falls = _log_odds(intact)[places] - _log_odds(_policy(target, chosen[places], single[pieces]))
    falls = np.vstack([falls, np.zeros_like(falls[0])])  # the last row stands for no piece
    occlusion = np.full((len(chosen), len(target.pieces) + 1), -1)
    occlusion[places, pieces] = np.arange(len(pieces))

    entries = np.flatnonzero(np.isin(table.rows, chosen))
    places, moves = np.searchsorted(chosen, table.rows[entries]), table.moves[entries]
    relevance = falls[occlusion[places[:, None], table.pieces(entries, target.pieces)], moves[:, None]]
    played = intact.argmax(axis=1)[places] == moves
    return {
        False: _recurring(table, entries[played], relevance[played]),
        True: _recurring(table, entries[~played], -relevance[~played]),
    }


def _recurring(table: MoveTable, entries: np.ndarray, relevance: np.ndarray) -> list[Itemset]:
    top = np.argsort(-relevance, axis=1)[:, :MAX_PIECES]
    found: list[Itemset] = []
    for size in range(1, top.shape[1] + 1):
        clear = np.flatnonzero(relevance[np.arange(len(top)), top[:, size - 1]] >= MIN_CHANGE)
        columns = np.sort(top[clear, :size], axis=1)
        explanations = np.stack([columns, table.values[columns, entries[clear, None]]], axis=-1)
        votes = Counter[Itemset]()
        for items, count in zip(*np.unique(explanations, axis=0, return_counts=True), strict=True):
            votes[table.images(items.tolist())[0]] += count
        found += [items for items, count in votes.most_common(MAX_PROPOSALS) if count >= MIN_VOTES]
    return found


def ablate(
    table: MoveTable, target: ExplanationTarget, pattern: Pattern, rng: np.random.Generator
) -> Ablation | None:
    """Remove a pattern's pieces where it fits, and as a control as many others, drawn at random."""
    entries, broken = [], []
    most = np.clip(len(table.legal) // 20, MIN_TRIALS, MAX_TRIALS)  # a slow game has few positions
    for items in table.forms(pattern):
        fitting = rng.permutation(np.flatnonzero(table.holds(items)))[:most]
        pieces = table.pieces(fitting, target.pieces)[:, [column for column, _ in items]]
        entries.append(fitting)
        broken.append((pieces[:, :, None] == np.arange(len(target.pieces))).any(axis=1))
    if not entries:
        return None
    fitting, own = np.concatenate(entries), np.concatenate(broken)
    others, sizes = target.present[table.rows[fitting]] & ~own, own.sum(axis=1)
    trials = rng.permutation(np.flatnonzero((sizes > 0) & (others.sum(axis=1) >= sizes)))[:most]
    if not len(trials):
        return None
    draws = np.where(others[trials], rng.random(others[trials].shape), np.inf)
    control = draws.argsort(axis=1).argsort(axis=1) < sizes[trials, None]
    rows, moves = table.rows[fitting[trials]], table.moves[fitting[trials]]
    means = (
        float(_policy(target, rows, dropped)[np.arange(len(rows)), moves].mean())
        for dropped in (np.zeros_like(control), own[trials], control)
    )
    return Ablation(*means)


def _policy(target: ExplanationTarget, rows: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    batches = (slice(start, start + MAX_BATCH) for start in range(0, len(rows), MAX_BATCH))
    return np.concatenate([target.analyze(rows[each], dropped[each]).policy for each in batches])


def _log_odds(policy: np.ndarray) -> np.ndarray:
    policy = policy.astype(float).clip(1e-7, 1 - 1e-7)
    return np.log(policy / (1 - policy)).astype(np.float32)
