"""An explanation as a picture: the board, with each piece's cell coloured by its relevance."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, ScalarFormatter

from plylens.envs.render.figure import INK, draw_board
from plylens.explain.reports import words

if TYPE_CHECKING:
    from plylens.explain.moves.explanation import Explanation

# Orange against purple reads the same with any colour vision. The darkest ends would hide the pieces.
HEAT = ListedColormap(colormaps["Oranges"](range(170)))
SIGNED = ListedColormap(colormaps["PuOr_r"](range(40, 216)))
MAX_BARS = 20


def heat_map(found: Explanation, *, signed: bool, captions: bool = True) -> Figure:
    """Draw the board, or a bar chart where the pieces are not cells."""
    figure = Figure(figsize=(6, 5.8 if captions else 4.6), layout="constrained")
    axes, scene = figure.subplots(), found.scene
    numbers, labels, signed = words.shown_numbers(found, signed=signed)
    largest = max(map(abs, numbers.values()), default=0) or 1
    scale = ScalarMappable(Normalize(-largest * signed, largest), SIGNED if signed else HEAT)
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10])
    style = ScalarFormatter() if signed else PercentFormatter(1, decimals=0)
    if scene is None:
        _draw_bars(axes, found, numbers, scale)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(style)
    else:
        cells = {cell: name for name in numbers for cell in found.regions[name]}
        fills = {cell: scale.to_rgba(np.array(numbers[name])) for cell, name in cells.items()}
        draw_board(
            axes, scene.board, scene.owners, fills, {cell: labels[name] for cell, name in cells.items()}
        )
        if scene.marked:
            place = scene.board.centre(*divmod(scene.board.names.index(scene.marked), scene.board.shape[1]))
            axes.plot(*place, "*", color=INK, markersize=120 / max(scene.board.shape))
        if found.pieces is None and any(numbers.values()):
            label = "effect: against, or for" if signed else "relevance"
            figure.colorbar(scale, ax=axes, shrink=0.7, ticks=ticks, format=style, label=label)
    if captions:
        title = f"{words.question(found)}\n{textwrap.fill(found.summary, 62)}"
        figure.suptitle(title, parse_math=False, color=INK)
        figure.supxlabel(
            textwrap.fill(words.provenance(found), 80), size="small", parse_math=False, color=INK
        )
    return figure


def _draw_bars(axes: Axes, found: Explanation, numbers: dict[str, float], scale: ScalarMappable) -> None:
    names = sorted(numbers, key=lambda name: -abs(numbers[name]))[:MAX_BARS]
    lengths = np.array([numbers[name] for name in names])
    errors = [found.errors[name] for name in names] if found.errors and numbers is found.values else None
    colours = scale.cmap(np.where(lengths < 0, 0.0, 1.0))
    axes.barh(range(len(names)), lengths, xerr=None if found.exact else errors, color=colours)
    axes.set_yticks(range(len(names)), [textwrap.shorten(name, 40) for name in names], parse_math=False)
    axes.invert_yaxis()
