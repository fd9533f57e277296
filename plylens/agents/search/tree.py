"""Search trees as arrays of numbers, one row a tree.

Nodes hold no positions. Every simulation replays its moves from the root, with fresh chance and fresh
guesses at what is hidden, so the search never sees the future.
"""

import math
from typing import NamedTuple

import numpy as np

from plylens.agents.search.solver import is_lost, settle
from plylens.envs.dtypes import Record, record
from plylens.envs.kernels import NONE, count_legal

ROOT = 0
MAX_NEW_NODES = 4  # in one simulation, which passes through forced and solved positions

TREE = record(
    nodes=np.int32,  # how many are in use
    edges=np.int32,
    simulations=np.int32,  # how many are complete, not counting the root's own evaluation
    solved=np.int32,  # whether one has played a proof from the root to the end
    last=np.int32,  # the deepest node that the current simulation has left by an edge
    leaf=np.int32,  # the node that waits for an evaluation, if any
    leaf_player=np.int32,  # who is to move where it ended
    request=np.int32,  # the network's answer that it waits for, if any
)
NODE = record(
    key=np.int64,  # a hash of its position, or of what its mover sees if the game is not predictable
    next_in_bucket=np.int32,
    first_edge=np.int32,
    edges=np.int32,
    player=np.int32,
    best=np.int32,  # which of its edges solves it, if any
    visits=np.int32,  # through its edges
    value=np.float32,  # the evaluator's, for its mover
    total=np.float32,  # of its edges' totals
    # The current simulation's way through this node:
    parent=np.int32,
    chosen=np.int32,  # which of its edges it left by
    banked=np.float32,  # what the mover had earned by then
)
EDGE = record(
    move=np.int32,
    child=np.int32,
    visits=np.int32,
    prior=np.float32,
    logit=np.float32,
    total=np.float32,  # of what its mover earned from here on, over all visits
    exact=np.float32,  # what that is under best play, or NaN until it is proven
)


class Forest(NamedTuple):
    trees: np.ndarray  # [rows] of TREE
    nodes: np.ndarray  # [rows, capacity] of NODE
    edges: np.ndarray  # [rows, capacity] of EDGE, legal moves only
    buckets: np.ndarray  # [rows, simulations + 1]: a hash table of nodes by key
    outcome: np.ndarray  # [rows, players]: each player's return in the current simulation
    root_totals: np.ndarray  # [rows, moves, players]: the sum of outcomes after each root move


def plant(rows: int, simulations: int, moves: int, players: int, spare: int | None = None) -> Forest:
    """Allocate a forest. Its capacities are a guess, and `widen` adds more.

    With `spare`, they are sure to suffice for that many simulations beyond the budget.
    """
    if spare is None:
        nodes = simulations + 1 + MAX_NEW_NODES
        edges = (simulations + 1) * min(moves, 16) + MAX_NEW_NODES * moves
    else:
        nodes = (simulations + 1 + spare) * MAX_NEW_NODES
        edges = nodes * moves
    return Forest(
        trees=np.zeros(rows, TREE),
        nodes=np.empty((rows, nodes), NODE),
        edges=np.empty((rows, edges), EDGE),
        buckets=np.empty((rows, simulations + 1), np.int32),
        outcome=np.empty((rows, players), np.float32),
        root_totals=np.empty((rows, moves, players), np.float32),
    )


def reset(forest: Forest) -> None:
    forest.trees[:] = 0, 0, 0, False, NONE, NONE, 0, NONE
    forest.buckets.fill(NONE)
    forest.root_totals.fill(0)


