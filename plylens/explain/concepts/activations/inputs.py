"""A model's inputs, read a few rows at a time from an array, a table or a torch dataset."""

import hashlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy.sparse import issparse
from torch.utils.data import Dataset

from plylens.errors import PlylensError

ROWS_A_READ = 64
MIN_INPUTS = 20  # in which concepts are sought


class NotNumbers(PlylensError, TypeError):
    """scikit-learn expects a `TypeError` of this mistake, and its own words in some of the messages here."""


class Inputs:
    """Some `rows` of `source`, by default all. A dataset's item may be a pair of an input and its label."""

    def __init__(self, source: Any, rows: np.ndarray | None = None) -> None:
        if isinstance(source, Inputs):
            source, rows = source.source, source.rows if rows is None else source.rows[rows]
        elif not isinstance(source, Dataset):
            source = _numbers(source)
            if source.ndim < 2:
                raise PlylensError(
                    "inputs must have one row an input. Reshape your data: for one, pass x[None]."
                )
            if len(source) and not source.size:
                raise PlylensError(
                    f"inputs have 0 feature(s) (shape={source.shape}) while a minimum of 1 is required."
                )
        if not hasattr(source, "__len__"):
            raise PlylensError("The dataset must have a length, so that it can be read more than once.")
        self.source: Any = source
        self.rows: np.ndarray = np.arange(len(source)) if rows is None else rows
        if len(self.rows) == 0:
            raise PlylensError("There are no inputs.")

    def __len__(self) -> int:
        return len(self.rows)

    def read(self, rows: slice | np.ndarray) -> np.ndarray:
        if isinstance(self.source, np.ndarray):
            return self.source[self.rows[rows]]
        items = (self.source[row] for row in self.rows[rows].tolist())
        return np.stack([_numbers(item[0] if isinstance(item, (tuple, list)) else item) for item in items])

    def first(self) -> np.ndarray:
        return self.read(slice(1))[0]

    def batches(self, size: int) -> Iterator[np.ndarray]:
        return (self.read(slice(start, start + size)) for start in range(0, len(self), size))

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the first row of each distinct input, and for every row its index among those."""
        indices: dict[bytes, int] = {}
        each = (one for batch in self.batches(ROWS_A_READ) for one in batch)
        inverse = np.array([indices.setdefault(digest(one), len(indices)) for one in each])
        return np.unique(inverse, return_index=True)[1], inverse

    def sample(self, count: int, rng: np.random.Generator) -> "Inputs":
        return Inputs(self, some_rows(len(self), count, rng))


def some_rows(total: int, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.permutation(total)[:count])


def evenly_spaced(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: math.ceil(len(rows) / most) or 1]


def digest(array: np.ndarray) -> bytes:
    return hashlib.sha1(array.tobytes(), usedforsecurity=False).digest()


def _numbers(given: Any) -> np.ndarray:
    if issparse(given):
        raise PlylensError("inputs cannot be a sparse matrix. Pass its toarray().")
    array = np.asarray(given.numpy(force=True) if isinstance(given, torch.Tensor) else given)
    if array.dtype.kind == "c":
        raise PlylensError("Complex data not supported. Give the real and imaginary parts their own columns.")
    try:
        return array if array.dtype.kind in "biuf" else array.astype(np.float32)  # a table of mixed columns
    except (TypeError, ValueError) as error:
        raise NotNumbers(
            f"inputs must be numbers: an array, a tensor, a table or a torch Dataset ({error})."
        ) from None
