"""Simulations: the part of search that plays the game. Each tree touches only its own row."""

from typing import NamedTuple

import numpy as np

from plylens.agents.search.evaluations import ANSWERED, Batch, Cache, copy, hash_view, look_up, remember
from plylens.agents.search.selection import Plan, choose
from plylens.agents.search.tree import ROOT, Forest, add_leaf, back_up, find, has_room, set_priors, span
from plylens.envs.compiling.compiler import rules
from plylens.envs.kernels import NONE, clear, fill_legal, finished, random_move
from plylens.envs.rules import State


class Games(NamedTuple):
    roots: np.ndarray  # [rows] of positions
    current: np.ndarray  # [rows]: where each tree's simulation stands
    rngs: np.ndarray  # [rows]
    legal: np.ndarray  # [rows, moves]: working space


def observe(s: State, batch: Batch, index: int) -> None:
    clear(batch.words[index])
    rules.observe(s, int(s.player), batch.observations[index])


def descend(forest: Forest, plan: Plan, games: Games, batch: Batch, row: int, spare: int) -> None:
    """Play from the root until the game finishes or leaves the tree, where a leaf is added.

    Row `spare` of the batch is working space.
    """
    games.current[row] = games.roots[row]
    s, rng, legal, tree = games.current[row], games.rngs[row], games.legal[row], forest.trees[row]
    rules.resample(s, int(s.player), rng)
    tree.last = tree.leaf = key = NONE
    node = ROOT if tree.nodes else NONE
    while node != NONE:
        edge = choose(forest, plan, row, node, s.returns[s.player], rng)
        rules.play(s, edge.move, rng)
        if finished(s):
            break
        if rules.predictable:
            node = edge.child
        else:
            # A node stands for what its mover knows, whichever way led there. Were it tied to its parent,
            # the mover would learn what the previous mover had seen.
            fill_legal(s, legal)
            observe(s, batch, spare)
            key = hash_view(batch, spare, legal, s.player, s.ply)
            node = find(forest, row, key)
    if not finished(s):
        fill_legal(s, legal)
        add_leaf(forest, row, s.player, legal, key)
    tree.leaf_player = s.player
    copy(s.returns, forest.outcome[row])


def run_without_network(forest: Forest, plan: Plan, games: Games, batch: Batch, rollouts: bool) -> None:
    """Complete every tree that has room. A leaf is worth one random game, or else nothing."""
    for row in range(len(games.roots)):
        s, rng, legal = games.current[row], games.rngs[row], games.legal[row]
        while forest.trees[row].simulations < plan.simulations and has_room(forest, row):
            descend(forest, plan, games, batch, row, row)
            if rollouts:
                while not finished(s):
                    fill_legal(s, legal)
                    rules.play(s, random_move(legal, rng), rng)
                copy(s.returns, forest.outcome[row])
            back_up(forest, row)


def run_until_asked(forest: Forest, plan: Plan, games: Games, batch: Batch, cache: Cache) -> int:
    """Simulate in each tree until it needs the network. Return how many questions the batch then holds."""
    requests = 0
    for row in range(len(games.roots)):
        s, tree = games.current[row], forest.trees[row]
        while tree.request == NONE and tree.simulations < plan.simulations and has_room(forest, row):
            descend(forest, plan, games, batch, row, requests)
            if s.over:
                back_up(forest, row)
                continue
            observe(s, batch, requests)
            request = look_up(cache, batch, requests)
            if request == ANSWERED:
                accept(forest, row, batch.answers[requests])
            else:
                tree.request = request
                requests = max(requests, request + 1)
    return requests


def deliver(forest: Forest, batch: Batch, cache: Cache, requests: int) -> None:
    """Hand the batch's answers to the trees that wait for them."""
    remember(cache, batch, requests)
    for row, tree in enumerate(forest.trees):
        if tree.request != NONE:
            accept(forest, row, batch.answers[tree.request])
            tree.request = NONE


def accept(forest: Forest, row: int, answer: np.ndarray) -> None:
    """Complete a simulation with the network's logits and values for its last position."""
    tree, players = forest.trees[row], forest.outcome.shape[1]
    values = answer[len(answer) - players :]
    for offset in range(players):
        forest.outcome[row, (tree.leaf_player + offset) % players] += values[offset]
    if tree.leaf != NONE:  # a game that was cut off has a value but no node
        leaf = forest.nodes[row, tree.leaf]
        leaf.value = values[0]
        set_priors(forest.edges[row, span(leaf)], answer)
    back_up(forest, row)
