"""Letting a run save before Ctrl-C or a scheduler's SIGTERM ends it."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

ECHO_SECONDS = 1.0  # a scheduler may send one SIGTERM both to the group and to each process


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Hold back the first of them until the block ends, and list it meanwhile. A second gives it up."""
    received: list[int] = []
    times, handlers = [], {}
    if threading.current_thread() is threading.main_thread():
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            handlers[signal.SIGINT] = signal.getsignal(signal.SIGINT)
        if signal.getsignal(signal.SIGTERM) not in (signal.SIG_IGN, None):
            handlers[signal.SIGTERM] = signal.getsignal(signal.SIGTERM)

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def note(number: int, frame: object) -> None:
        received.append(number)
        times.append(time.monotonic())
        if number == signal.SIGINT:
            restore()
        elif times[-1] - times[0] > ECHO_SECONDS:
            raise SystemExit(128 + number)
        again = b" Press Ctrl-C again to give it up." * (number == signal.SIGINT)
        os.write(2, b"\nFinishing this iteration, then saving.%s\n" % again)

    for number in handlers:
        signal.signal(number, note)
    try:
        yield received
    finally:
        restore()
    if received and handlers[signal.Signals(received[0])] == signal.SIG_DFL:
        raise SystemExit(128 + received[0])  # unlike the signal itself, this lets Ray and files be closed
    if received:
        signal.raise_signal(received[0])
