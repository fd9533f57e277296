"""Choosing an edge: PUCT, Gumbel and UCT. Nothing here knows the game."""

import math
from typing import NamedTuple

import numpy as np

from plylens.agents.search.solver import is_lost, is_proven
from plylens.agents.search.tree import ROOT, Forest, span
from plylens.envs.chance import Stream, randint
from plylens.envs.dtypes import Record
from plylens.envs.kernels import NONE

PUCT, GUMBEL, UCT = 0, 1, 2

UNTRIED_PENALTY = 0.25  # how much worse than its node PUCT takes an untried move to be, in max returns
VISIT_OFFSET, VALUE_SCALE = 50.0, 0.1  # Gumbel's c_visit and c_scale


class Plan(NamedTuple):
    """An algorithm's settings, as kernels take them."""

    algorithm: int
    simulations: int
    exploration: float
    max_return: float
    proofs: bool
    jackpot: float  # a gain that no other can beat
    probes: tuple[int, int]  # how many plies the root looks for the game's end, and the other new nodes
    hunts: bool  # for wins that chance keeps from being proven: see `sure_thing`
    temperature: float
    noise_share: float
    noise: np.ndarray  # [rows, moves]: Gumbel noise, or Dirichlet noise for PUCT
    halving: np.ndarray  # [considered + 1, simulations]: see `halving_schedule`
    scores: np.ndarray  # [rows, moves]: working space, one entry an edge


