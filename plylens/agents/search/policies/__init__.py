"""The three ways to choose edges, and their settings."""

from dataclasses import dataclass
from typing import ClassVar

from plylens.errors import check_count, check_number

MAX_SIMULATIONS = 10_000_000


@dataclass(frozen=True)
class SearchPolicy:
    samples_move: ClassVar[bool] = False
    """Whether the search's move is already a draw from its policy target."""


@dataclass(frozen=True)
class Puct(SearchPolicy):
    """AlphaZero's rule. It needs no budget in advance, which suits play and analysis."""

    exploration: float = 1.0
    noise: float = 0.0
    """The share of the root's prior that Dirichlet noise replaces."""
    proofs: bool = True
    """In predictable games, back up certain results exactly, and share nodes between move orders."""
    temperature: float = 2.0
    """Divides the network's logits. A trained policy is too sure of itself to guide a search as it is."""

    def __post_init__(self) -> None:
        check_number("exploration", self.exploration, 0, 1000)
        check_number("noise", self.noise, 0, 1)
        check_number("temperature", self.temperature, 0.1, 100)


@dataclass(frozen=True)
class Gumbel(SearchPolicy):
    """Sequential halving over sampled moves (Danihelka et al., 2022). It improves a policy on few visits."""

    samples_move = True

    considered: int = 16
    """How many root moves enter the halving."""
    noise: float = 1.0
    """The scale of the Gumbel noise. At 0 the search is deterministic."""
    proofs: bool = True
    """As for `Puct`."""

    def __post_init__(self) -> None:
        check_count("considered", self.considered, 1, 1024)
        check_number("noise", self.noise, 0, 1000)


@dataclass(frozen=True)
class Uct(SearchPolicy):
    """Upper confidence bounds, without priors."""

    exploration: float = 1.4

    def __post_init__(self) -> None:
        check_number("exploration", self.exploration, 0, 1000)
