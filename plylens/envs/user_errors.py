"""Short messages that point at the line of a user's code where something went wrong."""

import linecache
import re
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path

from plylens.errors import PlylensError

NOT_THE_USERS = Path(__file__).resolve().parents[1], Path(sysconfig.get_path("stdlib")).resolve()
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
NUMBA_PLACE = re.compile(r'(?:File "|location: )(.+?)(?:", line | \()(\d+)')
NUMBA_PREAMBLE = re.compile(r"Failed in |During: |\s*$")
MAX_REASON = 200
COMPILE_ADVICE = "Rewrite that, or run it slowly with compile=False (GAME:compile=false on the command line)."


def describe_crash(error: BaseException) -> str:
    """Say in one line what was raised, and at which line of the user's code if it came from there."""
    places = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
    what = str(error).partition("\n")[0]
    if isinstance(error, SyntaxError):
        what, places = error.msg, [(error.filename or "", error.lineno or 0)]
    kind = "" if isinstance(error, PlylensError) else f"{type(error).__name__}: "
    place = _first_of_the_users(reversed(places))
    return f"{kind}{what} ({place})" if place else f"{kind}{what}"


def is_the_users(error: BaseException) -> bool:
    """Whether an error passed through code that the user wrote."""
    return any(is_users_file(frame.filename) for frame in traceback.extract_tb(error.__traceback__))


def compile_error(name: str, error: BaseException, advice: str = COMPILE_ADVICE) -> PlylensError:
    """Cut Numba's report, which lists the innermost place first, down to the user's line and the reason."""
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip(" >") for line in report.splitlines() if not NUMBA_PREAMBLE.match(line)]
    reason = " ".join(lines[:2] if lines and lines[0].endswith(":") else lines[:1])[:MAX_REASON]
    place = _first_of_the_users((file, int(line)) for file, line in NUMBA_PLACE.findall(report))
    return PlylensError(
        f"Numba cannot compile {name}{f' at {place}' if place else ''}\n"
        f"  {reason or type(error).__name__}\n{advice}"
    )


def _first_of_the_users(places: Iterable[tuple[str, int]]) -> str | None:
    return next((place_in(file, line) for file, line in places if line and is_users_file(file)), None)


def place_in(file: str, line: int) -> str:
    linecache.checkcache(file)
    return f"{Path(file).name}, line {line}: {linecache.getline(file, line).strip()}"


def is_users_file(file: str) -> bool:
    path = Path(file).resolve()
    installed = LIBRARY_FOLDERS & {*Path(file).parts, *path.parts}
    return not (file.startswith("<") or installed or any(map(path.is_relative_to, NOT_THE_USERS)))
