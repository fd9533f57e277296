"""Gumbel search (Danihelka et al., 2022)."""

import math
from dataclasses import dataclass

import numpy as np

from plylens.agents.search.policies.base import SearchContext, SearchPolicy
from plylens.agents.search.solver import is_lost, q_value
from plylens.agents.search.tree import most_visited
from plylens.envs.chance import Stream
from plylens.envs.dtypes import Record
from plylens.errors import check_count, check_number

VISIT_OFFSET, VALUE_SCALE = 50.0, 0.1  # the paper's c_visit and c_scale


@dataclass(frozen=True)
class Gumbel(SearchPolicy):
    """Sequential halving over sampled moves. It improves a policy on few visits."""

    considered: int = 16
    """How many root moves enter the halving."""
    noise: float = 1.0
    """The scale of the Gumbel noise. At 0 the search is deterministic."""
    proofs: bool = True

    samples_move = True
    stochastic = False

    def __post_init__(self) -> None:
        check_count("considered", self.considered, 1, 1024)
        check_number("noise", self.noise, 0, 1000)

    def select(self, node: Record, edges: np.ndarray, context: SearchContext, rng: Stream) -> int:
        """Below the root, take the edge whose share of visits lags furthest behind the improved policy."""
        scores = context.scratch
        improve_logits(node, edges, context, scores)
        if context.at_root:
            visits = halving_visits(min(len(edges), self.considered), context.simulations, int(node.visits))
            return best_candidate(edges, scores, context.noise, visits)
        softmax(scores)
        best, best_score = 0, -np.inf
        for index, edge in enumerate(edges):
            score = scores[index] - edge.visits / (1 + node.visits)
            if score > best_score and not is_lost(edge, context.win_value):
                best, best_score = index, score
        return best

    def recommend(self, root: Record, edges: np.ndarray, context: SearchContext, target: np.ndarray) -> int:
        improve_logits(root, edges, context, target)
        visits = edges[most_visited(root, edges, context.win_value)].visits
        best = best_candidate(edges, target, context.noise, np.int64(visits))
        softmax(target)
        return best

    def root_noise(self, legal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.gumbel(scale=self.noise, size=legal.shape)


def halving_visits(candidates: int, simulations: int, done: int) -> int:
    """Return the visit count of the move that sequential halving takes after `done` simulations.

    The budget is split evenly over log2(candidates) phases. Each visits its moves in rounds, then drops half.
    """
    phases, visits = 1, 0
    while 1 << phases < candidates:
        phases += 1
    while candidates > 2:
        rounds = max(1, simulations // (phases * candidates))
        if done < rounds * candidates:
            break
        done, visits, candidates = done - rounds * candidates, visits + rounds, max(2, candidates // 2)
    return visits + done // candidates


def best_candidate(edges: np.ndarray, logits: np.ndarray, noise: np.ndarray, visits: int | np.int64) -> int:
    """Return the best of the edges that have exactly `visits` visits, or of the others if those are lost."""
    best, best_score = 0, -np.inf
    for index, edge in enumerate(edges):
        score = np.float64(logits[index] + noise[edge.move]) - (0 if edge.visits == visits else 1e9)
        if score > best_score:
            best, best_score = index, score
    return best


def improve_logits(node: Record, edges: np.ndarray, context: SearchContext, out: np.ndarray) -> None:
    """Add each edge's completed Q, rescaled, to its logit. An unvisited edge gets the node's mixed value."""
    tried_prior, tried_value, most_visits = 0.0, 0.0, 0
    for edge in edges:
        if edge.visits:
            tried_prior += edge.prior
            tried_value += edge.prior * (edge.total / edge.visits)
            most_visits = max(most_visits, edge.visits)
    mixed = (node.value + node.visits * tried_value / max(tried_prior, 1e-37)) / (1 + node.visits)
    # As in mctx, an illegal move counts as an unvisited one when the range is taken.
    low, high = (mixed, mixed) if len(edges) < len(context.noise) else (np.inf, -np.inf)
    for index, edge in enumerate(edges):
        out[index] = q_value(edge, mixed)
        low, high = min(low, out[index]), max(high, out[index])
    scale = (VISIT_OFFSET + most_visits) * VALUE_SCALE / max(high - low, 1e-8)
    for index, edge in enumerate(edges):
        out[index] = -np.inf if is_lost(edge, context.win_value) else edge.logit + scale * (out[index] - low)


def softmax(scores: np.ndarray) -> None:
    highest, total = -np.inf, 0.0
    for index in range(len(scores)):
        highest = max(highest, scores[index])
    for index in range(len(scores)):
        scores[index] = math.exp(np.float32(scores[index] - highest))
        total += scores[index]
    for index in range(len(scores)):
        scores[index] /= total
