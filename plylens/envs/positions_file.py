"""Files of positions: one move list a line."""

from pathlib import Path

import numpy as np

from plylens.envs.game import Game, Positions
from plylens.errors import PlylensError

MAX_BYTES = 32 * 2**20


def read_positions(game: Game, path: str | Path, seed: int = 0) -> tuple[list[str], Positions]:
    """Return the move lists in a UTF-8 file, and the unfinished positions that they lead to.

    `-` is the starting position. Blank lines, and anything after `#`, are skipped.
    """
    path = Path(path).expanduser()
    if path.stat().st_size > MAX_BYTES:
        raise PlylensError(f"{path} is over the limit of {MAX_BYTES >> 20} MB. Split it.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PlylensError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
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
