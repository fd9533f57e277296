"""Reading the result off finished trees."""

from typing import NamedTuple

import numpy as np

from plylens.agents.search.solver import q_value
from plylens.agents.search.steps import Params, recommend
from plylens.agents.search.tree import ROOT, Trees, most_visited, span
from plylens.envs.dtypes import Record
from plylens.envs.kernels import NONE

MAX_VARIATION = 32
STEADY_VISITS = 4  # that must all have led to one node before chance is taken to have no part in a move


class SearchResult(NamedTuple):
    move: np.ndarray  # [rows]
    policy: np.ndarray  # [rows, moves]: the policy target
    visits: np.ndarray  # [rows, moves]
    q: np.ndarray  # [rows, moves]: what the mover earns from each move on, NaN if that is unknown
    plies: np.ndarray  # [rows, moves]: the length of each move's proof, or 0
    returns: np.ndarray  # [rows, players]: each player's expected return for the whole game
    variation: np.ndarray  # [rows, MAX_VARIATION]: the expected line of play, padded with NONE


def new_result(rows: int, moves: int, players: int) -> SearchResult:
    return SearchResult(
        move=np.zeros(rows, np.int64),
        policy=np.zeros((rows, moves), np.float32),
        visits=np.zeros((rows, moves), np.int32),
        q=np.full((rows, moves), np.nan, np.float32),
        plies=np.zeros((rows, moves), np.int32),
        returns=np.zeros((rows, players), np.float32),
        variation=np.full((rows, MAX_VARIATION), NONE, np.int32),
    )


def summarise(trees: Trees, params: Params, result: SearchResult) -> None:
    for row in range(len(result.move)):
        summarise_tree(trees, params, result, row)


def summarise_tree(trees: Trees, params: Params, result: SearchResult, row: int) -> None:
    root = trees.nodes[row, ROOT]
    edges, target = trees.edges[row, span(root)], params.target[row, : root.edges]
    best = edges[recommend(trees, params, row, target)]
    result.move[row] = best.move
    trace_variation(trees, row, best, result.variation[row], params)

    total = tried = 0.0
    for index, edge in enumerate(edges):
        total += target[index]
        tried += target[index] if edge.visits else 0.0
    for index, edge in enumerate(edges):
        result.policy[row, edge.move] = target[index] / total if total > 0 else np.nan
        result.visits[row, edge.move], result.q[row, edge.move] = edge.visits, q_value(edge, np.nan)
        result.plies[row, edge.move] = edge.plies
        if edge.visits:
            # Where every move that was tried is lost, those moves are all that is known.
            weight = target[index] / tried / edge.visits if tried else 1 / root.visits
            for player in range(result.returns.shape[1]):
                result.returns[row, player] += weight * trees.root_totals[row, edge.move, player]


def trace_variation(trees: Trees, row: int, edge: Record, variation: np.ndarray, params: Params) -> None:
    """Follow the most visited edges for as long as each leads to one known node."""
    for depth in range(len(variation)):
        variation[depth] = edge.move
        is_known = edge.child >= 0 and (params.predictable or edge.visits >= STEADY_VISITS)
        if not is_known or trees.nodes[row, edge.child].visits == 0:
            break
        node = trees.nodes[row, edge.child]
        edges = trees.edges[row, span(node)]
        edge = edges[most_visited(node, edges, params.win_value)]
