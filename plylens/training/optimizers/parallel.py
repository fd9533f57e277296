"""Sharing work among threads that sleep while they wait."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any


class ParallelMap:
    """The calling thread is one of the `threads`, and the results keep their order."""

    def __init__(self, threads: int) -> None:
        self._threads, self._pool = threads, ThreadPoolExecutor(max(1, threads - 1))

    def __call__(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        count, results = min(self._threads, len(items)), [None] * len(items)

        def work(first: int) -> None:
            results[first::count] = map(function, items[first::count])

        pending = [self._pool.submit(work, first) for first in range(1, count)]
        if items:
            work(0)
        for each in pending:
            each.result()
        return results
