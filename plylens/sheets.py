"""Tables of numbers with named rows and columns, and their CSV files."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plylens.errors import PlylensError, check_format
from plylens.files import read_typed_text, write_file

FORMAT = 1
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
        writer.writerow([f"name (format {FORMAT})", *self.columns])
        for name, row in zip(self.index, self.values.tolist(), strict=True):
            writer.writerow([name, *(f"{each:.9g}" for each in row)])
        write_file(path, text.getvalue().encode())


def read_sheet(path: str | Path) -> Sheet:
    """Read a CSV file whose first row names the columns, and whose first column names the rows."""
    rows = _read_rows(path)
    header = rows.pop(0).fields if rows else []
    columns = [name.strip() for name in header[1:]]
    if not rows or not columns:
        raise PlylensError(f"{path} needs a row of column names, and then a name and numbers on each line.")
    if marked := re.fullmatch(r"name \(format (\d{1,9})\)", header[0]):
        check_format(path, int(marked[1]), FORMAT)
    if repeated := [name for name, uses in Counter(columns).items() if uses > 1]:
        raise PlylensError(f"{path} has several columns named {repeated[0]!r}.")
    values = np.empty((len(rows), len(columns)), np.float32)
    for numbers, (line, fields) in zip(values, rows, strict=True):
        if len(fields) != len(header):
            raise PlylensError(
                f"{path}, line {line}: there are {len(fields)} fields, but {len(header)} columns."
            )
        try:
            with np.errstate(over="ignore"):
                numbers[:] = list(map(float, fields[1:]))
        except ValueError as error:
            raise PlylensError(f"{path}, line {line}: {error}.") from None
        if not (finite := np.isfinite(numbers)).all():
            raise PlylensError(f"{path}, line {line}: {fields[1 + finite.argmin()]} is not a finite number.")
    return Sheet([row.fields[0].strip() for row in rows], columns, values)


class _Row(NamedTuple):
    line: int
    fields: list[str]


def _read_rows(path: str | Path) -> list[_Row]:
    """Blank rows are left out, and so are empty fields at the end of a row."""
    lines = io.StringIO(read_typed_text(path, MAX_BYTES)).readlines()
    delimiter = max(",;\t", key=next(filter(str.strip, lines), "").count)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        return [_Row(reader.line_num, _trimmed(fields)) for fields in reader if any(map(str.strip, fields))]
    except csv.Error as error:
        raise PlylensError(f"{path}, line {reader.line_num}: {error}.") from None


def _trimmed(fields: list[str]) -> list[str]:
    while not fields[-1].strip():
        fields.pop()
    return fields
