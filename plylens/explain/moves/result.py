"""Explanations and reviews as data, for the renderers in `reports`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from plylens.explain.moves.methods.registry import Form
from plylens.explain.targets.contract import Diagram, ExplanationTarget, Kind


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

    relevance: dict[str, float]
    """By piece, the largest first: subset-LIME's shares, signed values, or equal shares in a set."""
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


Why = TypeVar("Why", bound=ExplanationData)


@dataclass(frozen=True)
class ReviewedMove(Generic[Why]):
    number: int
    player: int
    move: str
    best: str
    value: float | None
    """What the mover can expect from the whole game after it. None if the search learned nothing of it."""
    lost: float | None
    """How much more the best move was worth."""
    why: Why | None = None
    """For a mistake: why the best move and not this one."""


@dataclass(frozen=True)
class ReviewData(Generic[Why]):
    game: str
    agent: str
    players: list[str]
    zero_sum: bool
    first_value: float
    """For the first seat, before any move."""
    moves: list[ReviewedMove[Why]]
    mistakes: list[ReviewedMove[Why]]
    """The costliest first."""
