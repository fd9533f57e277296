"""The cells around each legal move, as the columns of a table."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from plylens.envs import rules
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.render.names import NO_CELL, move_cells
from plylens.envs.render.text import visible_owners
from plylens.explain.concepts.motifs.geometry import (
    METRICS,
    board_symmetries,
    point_group,
)
from plylens.explain.concepts.motifs.motif import EDGE, EMPTY, OPPONENT, OWN, Cell, Pattern
from plylens.explain.concepts.motifs.shapes import describe, line_through
from plylens.explain.concepts.motifs.table import Item, Itemset, MoveTable

REACH = 4  # cells from the move, which takes in five in a row
MAX_PLACE_ITEMS = 3  # in a pattern with no pieces
MAX_EDGE_DISTANCE = 2  # in a pattern with pieces
CONTENTS = OWN, OPPONENT, EMPTY, EDGE
UNKNOWN = len(CONTENTS)  # a piece of nobody's, or any cell of a move that has none, such as a pass


class BoardTable(MoveTable):
    absent = CONTENTS.index(EDGE)

    def __init__(self, game: Game, positions: Positions) -> None:
        assert game.rules.board
        self.board = game.rules.board
        self._offsets, self.symmetries, self._turns = _window(game)
        self.terms = [_terms(down, right) for down, right in self._offsets.tolist()]
        gaps = self._offsets[:, None] - self._offsets
        self._gaps = np.sum(gaps @ METRICS[self.board.tiling] * gaps, axis=-1).tolist()  # squared
        self.legal = game.legal(positions)
        self.rows, self.moves = self.legal.nonzero()
        self.cells = move_cells(game, positions, self.rows, self.moves)

        if game.rules.resample:  # a motif holds only what the mover can see
            owners = np.stack([visible_owners(game, each) for each in positions[:, None]])
        else:
            owners = game.owners(positions)
        kinds = owners == positions["player"][:, None, None], owners >= 0, owners == rules.EMPTY
        grids = np.select(kinds, range(len(kinds)), UNKNOWN).astype(np.uint8)
        padded = np.pad(grids, [(0, 0), (REACH, REACH), (REACH, REACH)], constant_values=CONTENTS.index(EDGE))
        down, right = np.divmod(self.cells.clip(0), self.board.shape[1])
        centres = np.ravel_multi_index((self.rows, down + REACH, right + REACH), padded.shape)
        self.values = np.stack([padded.take(centres + step) for step in self._offsets @ (padded.shape[2], 1)])
        self.values[:, self.cells == NO_CELL] = UNKNOWN

    def strays(self, items: Itemset) -> list[Item]:
        """Far from the move and the pieces, an empty cell or an edge tells only of the game's stage."""
        anchors = [column for column, value in items if CONTENTS[value] in (OWN, OPPONENT)]
        empty = [item for item in items if CONTENTS[item[1]] == EMPTY]
        if not anchors and (len(empty) > 1 or len(items) > MAX_PLACE_ITEMS):
            return empty[-1:] or [items[-1]]
        return [
            (column, value)
            for column, value in items
            if (CONTENTS[value] == EMPTY and min(self._gaps[column][each] for each in [-1, *anchors]) > 2)
            or (CONTENTS[value] == EDGE and anchors and self._gaps[column][-1] > MAX_EDGE_DISTANCE**2)
        ]

    def siblings(self, items: Itemset) -> list[Itemset]:
        """The same shape in every orientation, and with the sides swapped."""
        swapped = [
            (column, 1 - value if CONTENTS[value] in (OWN, OPPONENT) else value) for column, value in items
        ]
        turned = (
            [(order[c], value) for c, value in each] for order in self._turns for each in (items, swapped)
        )
        return sorted({self.images(each)[0] for each in turned})

    def pieces(self, entries: np.ndarray, names: Sequence[str]) -> np.ndarray:
        numbers = {name: number for number, name in enumerate(names)}
        piece_at = np.array([numbers.get(name, -1) for name in self.board.names])
        cells = self.cells[entries, None] + self._offsets @ (self.board.shape[1], 1)
        is_piece = CONTENTS.index(OPPONENT) >= self.values[:, entries].T
        return np.where(is_piece, piece_at.take(cells, mode="clip"), -1)

    def locate(self, entry: int, items: Itemset) -> tuple[str | None, dict[str, str]]:
        names, (row, column) = self.board.cells, divmod(int(self.cells[entry]), self.board.shape[1])
        cells = [cell for cell in self.pattern(items, avoid=False).cells if cell.content != EDGE]
        return names[row][column], {names[row + y][column + x]: content for y, x, content in cells}

    def family(self, pattern: Pattern) -> Hashable:
        """Lines go by their description. Other shapes must be the same but for a turn or a flip."""
        pieces = [cell for cell in pattern.cells if cell.is_piece]
        if not pieces or line_through(pieces):
            return super().family(pattern)
        turned = [
            sorted((*(matrix @ cell[:2]).tolist(), cell.content) for cell in pieces)
            for matrix in point_group(self.board.tiling)
        ]
        return pattern.avoid, tuple(min(turned))

    def describe(self, pattern: Pattern) -> str:
        return describe(pattern.cells, self.board.tiling)


@lru_cache(maxsize=8)
def _window(game: Game) -> tuple[np.ndarray, np.ndarray, list[list[int]]]:
    """The offsets [columns, 2] that patterns may use, permuted by the game's symmetries and the tiling's."""
    assert game.rules.board
    group, symmetries = point_group(game.rules.board.tiling), board_symmetries(game)
    square = product(range(-REACH, REACH + 1), repeat=2)
    offsets = [each for each in square if 0 < np.abs(np.array(group) @ each).max() <= REACH]
    # Last comes the move's own cell, which is empty, unless moves capture.
    offsets.append((0, 0))

    def orders(matrices: list[np.ndarray]) -> list[list[int]]:
        return [[offsets.index(tuple(matrix @ each)) for each in offsets] for matrix in matrices]

    return np.array(offsets), np.array(orders(symmetries)), orders(group)


def _terms(down: int, right: int) -> list[Cell | None]:
    """Only straight from the move does a place off the board tell which edge is near."""
    return [None if each == EDGE and down and right else Cell(down, right, each) for each in CONTENTS]
