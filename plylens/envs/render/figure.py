"""Positions as pictures."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, RegularPolygon

from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.render.text import axis_names, position_text
from plylens.envs.rules import EMPTY, NOBODY, Board

INK, PAPER, GRID, GREY, RING = "#1f2430", "#f1f3f6", "#b4bac4", "#9aa0aa", "#0072b2"
PLAYER_COLOURS = (INK, "#ffffff", "#0072b2", "#009e73", "#cc79a7", "#f0e442")
NAMED_COLOURS = {"Black": INK, "White": "#ffffff", "Red": "#d5362e", "Yellow": "#f5c531"}


def position_pixels(game: Game, position: Positions, viewer: int | None = None) -> np.ndarray:
    """Draw a batch of one position as RGB [480, 480, 3]. A game with no board shows its text."""
    figure = Figure(figsize=(4.8, 4.8), dpi=100)
    if game.rules.board:
        axes = figure.add_axes((0.06, 0.02, 0.92, 0.92))
        draw_board(axes, game.rules.board, game.owners(position)[0], {}, {})
    else:
        text = position_text(game, position, viewer)
        figure.text(0.04, 0.96, text, family="monospace", va="top", color=INK, parse_math=False)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()  # type: ignore[no-untyped-call]


def draw_board(
    axes: Axes,
    board: Board,
    owners: np.ndarray,
    fills: Mapping[str, Any],
    labels: Mapping[str, str],
    text_scale: float = 1,
) -> None:
    """Draw cells and pieces. `fills` and `labels` give colours and captions by cell name."""
    sides, turn = (6, 0.0) if board.tiling == "hexagonal" else (4, math.pi / 4)
    rows, columns = board.shape
    font = text_scale * _font(board)
    shapes: list[Patch] = []  # adding them one by one takes several times as long
    for (row, column), owner in np.ndenumerate(owners):
        name, (x, y) = board.cells[row][column], board.centre(row, column)
        radius, fill = 0.5 / math.cos(math.pi / sides), fills.get(name, PAPER)
        shapes.append(RegularPolygon((x, y), sides, radius=radius, orientation=turn, fc=fill, ec=GRID))
        if owner != EMPTY:
            shapes += _draw_piece(axes, board, x, y, int(owner), labels.get(name, ""), font)
    axes.add_collection(PatchCollection(shapes, match_original=True))

    row_names, column_names = axis_names(board)
    places = [*((row, -0.75) for row in range(rows)), *((-0.8, column) for column in range(columns))]
    places += [(rows - 0.2, column) for column in range(len(board.column_moves))]
    for place, name in zip(places, row_names + column_names + board.column_moves, strict=True):
        x, y = board.centre(*place)
        axes.text(x, y, name, ha="center", va="center", color=INK, size=font, parse_math=False)
    axes.set(aspect="equal", xmargin=0.02, ymargin=0.02)
    axes.update_datalim([board.centre(*place) for place in places])
    axes.autoscale_view()
    axes.set_axis_off()


def piece_colour(board: Board, owner: int) -> str:
    named = [NAMED_COLOURS[name] for name in board.colours]
    return named[owner] if owner < len(named) else PLAYER_COLOURS[owner % len(PLAYER_COLOURS)]


def draw_line(
    axes: Axes,
    board: Board,
    plies: Mapping[str, tuple[int, int]],
    ringed: Sequence[str],
    threats: Sequence[str],
) -> None:
    """Draw the pieces to come, by cell with their number and owner, and mark pieces and threats."""
    centres = {name: board.centre(*divmod(cell, board.shape[1])) for cell, name in enumerate(board.names)}
    shapes: list[Patch] = [Circle(centres[name], 0.44, fill=False, ec=RING, linewidth=3) for name in ringed]
    shapes += [
        Circle(centres[name], 0.42, fill=False, ec=INK, linestyle=":", linewidth=1.5) for name in threats
    ]
    for name, (number, owner) in plies.items():
        shapes.append(
            Circle(centres[name], 0.3 if number == 1 else 0.24, fc=piece_colour(board, owner), ec=INK)
        )
        ink = INK if owner == 1 else "white"
        axes.text(
            *centres[name],
            str(number),
            ha="center",
            va="center_baseline",
            color=ink,
            size=0.9 * _font(board),
            weight="bold",
        )
    axes.add_collection(PatchCollection(shapes, match_original=True), autolim=False)


def _font(board: Board) -> float:
    rows, columns = board.shape
    return min(14.0, 70 / max(rows, board.centre(rows - 1, columns)[0]))


def _draw_piece(
    axes: Axes, board: Board, x: float, y: float, owner: int, label: str, font: float
) -> list[Patch]:
    """Draw its strokes and its label, and return its shapes."""
    is_mark = board.has_marks and owner in (0, 1)
    if label:
        ink = INK if is_mark or owner == 1 else "white"
        axes.text(x, y - 0.38 * is_mark, label, ha="center", va="center", color=ink, size=font * 0.9)
    if not is_mark:
        colour = GREY if owner == NOBODY else piece_colour(board, owner)
        return [Circle((x, y), 0.36, fc=colour, ec=INK)]
    for slope in (0.21, -0.21) if owner == 0 else ():
        axes.plot([x - 0.21, x + 0.21], [y - slope, y + slope], color=INK, linewidth=font / 3)
    return [Circle((x, y), 0.23, fill=False, ec=INK, linewidth=font / 3)] if owner == 1 else []
