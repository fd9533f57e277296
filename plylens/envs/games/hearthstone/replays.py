"""Real games, from HSReplay XML or Power.log files, as a table of encoded decisions."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plylens.envs.games.hearthstone.encodings import encoding_named
from plylens.envs.games.hearthstone.extra import needing_extra
from plylens.envs.games.hearthstone.outsiders import encode_views
from plylens.errors import PlylensError
from plylens.progress import progress_bar
from plylens.sheets import Sheet

MAX_BYTES = 2**30
SUFFIXES = ".xml", ".log"
XML_GAME = re.compile(r"(?=<Game[\s>])")
LOG_GAME = re.compile(r"^(?=.*GameState\.DebugPrintPower\(\) - CREATE_GAME)", re.MULTILINE)


@dataclass(frozen=True)
class Replays:
    decisions: Sheet
    games: int
    """How many were encoded."""
    skipped: list[str]
    """The others, each with its reason."""


def encode_replays(paths: str | Path | Iterable[str | Path], encoding: str = "complete") -> Replays:
    """Encode each decision of the player who recorded the games. A folder stands for its .xml and .log files."""
    with needing_extra("Reading replays"):
        from plylens.envs.games.hearthstone.recordings import decisions
    names, files = encoding_named(encoding).names, _files(paths)
    rows, games, skipped = list[tuple[str, Any]](), 0, list[str]()
    with progress_bar(len(files), "files") as bar:
        for path in files:
            texts, parse = _split(path)
            skipped += [f"{path.name}: it holds no HSReplay or Power.log game."] * (not texts)
            for number, text in enumerate(texts, start=1):
                try:
                    rows += [
                        (f"{path.name}, game {number}, {name}", view) for name, view in decisions(parse(text))
                    ]
                    games += 1
                except (
                    Exception
                ) as error:  # the parsers raise all kinds, and one bad game must not cost the rest
                    reason = (
                        error
                        if isinstance(error, PlylensError)
                        else f"it is unreadable ({type(error).__name__}: {str(error)[:120]})"
                    )
                    skipped.append(f"{path.name}, game {number}: {reason}.")
            bar.update()
    return Replays(
        Sheet([name for name, _ in rows], names, encode_views((view for _, view in rows), encoding)),
        games,
        skipped,
    )


def _files(paths: str | Path | Iterable[str | Path]) -> list[Path]:
    files = []
    for given in [paths] if isinstance(paths, (str, Path)) else paths:
        path = Path(given).expanduser()
        files += (
            sorted(each for each in path.rglob("*") if each.suffix.lower() in SUFFIXES and each.is_file())
            if path.is_dir()
            else [path]
        )
    for path in files:
        if path.stat().st_size > MAX_BYTES:
            raise PlylensError(f"{path} is over the limit of {MAX_BYTES >> 20} MB.")
    return files


def _split(path: Path) -> tuple[list[str], Callable[[str], Any]]:
    """Each game is parsed on its own, so that damage to one leaves the others whole."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    return (
        (XML_GAME.split(text)[1:], _parse_xml)
        if text.lstrip().startswith("<")
        else (LOG_GAME.split(text)[1:], _parse_log)
    )


def _parse_xml(text: str) -> Any:
    from hsreplay.elements import GameNode
    from hsreplay.utils import ElementTree

    game, end, _ = text.partition("</Game>")
    if not end:
        raise PlylensError("the record stops before the game's end")
    return GameNode.from_xml(ElementTree.fromstring(game + end)).export()


def _parse_log(text: str) -> Any:
    from hslog import LogParser

    # A log that was cut off ends in part of a line.
    parser, (*lines, last) = LogParser(), text.split("\n")
    parser.read(line.strip() for line in lines if line.strip())
    with suppress(Exception):
        parser.read_line(last.strip())
    parser.flush()
    return parser.games[0]
