"""Tic-tac-toe on strings such as ".O.X..OOX", sharing no code with the package."""

from functools import cache

import numpy as np

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def mover(board):
    return "XO"[board.count("X") - board.count("O")]


def free(board):
    return [cell for cell in range(9) if board[cell] == "."]


def put(board, cell):
    return board[:cell] + mover(board) + board[cell + 1 :]


def won(board):
    return any(board[a] == board[b] == board[c] != "." for a, b, c in LINES)


def lines_through(board, cell, mark):
    """List the pairs of `mark`s that `cell` would complete."""
    pairs = [tuple(other for other in line if other != cell) for line in LINES if cell in line]
    return [pair for pair in pairs if board[cell] == "." and board[pair[0]] == board[pair[1]] == mark]


@cache
def value(board):
    return -1 if won(board) else max((-value(put(board, cell)) for cell in free(board)), default=0)


def best_moves(board):
    return [cell for cell in free(board) if -value(put(board, cell)) == value(board)]


@cache
def unfinished_boards():
    boards, layer = [], {"." * 9}
    while layer:
        boards += sorted(layer)
        layer = {put(board, cell) for board in layer for cell in free(board)}
        layer = {board for board in layer if free(board) and not won(board)}
    return boards


def as_positions(game, boards):
    positions = game.start(len(boards))
    positions["board"] = [[".XO".index(mark) for mark in board] for board in boards]
    positions["ply"] = (positions["board"] > 0).sum(axis=1)
    positions["player"] = positions["ply"] % 2
    return positions


def strength(agent):
    """Return the share of all positions in which it plays optimally, and the lines of play that beat it."""
    boards = unfinished_boards()
    choice = dict(zip(boards, agent.act(as_positions(agent.game, boards)), strict=True))

    def losses(board, mark):
        if won(board) or not free(board):
            return int(won(board) and mover(board) == mark)
        return sum(
            losses(put(board, cell), mark)
            for cell in ([choice[board]] if mover(board) == mark else free(board))
        )

    optimal = np.mean([choice[board] in best_moves(board) for board in boards])
    return optimal, losses("." * 9, "X") + losses("." * 9, "O")


@cache
def outcome(board, cell):
    """A move's value and the plies that the game then lasts, if the winner hurries and the loser delays."""
    after = put(board, cell)
    if won(after) or not free(after):
        return int(won(after)), 1
    result, plies = max(
        (outcome(after, reply) for reply in free(after)), key=lambda it: (it[0], -it[0] * it[1])
    )
    return -result, plies + 1
