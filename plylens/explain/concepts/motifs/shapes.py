"""A pattern of cells in words, from its geometry alone."""

import math
from collections.abc import Sequence
from itertools import combinations

from plylens.explain.concepts.motifs.geometry import METRICS
from plylens.explain.concepts.motifs.motif import EDGE, EMPTY, OWN, Cell

NUMBERS = "no", "one", "two", "three", "four", "five", "six"
MOVE = Cell(0, 0, EMPTY)


def describe(cells: Sequence[Cell], tiling: str) -> str:
    """Say where the move is, in words that can follow "It plays" or "It avoids playing"."""
    pieces = [cell for cell in cells if cell.is_piece]
    if taken := [cell for cell in pieces if cell[:2] == MOVE[:2]]:
        rest = [cell for cell in cells if cell not in taken]
        return f"to take a piece, {describe(rest, tiling)}" if rest else "to take a piece"
    if not pieces:
        return _place(cells)
    own = sum(cell.content == OWN for cell in pieces)
    if tiling == "hexagonal" and _is_broken_bridge(pieces):
        return "to save a bridge that is entered" if own == 2 else "to cut a bridge that it has entered"
    sides = [(own, "of its own"), (len(pieces) - own, "of the opponent's")]
    counted = " and ".join(f"{NUMBERS[count]} {side}" for count, side in sides if count)
    if not (step := line_through(pieces)):
        return f"near {counted}"
    if not _on_line(MOVE, pieces[0], step):
        return f"beside a line of {counted}"
    is_open = sum(cell.content == EMPTY and _on_line(cell, MOVE, step) for cell in cells) >= 2
    at_edge = any(cell.content == EDGE and abs(cell.down + cell.right) == 1 for cell in cells)
    span = max(max(abs(a.down - b.down), abs(a.right - b.right)) for a, b in combinations([MOVE, *pieces], 2))
    line = "a broken line" if span > len(pieces) else "an open line" if is_open else "line"
    return f"in {line} with {counted}{', on the edge' * at_edge}"


def line_through(pieces: Sequence[Cell]) -> tuple[int, int] | None:
    """The step between neighbours along which the pieces lie. Two need the move to be in their line."""
    cells = [*pieces, MOVE] if len(pieces) == 2 else pieces
    if len({cell[:2] for cell in cells}) < 3:
        return None
    down, right = cells[1].down - cells[0].down, cells[1].right - cells[0].right
    step = down // math.gcd(down, right), right // math.gcd(down, right)
    straight = max(map(abs, step)) == 1 and all(_on_line(cell, cells[0], step) for cell in cells)
    return step if straight else None


def _on_line(cell: Cell, through: Cell, step: tuple[int, int]) -> bool:
    return (cell.down - through.down) * step[1] == (cell.right - through.right) * step[0]


def _is_broken_bridge(pieces: Sequence[Cell]) -> bool:
    """Two pieces of one side share two neighbours: the move's cell, and one that the other side holds."""

    def touch(first: Cell, second: Cell) -> bool:
        gap = first.down - second.down, first.right - second.right
        return bool(gap @ METRICS["hexagonal"] @ gap == 1)

    if len(pieces) != 3 or not all(touch(cell, MOVE) for cell in pieces):
        return False
    return all(touch(a, b) == (a.content != b.content) for a, b in combinations(pieces, 2)) and (
        len({cell.content for cell in pieces}) == 2
    )


def _place(cells: Sequence[Cell]) -> str:
    """Describe a pattern of edges and empty cells."""
    edges = [cell for cell in cells if cell.content == EDGE]
    distances = sorted(abs(cell.down + cell.right) for cell in edges)
    room = ", with room around it" * (len(edges) < len(cells))
    if len({cell.down == 0 for cell in edges}) == 2 and len(edges) == 2:
        down, right = sum(cell.down for cell in edges), sum(cell.right for cell in edges)
        corner = Cell(math.trunc(down / 2), math.trunc(right / 2), EMPTY)
        if distances == [1, 1]:
            return "in a corner"
        if corner in cells and distances[1] == 2:
            return f"{'diagonally ' * (distances[0] == 2)}beside an empty corner"
        return f"near a corner{room}"
    if len(edges) > 1:
        return f"in the middle{room}"
    return f"{'on' if distances == [1] else 'near'} the edge{room}" if edges else "with room around it"
