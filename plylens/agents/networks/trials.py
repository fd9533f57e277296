"""Trying a device in a child process. After a fault on a GPU, the process that met it cannot use it again."""

import faulthandler
import os
import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

REQUEST, PASSED, FAILURE = "request", "passed", "failure"  # files, since the user's code may print
GRACE_SECONDS = 5


class Outcome(NamedTuple):
    passed: list[str]
    """The stages that were completed."""
    failure: str | None


def run_trial(pickled: bytes, seconds: float) -> Outcome:
    """Call a pickled generator function, which yields the name of each stage that it completes.

    The child is a new interpreter: a fork cannot use CUDA, and multiprocessing would rerun the user's script.
    """
    with TemporaryDirectory(prefix="plylens-trial-") as name:
        folder = Path(name)
        (folder / REQUEST).write_bytes(pickled)
        (folder / PASSED).touch()
        failure = _run_child(folder, seconds)
        if (folder / FAILURE).exists():
            failure = (folder / FAILURE).read_text("utf-8")
        return Outcome((folder / PASSED).read_text("utf-8").split(), failure)


def _run_child(folder: Path, seconds: float) -> str | None:
    try:
        status = subprocess.run(
            [sys.executable, "-P", "-m", __name__, folder, str(seconds)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(str(each) or os.curdir for each in sys.path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=seconds,
        ).returncode
    except subprocess.TimeoutExpired:
        return f"the trial took over {seconds:g} s"
    except OSError as error:
        return f"the trial could not start: {error}"
    return f"the trial crashed with status {status}" if status else None


def _serve(folder: Path, seconds: float) -> None:
    faulthandler.dump_traceback_later(seconds + GRACE_SECONDS, exit=True)  # in case the parent is killed
    try:
        for stage in pickle.loads((folder / REQUEST).read_bytes())():
            with (folder / PASSED).open("a", encoding="utf-8") as passed:
                print(stage, file=passed)
    except Exception as error:  # the compiler, the driver and torch each have errors of their own
        (folder / FAILURE).write_text(_first_line(error), "utf-8")


def _first_line(error: Exception) -> str:
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Failed in ")]
    return lines[0].strip()[:200] if lines else type(error).__name__


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), float(sys.argv[2]))
