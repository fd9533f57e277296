"""Search trees as arrays of numbers, one row a tree.

Nodes hold no positions. Every simulation replays its moves from the root, with fresh chance and fresh
guesses at what is hidden, so the search never sees the future.
"""

import math
from typing import NamedTuple

import numpy as np

from plylens.envs.kernels import NONE, count_legal
from plylens.envs.records import Record, record

ROOT = 0

TREE = record(
    nodes=np.int32,  # how many are in use
    edges=np.int32,
    simulations=np.int32,  # how many are complete, not counting the root's own evaluation
    last=np.int32,  # the deepest node that the current simulation has left by an edge
    leaf=np.int32,  # the node that it added, if any
    leaf_player=np.int32,  # who is to move where it ended
    request=np.int32,  # the network's answer that it waits for, if any
)
NODE = record(
    key=np.int64,  # what its mover sees, in games with chance or hidden information
    next_in_bucket=np.int32,
    first_edge=np.int32,
    edges=np.int32,
    player=np.int32,
    visits=np.int32,  # through its edges
    value=np.float32,  # the evaluator's, for its mover
    total=np.float32,  # of its edges' totals
    # The current simulation's way through this node:
    parent=np.int32,
    chosen=np.int32,  # the edge by which it left
    banked=np.float32,  # what the mover had earned by then
)
EDGE = record(
    move=np.int32,
    child=np.int32,
    visits=np.int32,
    prior=np.float32,
    logit=np.float32,
    total=np.float32,  # of what its mover earned from here on, over all visits
)


class Forest(NamedTuple):
    trees: np.ndarray  # [rows] of TREE
    nodes: np.ndarray  # [rows, simulations + 1] of NODE
    edges: np.ndarray  # [rows, capacity] of EDGE, legal moves only
    buckets: np.ndarray  # [rows, simulations + 1]: a hash table of nodes by key
    outcome: np.ndarray  # [rows, players]: each player's return in the current simulation
    root_totals: np.ndarray  # [rows, moves, players]: the sum of outcomes after each root move


def plant(rows: int, simulations: int, moves: int, players: int) -> Forest:
    """Allocate a forest. Its edges are a guess, and `widen` adds more."""
    return Forest(
        trees=np.zeros(rows, TREE),
        nodes=np.empty((rows, simulations + 1), NODE),
        edges=np.empty((rows, (simulations + 1) * min(moves, 16) + moves), EDGE),
        buckets=np.empty((rows, simulations + 1), np.int32),
        outcome=np.empty((rows, players), np.float32),
        root_totals=np.empty((rows, moves, players), np.float32),
    )


def reset(forest: Forest) -> None:
    forest.trees[:] = 0, 0, -1, NONE, NONE, 0, NONE
    forest.buckets.fill(NONE)
    forest.root_totals.fill(0)


def widen(forest: Forest) -> Forest:
    rows, capacity = forest.edges.shape
    edges = np.empty((rows, 2 * capacity), EDGE)
    edges[:, :capacity] = forest.edges
    return forest._replace(edges=edges)


def has_room(forest: Forest, row: int) -> bool:
    """Whether one more node is sure to fit."""
    return forest.trees[row].edges + forest.root_totals.shape[1] <= forest.edges.shape[1]


def span(node: Record) -> slice:
    """Where a node's edges lie in its tree's row."""
    return slice(node.first_edge, node.first_edge + node.edges)


def find(forest: Forest, row: int, key: int) -> int:
    """Return the node with this key, or NONE."""
    index = forest.buckets[row, key % forest.buckets.shape[1]]
    while index != NONE and forest.nodes[row, index].key != key:
        index = forest.nodes[row, index].next_in_bucket
    return index


def add_leaf(forest: Forest, row: int, player: int, legal: np.ndarray, key: int) -> None:
    """End the current simulation in a new node, with even priors. `key` is NONE in predictable games."""
    tree = forest.trees[row]
    tree.leaf = tree.nodes
    tree.nodes += 1
    node = forest.nodes[row, tree.leaf]
    node.first_edge, node.edges, node.player = tree.edges, count_legal(legal), player
    node.visits, node.value, node.total = 0, 0.0, 0.0
    prior = 1.0 / node.edges
    for move in range(len(legal)):
        if legal[move]:
            edge = forest.edges[row, tree.edges]
            edge.move, edge.child, edge.prior, edge.logit = move, NONE, prior, 0.0
            edge.visits, edge.total = 0, 0.0
            tree.edges += 1
    if key != NONE:
        bucket = key % forest.buckets.shape[1]
        node.key, node.next_in_bucket = key, forest.buckets[row, bucket]
        forest.buckets[row, bucket] = tree.leaf
    elif tree.last != NONE:
        forest.edges[row, forest.nodes[row, tree.last].chosen].child = tree.leaf


def set_priors(edges: np.ndarray, logits: np.ndarray) -> None:
    """Take the softmax of `logits` [moves] over the legal moves alone."""
    highest, total = -np.inf, 0.0
    for edge in edges:
        highest = max(highest, logits[edge.move])
    for edge in edges:
        edge.logit = logits[edge.move] - highest
        edge.prior = max(math.exp(edge.logit), 1e-30)  # Gumbel search divides by a sum of priors
        total += edge.prior
    for edge in edges:
        edge.prior /= total


def back_up(forest: Forest, row: int) -> None:
    """Credit the outcome to every edge on the simulation's path, each from its own mover's side."""
    tree, outcome = forest.trees[row], forest.outcome[row]
    index = tree.last
    while index != NONE:
        node = forest.nodes[row, index]
        edge, gain = forest.edges[row, node.chosen], outcome[node.player] - node.banked
        edge.visits += 1
        edge.total += gain
        node.visits += 1
        node.total += gain
        if index == ROOT:
            for player in range(len(outcome)):
                forest.root_totals[row, edge.move, player] += outcome[player]
        index = node.parent
    tree.simulations += 1
