"""Real games, from HSReplay XML or Power.log files, as a table of encoded decisions."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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
    """How many were encoded, whole or as far as they go."""
    skipped: list[str]
    """What was not, each with its reason."""


def encode_replays(paths: str | Path | Iterable[str | Path], encoding: str = "complete") -> Replays:
    """Encode each decision of the player who recorded the games."""
    with needing_extra("Reading replays"):
        from plylens.envs.games.hearthstone.recordings import decisions, parse_log, parse_xml
    names, files = encoding_named(encoding).names, _files(paths)
    rows, games, skipped = list[tuple[str, Any]](), 0, list[str]()
    with progress_bar(len(files), "files") as bar:
        for path in files:
            # Each game is parsed on its own, so that damage to one leaves the others whole.
            with _skipping(str(path), skipped):
                whole = _read(path)
                start, parse = (
                    (XML_GAME, parse_xml) if whole.lstrip().startswith("<") else (LOG_GAME, parse_log)
                )
                if not (texts := start.split(whole)[1:]):
                    raise PlylensError("it holds no HSReplay or Power.log game")
                for number, text in enumerate(texts, start=1):
                    with _skipping(game := f"{path}, game {number}", skipped):
                        found, is_whole = decisions(parse(text))
                        rows += [(f"{game}, {name}", view) for name, view in found]
                        games += bool(found) or is_whole
                        if not is_whole:
                            raise PlylensError(
                                f"all after its first {len(found)} decisions, where the record breaks off"
                            )
            bar.update()
    table = encode_views((view for _, view in rows), encoding)
    return Replays(Sheet([name for name, _ in rows], names, table), games, skipped)


def _files(paths: str | Path | Iterable[str | Path]) -> list[Path]:
    """A folder stands for all .xml and .log files beneath it."""
    files = []
    for given in [paths] if isinstance(paths, (str, Path)) else paths:
        path = Path(given).expanduser()
        files += (
            sorted(each for each in path.rglob("*") if each.suffix.lower() in SUFFIXES)
            if path.is_dir()
            else [path]
        )
    return files


def _read(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise PlylensError(f"it is over the limit of {MAX_BYTES >> 20} MB")
    return path.read_text(encoding="utf-8-sig", errors="replace")


@contextmanager
def _skipping(what: str, skipped: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the parsers raise all kinds, and one bad game must not cost the rest
        reason = (
            error
            if isinstance(error, PlylensError)
            else f"it is unreadable ({type(error).__name__}: {str(error)[:120]})"
        )
        skipped.append(f"{what}: {reason}.")
