"""Self-contained HTML. Every name is escaped, and figures are embedded as images."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
from matplotlib.figure import Figure

from plylens.errors import PlylensError
from plylens.explain.reports import concept_figures, concept_words, words
from plylens.explain.reports.files import picture
from plylens.explain.reports.heat_map import heat_map
from plylens.explain.reports.value_graph import value_graph
from plylens.files import HTML, write_file

if TYPE_CHECKING:
    from plylens.explain.concepts.report import ConceptReport
    from plylens.explain.moves.explanation import Explanation
    from plylens.explain.review import Review

MAX_CARDS = 500


def embedded(figure: Figure) -> str:
    return f"data:image/png;base64,{base64.b64encode(picture(figure, 'png', dpi=120)).decode()}"


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {"words": words, "embedded": embedded, "heat_map": partial(heat_map, captions=False)}


def explanations_page(
    explanations: Sequence[Explanation],
    captions: Sequence[str] = (),
    *,
    signed: bool = False,
    whole_page: bool = True,
) -> str:
    check_cards(len(explanations))
    cards = zip(explanations, captions or [""] * len(explanations), strict=True)
    return TEMPLATES.get_template("explanations.html").render(
        cards=cards, signed=signed, whole_page=whole_page
    )


def review_page(review: Review, *, whole_page: bool = True) -> str:
    return TEMPLATES.get_template("review.html").render(
        review=review, graph=value_graph(review), whole_page=whole_page
    )


def concepts_page(report: ConceptReport, *, whole_page: bool = True) -> str:
    return TEMPLATES.get_template("concepts.html").render(
        report=report, say=concept_words, figures=concept_figures, whole_page=whole_page
    )


def check_cards(count: int) -> None:
    if count > MAX_CARDS:
        raise PlylensError(f"One page holds up to {MAX_CARDS} explanations, not {count:,}.")


def save_explanations(
    path: str | Path,
    explanations: Sequence[Explanation],
    captions: Sequence[str] = (),
    *,
    signed: bool = False,
) -> None:
    """Save many explanations as one HTML file, each under its caption if there are any."""
    write_file(path, explanations_page(explanations, captions, signed=signed).encode(), HTML)
