"""Simulations: the part of search that plays the game. Each tree touches only its own row."""

from typing import NamedTuple

import numpy as np

from plylens.agents.search.cache import EVALUATED, Batch, Cache, copy, hash_information_set, look_up, store
from plylens.agents.search.hashing import hash_words, new_salts
from plylens.agents.search.solver import look_ahead, solve
from plylens.agents.search.steps import Params, back_up, select
from plylens.agents.search.tree import (
    MAX_NEW_NODES,
    ROOT,
    SEVERAL,
    Trees,
    add_node,
    can_simulate,
    evaluate_leaf,
    find,
)
from plylens.envs.chance import STREAM
from plylens.envs.compiler.specialise import rules
from plylens.envs.game import Game
from plylens.envs.kernels import NONE, clear, fill_legal, finished, random_move
from plylens.envs.rules import State


class States(NamedTuple):
    roots: np.ndarray  # [rows] of positions
    current: np.ndarray  # [rows, 3]: where each tree's simulation stands, and two to look ahead in
    words: np.ndarray  # [rows, 3, words]: the same memory as integers, for finding transpositions, or none
    salts: np.ndarray  # [words]
    rngs: np.ndarray  # [rows]
    legal: np.ndarray  # [rows, moves]: working space


def new_states(game: Game, rows: int, *, hashed: bool) -> States:
    """Allocate the working space. The roots and their streams are set for each search."""
    current = np.zeros((rows, 3), game.dtype)
    words = current.view(np.uint32).reshape(rows, 3, -1) if hashed else np.zeros((rows, 3, 0), np.uint32)
    legal = np.empty((rows, game.moves), np.bool_)
    return States(current[:0, 0], current, words, new_salts(words.shape[2]), np.zeros(0, STREAM), legal)


def observe(s: State, batch: Batch, index: int) -> None:
    clear(batch.words[index])
    rules.observe(s, int(s.player), batch.observations[index])


def descend(trees: Trees, params: Params, states: States, batch: Batch, row: int, free: int) -> None:
    """Play from the root until the game finishes or reaches a new node that needs an evaluation.

    Row `free` of the batch is working space.
    """
    states.current[row, 0] = states.roots[row]
    s, rng, tree = states.current[row, 0], states.rngs[row], trees.status[row]
    rules.resample(s, int(s.player), rng)
    tree.last = tree.leaf = key = taken = NONE
    limit, node = tree.nodes + MAX_NEW_NODES, ROOT if tree.nodes else NONE
    while True:
        if node == NONE:
            node = expand(trees, params, states, row, key, limit)
        if taken != NONE:
            edge = trees.edges[row, taken]
            edge.child = node if edge.child in (NONE, node) else SEVERAL
        if tree.leaf != NONE:
            break
        taken = select(trees, params, row, node, s.returns[s.player], rng)
        rules.play(s, trees.edges[row, taken].move, rng)
        if finished(s):
            break
        node = trees.edges[row, taken].child if rules.predictable else NONE
        if node == NONE:
            key = key_of(states, batch, row, free)
            node = NONE if key == NONE else find(trees, row, key)
    tree.leaf_player = s.player
    copy(s.returns, trees.returns[row])


def key_of(states: States, batch: Batch, row: int, free: int) -> int:
    """Return the key by which transpositions share the current position's node, or NONE if they do not."""
    if rules.predictable:
        return hash_words(states.words[row, 0], states.salts) if len(states.salts) else NONE
    # A node is its mover's information set, whichever path led there. Were it tied to its parent, the mover
    # would learn what the previous mover had seen.
    s, legal = states.current[row, 0], states.legal[row]
    fill_legal(s, legal)
    observe(s, batch, free)
    return hash_information_set(batch, free, legal, s.player, s.ply)


def expand(trees: Trees, params: Params, states: States, row: int, key: int, limit: int) -> int:
    """Add a node for the current position. It is the leaf, unless its move is clear without an evaluation.

    The node that brings the tree to `limit` is the leaf in any case.
    """
    s, legal, tree = states.current[row, 0], states.legal[row], trees.status[row]
    fill_legal(s, legal)
    for move in range(len(legal) if tree.nodes == ROOT else 0):
        legal[move] &= not params.excluded[row, move]
    index = add_node(trees, row, s.player, legal, key)
    node, forced = trees.nodes[row, index], False
    plies = params.lookahead[0] if index == ROOT else params.lookahead[1]
    if plies:
        edges = trees.edges[row, node.first_edge : tree.edges]
        positions, rng = states.current[row], states.rngs[row]
        playable, block = look_ahead(edges, positions, legal, rng, plies, params.win_value)
        solve(node, edges, block, params.win_value)
        forced = playable == 1 or node.best != NONE
    if not forced or tree.nodes == limit:
        tree.leaf = index
    return index


def run_without_network(trees: Trees, params: Params, states: States, batch: Batch, rollouts: bool) -> None:
    """Complete every tree that has room. A leaf's value is one random rollout, or else zero."""
    for row in range(len(states.roots)):
        s, rng, legal = states.current[row, 0], states.rngs[row], states.legal[row]
        while can_simulate(trees, row, params.simulations):
            descend(trees, params, states, batch, row, row)
            proven = params.proofs and s.over
            if rollouts:
                while not finished(s):
                    fill_legal(s, legal)
                    rules.play(s, random_move(legal, rng), rng)
                copy(s.returns, trees.returns[row])
            back_up(trees, params, row, proven)


def run_until_requests(
    trees: Trees, params: Params, states: States, batch: Batch, cache: Cache, evaluated: int
) -> int:
    """Hand out the batch's first `evaluated` rows, then simulate in each tree until it needs the network.

    Return how many requests the batch then holds.
    """
    store(cache, batch, evaluated)
    for row in range(len(states.roots)):
        take_evaluation(trees, params, batch, row)
    requests = 0
    for row in range(len(states.roots)):
        tree = trees.status[row]
        while tree.request == NONE and can_simulate(trees, row, params.simulations):
            simulate(trees, params, states, batch, cache, row, requests)
        requests = max(requests, tree.request + 1)
    return requests


def simulate(
    trees: Trees, params: Params, states: States, batch: Batch, cache: Cache, row: int, free: int
) -> None:
    """Do one simulation, or begin one and leave its request in the batch, whose row `free` is unused."""
    s = states.current[row, 0]
    descend(trees, params, states, batch, row, free)
    if not s.over:
        observe(s, batch, free)
        request = look_up(cache, batch, free)
        if request != EVALUATED:
            trees.status[row].request = request
            return
        evaluate_leaf(trees, row, batch.evaluations[free], params.temperature, params.win_value)
    back_up(trees, params, row, params.proofs and s.over)


def take_evaluation(trees: Trees, params: Params, batch: Batch, row: int) -> None:
    tree = trees.status[row]
    if tree.request != NONE:
        evaluate_leaf(trees, row, batch.evaluations[tree.request], params.temperature, params.win_value)
        back_up(trees, params, row, False)
        tree.request = NONE
