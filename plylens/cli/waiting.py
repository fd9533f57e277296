"""A clock on the terminal while a command has nothing else to show, as when torch loads."""

import threading
from collections.abc import Callable
from functools import wraps

TICK = 0.5  # seconds


class Clock:
    def __init__(self) -> None:
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None

    def around(self, command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def timed(*arguments: object, **options: object) -> None:
            self._start()
            try:
                command(*arguments, **options)
            finally:
                self.stop()

        return timed

    def stop(self) -> None:
        """Wipe it, so that results can be printed."""
        if self._thread:
            self._stopped.set()
            self._thread.join()
            self._thread = None

    def _start(self) -> None:
        from plylens.progress import progress_bar  # --help does not wait for this

        bar = progress_bar(None, "", layout="Working, {elapsed}")

        def tick() -> None:
            with bar:
                while not self._stopped.wait(TICK):
                    bar.update()

        self._stopped.clear()
        self._thread = threading.Thread(target=tick, daemon=True)
        self._thread.start()


CLOCK = Clock()
