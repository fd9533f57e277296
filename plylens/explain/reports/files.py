"""Saving a result as the kind of file that its name asks for."""

import io
from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from plylens.errors import PlylensError
from plylens.files import HTML, PNG, SVG, check_output, write_file

FORMATS = {".html": HTML, ".png": PNG, ".svg": SVG}


def picture(figure: Figure, format: str, dpi: int = 150) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format=format, dpi=dpi)
    return data.getvalue()


def check(path: str | Path) -> None:
    """Refuse a path that `save` would refuse."""
    check_output(path, FORMATS[_suffix(path)])


def save(path: str | Path, figure: Callable[[], Figure], page: Callable[[], str]) -> None:
    suffix = _suffix(path)
    write_file(path, page().encode() if suffix == ".html" else picture(figure(), suffix[1:]), FORMATS[suffix])


def _suffix(path: str | Path) -> str:
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise PlylensError(f"Cannot tell the format of {path}. End its name in .html, .png or .svg.")
    return suffix
