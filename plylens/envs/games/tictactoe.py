"""Tic-tac-toe: three in a row on a 3x3 board."""

import numpy as np

from plylens.envs.rules import Board, Rules, State, cell_names, grid_symmetry, next_player, win

LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


def legal(s: State, mask: np.ndarray) -> None:
    for cell in range(9):
        mask[cell] = s.board[cell] == 0


def step(s: State, cell: int) -> None:
    s.board[cell] = s.player + 1
    s.over = s.board.all()
    for a, b, c in LINES:
        if s.board[a] == s.board[b] == s.board[c] == s.player + 1:
            win(s, s.player)
            break
    next_player(s)


def observe(s: State, player: int, out: np.ndarray) -> None:
    """Plane 0 holds the player's marks, and plane 1 the opponent's."""
    for cell in range(9):
        out[0, cell // 3, cell % 3] = s.board[cell] == 1 + player
        out[1, cell // 3, cell % 3] = s.board[cell] == 2 - player


def owner(s: State, row: int, column: int) -> int:
    return s.board[3 * row + column] - 1


def remove(s: State, cell: int) -> None:
    s.board[cell] = 0


def open_lines(s: State, player: int, marks: int) -> int:
    """Count the lines that hold just so many of the player's marks, and none of the opponent's."""
    total = 0
    for line in LINES:
        own = empty = 0
        for cell in line:
            own, empty = own + (s.board[cell] == player + 1), empty + (s.board[cell] == 0)
        total += own == marks and empty == 3 - marks
    return total


def rules() -> Rules:
    board = Board(cell_names(3, 3), owner, style="marks")
    return Rules(
        state={"board": (np.int8, 9)},
        moves=board.names,
        observation=(2, 3, 3),
        legal=legal,
        step=step,
        observe=observe,
        hand_over=next_player,
        symmetries=[grid_symmetry(3, turns=i % 4, transpose=i >= 4) for i in range(1, 8)],
        board=board,
        pieces=board.pieces(remove),
        features={
            "own open pairs": lambda s: open_lines(s, s.player, 2),
            "opponent's open pairs": lambda s: open_lines(s, 1 - s.player, 2),
            "own open singles": lambda s: open_lines(s, s.player, 1),
            "opponent's open singles": lambda s: open_lines(s, 1 - s.player, 1),
            "holds the centre": lambda s: s.board[4] == 1 + s.player,
            "opponent holds the centre": lambda s: s.board[4] == 2 - s.player,
        },
        changes={
            "holds the centre": ("{mover} takes the centre", ""),
            "opponent holds the centre": ("{opponent} takes the centre", ""),
        },
    )
