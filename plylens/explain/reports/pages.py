"""Self-contained HTML, in which every name is escaped, and saving a result as a page or a picture."""

import base64
import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from plylens.errors import PlylensError
from plylens.explain.moves.grades import SYMBOLS, ReviewData
from plylens.explain.moves.result import ExplanationData
from plylens.explain.reports import review_text, text
from plylens.explain.reports.figures import GRADE_COLOURS, explanation_figure, has_picture, value_graph
from plylens.files import HTML, PNG, SVG, check_output, write_file

MAX_CARDS = 500
FORMATS = {".html": HTML, ".png": PNG, ".svg": SVG}


def embedded(figure: Figure) -> str:
    return f"data:image/png;base64,{base64.b64encode(picture(figure, 'png', dpi=120)).decode()}"


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {
    "text": text,
    "embedded": embedded,
    "has_picture": has_picture,
    "explanation_figure": partial(explanation_figure, captions=False),
}


def explanations_page(
    explanations: Sequence[ExplanationData],
    captions: Sequence[str] = (),
    *,
    signed: bool = False,
    whole_page: bool = True,
) -> str:
    check_cards(len(explanations))
    page = TEMPLATES.get_template("explanations.html")
    cards = zip(explanations, captions or [""] * len(explanations), strict=True)
    return page.render(cards=cards, signed=signed, whole_page=whole_page)


def review_page(review: ReviewData, *, whole_page: bool = True) -> str:
    page = TEMPLATES.get_template("review.html")
    return page.render(
        review=review,
        graph=value_graph(review),
        words=review_text,
        symbols=SYMBOLS,
        colours=GRADE_COLOURS,
        whole_page=whole_page,
    )


def check_cards(count: int) -> None:
    if count > MAX_CARDS:
        raise PlylensError(f"One page holds up to {MAX_CARDS} explanations, not {count:,}.")


def save_explanations(
    path: str | Path,
    explanations: Sequence[ExplanationData],
    captions: Sequence[str] = (),
    *,
    signed: bool = False,
) -> None:
    """Save many explanations as one HTML file, each under its caption if there are any."""
    write_file(path, explanations_page(explanations, captions, signed=signed).encode(), HTML)


def picture(figure: Figure, format: str, dpi: int = 150) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format=format, dpi=dpi)
    return data.getvalue()


def check_path(path: str | Path) -> None:
    """Refuse a path that `save` would refuse."""
    check_output(path, FORMATS[_suffix(path)])


def save(path: str | Path, figure: Callable[[], Figure], page: Callable[[], str]) -> None:
    suffix = _suffix(path)
    write_file(path, page().encode() if suffix == ".html" else picture(figure(), suffix[1:]), FORMATS[suffix])


def _suffix(path: str | Path) -> str:
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise PlylensError(f"Cannot tell the format of {path}. End its name in .html, .png or .svg.")
    return suffix
