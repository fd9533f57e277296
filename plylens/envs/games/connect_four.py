"""Connect Four: drop stones into seven columns, and line up four."""

import numpy as np

from plylens.envs.rules import EMPTY, NOBODY, Board, Rules, State, Symmetry, cell_names, next_player, win

ROWS, COLUMNS = 6, 7

# A set of stones is one integer. Each column takes STRIDE bits, bottom first.
# Its top bit stays clear, so that no line runs on into the next column.
STRIDE = ROWS + 1


def bit(row: int, column: int) -> int:
    return 1 << (STRIDE * column + ROWS - 1 - row)


def has_four(stones: int) -> bool:
    fours = 0
    for direction in (1, STRIDE - 1, STRIDE, STRIDE + 1):
        pairs = stones & (stones >> direction)
        fours |= pairs & (pairs >> 2 * direction)
    return fours != 0


def legal(s: State, mask: np.ndarray) -> None:
    for column in range(COLUMNS):
        mask[column] = s.filled & bit(0, column) == 0


def step(s: State, column: int) -> None:
    stone = (s.filled + bit(ROWS - 1, column)) & ~s.filled  # the carry stops at the first free cell
    s.filled |= stone
    s.stones[s.player] |= stone
    s.over = s.ply == ROWS * COLUMNS - 1
    if has_four(s.stones[s.player]):
        win(s, s.player)
    next_player(s)


def observe(s: State, player: int, out: np.ndarray) -> None:
    """The planes hold the player's stones, the opponent's, and those whose owner is hidden."""
    mine, hidden = s.stones[player], s.filled ^ s.stones[0] ^ s.stones[1]
    for column in range(COLUMNS):
        row = ROWS - 1
        while s.filled & bit(row, column):
            plane = int(mine & bit(row, column) == 0) + int(hidden & bit(row, column) != 0)
            out[plane, row, column] = 1
            row -= 1


def owner(s: State, row: int, column: int) -> int:
    for player in range(2):
        if s.stones[player] & bit(row, column):
            return player
    return NOBODY if s.filled & bit(row, column) else EMPTY


def remove(s: State, cell: int) -> None:
    """The cell stays filled, since the stones above rest on it."""
    for player in range(2):
        s.stones[player] &= ~bit(cell // COLUMNS, cell % COLUMNS)


def mirror(array: np.ndarray) -> np.ndarray:
    return array[..., ::-1]


def rules() -> Rules:
    board = Board(cell_names(ROWS, COLUMNS)[::-1], owner, style="drops")
    return Rules(
        state={"stones": (np.int64, 2), "filled": np.int64},
        moves=list("1234567"),
        observation=(3, ROWS, COLUMNS),
        legal=legal,
        step=step,
        observe=observe,
        hand_over=next_player,
        symmetries=[Symmetry(mirror, mirror)],
        board=board,
        pieces=board.pieces(remove, hides_owner=True),
    )
