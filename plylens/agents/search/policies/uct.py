"""UCT: UCB1 at every node, without priors."""

import math
from dataclasses import dataclass

import numpy as np

from plylens.agents.search.policies.base import SearchContext, SearchPolicy
from plylens.agents.search.tree import most_visited
from plylens.envs.chance import Stream, randint
from plylens.envs.dtypes import Record
from plylens.errors import check_number


@dataclass(frozen=True)
class Uct(SearchPolicy):
    """Try each move once, in random order, and then take the highest upper confidence bound."""

    exploration: float = 1.4

    def __post_init__(self) -> None:
        check_number("exploration", self.exploration, 0, 1000)

    def select(self, node: Record, edges: np.ndarray, context: SearchContext, rng: Stream) -> int:
        if node.visits < len(edges):
            # The edges are left in the order drawn, so a tie, which goes to the first, favours no move.
            first, drawn = edges[node.visits], edges[node.visits + randint(rng, len(edges) - node.visits)]
            first.move, drawn.move = drawn.move, first.move
            first.prior, drawn.prior = drawn.prior, first.prior
            return int(node.visits)
        weight = self.exploration * context.max_return * math.sqrt(math.log(node.visits))
        best, best_score = 0, -np.inf
        for index, edge in enumerate(edges):
            score = edge.total / edge.visits + weight / math.sqrt(edge.visits)
            if score > best_score:
                best, best_score = index, score
        return best

    def recommend(self, root: Record, edges: np.ndarray, context: SearchContext, target: np.ndarray) -> int:
        for index, edge in enumerate(edges):
            target[index] = edge.visits
        return most_visited(root, edges, context.win_value)