def widen(forest: Forest) -> Forest:
    """Add half as much again to the nodes or the edges, whichever some tree has used up."""

    def widened(store: np.ndarray, needed: int) -> np.ndarray:
        if needed <= store.shape[1]:
            return store
        larger = np.empty((len(store), needed * 3 // 2), store.dtype)
        larger.view(np.uint8)[:, : store[0].nbytes] = store.view(np.uint8)
        return larger

    nodes, edges = (int(forest.trees[name].max()) for name in ("nodes", "edges"))
    return forest._replace(
        nodes=widened(forest.nodes, nodes + MAX_NEW_NODES),
        edges=widened(forest.edges, edges + MAX_NEW_NODES * forest.root_totals.shape[1]),
    )


def has_room(forest: Forest, row: int) -> bool:
    """Whether one more simulation is sure to fit."""
    tree, moves = forest.trees[row], forest.root_totals.shape[1]
    return (
        tree.nodes + MAX_NEW_NODES <= forest.nodes.shape[1]
        and tree.edges + MAX_NEW_NODES * moves <= forest.edges.shape[1]
    )


def span(node: Record) -> slice:
    """Where a node's edges lie in its tree's row."""
    return slice(node.first_edge, node.first_edge + node.edges)


def find(forest: Forest, row: int, key: int) -> int:
    """Return the node with this key, or NONE."""
    index = forest.buckets[row, key % forest.buckets.shape[1]]
    while index != NONE and forest.nodes[row, index].key != key:
        index = forest.nodes[row, index].next_in_bucket
    return index


def add_node(forest: Forest, row: int, player: int, legal: np.ndarray, key: int) -> int:
    """Return a new node with even priors. Unless `key` is NONE, `find` will know it."""
    tree = forest.trees[row]
    index, node = tree.nodes, forest.nodes[row, tree.nodes]
    tree.nodes += 1
    node.first_edge, node.edges, node.player, node.best = tree.edges, count_legal(legal), player, NONE
    node.visits, node.value, node.total = 0, 0.0, 0.0
    prior = 1.0 / node.edges
    for move in range(len(legal)):
        if legal[move]:
            edge = forest.edges[row, tree.edges]
            edge.move, edge.child, edge.prior, edge.logit = move, NONE, prior, 0.0
            edge.visits, edge.total, edge.exact = 0, 0.0, np.nan
            tree.edges += 1
    if key != NONE:
        bucket = key % forest.buckets.shape[1]
        node.key, node.next_in_bucket = key, forest.buckets[row, bucket]
        forest.buckets[row, bucket] = index
    return index


def set_priors(edges: np.ndarray, logits: np.ndarray, temperature: float, jackpot: float) -> None:
    """Take the softmax of `logits` [moves] over the legal moves that are not known to lose."""
    highest, total = -np.inf, 0.0
    for edge in edges:
        edge.logit = -1e30 if is_lost(edge, jackpot) else logits[edge.move] / temperature
        highest = max(highest, edge.logit)
    for edge in edges:
        edge.logit -= highest
        edge.prior = max(math.exp(edge.logit), 1e-30)  # Gumbel search divides by a sum of priors
        total += edge.prior
    for edge in edges:
        edge.prior /= total


def credit(gain: float, total: float, visits: int, certain: bool) -> float:
    """What the latest of `visits` adds to their total. A proof replaces all the estimates before it."""
    return gain * visits - total if certain else gain


def back_up(forest: Forest, row: int, certain: bool, jackpot: float) -> None:
    """Credit the outcome to every edge on the simulation's path, each from its own mover's side.

    A `certain` outcome proves the last edge, and those before it for as long as each was the best.
    """
    tree, outcome = forest.trees[row], forest.outcome[row]
    index = tree.last
    while index != NONE:
        node = forest.nodes[row, index]
        edge, gain = forest.edges[row, node.first_edge + node.chosen], outcome[node.player] - node.banked
        edge.visits += 1
        node.visits += 1
        change = credit(gain, edge.total, edge.visits, certain)
        edge.total += change
        node.total += change
        if index == ROOT:
            totals = forest.root_totals[row, edge.move]
            for player in range(len(outcome)):
                totals[player] += credit(outcome[player], totals[player], edge.visits, certain)
        if certain:
            edge.exact = gain
            if node.best == NONE:
                settle(node, forest.edges[row, span(node)], node.chosen, jackpot)
            certain = node.best == node.chosen
        index = node.parent
    # Once the root has a proof, the budget no longer counts: only playing the proof gives its outcome.
    root = forest.nodes[row, ROOT]
    tree.simulations, tree.solved = root.visits if root.best == NONE else 0, certain
