"""Figures: an explanation's heat map, and a reviewed game's value move by move."""

import textwrap

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, ScalarFormatter

from plylens.envs.render.figure import GRID, INK, draw_board
from plylens.explain.moves.result import ExplanationData, ReviewData
from plylens.explain.reports import text

# Orange against purple reads the same with any colour vision. The darkest ends would hide the pieces.
HEAT = ListedColormap(colormaps["Oranges"](range(170)))
SIGNED = ListedColormap(colormaps["PuOr_r"](range(40, 216)))
MAX_BARS = 20
MISTAKE = "#d55e00"


def heat_map(found: ExplanationData, *, signed: bool, captions: bool = True) -> Figure:
    """Draw the board, or a bar chart where the pieces are not cells."""
    figure = Figure(figsize=(6, 5.8 if captions else 4.6), layout="constrained")
    axes, diagram = figure.subplots(), found.diagram
    numbers, labels, signed = text.shown_numbers(found, signed=signed)
    largest = max(map(abs, numbers.values()), default=0) or 1
    scale = ScalarMappable(Normalize(-largest * signed, largest), SIGNED if signed else HEAT)
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10])
    style = ScalarFormatter() if signed else PercentFormatter(1, decimals=0)
    if diagram is None:
        _draw_bars(axes, found, numbers, scale)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(style)
    else:
        cells = {cell: name for name in numbers for cell in found.regions[name]}
        fills = {cell: scale.to_rgba(np.array(numbers[name])) for cell, name in cells.items()}
        texts = {cell: labels[name] for cell, name in cells.items()}
        draw_board(axes, diagram.board, diagram.owners, fills, texts)
        if diagram.marked:
            board = diagram.board
            centre = board.centre(*divmod(board.names.index(diagram.marked), board.shape[1]))
            axes.plot(*centre, "*", color=INK, markersize=120 / max(board.shape))
        if found.pieces is None and any(numbers.values()):
            label = "effect: against, or for" if signed else "relevance"
            figure.colorbar(scale, ax=axes, shrink=0.7, ticks=ticks, format=style, label=label)
    if captions:
        title = f"{text.question(found)}\n{textwrap.fill(text.summary(found), 62)}"
        figure.suptitle(title, parse_math=False, color=INK)
        footnote = textwrap.fill(text.footnote(found), 80)
        figure.supxlabel(footnote, size="small", parse_math=False, color=INK)
    return figure


def _draw_bars(axes: Axes, found: ExplanationData, numbers: dict[str, float], scale: ScalarMappable) -> None:
    names = sorted(numbers, key=lambda name: -abs(numbers[name]))[:MAX_BARS]
    lengths = np.array([numbers[name] for name in names])
    errors = [found.errors[name] for name in names] if found.errors and numbers is found.values else None
    colours = scale.cmap(np.where(lengths < 0, 0.0, 1.0))
    axes.barh(range(len(names)), lengths, xerr=None if found.exact else errors, color=colours)
    axes.set_yticks(range(len(names)), [textwrap.shorten(name, 40) for name in names], parse_math=False)
    axes.invert_yaxis()


def value_graph(review: ReviewData) -> Figure:
    figure = Figure(figsize=(8, 3), layout="constrained")
    axes = figure.subplots()
    for player in range(1 if review.zero_sum else len(review.players)):
        points = [(0, review.first_value)] * review.zero_sum
        for move in review.moves:
            if move.value is not None and (review.zero_sum or move.player == player):
                points.append((move.number, move.value if move.player == player else -move.value))
        axes.plot([x for x, _ in points], [y for _, y in points], marker=".", label=review.players[player])
        for move in review.mistakes:
            if (value := dict(points).get(move.number)) is not None:
                axes.plot(move.number, value, "v", color=MISTAKE, markersize=9)
                label = axes.annotate(move.move, (move.number, value), (0, 9), textcoords="offset points")
                label.set(ha="center", color=INK, parse_math=False)
    axes.axhline(0, color=GRID, linewidth=1, zorder=0)
    whose = f"value for {review.players[0]}" if review.zero_sum else "expected return"
    axes.set(xlabel="after move", ylabel=whose, ymargin=0.15)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    if not review.zero_sum:
        axes.legend()
    return figure
