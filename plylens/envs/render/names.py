"""What a player calls games, sides, moves and pieces."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from plylens.envs.game import Game
from plylens.envs.games.catalog import BUILT_IN
from plylens.envs.positions import Positions
from plylens.envs.rules import EMPTY

PLAYER_SYMBOLS = "XOABCDEFGHIJKLMN"
NO_CELL = -1
MAX_TRIED = 2**16  # moves at once


def listed(names: Sequence[str], conjunction: str = "and") -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {conjunction} {names[-1]}"


def game_title(game: Game) -> str:
    title = BUILT_IN[game.name].title if game.name in BUILT_IN else game.name.split(":")[-1].replace("_", " ")
    return title[:1].upper() + title[1:]


def player_name(game: Game, player: int) -> str:
    if not (board := game.rules.board):
        return f"Player {player + 1}"
    return board.colours[player] if board.colours and game.players == 2 else PLAYER_SYMBOLS[player]


def player_key(game: Game, player: int) -> str:
    """The name, with the symbol that the side has in a terminal if that is another."""
    name, symbol = player_name(game, player), PLAYER_SYMBOLS[player % len(PLAYER_SYMBOLS)]
    return f"{name} ({symbol})" if game.rules.board and name != symbol else name


def move_label(game: Game, position: Positions, move: int) -> str:
    return game.rules.narrate(position[0], int(move)) if game.rules.narrate else game.notation.names[move]


def move_phrase(game: Game, label: str) -> str:
    """A move's label as it stands in a sentence."""
    if game.rules.board and label in game.rules.board.column_moves:
        return f"column {label}"
    return f"“{label}”" if label.replace(" ", "").isalpha() or " " in label else label


def move_cells(game: Game, positions: Positions, rows: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """For each move in its row, the cell that it is named after, or else the one that it fills or takes."""
    assert game.rules.board
    named = {name: cell for cell, name in enumerate(game.rules.board.names)}
    cells = np.array([named.get(name, NO_CELL) for name in game.notation.names])[moves]
    unnamed = np.flatnonzero(cells == NO_CELL)
    owners = game.owners(positions).reshape(len(positions), -1)
    for start in range(0, len(unnamed), MAX_TRIED):
        some = unnamed[start : start + MAX_TRIED]
        tried, before = positions.take(rows[some]), owners[rows[some]]
        after = game.owners(game.step(tried, moves[some], 0)).reshape(before.shape)
        gained = (after != before) & (after == tried["player"][:, None])
        filled = gained & (before == EMPTY)
        landed = np.where(filled.any(axis=1, keepdims=True), filled, gained)
        cells[some] = np.where(landed.sum(axis=1) == 1, landed.argmax(axis=1), NO_CELL)
    return cells


def move_cell(game: Game, position: Positions, move: int) -> str | None:
    """That cell's name. Under chance or secrets no move is tried, which could show the mover too much."""
    board, name = game.rules.board, game.notation.names[move]
    if board is None or not (game.predictable or name in board.names):
        return None
    (cell,) = move_cells(game, position, np.array([0]), np.array([move]))
    return None if cell == NO_CELL else board.names[cell]


def piece_labels(game: Game, position: Positions) -> dict[str, str]:
    """By a piece's name, its title on the mover's card table. Equal titles are numbered."""
    tiles = game.rules.table(position[0], int(position["player"][0])).tiles if game.rules.table else []
    titles = {tile.piece: tile.label or tile.title for tile in tiles if tile.piece and tile.title}
    totals, seen, labels = Counter(titles.values()), Counter[str](), {}
    for piece, title in titles.items():
        seen[title] += 1
        labels[piece] = f"{title} no. {seen[title]}" if totals[title] > 1 else title
    return labels
