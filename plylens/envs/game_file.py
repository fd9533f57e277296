"""Running a user's game file."""

import sys
import uuid
from pathlib import Path
from types import ModuleType

from plylens.envs.blame import describe_crash
from plylens.errors import PlylensError


def run_file(path: Path) -> ModuleType:
    """Run the file as it is now, as a module that can import the files beside it.

    An import would not do: Python's bytecode cache misses an edit that keeps a file's size and second.
    """
    if not path.is_file():
        raise PlylensError(f"There is no game file {path}.")
    module = ModuleType(f"plylens_game_{uuid.uuid4().hex}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        raise PlylensError(f"Cannot load {path.name}: {describe_crash(error)}") from error
    finally:
        sys.path.remove(str(path.parent))
    return module
