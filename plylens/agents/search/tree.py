"""Search trees as arrays of numbers, one row a tree.

Nodes hold no positions. Every simulation replays its moves from the root, with fresh chance and a fresh
determinization of what is hidden, so the search never sees the future.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from plylens.agents.search.solver import is_as_good, is_lost
from plylens.envs.dtypes import Record, record
from plylens.envs.kernels import NONE, count_legal

ROOT = 0
SEVERAL = -2  # the child of an edge that chance or secrets have led to more than one node
MAX_NEW_NODES = 4  # in one simulation, which passes through forced and solved positions
PROOF_SIMULATIONS = 8  # beyond the budget, in which a root that is proven at the last moment plays its proof

TREE = record(
    nodes=np.int32,  # how many are in use
    edges=np.int32,
    simulations=np.int32,  # how many are complete, not counting the root's own evaluation
    solved=np.int32,  # whether one has played a proof from the root to the end
    last=np.int32,  # the deepest node that the current simulation has left by an edge
    leaf=np.int32,  # the node that waits for an evaluation, if any
    leaf_player=np.int32,  # who is to move where it ended
    request=np.int32,  # the row of the batch that it waits for, if any
    method=np.int32,  # which of the policy's methods is running, if any, for an error to name
)
NODE = record(
    key=np.int64,  # a hash of its position, or of its information set if the game is not predictable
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
    earned=np.float32,  # what the mover had earned by then
)
EDGE = record(
    move=np.int32,
    child=np.int32,  # where it leads, or SEVERAL
    visits=np.int32,
    prior=np.float32,
    logit=np.float32,
    total=np.float32,  # of what its mover earned from here on, over all visits
    exact=np.float32,  # what that is under best play, or NaN until it is proven
    plies=np.int32,  # how long its proof lasts, from this move to the end of the game
)


class Trees(NamedTuple):
    status: np.ndarray  # [rows] of TREE
    nodes: np.ndarray  # [rows, capacity] of NODE
    edges: np.ndarray  # [rows, capacity] of EDGE and the policy's statistics, legal moves only
    blank_edge: np.ndarray  # [1]: what each edge starts as
    buckets: np.ndarray  # [rows, simulations + 1]: a hash table of nodes by key
    returns: np.ndarray  # [rows, players]: each player's return in the current simulation
    root_totals: np.ndarray  # [rows, moves, players]: the sum of returns after each root move


def allocate(
    rows: int, simulations: int, moves: int, players: int, statistics: tuple[str, ...], *, fixed: bool
) -> Trees:
    """If `fixed`, the capacities are sure to suffice. Otherwise they are a guess, and `grow` adds more."""
    nodes = simulations + 1 + MAX_NEW_NODES
    edges = (simulations + 1) * min(moves, 16) + MAX_NEW_NODES * moves
    if fixed:
        nodes = (simulations + 1 + PROOF_SIMULATIONS) * MAX_NEW_NODES
        edges = nodes * moves
    return Trees(
        status=np.zeros(rows, TREE),
        nodes=np.empty((rows, nodes), NODE),
        edges=np.empty((rows, edges), blank_edge(statistics).dtype),
        blank_edge=blank_edge(statistics),
        buckets=np.empty((rows, simulations + 1), np.int32),
        returns=np.empty((rows, players), np.float32),
        root_totals=np.empty((rows, moves, players), np.float32),
    )


@cache
def blank_edge(statistics: tuple[str, ...]) -> np.ndarray:
    built_in = {name: EDGE[name] for name in EDGE.names or ()}
    edge = np.zeros(1, record(**built_in, **dict.fromkeys(statistics, np.float32)))
    edge["child"], edge["exact"] = NONE, np.nan
    return edge


def reset(trees: Trees) -> None:
    trees.status[:] = 0, 0, 0, False, NONE, NONE, 0, NONE, NONE
    trees.buckets.fill(NONE)
    trees.root_totals.fill(0)


def grow(trees: Trees) -> Trees:
    """Add half as much again to the nodes or the edges, whichever some tree has used up."""

    def grown(store: np.ndarray, needed: int) -> np.ndarray:
        if needed <= store.shape[1]:
            return store
        larger = np.empty((len(store), needed * 3 // 2), store.dtype)
        larger.view(np.uint8)[:, : store[0].nbytes] = store.view(np.uint8)
        return larger

    nodes, edges = (int(trees.status[name].max()) for name in ("nodes", "edges"))
    return trees._replace(
        nodes=grown(trees.nodes, nodes + MAX_NEW_NODES),
        edges=grown(trees.edges, edges + MAX_NEW_NODES * trees.root_totals.shape[1]),
    )


def can_simulate(trees: Trees, row: int, budget: int) -> bool:
    """Whether the tree needs another simulation, and is sure to have room for it."""
    tree, moves = trees.status[row], trees.root_totals.shape[1]
    nodes, edges = trees.nodes.shape[1] - tree.nodes, trees.edges.shape[1] - tree.edges
    room = nodes >= MAX_NEW_NODES and edges >= MAX_NEW_NODES * moves
    return room and tree.simulations < budget and not tree.solved


def span(node: Record) -> slice:
    """Where a node's edges lie in its tree's row."""
    return slice(node.first_edge, node.first_edge + node.edges)


def find(trees: Trees, row: int, key: int) -> int:
    """Return the node with this key, or NONE."""
    index = trees.buckets[row, key % trees.buckets.shape[1]]
    while index != NONE and trees.nodes[row, index].key != key:
        index = trees.nodes[row, index].next_in_bucket
    return index


def add_node(trees: Trees, row: int, player: int, legal: np.ndarray, key: int) -> int:
    """Return a new node with even priors. Unless `key` is NONE, `find` will know it."""
    tree = trees.status[row]
    index, node = tree.nodes, trees.nodes[row, tree.nodes]
    tree.nodes += 1
    node.first_edge, node.edges, node.player, node.best = tree.edges, count_legal(legal), player, NONE
    node.visits, node.value, node.total = 0, 0.0, 0.0
    prior = 1.0 / node.edges
    for move in range(len(legal)):
        if legal[move]:
            trees.edges[row, tree.edges] = trees.blank_edge[0]
            edge = trees.edges[row, tree.edges]
            edge.move, edge.prior = move, prior
            tree.edges += 1
    if key != NONE:
        bucket = key % trees.buckets.shape[1]
        node.key, node.next_in_bucket = key, trees.buckets[row, bucket]
        trees.buckets[row, bucket] = index
    return index


def evaluate_leaf(trees: Trees, row: int, outputs: np.ndarray, temperature: float, win_value: float) -> None:
    """Add a network's values to the returns. Its logits give the priors of the moves not known to lose."""
    tree, players = trees.status[row], trees.returns.shape[1]
    values = outputs[len(outputs) - players :]
    for offset in range(players):
        trees.returns[row, (tree.leaf_player + offset) % players] += values[offset]
    if tree.leaf == NONE:  # a game that was cut off has a value but no node
        return
    leaf = trees.nodes[row, tree.leaf]
    leaf.value, edges = values[0], trees.edges[row, span(leaf)]
    highest, total = -np.inf, 0.0
    for edge in edges:
        edge.logit = -1e30 if is_lost(edge, win_value) else outputs[edge.move] / temperature
        highest = max(highest, edge.logit)
    for edge in edges:
        edge.logit -= highest
        edge.prior = max(math.exp(edge.logit), 1e-30)  # Gumbel search divides by a sum of priors
        total += edge.prior
    for edge in edges:
        edge.prior /= total


def most_visited(node: Record, edges: np.ndarray, win_value: float) -> int:
    """Return the most visited of the edges that are not known to be worse than another."""
    best, best_rank = 0, (-1, -np.inf, 0.0)
    for index, edge in enumerate(edges):
        worse = is_lost(edge, win_value) if node.best == NONE else not is_as_good(edge, edges[node.best])
        rank = int(edge.visits), float(edge.total), float(edge.prior)
        if not worse and rank > best_rank:
            best, best_rank = index, rank
    return best
