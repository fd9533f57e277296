"""Tables of numbers with named rows and columns, and their CSV files."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plylens.errors import PlylensError
from plylens.files import read_typed_text, write_file

MAX_BYTES = 2**30


@dataclass(frozen=True)
class Sheet:
    """It passes for an array, and for a pandas table as far as the concept finder cares."""

    index: list[str]
    columns: list[str]
    values: np.ndarray

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def save(self, path: str | Path) -> None:
        writer = csv.writer(text := io.StringIO())
        writer.writerow(["name", *self.columns])
        writer.writerows(
            [name, *(f"{each:.9g}" for each in row)]
            for name, row in zip(self.index, self.values.tolist(), strict=True)
        )
        write_file(path, text.getvalue().encode())


def read_sheet(path: str | Path) -> Sheet:
    """Read a CSV file whose first row names the columns, and whose first column names the rows."""
    lines = read_typed_text(path, MAX_BYTES).lstrip("\n").splitlines()
    reader = csv.reader(lines, delimiter=max(",;\t", key=(lines or [""])[0].count), skipinitialspace=True)
    try:
        header, *rows = [(reader.line_num, row) for row in reader if any(map(str.strip, row))] or [(0, [])]
    except csv.Error as error:
        raise PlylensError(f"{path}, line {reader.line_num}: {error}.") from None
    columns = [name.strip() for name in header[1][1:]]
    if not rows or not columns:
        raise PlylensError(f"{path} needs a row of column names, and then a name and numbers on each line.")
    values = np.empty((len(rows), len(columns)), np.float32)
    for numbers, (line, row) in zip(values, rows, strict=True):
        if len(row) != len(header[1]):
            raise PlylensError(
                f"{path}, line {line}: there are {len(row)} fields, but {len(header[1])} columns."
            )
        try:
            numbers[:] = list(map(float, row[1:]))
        except ValueError as error:
            raise PlylensError(f"{path}, line {line}: {error}.") from None
    return Sheet([row[0].strip() for _, row in rows], columns, values)
