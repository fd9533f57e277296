"""A model of arrays. A piece is a group of entries, and removing it sets them to a baseline."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, count, islice, product
from string import ascii_lowercase
from typing import Any, TypeAlias

import numpy as np

from plylens.agents.contract import Analysis, masked_softmax
from plylens.envs.adapters.shapes import planes_come_last
from plylens.envs.notation import Notation
from plylens.envs.rules import EMPTY, Board
from plylens.errors import PlylensError
from plylens.explain.targets.contract import Diagram, ExplanationTarget, Kind

Model: TypeAlias = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | None]]
"""From inputs to logits [rows, moves], and values [rows] if it has them."""

MAX_ENTRIES = 2**22  # of the inputs that are built at once
MAX_KINDS = 6  # of piece that a picture tells apart


class ArrayTarget(ExplanationTarget):
    """`pieces` maps each name to a NumPy index into one input. By default they are its cells or entries."""

    def __init__(
        self,
        model: Model,
        inputs: np.ndarray,
        *,
        name: str,
        kind: Kind = "network",
        baseline: Any = 0,
        pieces: Mapping[str, Any] | None = None,
        legal: Any = None,
        moves: Sequence[str] | None = None,
        planes_last: bool | None = None,
        is_board: bool = True,
    ) -> None:
        baseline, shape = _broadcast("baseline", baseline, inputs.shape), inputs.shape[1:]
        if inputs.dtype.kind != "f" and (baseline.astype(inputs.dtype) != baseline).any():
            inputs = inputs.astype(np.float32)
        self.name, self.kind, self._model, self._inputs = name, kind, model, inputs
        self._baseline = baseline.astype(inputs.dtype)
        if planes_last is None:
            planes_last = len(shape) == 3 and planes_come_last(*shape)
        self._planes_last = planes_last
        self.board: Board | None = None
        if pieces is not None:
            self.pieces, self._piece_of = list(map(str, pieces)), _label(pieces, shape)
        elif is_board and len(shape) in (2, 3):
            self._split_into_cells()
        else:
            self.pieces = [f"observation{list(index)}" for index in np.ndindex(shape)]
            self._piece_of = np.arange(math.prod(shape)).reshape(shape)

        instances, *entries = (inputs != self._baseline).nonzero()
        present = np.zeros((len(inputs), len(self.pieces) + 1), np.bool_)
        present[instances, self._piece_of[tuple(entries)]] = True
        self.present = present[:, :-1]

        outputs = model(inputs[:1])[0].shape[1]
        if moves is not None and len(moves) != outputs:
            raise PlylensError(f"moves has {len(moves)} names, but the model has {outputs} outputs.")
        self.notation = Notation(outputs if moves is None else list(map(str, moves)))
        self.legal = _broadcast("legal", legal_moves(legal, outputs), (len(inputs), outputs))

    def _split_into_cells(self) -> None:
        planes, baselines = self._planes(self._inputs), self._planes(self._baseline)
        rows, columns = planes.shape[2:]
        # A plane that is the same everywhere, such as whose turn it is, belongs to no cell.
        constant = ((planes == planes[..., :1, :1]) & (baselines == baselines[..., :1, :1])).all(axis=(2, 3))
        baselines[constant] = planes[constant]
        piece_of = np.empty((1, *self._inputs.shape[1:]), np.int64)
        self._planes(piece_of)[:] = np.arange(rows * columns).reshape(rows, columns)
        self._piece_of = piece_of[0]
        words = chain.from_iterable(product(ascii_lowercase, repeat=size) for size in count(1))
        letters = list(map("".join, islice(words, columns)))  # a to z, then aa, as in a spreadsheet
        names = [[f"{letters[column]}{row + 1}" for column in range(columns)] for row in range(rows)]
        self.board = Board(names, owner=lambda s, row, column: EMPTY)
        self.pieces = self.board.names

    def _planes(self, arrays: np.ndarray) -> np.ndarray:
        """View arrays as [instances, planes, rows, columns]."""
        return arrays[:, None] if arrays.ndim == 3 else np.moveaxis(arrays, 3 if self._planes_last else 1, 1)

    def analyze(self, instances: np.ndarray, dropped: np.ndarray) -> Analysis:
        dropped, step = np.pad(dropped, [(0, 0), (0, 1)]), max(1, MAX_ENTRIES // self._piece_of.size)
        outputs = []
        for rows in np.split(np.arange(len(instances)), range(step, len(instances), step)):
            some, gone = instances[rows], dropped[rows].take(self._piece_of, axis=1)
            outputs.append(self._model(np.where(gone, self._baseline[some], self._inputs[some])))
        logits, values = zip(*outputs, strict=True)
        policy = masked_softmax(np.concatenate(logits), self.legal[instances])
        return Analysis(policy.argmax(axis=1), policy, None if values[0] is None else np.concatenate(values))

    def diagram(self, instance: int, move: int | None) -> Diagram | None:
        """Cells that look alike get the same owner, in the order of the planes."""
        if self.board is None or max(self.board.shape) > len(ascii_lowercase):
            return None
        looks = self._planes(self._inputs)[instance].reshape(-1, len(self.pieces)).T[self.present[instance]]
        owners = np.full(len(self.pieces), EMPTY)
        kinds, numbers = np.unique(-looks.astype(float), axis=0, return_inverse=True)
        owners[self.present[instance]] = numbers.ravel() if len(kinds) <= MAX_KINDS else 0
        return Diagram(self.board, owners.reshape(self.board.shape))


def legal_moves(legal: Any, moves: int) -> np.ndarray:
    mask = np.ones(moves) if legal is None else np.asarray(legal)
    if mask.shape[-1:] != (moves,) or not np.isin(mask, (0, 1)).all() or not mask.any(axis=-1).all():
        raise PlylensError(f"legal must be True or False for each of {moves} moves, and allow at least one.")
    return mask.astype(np.bool_)


def _broadcast(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    try:
        return np.broadcast_to(np.asarray(value), shape)
    except ValueError:
        raise PlylensError(f"{name} has shape {np.shape(value)}, which does not fit {shape[1:]}.") from None


def _label(pieces: Mapping[str, Any], shape: tuple[int, ...]) -> np.ndarray:
    """Give each entry the number of its piece. Those of no piece get one more than the last."""
    labels = np.full(shape, len(pieces))
    for number, (name, index) in enumerate(pieces.items()):
        if isinstance(index, (list, np.ndarray)) and np.ndim(index) > 1 and np.asarray(index).dtype != bool:
            raise PlylensError(
                f"Piece {name!r} is ambiguous. Give a mask of booleans, or a tuple such as (rows, columns)."
            )
        try:
            taken = labels[index] != len(pieces)
        except (IndexError, TypeError, ValueError) as error:
            raise PlylensError(
                f"Piece {name!r} is not an index into an input of shape {shape}: {error}"
            ) from None
        if np.any(taken):
            raise PlylensError(f"Piece {name!r} overlaps {list(pieces)[np.min(labels[index])]!r}.")
        labels[index] = number
    return labels
