"""Hex: X joins the top and bottom edges, and O the left and right. Try `plylens check examples/hex.py`."""

import numpy as np

from plylens import Board, PlylensError, Rules, Target, cell_names, grid_symmetry, next_player, win

NEIGHBOURS = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))


def reach(board, row, column):
    """Count the rows (for X) or columns (for O) that the group of the stone at (row, column) spans."""
    size, colour = len(board), board[row, column]
    seen = np.zeros((size, size), np.bool_)
    seen[row, column] = True
    pending, low, high = [(row, column)], size, 0
    while pending:
        row, column = pending.pop()
        line = row if colour == 1 else column
        low, high = min(low, line), max(high, line)
        for down, across in NEIGHBOURS:
            r, c = row + down, column + across
            if 0 <= r < size and 0 <= c < size and board[r, c] == colour and not seen[r, c]:
                seen[r, c] = True
                pending.append((r, c))
    return high - low + 1


def legal(s, mask):
    for cell, stone in enumerate(s.board.flat):
        mask[cell] = stone == 0


def step(s, move):
    row, column = divmod(move, len(s.board))
    s.board[row, column] = s.player + 1
    if reach(s.board, row, column) == len(s.board):
        win(s, s.player)
    next_player(s)


def observe(s, player, out):
    """The planes hold the player's stones, the opponent's, and which pair of edges the player must join."""
    for (row, column), stone in np.ndenumerate(s.board):
        out[0, row, column] = stone == 1 + player
        out[1, row, column] = stone == 2 - player
        out[2, row, column] = player


def ownership(s, player, out):
    for (row, column), stone in np.ndenumerate(s.board):
        out[row, column] = 0 if stone == 0 else 1 if stone == player + 1 else -1


def owner(s, row, column):
    return s.board[row, column] - 1


def remove(s, cell):
    s.board[divmod(cell, len(s.board))] = 0


def longest_reach(s, player):
    longest = 0
    for (row, column), stone in np.ndenumerate(s.board):
        if stone == player + 1:
            longest = max(longest, reach(s.board, row, column))
    return longest


def rules(size=7):
    if not 2 <= size <= 19:
        raise PlylensError(f"Hex's size must be from 2 to 19, not {size}.")
    board = Board(cell_names(size, size), owner, tiling="hexagonal")
    return Rules(
        state={"board": (np.int8, (size, size))},
        moves=board.names,
        observation=(3, size, size),
        legal=legal,
        step=step,
        observe=observe,
        hand_over=next_player,
        symmetries=[grid_symmetry(size, turns=2)],
        board=board,
        pieces=board.pieces(remove),
        targets={"ownership": Target(ownership, board.shape, "board")},
        features={
            "own reach": lambda s: longest_reach(s, s.player),
            "opponent's reach": lambda s: longest_reach(s, 1 - s.player),
            "holds the centre": lambda s: s.board[size // 2, size // 2] == s.player + 1,
        },
    )
