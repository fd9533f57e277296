"""Positions as text."""

import re
from collections.abc import Sequence

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.render.names import PLAYER_SYMBOLS, player_key
from plylens.envs.rules import EMPTY, NOBODY, Board

DETERMINIZATIONS = 64


def position_text(game: Game, position: Positions, viewer: int | None = None) -> str:
    """Show a batch of one position, as `viewer` may see it. The default viewer is the player to move."""
    s = position[0]
    picture = position_picture(game, position, int(s.player) if viewer is None else viewer)
    if s.over:
        return f"{picture}\nThe game is over. Returns: {', '.join(f'{value:g}' for value in s.returns)}"
    return f"{picture}\n{player_key(game, s.player)} to move"


def position_picture(game: Game, position: Positions, viewer: int) -> str:
    if game.rules.describe:
        return game.rules.describe(position[0], viewer)
    if game.rules.board:
        return board_text(game.rules.board, owner_symbols(game.owners(position)))
    return np.array2string(game.observe(position, viewer)[0], precision=2)


def determinize(game: Game, position: Positions, viewer: int | None) -> Positions:
    """Sample what `viewer` cannot see. People are shown only what all the samples agree on."""
    return game.resample(position.repeat(DETERMINIZATIONS), 0, viewer) if game.rules.resample else position


def visible_owners(game: Game, position: Positions, viewer: int | None = None) -> np.ndarray:
    """[rows, columns]: the owners, with EMPTY where `viewer`, by default the mover, cannot be sure."""
    owners = game.owners(determinize(game, position, viewer))
    return np.where((owners == owners[0]).all(axis=0), owners[0], EMPTY)


def owner_symbols(owners: np.ndarray) -> list[str]:
    symbols = {EMPTY: ".", NOBODY: "?"} | dict(enumerate(PLAYER_SYMBOLS))
    return [symbols[owner] for owner in owners.ravel()]


def board_text(board: Board, labels: Sequence[str], *, centred: bool = False) -> str:
    """Lay out one label a cell, with the rows' and columns' names beside them."""
    (row_names, column_names), columns = axis_names(board), board.shape[1]
    longest = max(len(label) for label in [*labels, *column_names])
    width = longest + (1 if longest == 1 or centred else 3)
    margin = max(map(len, row_names)) + 1

    def line_of(name: str, cells: Sequence[str]) -> str:
        return name.ljust(margin) + "".join(cell.center(longest * centred).ljust(width) for cell in cells)

    lines = [line_of("", column_names)]
    for row, name in enumerate(row_names):
        indent = " " * (row * width // 2 if board.tiling == "hexagonal" else 0)
        lines.append(indent + line_of(name, labels[row * columns : (row + 1) * columns]))
    if board.column_moves:
        lines.append(line_of("", board.column_moves))
    return "\n".join(line.rstrip() for line in lines)


def axis_names(board: Board) -> tuple[list[str], list[str]]:
    """Name the rows by the numbers in their cells' names, and the columns by what is left."""
    rows = [re.sub(r"\D", "", row[0]) for row in board.cells]
    return rows, [re.sub(r"\d", "", name) for name in board.cells[0]]
