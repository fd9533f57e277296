"""Explanations as data, for the renderers in `reports`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from plylens.explain.moves.methods.registry import Form
from plylens.explain.moves.reasons.result import Reason
from plylens.explain.targets.contract import Diagram, ExplanationTarget, Kind


@dataclass(frozen=True)
class NetworkOpinion:
    """What the network alone makes of the move that its search is asked about."""

    move: str
    """Its own choice."""
    score: float
    """As an explanation's."""
    agrees: bool
    """Whether it prefers the move just where the search does."""


@dataclass(frozen=True, kw_only=True)
class ExplanationData:
    agent: str
    explains: Kind
    method: str
    move: str
    versus: str | None
    of_value: bool
    score: float
    """What is explained: the move's probability, that less the probability of `versus`, or the value."""
    preferred: bool
    """Whether no other move, or not `versus`, is likelier. For a value, whether it is at least 0."""
    forced: bool
    """Whether there was only one legal move."""

    reason: Reason | None = None
    """Of an agent that searches: what the move does, and what refutes the others."""
    network: NetworkOpinion | None = None
    """Given if the pieces below are the network's, though the move is the search's."""

    relevance: dict[str, float]
    """By piece, the largest first: shares, the sizes of `values`, or equal shares in a set."""
    values: dict[str, float] | None = None
    """Of an attribution method: what each piece adds to the score. Below zero, it argues against."""
    errors: dict[str, float] | None = None
    """The standard errors of `values`, if the method gives them."""
    pieces: list[str] | None = None
    """The sufficient set, or the pieces that the counterfactual removes."""
    new_move: str | None = None
    """The move with only the sufficient set, or without the counterfactual's pieces."""

    faithfulness: float
    """From 0 to 1: how well it predicts subsets that it was not made from."""
    informative: bool
    """False if it singles out no piece."""
    subsets: int
    exact: bool
    """Whether all subsets were scored, or for a set, whether all smaller ones are ruled out."""

    title: str = field(repr=False, compare=False)
    """Of the method."""
    form: Form = field(repr=False, compare=False)
    regions: Mapping[str, Sequence[str]] = field(repr=False, compare=False)
    source: tuple[ExplanationTarget, int] = field(repr=False, compare=False)

    @property
    def diagram(self) -> Diagram | None:
        target, instance = self.source
        return target.diagram(instance, None if self.of_value else target.notation.move(self.move))

    @cached_property
    def piece_labels(self) -> Mapping[str, str]:
        """What a player calls the pieces, where that is not their name."""
        target, instance = self.source
        return target.piece_labels(instance)

    @property
    def attributed(self) -> tuple[Kind, float, bool]:
        """Whose pieces these are, with their `score`, and whether they prefer the move."""
        if self.network is None:
            return self.explains, self.score, self.preferred
        return "network", self.network.score, self.preferred == self.network.agrees

    def move_phrase(self, move: str) -> str:
        target, instance = self.source
        return target.move_phrase(instance, target.notation.move(move))
