"""Othello: outflank the opponent's discs to turn them. Whoever has more at the end wins."""

import numpy as np

from plylens.envs.games.bits import count
from plylens.envs.rules import (
    EMPTY,
    NOBODY,
    Board,
    Rules,
    State,
    Target,
    cell_names,
    grid_symmetry,
    next_player,
    win,
)
from plylens.errors import PlylensError

# A set of discs is one unsigned integer, with a bit for each cell, row by row from the top.
NO_DISCS, ONE = np.uint64(0), np.uint64(1)


def runs(origins: np.uint64, discs: np.uint64, shift: int) -> tuple[np.uint64, np.uint64]:
    """Find the unbroken runs of `discs` that lead away from `origins`, in both directions of one axis."""
    forward = backward = NO_DISCS
    for _ in range(6):
        forward = (forward | origins) << shift & discs
        backward = (backward | origins) >> shift & discs
    return forward, backward


def remove(s: State, cell: int) -> None:
    """The cell stays filled, since emptying it would make most moves illegal."""
    for player in range(2):
        s.discs[player] &= ~(ONE << cell)


def rules(size: int = 8) -> Rules:
    if size not in (4, 6, 8):
        raise PlylensError(f"Othello's size must be 4, 6 or 8, not {size}.")
    cells = passing = size * size
    whole = np.uint64(2**cells - 1)
    inner = np.uint64(sum(1 << cell for cell in range(cells) if 0 < cell % size < size - 1))
    # Along each axis: the step between cells, and the cells that can be turned without leaving the board.
    axes = (1, inner), (size - 1, inner), (size, whole), (size + 1, inner)

    def playable(s: State, player: int) -> np.uint64:
        ends = NO_DISCS
        for shift, turnable in axes:
            forward, backward = runs(s.discs[player], s.discs[1 - player] & turnable, shift)
            ends |= forward << shift | backward >> shift
        return ends & whole & ~s.filled

    def start(s: State) -> None:
        corner = (size // 2 - 1) * (size + 1)
        s.discs[0] = ONE << corner + 1 | ONE << corner + size
        s.discs[1] = ONE << corner | ONE << corner + size + 1
        s.filled = s.discs[0] | s.discs[1]

    def legal(s: State, mask: np.ndarray) -> None:
        moves = playable(s, s.player)
        for cell in range(cells):
            mask[cell] = moves >> cell & ONE
        mask[passing] = not moves

    def place(s: State, disc: np.uint64) -> None:
        mine, turned = s.discs[s.player], NO_DISCS
        for shift, turnable in axes:
            forward, backward = runs(disc, s.discs[1 - s.player] & turnable, shift)
            turned |= forward if forward << shift & mine else NO_DISCS
            turned |= backward if backward >> shift & mine else NO_DISCS
        s.discs[s.player] |= disc | turned
        s.discs[1 - s.player] ^= turned
        s.filled |= disc

    def step(s: State, move: int) -> None:
        if move != passing:
            place(s, ONE << move)
        next_player(s)
        s.over = not playable(s, s.player) and not playable(s, 1 - s.player)
        if s.over and count(s.discs[0]) != count(s.discs[1]):
            win(s, 0 if count(s.discs[0]) > count(s.discs[1]) else 1)

    def observe(s: State, player: int, out: np.ndarray) -> None:
        """The planes hold each side's discs, those whose owner is hidden, and where each side could play."""
        mine, theirs = s.discs[player], s.discs[1 - player]
        hidden = s.filled ^ mine ^ theirs
        for plane, discs in enumerate((mine, theirs, hidden, playable(s, player), playable(s, 1 - player))):
            for row in range(size if discs else 0):
                for column in range(size):
                    out[plane, row, column] = bool(discs >> size * row + column & ONE)

    def owner(s: State, row: int, column: int) -> int:
        disc = ONE << size * row + column
        return 0 if s.discs[0] & disc else 1 if s.discs[1] & disc else NOBODY if s.filled & disc else EMPTY

    def lead(s: State, among: np.uint64) -> int:
        return count(s.discs[s.player] & among) - count(s.discs[1 - s.player] & among)

    def ownership(s: State, player: int, out: np.ndarray) -> None:
        for row in range(size):
            for column in range(size):
                holder = owner(s, row, column)
                out[row, column] = 0 if holder < 0 else 1 if holder == player else -1

    def score(s: State, player: int, out: np.ndarray) -> None:
        out[0] = (count(s.discs[player]) - count(s.discs[1 - player])) / cells

    corners = np.uint64(sum(1 << cell for cell in (0, size - 1, cells - size, cells - 1)))
    edges = whole & ~(inner << size & inner >> size)
    board = Board(cell_names(size, size), owner)
    return Rules(
        state={"discs": (np.uint64, 2), "filled": np.uint64},
        moves=[*board.names, "pass"],
        observation=(5, size, size),
        start=start,
        legal=legal,
        step=step,
        observe=observe,
        symmetries=[
            grid_symmetry(size, turns=2),
            grid_symmetry(size, transpose=True),
            grid_symmetry(size, turns=2, transpose=True),
        ],
        board=board,
        pieces=board.pieces(remove, hides_owner=True),
        targets={"ownership": Target(ownership, board.shape, "board"), "score": Target(score)},
        features={
            "lead in discs": lambda s: lead(s, whole),
            "lead on the edges": lambda s: lead(s, edges),
            "lead in corners": lambda s: lead(s, corners),
            "corners taken": lambda s: count(s.filled & corners),
            "can take a corner": lambda s: bool(playable(s, s.player) & corners),
            "opponent can take a corner": lambda s: bool(playable(s, 1 - s.player) & corners),
            "opponent's moves": lambda s: count(playable(s, 1 - s.player)),
            "lead in moves": lambda s: count(playable(s, s.player)) - count(playable(s, 1 - s.player)),
            "must pass": lambda s: not playable(s, s.player),
        },
        changes={
            "lead in corners": ("{mover} takes a corner", "{opponent} takes a corner"),
            "can take a corner": ("{mover} can take a corner", ""),
            "opponent can take a corner": ("{opponent} can reach a corner", ""),
            "lead in moves": (
                "{mover}'s lead in legal moves rises from {before} to {after}",
                "{mover}'s lead in legal moves falls from {before} to {after}",
            ),
            "must pass": ("{mover} must pass", ""),
        },
    )
