"""Simulations: the part of search that plays the game. Each tree touches only its own row."""

from typing import NamedTuple

import numpy as np

from plylens.agents.search.cache import ANSWERED, Batch, Cache, copy, hash_view, look_up, remember
from plylens.agents.search.hashing import hash_words, new_salts
from plylens.agents.search.selection import Plan, choose
from plylens.agents.search.solver import probe, settle
from plylens.agents.search.tree import (
    MAX_NEW_NODES,
    ROOT,
    Forest,
    add_node,
    back_up,
    find,
    has_room,
    set_priors,
    span,
)
from plylens.envs.chance import STREAM
from plylens.envs.compiler.specialise import rules
from plylens.envs.game import Game
from plylens.envs.kernels import NONE, clear, fill_legal, finished, random_move
from plylens.envs.rules import State


class Games(NamedTuple):
    roots: np.ndarray  # [rows] of positions
    current: np.ndarray  # [rows, 3]: where each tree's simulation stands, and two trial positions
    words: np.ndarray  # [rows, 3, words]: the same memory as integers, or none where ways never merge
    salts: np.ndarray  # [words]
    rngs: np.ndarray  # [rows]
    legal: np.ndarray  # [rows, moves]: working space


def new_games(game: Game, rows: int, *, merging: bool) -> Games:
    """Allocate the working space. The roots and their streams are set for each search."""
    current = np.zeros((rows, 3), game.dtype)
    words = current.view(np.uint32).reshape(rows, 3, -1) if merging else np.zeros((rows, 3, 0), np.uint32)
    legal = np.empty((rows, game.moves), np.bool_)
    return Games(current[:0, 0], current, words, new_salts(words.shape[2]), np.zeros(0, STREAM), legal)


def observe(s: State, batch: Batch, index: int) -> None:
    clear(batch.words[index])
    rules.observe(s, int(s.player), batch.observations[index])


def descend(forest: Forest, plan: Plan, games: Games, batch: Batch, row: int, spare: int) -> None:
    """Play from the root until the game finishes or reaches a new node that needs an evaluation.

    Row `spare` of the batch is working space.
    """
    games.current[row, 0] = games.roots[row]
    s, rng, tree = games.current[row, 0], games.rngs[row], forest.trees[row]
    rules.resample(s, int(s.player), rng)
    tree.last = tree.leaf = key = taken = NONE
    limit, node = tree.nodes + MAX_NEW_NODES, ROOT if tree.nodes else NONE
    while True:
        if node == NONE:
            node = expand(forest, plan, games, row, key, limit)
        if rules.predictable and taken != NONE:
            forest.edges[row, taken].child = node
        if tree.leaf != NONE:
            break
        taken = choose(forest, plan, row, node, s.returns[s.player], rng)
        rules.play(s, forest.edges[row, taken].move, rng)
        if finished(s):
            break
        node = forest.edges[row, taken].child
        if node == NONE:
            key = key_of(games, batch, row, spare)
            node = NONE if key == NONE else find(forest, row, key)
    tree.leaf_player = s.player
    copy(s.returns, forest.outcome[row])


def key_of(games: Games, batch: Batch, row: int, spare: int) -> int:
    """Return the key by which other ways to the current position share its node, or NONE if they do not."""
    if rules.predictable:
        return hash_words(games.words[row, 0], games.salts) if len(games.salts) else NONE
    # A node stands for what its mover knows, whichever way led there. Were it tied to its parent, the mover
    # would learn what the previous mover had seen.
    s, legal = games.current[row, 0], games.legal[row]
    fill_legal(s, legal)
    observe(s, batch, spare)
    return hash_view(batch, spare, legal, s.player, s.ply)


def expand(forest: Forest, plan: Plan, games: Games, row: int, key: int, limit: int) -> int:
    """Add a node for the current position. It is the leaf, unless its move is clear without an evaluation.

    The node that brings the tree to `limit` is the leaf in any case.
    """
    s, legal, tree = games.current[row, 0], games.legal[row], forest.trees[row]
    fill_legal(s, legal)
    index = add_node(forest, row, s.player, legal, key)
    node, clear_cut = forest.nodes[row, index], False
    plies = plan.probes[0] if index == ROOT else plan.probes[1]
    if plies:
        edges = forest.edges[row, node.first_edge : tree.edges]
        playable = probe(edges, games.current[row], legal, games.rngs[row], plies, plan.jackpot)
        settle(node, edges, 0, plan.jackpot)
        clear_cut = playable == 1 or node.best != NONE
    if not clear_cut or tree.nodes == limit:
        tree.leaf = index
    return index


def can_go_on(forest: Forest, plan: Plan, row: int) -> bool:
    tree = forest.trees[row]
    return tree.simulations < plan.simulations and not tree.solved and has_room(forest, row)


def run_without_network(forest: Forest, plan: Plan, games: Games, batch: Batch, rollouts: bool) -> None:
    """Complete every tree that has room. A leaf is worth one random game, or else nothing."""
    for row in range(len(games.roots)):
        s, rng, legal = games.current[row, 0], games.rngs[row], games.legal[row]
        while can_go_on(forest, plan, row):
            descend(forest, plan, games, batch, row, row)
            certain = plan.proofs and s.over
            if rollouts:
                while not finished(s):
                    fill_legal(s, legal)
                    rules.play(s, random_move(legal, rng), rng)
                copy(s.returns, forest.outcome[row])
            back_up(forest, row, certain, plan.jackpot)


def run_until_asked(
    forest: Forest, plan: Plan, games: Games, batch: Batch, cache: Cache, answers: int
) -> int:
    """Hand out the batch's first `answers` rows, then simulate in each tree until it needs the network.

    Return how many questions the batch then holds.
    """
    remember(cache, batch, answers)
    for row in range(len(games.roots)):
        take_answer(forest, plan, batch, row)
    requests = 0
    for row in range(len(games.roots)):
        tree = forest.trees[row]
        while tree.request == NONE and can_go_on(forest, plan, row):
            simulate(forest, plan, games, batch, cache, row, requests)
        requests = max(requests, tree.request + 1)
    return requests


def simulate(
    forest: Forest, plan: Plan, games: Games, batch: Batch, cache: Cache, row: int, free: int
) -> None:
    """Do one simulation, or begin one and leave its question in the batch, whose row `free` is unused."""
    s = games.current[row, 0]
    descend(forest, plan, games, batch, row, free)
    if s.over:
        back_up(forest, row, plan.proofs, plan.jackpot)
        return
    observe(s, batch, free)
    request = look_up(cache, batch, free)
    if request == ANSWERED:
        accept(forest, plan, row, batch.answers[free])
    else:
        forest.trees[row].request = request


def take_answer(forest: Forest, plan: Plan, batch: Batch, row: int) -> None:
    tree = forest.trees[row]
    if tree.request != NONE:
        accept(forest, plan, row, batch.answers[tree.request])
        tree.request = NONE


def accept(forest: Forest, plan: Plan, row: int, answer: np.ndarray) -> None:
    """Complete a simulation with the network's logits and values for its last position."""
    tree, players = forest.trees[row], forest.outcome.shape[1]
    values = answer[len(answer) - players :]
    for offset in range(players):
        forest.outcome[row, (tree.leaf_player + offset) % players] += values[offset]
    if tree.leaf != NONE:  # a game that was cut off has a value but no node
        leaf = forest.nodes[row, tree.leaf]
        leaf.value = values[0]
        set_priors(forest.edges[row, span(leaf)], answer, plan.temperature, plan.jackpot)
    back_up(forest, row, False, plan.jackpot)