def halving_schedule(considered: int, simulations: int) -> np.ndarray:
    """Entry [m, i] is the visit count of the move that simulation `i` must take, out of `m` candidates.

    The budget is split evenly over log2(m) phases. Each visits its survivors in rounds, then drops half.
    """
    schedule = np.tile(np.arange(simulations, dtype=np.int32), (considered + 1, 1))
    for candidates in range(2, considered + 1):
        phases, survivors = math.ceil(math.log2(candidates)), candidates
        round_sizes: list[int] = []
        while sum(round_sizes) < simulations:
            round_sizes += [survivors] * max(1, simulations // (phases * survivors))
            survivors = max(2, survivors // 2)
        schedule[candidates] = np.repeat(np.arange(len(round_sizes)), round_sizes)[:simulations]
    return schedule


def choose(forest: Forest, plan: Plan, row: int, index: int, banked: float, rng: Stream) -> int:
    """Leave node `index` by its best edge, note the step for the backup, and return that edge's place."""
    tree, node = forest.trees[row], forest.nodes[row, index]
    edges = forest.edges[row, span(node)]
    if node.best != NONE:
        best = node.best
    elif plan.algorithm == PUCT:
        best = sure_thing(edges, plan, index == ROOT) if plan.hunts else NONE
        if best == NONE:
            best = puct(node, edges, plan, plan.noise[row], plan.noise_share if index == ROOT else 0.0)
    elif plan.algorithm == UCT:
        best = uct(node, edges, plan.exploration * plan.max_return, rng)
    elif index == ROOT:
        visits = plan.halving[min(len(edges), len(plan.halving) - 1), tree.simulations]
        best = gumbel_root(node, edges, plan.scores[row], plan.noise[row], visits, plan.jackpot)
    else:
        best = gumbel_interior(node, edges, plan.scores[row], plan.jackpot)
    node.parent, node.chosen, node.banked = tree.last, best, banked
    tree.last = index
    return node.first_edge + best


def worth(edge: Record, untried: float) -> float:
    return edge.exact if is_proven(edge) else edge.total / edge.visits if edge.visits else untried


def puct(node: Record, edges: np.ndarray, plan: Plan, noise: np.ndarray, noise_share: float) -> int:
    untried = (node.value + node.total) / (1 + node.visits) - UNTRIED_PENALTY * plan.max_return
    weight = plan.exploration * plan.max_return * math.sqrt(1 + node.visits)
    best, best_score = 0, -np.inf
    for index, edge in enumerate(edges):
        prior = edge.prior + noise_share * (noise[edge.move] - edge.prior) if noise_share else edge.prior
        score = worth(edge, untried) + weight * prior / (1 + edge.visits)
        if score > best_score and not is_lost(edge, plan.jackpot):
            best, best_score = index, score
    return best


def sure_thing(edges: np.ndarray, plan: Plan, at_root: bool) -> int:
    """Return an edge that has won every time, to try until it fails. The root first tries each once."""
    best = NONE
    for index, edge in enumerate(edges):
        if edge.visits == 0 and at_root and 2 * len(edges) <= plan.simulations:
            return index
        if (
            edge.visits
            and edge.total >= edge.visits * plan.jackpot
            and (best == NONE or edge.visits > edges[best].visits)
        ):
            best = index
    return best


def uct(node: Record, edges: np.ndarray, exploration: float, rng: Stream) -> int:
    """Try each move once, in random order, and then take the highest upper confidence bound.

    The edges are left in that order, so a tie, which goes to the first of them, favours no move.
    """
    if node.visits < len(edges):
        untried, drawn = edges[node.visits], edges[node.visits + randint(rng, len(edges) - node.visits)]
        untried.move, drawn.move = drawn.move, untried.move
        untried.prior, drawn.prior = drawn.prior, untried.prior
        return int(node.visits)
    weight = exploration * math.sqrt(math.log(node.visits))
    best, best_score = 0, -np.inf
    for index, edge in enumerate(edges):
        score = edge.total / edge.visits + weight / math.sqrt(edge.visits)
        if score > best_score:
            best, best_score = index, score
    return best


def gumbel_root(
    node: Record, edges: np.ndarray, scores: np.ndarray, noise: np.ndarray, visits: int, jackpot: float
) -> int:
    """Return the best of the edges that have exactly `visits` visits, or of the others if those are lost."""
    improve_logits(node, edges, scores, jackpot)
    best, best_score = 0, -np.inf
    for index, edge in enumerate(edges):
        score = np.float64(scores[index] + noise[edge.move]) - (0 if edge.visits == visits else 1e9)
        if score > best_score:
            best, best_score = index, score
    return best


def gumbel_interior(node: Record, edges: np.ndarray, scores: np.ndarray, jackpot: float) -> int:
    """Return the edge whose share of visits lags furthest behind the improved policy."""
    improve_policy(node, edges, scores, jackpot)
    best, best_score = 0, -np.inf
    for index, edge in enumerate(edges):
        score = scores[index] - edge.visits / (1 + node.visits)
        if score > best_score and not is_lost(edge, jackpot):
            best, best_score = index, score
    return best


def improve_logits(node: Record, edges: np.ndarray, scores: np.ndarray, jackpot: float) -> None:
    """Add each edge's value, rescaled, to its logit. An untried edge gets the node's mixed value."""
    tried_prior, tried_value, most_visits = 0.0, 0.0, 0
    for edge in edges:
        if edge.visits:
            tried_prior += edge.prior
            tried_value += edge.prior * (edge.total / edge.visits)
            most_visits = max(most_visits, edge.visits)
    mixed = (node.value + node.visits * tried_value / max(tried_prior, 1e-37)) / (1 + node.visits)
    # As in mctx, an illegal move counts as an untried one when the range is taken.
    low, high = (mixed, mixed) if len(edges) < len(scores) else (np.inf, -np.inf)
    for index, edge in enumerate(edges):
        scores[index] = worth(edge, mixed)
        low, high = min(low, scores[index]), max(high, scores[index])
    scale = (VISIT_OFFSET + most_visits) * VALUE_SCALE / max(high - low, 1e-8)
    for index, edge in enumerate(edges):
        scores[index] = -np.inf if is_lost(edge, jackpot) else edge.logit + scale * (scores[index] - low)


def improve_policy(node: Record, edges: np.ndarray, scores: np.ndarray, jackpot: float) -> None:
    """Write the softmax of the improved logits."""
    improve_logits(node, edges, scores, jackpot)
    highest, total = -np.inf, 0.0
    for index in range(len(edges)):
        highest = max(highest, scores[index])
    for index in range(len(edges)):
        scores[index] = math.exp(np.float32(scores[index] - highest))
        total += scores[index]
    for index in range(len(edges)):
        scores[index] /= total
