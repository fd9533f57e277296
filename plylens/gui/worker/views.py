"""Positions and moves as the people who play may see them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.render.names import game_title, move_cell, move_label
from plylens.envs.render.text import axis_names, determinize, position_picture, visible_owners
from plylens.envs.rules import Board
from plylens.errors import PlylensError
from plylens.explain.moves.reasons.lines import winning_pieces
from plylens.gui.records import Layout, Option, Owners, Ply, View

CAPTION_DISTANCE = 0.82  # in cells, from the first column to the names of the rows


def hides_information(game: Game) -> bool:
    return game.rules.resample is not None or not game.can_look_ahead


def layout_of(board: Board) -> Layout:
    def point(row: float, column: float) -> tuple[float, float]:
        x, y = board.centre(row, column)
        return x, -y

    (rows, columns), (row_names, column_names) = board.shape, axis_names(board)
    if moves := board.column_moves:
        column_names = [f"{name} · {move}" for name, move in zip(column_names, moves, strict=True)]
    captions = [(name, *point(row, -CAPTION_DISTANCE)) for row, name in enumerate(row_names)]
    captions += [(name, *point(rows - 0.12, column)) for column, name in enumerate(column_names)]
    centres = tuple(point(row, column) for row in range(rows) for column in range(columns))
    return Layout(
        tuple(board.names), centres, columns, tuple(captions), board.style, board.tiling, bool(moves)
    )


def is_open(game: Game, position: Positions, people: Sequence[int]) -> bool:
    return not people or position["player"][0] in people or not hides_information(game)


def view_of(game: Game, history: Positions, people: Sequence[int]) -> View:
    """Show the last of a game's positions to the person to move, or else to the one who moved last."""
    position, movers = history[-1:], history["player"].tolist()
    finished, is_shown = bool(game.finished(position)[0]), is_open(game, position, people)
    if not (finished or 0 <= movers[-1] < game.players):
        raise PlylensError(f"{game_title(game)} gives the turn to player {movers[-1]}. Run `plylens check`.")
    viewer = _viewer(movers[:-1] if finished else movers, people)
    owners = owners_of(game, position, viewer)
    before = owners_of(game, history[-2:-1], viewer) if len(history) > 1 else None
    last_cell = _placed(before, owners)
    return View(
        player=movers[-1],
        viewer=viewer,
        finished=finished,
        cut_off=finished and not position["over"][0],
        returns=tuple(position["returns"][0].tolist()),
        open=is_shown,
        options=_options(game, position, owners) if is_shown else (),
        text="" if owners else _text(game, position, viewer),
        owners=owners,
        last_cell=last_cell,
        table=game.rules.table and game.rules.table(position[0], viewer),
        winning_cells=_winning_cells(game, history, last_cell) if finished and last_cell is not None else (),
    )


def _viewer(movers: list[int], people: Sequence[int]) -> int:
    latest = (seat for seat in reversed(movers) if seat in people or not people)
    return next(latest, people[0] if people else 0)


def _text(game: Game, position: Positions, viewer: int) -> str:
    if game.rules.board and not game.rules.describe:  # its board is not for showing
        return np.array2string(game.observe(position, viewer)[0], precision=2)
    return str(position_picture(game, position, viewer))


def check_pieces_visible(game: Game, position: Positions) -> None:
    """Refuse a position whose mover cannot be sure which pieces there are."""
    if game.rules.pieces and game.rules.resample:
        samples = game.pieces(determinize(game, position, int(position["player"][0])))
        if (samples != samples[0]).any():
            raise PlylensError("This would name pieces that your seat may not see.")


def owners_of(game: Game, position: Positions, viewer: int) -> Owners | None:
    if game.rules.board is None or (hides_information(game) and not game.rules.resample):
        return None
    return tuple(visible_owners(game, position, viewer).ravel().tolist())


def cell_number(game: Game, name: str | None) -> int | None:
    return game.rules.board.names.index(name) if game.rules.board and name is not None else None


def ply_of(game: Game, position: Positions, move: int, people: Sequence[int]) -> Ply:
    player = int(position["player"][0])
    may_hide = hides_information(game) and not game.rules.narrate
    public = not may_hide or all(_can_tell(game, position, move, seat) for seat in people if seat != player)
    return Ply(game.notation.names[move], move_label(game, position, move) if public else "(hidden)", player)


def _can_tell(game: Game, position: Positions, move: int, seat: int) -> bool:
    """Whether no other move would leave `seat` seeing the same, whatever the mover held."""
    seen = game.observe(game.step(position, [move], 0), seat)
    samples = determinize(game, position, seat)
    rows, others = (game.legal(samples) & (np.arange(game.moves) != move)).nonzero()
    if not len(rows):
        return game.rules.resample is not None  # otherwise it is not known to be forced
    return not any(
        np.array_equal(seen, game.observe(game.step(samples[row : row + 1], [other], 0), seat))
        for row, other in zip(rows, others, strict=True)
    )


def _options(game: Game, position: Positions, owners: Owners | None) -> tuple[Option, ...]:
    moves = np.flatnonzero(game.legal(position)).tolist()
    boards: list[Owners | None] = [None] * len(moves)
    if owners and moves and game.predictable:
        after = game.owners(game.step(position.repeat(len(moves)), moves))
        boards = [tuple(each.ravel().tolist()) for each in after]
    cells = [cell_number(game, move_cell(game, position, move)) if owners else None for move in moves]
    uses = Counter(cells)
    cells = [cell if uses[cell] == 1 else None for cell in cells]
    return tuple(
        Option(game.notation.names[move], move_label(game, position, move), cell, board)
        for move, cell, board in zip(moves, cells, boards, strict=True)
    )


def _placed(before: Owners | None, after: Owners | None) -> int | None:
    changes = zip(before or (), after or (), strict=False)
    cells = [cell for cell, (old, new) in enumerate(changes) if old < 0 <= new]
    return cells[0] if len(cells) == 1 else None


def _winning_cells(game: Game, history: Positions, last_cell: int) -> tuple[int, ...]:
    """Those of the last move, and of the pieces without which it would not have won."""
    board, before, end = game.rules.board, history[-2:-1], history[-1:]
    if not (board and game.predictable and (game.owners(before) != game.owners(end)).sum() == 1):
        return ()
    options = _options(game, before, owners_of(game, before, 0))
    move = next(game.notation.move(each.move) for each in options if each.owners == owners_of(game, end, 0))
    pieces = winning_pieces(game, before, [move], int(before["player"][0]))
    cells = [cell for cell, name in enumerate(board.names) if name in pieces]
    return tuple(sorted([last_cell, *cells])) if cells else ()
