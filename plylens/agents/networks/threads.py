"""How many cores to use, and keeping torch's own threads to that."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

# A forked child has none of its parent's OpenMP threads, and would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def usable_cores() -> int:
    """As many as torch is set to use, within the process's affinity and its container's quota."""
    threads = torch.get_num_threads()
    return threads if threads == 1 else min(threads, _allowed_cores())


@cache
def _allowed_cores() -> int:
    from joblib import cpu_count  # slow to import

    return int(cpu_count())


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    if (before := torch.get_num_threads()) == count:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def in_background(work: Callable[[], Any]) -> Future:
    """Unlike a pool's thread, a daemon in an endless rule is not waited for after Ctrl-C."""
    future: Future = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
