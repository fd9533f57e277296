"""Machine code on disk, one file for each digest.

Numba's own cache watches a single source file, so it goes stale when a helper or a table changes. Here a
file's name covers all that went into it. Files never change, and processes may race to write them.
"""

import hashlib
import itertools
import os
import pickle
import secrets
import sys
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numba
import numba.cpython.hashing  # registers symbols that cached code may need
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from plylens.envs.compiler.dependencies import Dependencies
from plylens.envs.compiler.linking import is_recursive
from plylens.files import write_atomically

MAX_BYTES = 256 * 2**20

# Numba tells linker symbols apart by counters that start anew in each process. Where code cached by two
# processes meets, one game could then run another's function. A random start makes every symbol unique.
FunctionIdentity._unique_ids = itertools.count(secrets.randbits(56))

# Numba never frees machine code, so a process loads each kernel once, however often its game is loaded.
# The source is kept beside the result, since the code may hold the addresses of its tables.
_loaded: dict[Path, tuple[CompileResult, object]] = {}


def cache_folder() -> Path:
    return Path(os.environ.get("PLYLENS_CACHE") or platformdirs.user_cache_dir("plylens")) / "compiled"


class DiskCache(NullCache):  # type: ignore[misc]
    """What a Numba dispatcher asks before it compiles, and tells afterwards."""

    def __init__(self, source: object) -> None:
        self._source = source

    @cached_property
    def _dependencies(self) -> Dependencies:
        return Dependencies(self._source)

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._path(signature, context.codegen())
        if path in _loaded:
            return _loaded[path][0]
        try:
            payload = zlib.decompress(path.read_bytes())  # its checksum catches a damaged file
        except (OSError, zlib.error):
            return None
        with suppress(OSError):
            path.touch()
        rtsys.initialize(context)
        _loaded[path] = CompileResult._rebuild(context, *pickle.loads(payload)), None
        return _loaded[path][0]

    def save_overload(self, signature: Any, result: Any) -> None:
        if not self._dependencies.complete:
            return
        path = self._path(signature, result.codegen)
        _loaded[path] = result._replace(metadata=None), self._source  # each dispatcher would add its timings
        # Recursion and very large tables put addresses in the code, which only this process can use.
        if is_recursive(result.library) or result.library.has_dynamic_globals:
            return
        with suppress(OSError):  # without a writable cache, each process compiles for itself
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(path, zlib.compress(serialize.dumps(result._reduce()), 1))
            prune(path.parent, MAX_BYTES)

    def _path(self, signature: Any, codegen: Any) -> Path:
        settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
        platform = sys.version, numba.__version__, np.__version__, codegen.magic_tuple(), settings
        key = repr((self._dependencies.digest, str(signature), platform))
        return cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.kernel"


def prune(folder: Path, max_bytes: int) -> None:
    """Delete the kernels that were used longest ago, until the rest fit in `max_bytes`."""
    files = [(path.stat(), path) for path in folder.glob("*.kernel")]
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        max_bytes -= status.st_size
        if max_bytes < 0:
            path.unlink(missing_ok=True)
