"""Saved games: JSON with the game's name, the seats, the seed and every line of moves."""

import json
from dataclasses import dataclass
from pathlib import Path

from plylens.envs.games.catalog import BUILT_IN
from plylens.errors import MAX_SEED, PlylensError, check_count, check_format
from plylens.files import FileType, read_typed_text, write_file
from plylens.gui.records import AUTO, PERSON, Setup
from plylens.specs import parse_spec

FORMAT = 1
SUFFIX = ".plylens"
SAVED_GAME = FileType("a saved game", rb'\W*\{(?=.*"seats"\s*:)(?=.*"shown"\s*:)', (SUFFIX,))
MAX_MOVES = 100_000  # over all lines


@dataclass(frozen=True)
class SavedGame:
    setup: Setup
    version: int | None = None
    """Of the game's rules."""
    lines: tuple[str, ...] = ("",)
    """Each from the start of the game. The first is the one that was on show."""
    shown: int = 0
    """How many of its moves had been played on the board."""

    @property
    def code(self) -> list[str]:
        """Those of its game and seats that name a file or a module, which only the user may decide to run."""
        seats = [seat for seat in self.setup.seats if ".py" in seat.lower()]
        return seats if parse_spec(self.setup.game)[0].lower() in BUILT_IN else [self.setup.game, *seats]


def write_game(path: Path, saved: SavedGame) -> None:
    played = {"version": saved.version, "lines": saved.lines, "shown": saved.shown}
    record = {"format": FORMAT} | vars(saved.setup) | played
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
            return SavedGame(setup, version, tuple(lines), shown)
    raise PlylensError(
        f"{path.name} is not a saved game: it needs format, game, seats, seed, version, lines and shown."
    )


def _seat(written: str) -> str:
    """Any other name may be a folder's, whose letter case matters."""
    name = written.strip()
    return name.lower() if name.lower() in (PERSON, AUTO) else name
