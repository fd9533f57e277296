"""The HTML report on motifs, and its figures."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from plylens.envs.game import Game
from plylens.envs.render.figure import GRID, INK, PAPER, draw_board, piece_colour
from plylens.envs.render.names import player_name
from plylens.envs.render.text import position_picture, visible_owners
from plylens.envs.rules import Board
from plylens.explain.concepts.motifs.analysis import MotifAnalysis
from plylens.explain.concepts.motifs.matching import match_motifs
from plylens.explain.concepts.motifs.motif import EDGE, OPPONENT, OWN, Family, Motif, Occurrence, Puzzle
from plylens.explain.reports import motif_text
from plylens.explain.reports.pages import TEMPLATES, embedded

PLAY, AVOID, MARKED = "#009e73", "#8e5ac8", "#6fb7ea"
COLOURS = {"cell": PAPER, "grid": GRID, "ink": INK, "play": PLAY, "avoid": AVOID, EDGE: "#6b7280"}
CELL_PIXELS = 24


class Tile(NamedTuple):
    """One cell of a diagram, in pixels."""

    x: float
    y: float
    corners: str
    content: str | None


class Diagram(NamedTuple):
    width: float
    height: float
    tiles: list[Tile]


class Picture(NamedTuple):
    """A position as an embedded image, or as text in a game with no board."""

    image: str | None
    text: str
    turn: str


def motifs_page(report: MotifAnalysis, *, whole_page: bool = True) -> str:
    return TEMPLATES.get_template("motifs.html").render(whole_page=whole_page, **motif_context(report))


def motif_context(report: MotifAnalysis) -> dict[str, Any]:
    """What the template `motif_sections.html` needs."""
    game, board = report.game, report.game.rules.board
    return {
        "motifs": report,
        "words": motif_text,
        "diagram": partial(diagram, board) if board else None,
        "example": partial(example, game),
        "posed": lambda puzzle: picture(game, puzzle, {}),
        "family_puzzles": partial(family_puzzles, report),
        "history_figure": history_figure,
        "colours": COLOURS
        | ({OWN: piece_colour(board, 0), OPPONENT: piece_colour(board, 1)} if board else {}),
        "first_player": player_name(game, 0),
        "marks": bool(board and board.has_marks),
    }


def diagram(board: Board, motif: Motif) -> Diagram:
    sides, turn = (6, math.pi / 6) if board.tiling == "hexagonal" else (4, math.pi / 4)
    radius, contents = 0.5 / math.cos(math.pi / sides), motif_text.grid(motif)
    angles = [turn + 2 * math.pi * side / sides for side in range(sides)]
    tiles = []
    for row, cells in enumerate(contents):
        for column, content in enumerate(cells):
            right, up = board.centre(row, column)
            x, y = CELL_PIXELS * (0.6 + right), CELL_PIXELS * (0.6 - up)
            reach = CELL_PIXELS * radius
            corners = (
                f"{x + reach * math.cos(each):.1f},{y + reach * math.sin(each):.1f}" for each in angles
            )
            tiles.append(Tile(round(x, 1), round(y, 1), " ".join(corners), content))
    return Diagram(
        math.ceil(tiles[-1].x + 0.6 * CELL_PIXELS), math.ceil(tiles[-1].y + 0.6 * CELL_PIXELS), tiles
    )


def example(game: Game, motif: Motif, where: Occurrence) -> Picture:
    """A position with the motif's cells marked."""
    matches = match_motifs(game, [motif], game.position(where.moves, where.seed))
    match = next(each for each in matches if each.move == where.move)
    fills = dict.fromkeys(match.cells, MARKED) | {match.cell or "": AVOID if motif.avoid else PLAY}
    return picture(game, where, fills)


def picture(game: Game, where: Occurrence | Puzzle, fills: Mapping[str, str]) -> Picture:
    position = game.position(where.moves, where.seed)
    mover = int(position["player"][0])
    text, turn = position_picture(game, position, mover), f"{player_name(game, mover)} to move"
    if not (board := game.rules.board):
        return Picture(None, text, turn)
    figure = Figure(figsize=(2, 1.45 if board.tiling == "hexagonal" else 1.9))
    draw_board(
        figure.add_axes((0, 0, 1, 1)), board, visible_owners(game, position), fills, {}, text_scale=0.65
    )
    return Picture(embedded(figure), text, turn)


def family_puzzles(report: MotifAnalysis, family: Family) -> list[tuple[str, Puzzle]]:
    """The easiest and the hardest, each after its label."""
    puzzles = [puzzle for motif in family.motifs for puzzle in report.puzzles[motif.number]]
    puzzles.sort(key=lambda puzzle: puzzle.difficulty)
    if len(puzzles) < 2:
        return [("A puzzle", puzzle) for puzzle in puzzles]
    return [("An easy puzzle", puzzles[0]), ("A harder one", puzzles[-1])]


def history_figure(report: MotifAnalysis) -> Figure:
    assert report.history
    figure = Figure(figsize=(9, 3), layout="constrained")
    axes = figure.subplots()
    for family in motif_text.featured(report):
        curve, label = report.history.families[family.number], f"{family.number}. {family.title}"
        axes.plot(report.history.iterations, curve, "--" if family.avoid else "-", marker=".", label=label)
    axes.set(xlabel="iteration", ylabel="precision", ylim=(0, 1.02))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    for text in figure.legend(loc="outside right upper", frameon=False, fontsize=8).get_texts():
        text.set_parse_math(False)
    return figure
