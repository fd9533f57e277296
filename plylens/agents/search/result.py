"""Reading the result off finished trees."""

from typing import NamedTuple

import numpy as np

from plylens.agents.search.selection import GUMBEL, UCT, Plan, gumbel_root, improve_policy, worth
from plylens.agents.search.solver import is_lost
from plylens.agents.search.tree import ROOT, Forest, span
from plylens.envs.dtypes import Record
from plylens.envs.kernels import NONE

MAX_VARIATION = 16


class Summary(NamedTuple):
    move: np.ndarray  # [rows]
    policy: np.ndarray  # [rows, moves]: the share of visits, or Gumbel's improved policy
    visits: np.ndarray  # [rows, moves]
    q: np.ndarray  # [rows, moves]: what the mover earns from each move on, NaN if that is unknown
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
        summarise_tree(forest, plan, summary, row)


def summarise_tree(forest: Forest, plan: Plan, summary: Summary, row: int) -> None:
    root = forest.nodes[row, ROOT]
    edges, policy = forest.edges[row, span(root)], plan.scores[row]
    best = favourite(root, edges, plan.jackpot)
    if root.best != NONE:
        for index, edge in enumerate(edges):
            policy[index] = max(1, edge.visits) if edge.exact == edges[best].exact else 0
    elif plan.algorithm == GUMBEL:
        best = gumbel_root(root, edges, policy, plan.noise[row], edges[best].visits, plan.jackpot)
        improve_policy(root, edges, policy, plan.jackpot)
    elif plan.algorithm == UCT:
        for index, edge in enumerate(edges):
            policy[index] = edge.visits
    else:
        for index, edge in enumerate(edges):  # priors count only if every move that was tried is lost
            policy[index] = 0 if is_lost(edge, plan.jackpot) else edge.visits or edge.prior * 1e-9
    summary.move[row] = edges[best].move
    trace(forest, row, edges[best], summary.variation[row], plan.jackpot)

    total = tried = 0.0
    for index, edge in enumerate(edges):
        total += policy[index]
        tried += policy[index] if edge.visits else 0.0
    for index, edge in enumerate(edges):
        summary.policy[row, edge.move] = policy[index] / total
        summary.visits[row, edge.move], summary.q[row, edge.move] = edge.visits, worth(edge, np.nan)
        if edge.visits:
            # Where every move that was tried is lost, those moves are all that is known.
            weight = policy[index] / tried / edge.visits if tried else 1 / root.visits
            for player in range(summary.returns.shape[1]):
                summary.returns[row, player] += weight * forest.root_totals[row, edge.move, player]


def favourite(node: Record, edges: np.ndarray, jackpot: float) -> int:
    """Return the most visited of the edges that are not known to be worse than another."""
    best, best_rank = 0, (-1, -np.inf, 0.0)
    for index, edge in enumerate(edges):
        worse = is_lost(edge, jackpot) if node.best == NONE else edge.exact != edges[node.best].exact
        rank = int(edge.visits), float(edge.total), float(edge.prior)
        if not worse and rank > best_rank:
            best, best_rank = index, rank
    return best


def trace(forest: Forest, row: int, edge: Record, variation: np.ndarray, jackpot: float) -> None:
    """Follow the favourite edges for as long as each leads to one known node."""
    for depth in range(len(variation)):
        variation[depth] = edge.move
        if edge.child == NONE or forest.nodes[row, edge.child].visits == 0:
            break
        node = forest.nodes[row, edge.child]
        edges = forest.edges[row, span(node)]
        edge = edges[favourite(node, edges, jackpot)]
