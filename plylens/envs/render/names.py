"""What a player calls games, sides, moves and pieces."""

from collections import Counter

import numpy as np

from plylens.envs.game import Game
from plylens.envs.games.catalog import BUILT_IN
from plylens.envs.positions import Positions

PLAYER_SYMBOLS = "XOABCDEFGHIJKLMN"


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


def move_cell(game: Game, position: Positions, move: int) -> str | None:
    """The cell in which a legal move puts a piece."""
    if (board := game.rules.board) is None:
        return None
    if game.predictable:
        before, after = game.owners(np.concatenate([position, game.step(position, [move])]))
        mover = position["player"][0]
        for changed in ((before < 0) & (after >= 0), (before != mover) & (after == mover)):  # or captures
            if np.count_nonzero(changed) == 1:
                return board.names[changed.argmax()]
    return name if (name := game.notation.names[move]) in board.names else None


def piece_labels(game: Game, position: Positions) -> dict[str, str]:
    """By a piece's name, its title on the mover's card table. Equal titles are numbered."""
    tiles = game.rules.table(position[0], int(position["player"][0])).tiles if game.rules.table else []
    titles = {tile.piece: tile.label or tile.title for tile in tiles if tile.piece and tile.title}
    totals, seen, labels = Counter(titles.values()), Counter[str](), {}
    for piece, title in titles.items():
        seen[title] += 1
        labels[piece] = f"{title} no. {seen[title]}" if totals[title] > 1 else title
    return labels
