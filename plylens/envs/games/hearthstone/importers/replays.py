"""Real games, from HSReplay XML or Power.log files, as a table of encoded decisions."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.encodings import encoding_named
from plylens.envs.games.hearthstone.importers.extra import needing_extra
from plylens.envs.games.hearthstone.importers.views import encode_views
from plylens.errors import PlylensError
from plylens.files import user_path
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
        from plylens.envs.games.hearthstone.importers.recordings import decisions, parse_log, parse_xml
    columns = encoding_named(encoding).names
    files = _files(paths)
    views: list[Record] = []
    labels: list[str] = []
    skipped: list[str] = []
    games = 0
    with progress_bar(len(files), "files") as bar:
        for path in files:
            # Each game is parsed on its own, so that damage to one leaves the others whole.
            with _skipping(str(path), skipped):
                texts, is_xml = _split_games(_read(path))
                parse = parse_xml if is_xml else parse_log
                for number, text in enumerate(texts, start=1):
                    game = f"{path}, game {number}"
                    with _skipping(game, skipped):
                        found, is_whole = decisions(parse(text))
                        labels += [f"{game}, {name}" for name, _ in found]
                        views += [view for _, view in found]
                        if found or is_whole:
                            games += 1
                        if not is_whole:
                            raise PlylensError(
                                f"all after its first {len(found)} decisions, where the record breaks off"
                            )
            bar.update()
    return Replays(Sheet(labels, columns, encode_views(views, encoding)), games, skipped)


def _files(paths: str | Path | Iterable[str | Path]) -> list[Path]:
    """A folder stands for all .xml and .log files beneath it."""
    files: list[Path] = []
    for given in [paths] if isinstance(paths, (str, Path)) else paths:
        path = user_path(given)
        if path.is_dir():
            files += sorted(each for each in path.rglob("*") if each.suffix.lower() in SUFFIXES)
        else:
            files.append(path)
    return files


def _read(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise PlylensError(f"it is over the limit of {MAX_BYTES >> 20} MB")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _split_games(text: str) -> tuple[list[str], bool]:
    """Return each game's text, and whether it is XML."""
    is_xml = text.lstrip().startswith("<")
    start = XML_GAME if is_xml else LOG_GAME
    games = start.split(text)[1:]
    if not games:
        raise PlylensError("it holds no HSReplay or Power.log game")
    return games, is_xml


@contextmanager
def _skipping(what: str, skipped: list[str]) -> Iterator[None]:
    try:
        yield
    except PlylensError as error:
        skipped.append(f"{what}: {error}.")
    except Exception as error:  # the parsers raise all kinds, and one bad game must not cost the rest
        skipped.append(f"{what}: it is unreadable ({type(error).__name__}: {str(error)[:120]}).")
