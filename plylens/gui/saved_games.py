"""Saved games: JSON with the game's name, the seats, the seed, every line of moves, and a review's marks."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from plylens.envs.games.catalog import BUILT_IN
from plylens.errors import MAX_SEED, PlylensError, check_count, check_format
from plylens.files import FileType, read_typed_text, write_file
from plylens.gui.records import AUTO, PERSON, Line, Mark, Setup
from plylens.specs import parse_spec

FORMAT = 1
SUFFIX = ".plylens"
SAVED_GAME = FileType("a saved game", rb'\W*\{(?=.*"seats"\s*:)(?=.*"shown"\s*:)', (SUFFIX,))
MAX_MOVES = 100_000  # over all lines
MAX_TEXT, MAX_VALUE = 10_000, 1e15  # in a mark


@dataclass(frozen=True)
class SavedLine:
    moves: str
    value: float
    worth: str
    pieces: tuple[str, ...]
    threats: tuple[str, ...]

    @classmethod
    def of(cls, line: Line) -> "SavedLine":
        assert line.worth
        return cls(" ".join(ply.move for ply in line.plies), *line.worth, line.pieces, line.threats)


@dataclass(frozen=True)
class SavedMark:
    line: int
    """Its place in the game's `lines`, from 0."""
    number: int
    """Of the move in that line, from 1."""
    move: str
    grade: str
    value: float
    lost: float
    accuracy: float | None
    verdict: str = ""
    reason: str = ""
    variations: tuple[SavedLine, ...] = ()
    """Of a fault: the better line, and the refutation."""

    @classmethod
    def of(cls, line: int, number: int, move: str, mark: Mark) -> "SavedMark":
        fault = mark.fault
        told: Any = (fault.heading, fault.reason, tuple(map(SavedLine.of, fault.lines))) if fault else ()
        return cls(line, number, move, mark.grade, mark.worth.value, mark.lost, mark.accuracy, *told)


@dataclass(frozen=True)
class SavedGame:
    setup: Setup
    version: int | None = None
    """Of the game's rules."""
    lines: tuple[str, ...] = ("",)
    """Each from the start of the game. The first is the one that was on show."""
    shown: int = 0
    """How many of its moves had been played on the board."""
    marks: tuple[SavedMark | None, ...] = ()
    """None stands for a damaged one."""

    @property
    def code(self) -> list[str]:
        """Those of its game and seats that name a file or a module, which only the user may decide to run."""
        seats = [seat for seat in self.setup.seats if ".py" in seat.lower()]
        return seats if parse_spec(self.setup.game)[0].lower() in BUILT_IN else [self.setup.game, *seats]


def write_game(path: Path, saved: SavedGame) -> None:
    played = {"version": saved.version, "lines": saved.lines, "shown": saved.shown}
    record = {"format": FORMAT} | vars(saved.setup) | played
    if saved.marks:
        record["marks"] = [asdict(mark) for mark in saved.marks if mark]
    write_file(path, json.dumps(record, indent=2).encode() + b"\n", SAVED_GAME)


def read_game(path: Path) -> SavedGame:
    text = read_typed_text(path)
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise PlylensError(f"{path.name} is not a saved game, or is cut off: {error}.") from None
    if isinstance(record, dict) and isinstance(record.get("format"), int):
        check_format(path.name, record["format"], FORMAT)
    match record:
        case {
            "format": int(),
            "game": str(game),
            "seats": [_, *_] as seats,
            "seed": seed,
            "version": int(version),
            "lines": [_, *_] as lines,
            "shown": shown,
        } if all(isinstance(each, str) for each in (*seats, *lines)):
            check_count(f"The seed in {path.name}", seed, 0, MAX_SEED)
            check_count(f"The move on show in {path.name}", shown, 0, MAX_MOVES)
            check_count(f"The number of lines in {path.name}", len(lines), 1, MAX_MOVES)
            moves = sum(len(line.replace(",", " ").split()) for line in lines)
            check_count(f"The number of moves in {path.name}", moves, 0, MAX_MOVES)
            setup = Setup(game.strip(), tuple(map(_seat, seats)), seed)
            marks = record.get("marks") or []
            marks = marks if isinstance(marks, list) and len(marks) <= MAX_MOVES else [None]
            return SavedGame(setup, version, tuple(lines), shown, tuple(map(_mark, marks)))
    raise PlylensError(
        f"{path.name} is not a saved game: it needs format, game, seats, seed, version, lines and shown."
    )


def _mark(record: Any) -> SavedMark | None:
    match record:
        case {
            "line": int(line),
            "number": int(number),
            "move": str(move),
            "grade": str(grade),
            "value": value,
            "lost": lost,
            "accuracy": accuracy,
            "verdict": verdict,
            "reason": reason,
            "variations": [] | [_, _] as written,
        } if _are_numbers(value, lost) and _are_texts(verdict, reason):
            variations = tuple(filter(None, map(_line, written)))
            is_percent = accuracy is None or (_are_numbers(accuracy) and 0 <= accuracy <= 100)
            if is_percent and len(variations) == len(written):
                return SavedMark(
                    line, number, move, grade, value, lost, accuracy, verdict, reason, variations
                )
    return None


def _line(record: Any) -> SavedLine | None:
    match record:
        case {
            "moves": moves,
            "value": value,
            "worth": worth,
            "pieces": [*pieces],
            "threats": [*threats],
        } if _are_numbers(value) and _are_texts(moves, worth, *pieces, *threats):
            return SavedLine(moves, value, worth, tuple(pieces), tuple(threats))
    return None


def _are_numbers(*values: Any) -> bool:
    return all(isinstance(each, int | float) and abs(each) < MAX_VALUE for each in values)


def _are_texts(*values: Any) -> bool:
    return all(isinstance(each, str) and len(each) <= MAX_TEXT for each in values)


def _seat(written: str) -> str:
    """Any other name may be a folder's, whose letter case matters."""
    name = written.strip()
    return name.lower() if name.lower() in (PERSON, AUTO) else name
