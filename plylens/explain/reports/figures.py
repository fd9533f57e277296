"""Figures: an explanation's line and heat map, and a reviewed game's win chances move by move."""

import textwrap

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, ScalarFormatter

from plylens.envs.render.figure import GRID, INK, draw_board, draw_line
from plylens.explain.moves.grades import SYMBOLS, ReviewData, ReviewedMove
from plylens.explain.moves.result import ExplanationData
from plylens.explain.reports import text
from plylens.explain.reports.review_text import measure

# Orange against purple reads the same with any colour vision. The darkest ends would hide the pieces.
HEAT = ListedColormap(colormaps["Oranges"](range(170)))
SIGNED = ListedColormap(colormaps["PuOr_r"](range(40, 216)))
MAX_BARS = 20
GRADE_COLOURS = {"inaccuracy": "#56b4e9", "mistake": "#e69f00", "blunder": "#d55e00", "missed win": "#cc79a7"}


def has_picture(found: ExplanationData) -> bool:
    return found.diagram is not None or bool(text.shown_numbers(found, signed=False)[0])


def explanation_figure(found: ExplanationData, *, signed: bool, captions: bool = True) -> Figure:
    """Draw the board, beside any foil's line, or a bar chart where the pieces are not cells."""
    diagram = found.diagram
    lines = text.line_diagrams(found) if diagram else []
    panels = max(1, len(lines))
    width, letters = 1.5 + 4.5 * panels, 17 + 45 * panels
    title = f"{text.question(found)}\n{textwrap.fill(text.summary(found), letters)}"
    notes = [" ".join(found.reason.sentences[1:]), *text.paragraphs(found)[1:]] if found.reason else []
    note = "\n".join(textwrap.fill(each, letters * 4 // 3) for each in [*notes, text.footnote(found)] if each)
    height = 4.6 * has_picture(found) + captions * (0.6 + 0.22 * title.count("\n") + 0.16 * note.count("\n"))
    figure = Figure(figsize=(width, height), layout="constrained")
    if has_picture(found):
        panel = figure.subplots(1, panels, squeeze=False)[0]
        _draw_attribution(figure, panel[0], found, signed)
        for axes, line in zip(panel, lines, strict=False):
            assert diagram
            if axes is not panel[0]:
                draw_board(axes, diagram.board, diagram.owners, {}, {})
            plies = {cell: (number, ply.player) for cell, (number, ply) in line.plies.items()}
            draw_line(axes, diagram.board, plies, line.pieces, line.threats)
            axes.set_title(line.title if panels > 1 else "", parse_math=False, color=INK)
    if captions:
        figure.suptitle(title, parse_math=False, color=INK)
        figure.supxlabel(note, size="small", parse_math=False, color=INK)
    return figure


def _draw_attribution(figure: Figure, axes: Axes, found: ExplanationData, signed: bool) -> None:
    diagram, (numbers, labels, signed) = found.diagram, text.shown_numbers(found, signed=signed)
    largest = max(map(abs, numbers.values()), default=0) or 1
    scale = ScalarMappable(Normalize(-largest * signed, largest), SIGNED if signed else HEAT)
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10])
    style = ScalarFormatter() if signed else PercentFormatter(1, decimals=0)
    if diagram is None:
        _draw_bars(axes, found, numbers, scale)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(style)
        return
    cells = {cell: name for name in numbers if numbers[name] for cell in found.regions[name]}
    fills = {cell: scale.to_rgba(np.array(numbers[name])) for cell, name in cells.items()}
    texts = {cell: labels[name] for cell, name in cells.items()}
    draw_board(axes, diagram.board, diagram.owners, fills, texts)
    if diagram.marked and not found.reason:
        board = diagram.board
        centre = board.centre(*divmod(board.names.index(diagram.marked), board.shape[1]))
        axes.plot(*centre, "*", color=INK, markersize=120 / max(board.shape))
    if found.pieces is None and any(numbers.values()):
        label = "effect: against, or for" if signed else "relevance"
        label = f"the network's {label}" if found.network else label
        figure.colorbar(scale, ax=axes, shrink=0.7, ticks=ticks, format=style, label=label)


def _draw_bars(axes: Axes, found: ExplanationData, numbers: dict[str, float], scale: ScalarMappable) -> None:
    names = sorted(numbers, key=lambda name: -abs(numbers[name]))[:MAX_BARS]
    lengths = np.array([numbers[name] for name in names])
    errors = [found.errors[name] for name in names] if found.errors and scale.cmap is SIGNED else None
    colours = scale.cmap(np.where(lengths < 0, 0.0, 1.0))
    axes.barh(range(len(names)), lengths, xerr=None if found.exact else errors, color=colours)
    labels = [textwrap.shorten(found.piece_labels.get(name, name), 40) for name in names]
    axes.set_yticks(range(len(names)), labels, parse_math=False)
    axes.invert_yaxis()


def value_graph(review: ReviewData) -> Figure:
    """The first player's chances in a zero-sum game, and otherwise each player's. Faults are marked."""
    figure = Figure(figsize=(8, 3), layout="constrained")
    axes, in_percent = figure.subplots(), review.moves[0].win_chance is not None

    def height(move: ReviewedMove, player: int, *, best: bool = False) -> float:
        chance, value = (
            (move.best_win_chance, move.value + move.lost) if best else (move.win_chance, move.value)
        )
        own = value if chance is None else chance
        return own if move.player == player else in_percent - own

    for player in range(1 if review.zero_sum else len(review.players)):
        moves = [move for move in review.moves if review.zero_sum or move.player == player]
        start = [(0, height(moves[0], player, best=True))] if review.zero_sum else []
        points = dict(start + [(move.number, height(move, player)) for move in moves])
        axes.plot(list(points), list(points.values()), marker=".", label=review.players[player])
        for move in moves:
            if colour := GRADE_COLOURS.get(move.grade):
                axes.plot(move.number, points[move.number], "o", color=colour, markersize=7)
            if move in review.mistakes:
                name = (move.label if len(move.label) < 6 else "") + SYMBOLS[move.grade]
                label = axes.annotate(
                    name, (move.number, points[move.number]), (0, 8), textcoords="offset points"
                )
                label.set(ha="center", color=INK, parse_math=False, size="small")
    axes.axhline(in_percent / len(review.players), color=GRID, linewidth=1, zorder=0)
    whose = f"{review.players[0]}'s " if review.zero_sum else ""
    axes.set(xlabel="after move", ylabel=whose + measure(review), ymargin=0.15)
    if in_percent:
        axes.set(ylim=(-0.04, 1.12), yticks=np.linspace(0, 1, 5))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    if not review.zero_sum:
        axes.legend()
    return figure
