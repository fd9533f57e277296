"""Positions as text."""

import re
from collections.abc import Sequence

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.rules import EMPTY, NOBODY, Board

PLAYER_SYMBOLS = "XOABCDEFGHIJKLMN"


def position_text(game: Game, position: Positions, viewer: int | None = None) -> str:
    """Show a batch of one position, as `viewer` may see it. The default viewer is the player to move."""
    s = position[0]
    picture = position_picture(game, position, int(s.player) if viewer is None else viewer)
    if s.over:
        return f"{picture}\nThe game is over. Returns: {', '.join(f'{value:g}' for value in s.returns)}"
    return f"{picture}\n{player_name(game, s.player)} to move"


def position_picture(game: Game, position: Positions, viewer: int) -> str:
    if game.rules.describe:
        return game.rules.describe(position[0], viewer)
    if game.rules.board:
        return board_text(game.rules.board, owner_symbols(game.owners(position)))
    return np.array2string(game.observe(position, viewer)[0], precision=2)


def player_name(game: Game, player: int) -> str:
    return PLAYER_SYMBOLS[player] if game.rules.board else f"Player {player}"


def owner_symbols(owners: np.ndarray) -> list[str]:
    symbols = {EMPTY: ".", NOBODY: "?"} | dict(enumerate(PLAYER_SYMBOLS))
    return [symbols[owner] for owner in owners.ravel()]


def board_text(board: Board, labels: Sequence[str]) -> str:
    """Lay out one label a cell, with the rows' and columns' names beside them."""
    (row_names, column_names), columns = axis_names(board), board.shape[1]
    longest = max(len(label) for label in [*labels, *column_names])
    width, margin = longest + (1 if longest == 1 else 3), max(map(len, row_names)) + 1
    lines = [" " * margin + "".join(name.ljust(width) for name in column_names)]
    for row, name in enumerate(row_names):
        indent = " " * (row * width // 2 if board.tiling == "hexagonal" else 0)
        cells = "".join(label.ljust(width) for label in labels[row * columns : (row + 1) * columns])
        lines.append(indent + name.ljust(margin) + cells)
    if board.column_moves:
        lines.append(" " * margin + "".join(name.ljust(width) for name in board.column_moves))
    return "\n".join(line.rstrip() for line in lines)


def axis_names(board: Board) -> tuple[list[str], list[str]]:
    """Name the rows by the numbers in their cells' names, and the columns by what is left."""
    rows = [re.sub(r"\D", "", row[0]) for row in board.cells]
    return rows, [re.sub(r"\d", "", name) for name in board.cells[0]]
