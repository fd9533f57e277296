"""Reading the result off finished trees."""

from typing import NamedTuple

import numpy as np

from plylens.agents.search.selection import GUMBEL, Plan, gumbel_root, improve_policy
from plylens.agents.search.tree import ROOT, Forest, span
from plylens.envs.kernels import NONE
from plylens.envs.records import Record

MAX_VARIATION = 16


class Summary(NamedTuple):
    move: np.ndarray  # [rows]
    policy: np.ndarray  # [rows, moves]: the share of visits, or Gumbel's improved policy
    visits: np.ndarray  # [rows, moves]
    q: np.ndarray  # [rows, moves]: what the mover earns from each move on, NaN if it was not tried
    returns: np.ndarray  # [rows, players]: each player's expected return for the whole game
    variation: np.ndarray  # [rows, MAX_VARIATION]: the expected line of play, padded with NONE


def new_summary(rows: int, moves: int, players: int) -> Summary:
    return Summary(
        move=np.zeros(rows, np.int64),
        policy=np.zeros((rows, moves), np.float32),
        visits=np.zeros((rows, moves), np.int32),
        q=np.full((rows, moves), np.nan, np.float32),
        returns=np.zeros((rows, players), np.float32),
        variation=np.full((rows, MAX_VARIATION), NONE, np.int32),
    )


def summarise(forest: Forest, plan: Plan, summary: Summary) -> None:
    for row in range(len(summary.move)):
        root = forest.nodes[row, ROOT]
        edges, policy = forest.edges[row, span(root)], plan.scores[row]
        best = most_visited(edges)
        if plan.algorithm == GUMBEL:
            best = gumbel_root(root, edges, policy, plan.noise[row], edges[best].visits)
            improve_policy(root, edges, policy)
        else:
            for index, edge in enumerate(edges):
                policy[index] = edge.visits / root.visits
        summary.move[row] = edges[best].move
        trace(forest, row, edges[best], summary.variation[row])

        tried = 0.0
        for index, edge in enumerate(edges):
            summary.policy[row, edge.move], summary.visits[row, edge.move] = policy[index], edge.visits
            tried += policy[index] if edge.visits else 0.0
        for index, edge in enumerate(edges):
            if edge.visits:
                summary.q[row, edge.move] = edge.total / edge.visits
                weight = policy[index] / tried / edge.visits
                for player in range(summary.returns.shape[1]):
                    summary.returns[row, player] += weight * forest.root_totals[row, edge.move, player]


def most_visited(edges: np.ndarray) -> int:
    best = 0
    for index, edge in enumerate(edges):
        if edge.visits > edges[best].visits or (
            edge.visits == edges[best].visits and edge.total > edges[best].total
        ):
            best = index
    return best


def trace(forest: Forest, row: int, edge: Record, variation: np.ndarray) -> None:
    """Follow the most visited edges for as long as each leads to one known node."""
    for depth in range(len(variation)):
        variation[depth] = edge.move
        if edge.child == NONE or forest.nodes[row, edge.child].visits == 0:
            break
        edges = forest.edges[row, span(forest.nodes[row, edge.child])]
        edge = edges[most_visited(edges)]
