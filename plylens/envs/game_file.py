"""Running a user's game file."""

import importlib
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from plylens.envs.blame import describe_crash, is_users_file
from plylens.errors import PlylensError


def run_file(path: Path) -> ModuleType:
    """Run the file as it is now, as a module that can import the files beside it."""
    if not path.is_file():
        raise PlylensError(f"There is no game file {path}.")
    module = ModuleType(f"plylens_game_{zlib.crc32(bytes(path)):x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pickle look their module up
    try:
        with _fresh_imports(path.parent):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        raise PlylensError(f"Cannot load {path.name}: {describe_crash(error)}") from error
    return module


@contextmanager
def _fresh_imports(folder: Path) -> Iterator[None]:
    """Forget the helpers that a game imports from its folder, so that the next load reads its own.

    No bytecode is written, since Python's cache misses an edit that keeps a file's size and second.
    """
    before, writes_none, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes_none
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # for imports inside the game's functions
        for name in sys.modules.keys() - before:
            file = getattr(sys.modules[name], "__file__", None) or ""
            if file.endswith(".py") and Path(file).is_relative_to(folder) and is_users_file(file):
                del sys.modules[name]
