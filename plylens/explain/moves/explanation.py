"""The answer to "why?", whichever method found it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from plylens.explain.reports import words
from plylens.explain.reports.terminal import explanation_text
from plylens.explain.targets.contract import Kind, Scene, Subject

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Method: TypeAlias = Literal["subset-lime", "shapley", "sufficient", "counterfactual"]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    agent: str
    explains: Kind
    method: Method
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
    """By piece, the weightiest first: subset-LIME's shares, Shapley values, or equal shares in a set."""
    values: dict[str, float] | None = None
    """Subset-LIME and Shapley: what each piece adds to the score. Below zero, it argues against."""
    errors: dict[str, float] | None = None
    """The standard errors of `values`."""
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

    regions: Mapping[str, Sequence[str]] = field(repr=False, compare=False)
    source: tuple[Subject, int] = field(repr=False, compare=False)

    @property
    def scene(self) -> Scene | None:
        subject, case = self.source
        return subject.scene(case, None if self.of_value else subject.notation.move(self.move))

    @property
    def summary(self) -> str:
        """The finding, in one sentence."""
        return words.summary(self)

    def __str__(self) -> str:
        return self.text()

    def text(self, *, signed: bool = False) -> str:
        """Sentences and a board, for a terminal. `signed` shows `values`."""
        return explanation_text(self, signed=signed)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        given = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return given | {"summary": self.summary}

    def figure(self, *, signed: bool = False) -> "Figure":
        """A heat map, or a bar chart where the pieces are not cells. `signed` shows `values`."""
        from plylens.explain.reports.heat_map import heat_map  # matplotlib is slow to import

        return heat_map(self, signed=signed)

    def save(self, path: str | Path, *, signed: bool = False) -> None:
        """Save a PNG or SVG picture, or a self-contained HTML page."""
        from plylens.explain.reports import files, pages

        files.save(
            path, lambda: self.figure(signed=signed), lambda: pages.explanations_page([self], signed=signed)
        )

    def _repr_html_(self) -> str:
        from plylens.explain.reports.pages import explanations_page

        return explanations_page([self], whole_page=False)
