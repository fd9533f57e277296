"""Saving a result as the kind of file that its name asks for."""

import io
from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from plylens.errors import PlylensError
from plylens.files import write_file


def picture(figure: Figure, format: str, dpi: int = 150) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format=format, dpi=dpi)
    return data.getvalue()


def save(path: str | Path, figure: Callable[[], Figure], page: Callable[[], str]) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg", ".html"):
        raise PlylensError(f"Cannot tell the format of {path}. End its name in .html, .png or .svg.")
    write_file(path, page().encode() if suffix == ".html" else picture(figure(), suffix[1:]))
