"""Explanations for a terminal: their sentences, with boards."""

from itertools import zip_longest

from plylens.envs.render.text import board_text, owner_symbols
from plylens.explain.moves.result import ExplanationData
from plylens.explain.reports.text import (
    LineDiagram,
    footnote,
    has_attribution,
    line_diagrams,
    paragraphs,
    shown_numbers,
)
from plylens.explain.targets.contract import Diagram

MAX_LINES = 20


def explanation_text(found: ExplanationData, *, signed: bool = False) -> str:
    parts = paragraphs(found)
    if found.reason:
        parts[1:1] = reason_boards(found)
    if has_attribution(found):
        parts += [_picture(found, signed), footnote(found)]
    return "\n\n".join(filter(None, parts))


def reason_boards(found: ExplanationData) -> list[str]:
    """Nothing, or the boards of the reason's lines side by side, over their key."""
    if (diagram := found.diagram) is None or not (lines := line_diagrams(found)):
        return []
    boards = [[each.title] * (len(lines) > 1) + _line_board(diagram, each).splitlines() for each in lines]
    width = max(map(len, boards[0])) + 6
    rows = ["".join(part.ljust(width) for part in row).rstrip() for row in zip_longest(*boards, fillvalue="")]
    key = [diagram.key, "(1) (2) number the line"]
    key += ["[ ] is what it rests on"] * any(each.pieces for each in lines)
    key += ["! is a threat"] * bool(set(lines[0].threats) - lines[0].plies.keys())
    return ["\n".join([*rows, f"{'; '.join(filter(None, key))}."])]


def _line_board(diagram: Diagram, line: LineDiagram) -> str:
    cells = []
    for name, symbol in zip(diagram.board.names, owner_symbols(diagram.owners), strict=True):
        if name in line.plies:
            cells.append(f"{symbol.strip('.')}({line.plies[name][0]})")
        else:
            cells.append(f"[{symbol}]" if name in line.pieces else "!" if name in line.threats else symbol)
    return board_text(diagram.board, cells, centred=True)


def _picture(found: ExplanationData, signed: bool) -> str:
    """On a board, * is the move, and the pieces of a set are in brackets."""
    diagram, (_, labels, _) = found.diagram, shown_numbers(found, signed=signed)
    if diagram is None:
        lines = [
            f"{label:>5}  {found.piece_labels.get(name, name)}" for name, label in labels.items() if label
        ]
        more = [f"and {len(lines) - MAX_LINES} more"] * (len(lines) > MAX_LINES)
        return "\n".join(lines[:MAX_LINES] + more)
    if found.reason and not labels:
        return ""
    by_cell = {cell: label for name, label in labels.items() for cell in found.regions[name]}
    cells, owners = [], diagram.owners
    for name, symbol, owner in zip(diagram.board.names, owner_symbols(owners), owners.flat, strict=True):
        if name == diagram.marked:
            cells.append("*")
        elif name in by_cell and owner >= 0:
            cells.append(symbol + by_cell[name].rjust(4) if by_cell[name] else f"[{symbol}]")
        else:
            cells.append(symbol)
    return board_text(diagram.board, cells, centred=bool(found.pieces))
