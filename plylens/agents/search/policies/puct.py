"""PUCT, as in AlphaZero."""

import math
from dataclasses import dataclass

import numpy as np

from plylens.agents.search.policies.base import SearchContext, SearchPolicy
from plylens.agents.search.solver import is_lost, q_value
from plylens.envs.chance import Stream
from plylens.envs.dtypes import Record
from plylens.envs.kernels import NONE
from plylens.errors import check_number

FPU_REDUCTION = 0.25  # first-play urgency: how much worse than its node an unvisited move is, in max returns


@dataclass(frozen=True)
class Puct(SearchPolicy):
    """It needs no budget in advance, which suits play and analysis."""

    exploration: float = 1.0
    noise: float = 0.0
    """The share of the root's prior that Dirichlet noise replaces."""
    proofs: bool = True
    temperature: float = 2.0
    """A trained policy is too sure of itself to guide a search as it is."""

    stochastic = False

    def __post_init__(self) -> None:
        check_number("exploration", self.exploration, 0, 1000)
        check_number("noise", self.noise, 0, 1)
        check_number("temperature", self.temperature, 0.1, 100)

    def select(self, node: Record, edges: np.ndarray, context: SearchContext, rng: Stream) -> int:
        if not context.predictable and self.proofs and not self.noise:
            winning = winning_edge(edges, context)
            if winning != NONE:
                return winning
        unvisited = (node.value + node.total) / (1 + node.visits) - FPU_REDUCTION * context.max_return
        weight = self.exploration * context.max_return * math.sqrt(1 + node.visits)
        share = self.noise if context.at_root else 0.0
        best, best_score = 0, -np.inf
        for index, edge in enumerate(edges):
            prior = edge.prior + share * (context.noise[edge.move] - edge.prior) if share else edge.prior
            score = q_value(edge, unvisited) + weight * prior / (1 + edge.visits)
            if score > best_score and not is_lost(edge, context.win_value):
                best, best_score = index, score
        return best


def winning_edge(edges: np.ndarray, context: SearchContext) -> int:
    """Under chance, an edge that has always won stands in for a proof. The root first tries each once."""
    best = NONE
    for index, edge in enumerate(edges):
        if edge.visits == 0 and context.at_root and 2 * len(edges) <= context.simulations:
            return index
        always_won = edge.visits > 0 and edge.total >= edge.visits * context.win_value
        if always_won and (best == NONE or edge.visits > edges[best].visits):
            best = index
    return best
