"""Files of positions: one move list a line."""

from pathlib import Path

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError
from plylens.files import read_typed_text

MAX_LINES = 1_000_000


def read_positions(game: Game, path: str | Path, seed: int = 0) -> tuple[list[str], Positions]:
    """Return the move lists in a UTF-8 file, and the unfinished positions that they lead to.

    `-` is the starting position. Blank lines, and anything after `#`, are skipped.
    """
    text = read_typed_text(path)
    if text.count("\n", 0, -1) >= MAX_LINES:
        raise PlylensError(f"{path} is over the limit of {MAX_LINES:,} lines. Split it.")
    lists, positions = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        moves = line.partition("#")[0].strip()
        if not moves.replace(",", "").strip():  # a spreadsheet saves an empty row as commas
            continue
        try:
            positions.append(game.position(moves, seed))
            game.check_unfinished(positions[-1])
        except PlylensError as error:
            raise PlylensError(f"{path}, line {number}: {error}") from None
        lists.append(moves)
    if not lists:
        raise PlylensError(f"{path} holds no positions. Write one move list a line, or - for the start.")
    return lists, np.concatenate(positions)
