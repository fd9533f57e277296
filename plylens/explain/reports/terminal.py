"""Explanations and reviews as plain text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from plylens.envs.render.text import board_text, owner_symbols
from plylens.explain.reports import words

if TYPE_CHECKING:
    from plylens.explain.moves.explanation import Explanation
    from plylens.explain.review import Review

MAX_LINES = 20


def explanation_text(found: Explanation, *, signed: bool) -> str:
    parts = f"{words.claim(found)} {found.summary}", _table(found, signed), words.provenance(found)
    return "\n\n".join(filter(None, parts))


def _table(found: Explanation, signed: bool) -> str:
    """On a board, * is the move, and the pieces of a set are in brackets."""
    scene, (_, labels, _) = found.scene, words.shown_numbers(found, signed=signed)
    if scene is None:
        lines = [f"{label:>5}  {name}" for name, label in labels.items() if label]
        return "\n".join(
            lines[:MAX_LINES] + [f"and {len(lines) - MAX_LINES} more"] * (len(lines) > MAX_LINES)
        )
    by_cell = {cell: label for name, label in labels.items() for cell in found.regions[name]}
    cells = []
    for name, symbol, owner in zip(
        scene.board.names, owner_symbols(scene.owners), scene.owners.flat, strict=True
    ):
        if name == scene.marked:
            cells.append("*")
        elif name in by_cell and owner >= 0:
            cells.append(symbol + by_cell[name].rjust(4) if by_cell[name] else f"[{symbol}]")
        else:
            cells.append(symbol)
    if found.pieces:
        cells = [cell if len(cell) > 1 else f" {cell} " for cell in cells]
    return board_text(scene.board, cells)


def review_text(review: Review) -> str:
    width = max(len(move.move) for move in review.moves)
    lines = [review.summary, "Each value is for the player who moved.", ""]
    for move in review.moves:
        value = "    ?" if move.value is None else f"{move.value:+.2f}"
        remark = f"  lost {move.lost:.2f}, better {move.best}" if move in review.mistakes else ""
        lines.append(f"{move.number:3}. {review.players[move.player]} {move.move:{width}}  {value}{remark}")
    for move in review.mistakes:
        lines += ["", review.verdict(move), *([str(move.why)] if move.why else [])]
    return "\n".join(lines)
