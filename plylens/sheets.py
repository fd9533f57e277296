"""Tables of numbers with named rows and columns, and their CSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plylens.errors import PlylensError, check_format
from plylens.files import FileType, read_typed_text, write_file

FORMAT = 1
MAX_BYTES = 2**30
TABLE = FileType("a CSV table", rb"name \(format \d+( escaped)?\),", (".csv",))
# In an escaped table, an apostrophe at the start of a cell says that exactly the rest of it is the name.
FORMAT_CELL = re.compile(
    r'\s*"?name \(format (?P<format>\d{1,9})(?P<escaped> escaped)?\)"? *(?P<next>[,;\t])'
)
FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")

SUMMARY = re.compile(
    r"\W*((grand|overall|column) )?((sub-?)?totals?|sums?|means?|averages?|avg|median)\W*", re.IGNORECASE
)
STATISTICS: dict[str, tuple[Callable[..., Any], ...]] = {
    "(sub)?totals?|sums?|all|overall|": (np.sum, np.mean),
    "means?|averages?|avg": (np.mean,),
    "median": (np.median,),
    "min(imum)?": (np.min,),
    "max(imum)?": (np.max,),
    "count": (np.size,),
    "sd|std|stdd?ev": (np.std, partial(np.std, ddof=1)),
}
"""What a row sums up if its name has one of these words, or none. It may be data, so its numbers decide."""


@dataclass(frozen=True)
class Sheet:
    """It passes for an array, and for a pandas table as far as the concept finder cares."""

    index: list[str]
    columns: list[str]
    values: np.ndarray

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def save(self, path: str | Path) -> None:
        index, columns = list(map(str, self.index)), list(map(str, self.columns))
        plain = all(map(_is_plain, index + columns)) and not any(map(_statistics, index))
        if not plain:
            index = [_escape(name, bool(_statistics(name))) for name in index]
            columns = [_escape(name) for name in columns]
        header = [f"name (format {FORMAT}{'' if plain else ' escaped'})", *columns]
        rows = (
            [name, *(f"{each:.9g}" for each in row)]
            for name, row in zip(index, self.values.tolist(), strict=True)
        )
        write_file(path, (csv_text([header]) + csv_text(rows)).encode(), TABLE)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if FORMULA.match(text) else text


def _is_plain(name: str) -> bool:
    return bool(name) and name == _tidy(name) and not FORMULA.match(name)


def _escape(name: str, always: bool = False) -> str:
    return f"'{name}" if always or name.startswith("'") or not _is_plain(name) else name


def _unescape(field: str) -> str:
    return field[1:] if field.startswith("'") else _tidy(field)


def _tidy(field: str) -> str:
    return re.sub(r"\r\n?", "\n", field.strip())


def read_sheet(path: str | Path) -> Sheet:
    """Read a CSV file whose first row names the columns, and whose first column names the rows.

    Summary rows, such as Total and Mean, are left out.
    """
    lines = io.StringIO(read_typed_text(path, MAX_BYTES, newline=""), newline="").readlines()
    first = next(filter(str.strip, lines), "")
    if marked := FORMAT_CELL.match(first):
        check_format(path, int(marked["format"]), FORMAT)
    escaped = bool(marked and marked["escaped"])
    name_in = _unescape if escaped else _tidy
    rows = _read_rows(path, lines, marked["next"] if marked else max(",;\t", key=first.count))
    header = rows.pop(0).fields if rows else []
    columns = [name_in(field) for field in header[1:]]
    if repeated := [name for name, uses in Counter(columns).items() if uses > 1]:
        raise PlylensError(f"{path} has several columns named {repeated[0]!r}.")
    # What `save` wrote without escapes, and so with its line ends, may have data of any name.
    any_name = bool(marked) and not escaped and lines[-1].endswith("\r\n")
    rows = _without_summaries(path, rows, len(columns), escaped, any_name) if columns else []
    if not rows:
        raise PlylensError(f"{path} needs a row of column names, and then a name and numbers on each line.")
    return Sheet([name_in(row.fields[0]) for row in rows], columns, _numbers(path, rows, len(columns)))


class _Row(NamedTuple):
    line: int
    fields: list[str]


def _numbers(path: str | Path, rows: list[_Row], columns: int) -> np.ndarray:
    values = np.empty((len(rows), columns), np.float32)
    for numbers, (line, fields) in zip(values, rows, strict=True):
        if len(fields) != columns + 1:
            raise PlylensError(
                f"{path}, line {line}: there are {len(fields)} fields, but {columns + 1} columns."
            )
        try:
            with np.errstate(over="ignore"):
                numbers[:] = list(map(float, fields[1:]))
        except ValueError as error:
            raise PlylensError(f"{path}, line {line}: {error}.") from None
        if not (finite := np.isfinite(numbers)).all():
            raise PlylensError(f"{path}, line {line}: {fields[1 + finite.argmin()]} is not a finite number.")
    return values


def _without_summaries(
    path: str | Path, rows: list[_Row], columns: int, escaped: bool, any_name: bool
) -> list[_Row]:
    suspects = {
        line for line, (name, *_) in rows if _statistics(name) and not (escaped and name.startswith("'"))
    }
    if not suspects:
        return rows
    data = _numbers(path, [row for row in rows if row.line not in suspects], columns).astype(float)

    def is_summary(row: _Row) -> bool:
        named = bool(SUMMARY.fullmatch(row.fields[0]))
        if named and not any_name:
            return True
        try:
            numbers = _numbers(path, [row], columns)
        except PlylensError:
            return named
        rounding = 0.05 if named else 0.005  # a spreadsheet saves its numbers as it shows them
        return len(data) >= (1 if named else 2) and any(
            np.allclose(numbers, statistic(data, axis=0), rtol=1e-3, atol=rounding)
            for statistic in _statistics(row.fields[0])
        )

    return [row for row in rows if row.line not in suspects or not is_summary(row)]


def _statistics(name: str) -> tuple[Callable[..., Any], ...]:
    if "," in name:  # as in every name of an encoded decision, whatever its file is called
        return ()
    words = re.findall(r"[^\W_]+", name.lower()) if name.strip() else [""]
    found = (
        each for pattern, each in STATISTICS.items() if any(re.fullmatch(pattern, word) for word in words)
    )
    return next(found, ())


def _read_rows(path: str | Path, lines: list[str], delimiter: str) -> list[_Row]:
    """Blank rows are left out, and so are empty fields at the end of a row."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        return [_Row(reader.line_num, _trimmed(fields)) for fields in reader if any(map(str.strip, fields))]
    except csv.Error as error:
        raise PlylensError(f"{path}, line {reader.line_num}: {error}.") from None


def _trimmed(fields: list[str]) -> list[str]:
    while not fields[-1].strip():
        fields.pop()
    return fields
