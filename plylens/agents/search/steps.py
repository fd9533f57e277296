"""The three steps of a search that call its policy. Nothing here knows the game."""

from typing import NamedTuple

import numpy as np

from plylens.agents.search.binding import BACK_UP, RECOMMEND, SELECT, policy
from plylens.agents.search.policies import SearchContext
from plylens.agents.search.solver import is_as_good, solve
from plylens.agents.search.tree import ROOT, Trees, most_visited, span
from plylens.envs.chance import Stream
from plylens.envs.kernels import NONE, clear


class Params(NamedTuple):
    settings: np.ndarray  # [1]: the record that the policy's methods get as `self`
    simulations: int
    predictable: bool
    max_return: float
    win_value: float
    temperature: float
    proofs: bool
    lookahead: tuple[int, int]  # how many plies the root looks for the game's end, and the other new nodes
    excluded: np.ndarray  # [rows, moves]: what each root may not play
    noise: np.ndarray  # [rows, moves]
    scratch: np.ndarray  # [rows, moves]
    target: np.ndarray  # [rows, moves]: the policy target, by edge


def context_of(params: Params, row: int, at_root: bool, edges: int) -> SearchContext:
    noise, scratch = params.noise[row], params.scratch[row, :edges]
    return SearchContext(
        at_root, params.simulations, params.predictable, params.max_return, params.win_value, noise, scratch
    )


def checked(index: int, edges: np.ndarray) -> int:
    if not 0 <= index < len(edges) or index != int(index):
        raise IndexError("it must return an index into edges, which is not a move's number")
    return int(index)


def select(trees: Trees, params: Params, row: int, index: int, earned: float, rng: Stream) -> int:
    """Leave node `index` by its best edge, note the step for the backup, and return that edge's place."""
    tree, node = trees.status[row], trees.nodes[row, index]
    edges, best = trees.edges[row, span(node)], node.best
    if best == NONE:
        tree.method, context = SELECT, context_of(params, row, index == ROOT, len(edges))
        best = checked(policy.select(params.settings[0], node, edges, context, rng), edges)
        tree.method = NONE
    node.parent, node.chosen, node.earned = tree.last, best, earned
    tree.last = index
    return node.first_edge + best


def back_up(trees: Trees, params: Params, row: int, proven: bool) -> None:
    """Credit the returns to every edge on the simulation's path, each from its own mover's side.

    `proven` returns prove the last edge, and those before it for as long as each was the best. A proof
    replaces all the estimates before it.
    """
    tree, returns = trees.status[row], trees.returns[row]
    index, plies, tree.method = tree.last, 0, BACK_UP
    while index != NONE:
        node = trees.nodes[row, index]
        edges = trees.edges[row, span(node)]
        edge, value = edges[node.chosen], returns[node.player] - node.earned
        edge.visits += 1
        node.visits += 1
        if index == ROOT:
            totals = trees.root_totals[row, edge.move]
            for player in range(len(returns)):
                totals[player] = returns[player] * edge.visits if proven else totals[player] + returns[player]
        if proven:
            node.total += value * edge.visits - edge.total
            plies += 1
            edge.total, edge.exact, edge.plies = value * edge.visits, value, plies
            if node.best == NONE:
                solve(node, edges, node.chosen, params.win_value)
            proven = node.best == node.chosen
        else:
            policy.back_up(params.settings[0], node, edges, value, returns)
        index = node.parent
    # Once the root has a proof, the budget no longer counts: only playing the proof gives its returns.
    root = trees.nodes[row, ROOT]
    tree.simulations, tree.solved, tree.method = root.visits if root.best == NONE else 0, proven, NONE


def recommend(trees: Trees, params: Params, row: int, target: np.ndarray) -> int:
    """Write the policy target's weights, and return the index of the root's edge to play."""
    tree, root = trees.status[row], trees.nodes[row, ROOT]
    edges = trees.edges[row, span(root)]
    if root.best != NONE:
        for index, edge in enumerate(edges):
            target[index] = max(1, edge.visits) if is_as_good(edge, edges[root.best]) else 0
        return most_visited(root, edges, params.win_value)
    clear(target)
    tree.method, context = RECOMMEND, context_of(params, row, True, len(edges))
    best = checked(policy.recommend(params.settings[0], root, edges, context, target), edges)
    tree.method = NONE
    return best


def take_every_step(trees: Trees, params: Params, rngs: np.ndarray) -> None:
    """With no `rngs`, this compiles a policy apart from any game, and does nothing."""
    for row in range(len(rngs)):
        select(trees, params, row, ROOT, 0.0, rngs[row])
        back_up(trees, params, row, False)
        recommend(trees, params, row, params.target[row])
