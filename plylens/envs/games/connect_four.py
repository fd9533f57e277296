"""Connect Four: drop stones into seven columns, and line up four."""

from collections.abc import Callable

import numpy as np

from plylens.envs.games.bits import count
from plylens.envs.rules import EMPTY, NOBODY, Board, Rules, State, Symmetry, cell_names, next_player, win

ROWS, COLUMNS = 6, 7

# A set of stones is one integer. Each column takes STRIDE bits, bottom first.
# Its top bit stays clear, so that no line runs on into the next column.
STRIDE = ROWS + 1
LINES = {"a column": (1,), "a row": (STRIDE,), "a diagonal": (STRIDE - 1, STRIDE + 1)}  # steps between cells
DIRECTIONS = 1, STRIDE - 1, STRIDE, STRIDE + 1
FLOOR = sum(1 << STRIDE * column for column in range(COLUMNS))
CELLS, ODD_ROWS, CENTRE = FLOOR * 0b111111, FLOOR * 0b010101, 0b111111 << STRIDE * (COLUMNS // 2)


def bit(row: int, column: int) -> int:
    return 1 << (STRIDE * column + ROWS - 1 - row)


def has_four(stones: int) -> bool:
    fours = 0
    for direction in DIRECTIONS:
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


def threats(stones: int, filled: int, directions: tuple[int, ...]) -> int:
    """Find the empty cells that would give `stones` a four, whether or not they can be reached yet."""
    cells = 0
    for gap in directions:
        cells |= stones << gap & stones << 2 * gap & (stones << 3 * gap | stones >> gap)
        cells |= stones >> gap & stones >> 2 * gap & (stones >> 3 * gap | stones << gap)
    return cells & CELLS & ~filled


def playable(filled: int) -> int:
    return (filled + FLOOR) & CELLS


def threats_of(s: State, rival: int) -> int:
    return threats(s.stones[s.player ^ rival], s.filled, DIRECTIONS)


def wins_next(rival: int, directions: tuple[int, ...]) -> Callable[[State], bool]:
    return lambda s: threats(s.stones[s.player ^ rival], s.filled, directions) & playable(s.filled) != 0


def holds(rival: int, stone: int) -> Callable[[State], bool]:
    return lambda s: s.stones[s.player ^ rival] & stone != 0


def most_winning_moves(s: State) -> int:
    """The most winning moves that one stone can give the mover, without opening a win for the opponent."""
    most, safe = 0, playable(s.filled) & ~(threats_of(s, 1) >> 1)
    for column in range(COLUMNS):
        stone = safe & 0b111111 << STRIDE * column
        if stone:
            filled = s.filled | stone
            wins = threats(s.stones[s.player] | stone, filled, DIRECTIONS) & playable(filled)
            most = max(most, count(wins))
    return most


# As the board fills, the first player tends to get the odd rows, and the second the even ones.
FEATURES: dict[str, Callable[[State], float]] = {
    **{f"can complete {name}": wins_next(0, directions) for name, directions in LINES.items()},
    **{f"opponent can complete {name}": wins_next(1, directions) for name, directions in LINES.items()},
    "opponent's winning moves": lambda s: count(threats_of(s, 1) & playable(s.filled)),
    "can make a forcing move": lambda s: most_winning_moves(s) >= 1,
    "can make a double threat": lambda s: most_winning_moves(s) >= 2,
    "own threats": lambda s: count(threats_of(s, 0)),
    "opponent's threats": lambda s: count(threats_of(s, 1)),
    "lead in threats": lambda s: count(threats_of(s, 0)) - count(threats_of(s, 1)),
    "own threats on its rows": lambda s: count(threats_of(s, 0) & ODD_ROWS << int(s.player)),
    "opponent's threats on its rows": lambda s: count(threats_of(s, 1) & ODD_ROWS << 1 - int(s.player)),
    "unsafe columns": lambda s: count(threats_of(s, 1) >> 1 & playable(s.filled)),
    "stones in the centre": lambda s: count(s.filled & CENTRE),
    "lead in the centre": lambda s: (
        count(s.stones[s.player] & CENTRE) - count(s.stones[1 - s.player] & CENTRE)
    ),
    **{f"holds d{ROWS - row}": holds(0, bit(row, COLUMNS // 2)) for row in reversed(range(ROWS))},
    **{f"opponent holds d{ROWS - row}": holds(1, bit(row, COLUMNS // 2)) for row in reversed(range(ROWS))},
}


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
        features=FEATURES,
        changes={
            "own threats": ("{mover} has a new three in a line", "a three of {mover}'s is blocked"),
            "opponent's threats": (
                "{opponent} has a new three in a line",
                "a three of {opponent}'s is blocked",
            ),
            "lead in the centre": ("{mover} has gained in the centre", "{opponent} has gained in the centre"),
        },
    )
