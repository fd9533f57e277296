"""The search policy contract."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from plylens.agents.search.solver import is_lost
from plylens.agents.search.tree import most_visited
from plylens.envs.chance import Stream
from plylens.envs.dtypes import Record

DIRICHLET_TOTAL = 10.0  # spread over the legal moves, so that noise suits any branching factor


class SearchContext(NamedTuple):
    """What a policy knows beyond the node and its edges."""

    at_root: bool
    simulations: int  # the budget
    predictable: bool  # whether the game has neither chance nor hidden information
    max_return: float
    win_value: float  # a gain that no other can beat, for `is_lost`
    noise: np.ndarray  # [moves]: this tree's row of `root_noise`
    scratch: np.ndarray  # [edges]: working space


@dataclass(frozen=True)
class SearchPolicy:
    """Subclass it as a frozen dataclass, and write `select`.

    `select`, `back_up` and `recommend` are compiled into the search. There `self` is a record of the policy's
    numeric attributes, so other values need no recompiling, and helpers must be plain functions.
    """

    # A subclass may make any of these three a field.
    noise = 0.0
    """The strength of the root noise. At 0, `root_noise` is not called."""
    proofs = False
    """In predictable games, back up proven values exactly, and share nodes between transpositions."""
    temperature = 1.0
    """Divides the network's logits."""

    samples_move: ClassVar[bool] = False
    """Whether the recommended move is already a draw from the policy target."""
    stochastic: ClassVar[bool] = True
    """Whether `select` may draw from `rng`."""
    edge_statistics: ClassVar[tuple[str, ...]] = ()
    """Names of further fields of each edge, which start at 0, for `back_up` to keep."""

    def select(self, node: Record, edges: np.ndarray, context: SearchContext, rng: Stream) -> int:
        """Return the index of the edge to follow from an unsolved node."""
        raise NotImplementedError

    def back_up(self, node: Record, edges: np.ndarray, value: float, returns: np.ndarray) -> None:
        """Credit `edges[node.chosen]`, whose visit is counted, with the `value` that its mover then earned.

        The nodes above get their values from `returns` [players], which may be changed. Proofs bypass this.
        """
        edges[node.chosen].total += value
        node.total += value

    def recommend(self, root: Record, edges: np.ndarray, context: SearchContext, target: np.ndarray) -> int:
        """Add the policy target's weights to `target` [edges], and return the index of the edge to play."""
        for index, edge in enumerate(edges):  # priors count only if every move that was tried is lost
            target[index] = 0 if is_lost(edge, context.win_value) else edge.visits or edge.prior * 1e-9
        return most_visited(root, edges, context.win_value)

    def root_noise(self, legal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """[rows, moves]: Dirichlet noise over the `legal` moves. This runs in Python, once a search."""
        draws = rng.standard_gamma(DIRICHLET_TOTAL * legal / legal.sum(axis=1, keepdims=True))
        return draws / draws.sum(axis=1, keepdims=True)
