"""The window's end of the worker process.

Requests travel in lanes, which the worker serves side by side. In each lane the newest request wins, and
replies to older ones are dropped. A request carries all that it needs, so the worker can always be replaced.
"""

import itertools
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import IO, Any, Literal, NamedTuple

import cloudpickle

from plylens.errors import PlylensError
from plylens.gui.records import UserObjects

STUCK_SECONDS = 3.0
CRASHED = "The game or an agent crashed the process that runs them. Your game is unharmed."


class Request(NamedTuple):
    lane: str
    number: int
    job: str | None
    """None only cancels the lane's work."""
    arguments: tuple[Any, ...] = ()
    """The game's `Setup`, then the job's own."""


class Reply(NamedTuple):
    number: int
    kind: Literal["partial", "done", "failed", "dropped"]
    content: Any = None


class Waiting(NamedTuple):
    request: Request
    on_reply: Callable[[Any], object]
    on_error: Callable[[str], object]


@dataclass
class Link:
    """One process, with the lanes of its unfinished requests, and when each was sent or last heard of."""

    process: subprocess.Popen[bytes]
    outbox: SimpleQueue[bytes | None] = field(default_factory=SimpleQueue)
    heard: dict[int, tuple[str, float]] = field(default_factory=dict)


class Worker:
    """Callbacks run in `deliver`, on the thread that calls it. Another calls `notify` when it is due."""

    def __init__(self, objects: UserObjects | None = None) -> None:
        self.objects = objects or UserObjects()
        try:
            self._pickled_objects = cloudpickle.dumps(self.objects)
        except Exception as error:
            raise PlylensError(
                f"The window cannot copy your objects to its worker process: {error}."
            ) from error
        self.notify: Callable[[], object] = lambda: None
        self._numbers = itertools.count()
        self._waiting: dict[str, Waiting] = {}
        self._inbox: SimpleQueue[tuple[Link, Reply | None]] = SimpleQueue()
        self._link: Link | None = self._start()

    def ask(
        self,
        lane: str,
        job: str,
        *arguments: Any,
        then: Callable[[Any], object],
        failed: Callable[[str], object],
    ) -> None:
        request = Request(lane, next(self._numbers), job, arguments)
        self._waiting[lane] = Waiting(request, then, failed)
        self._send(request)

    def cancel(self, *lanes: str) -> None:
        for lane in lanes:
            if self._waiting.pop(lane, None) and self._link:
                self._link.outbox.put(pickle.dumps(Request(lane, next(self._numbers), None)))

    def busy(self, *lanes: str) -> bool:
        """Whether any of the lanes, by default any at all, awaits its last reply."""
        return bool(self._waiting.keys() & lanes if lanes else self._waiting)

    def deliver(self) -> None:
        """Hand over the replies that have come."""
        with suppress(Empty):
            while True:
                self._hand_over(*self._inbox.get_nowait())

    def replace_if_stuck(self, *lanes: str) -> None:
        """Work that hangs keeps its lane for ever. If unwanted work in these lanes, or in any, has long been
        silent, take the wanted requests to a new process.
        """
        waiting, deadline = self._waiting, time.monotonic() - STUCK_SECONDS
        wanted = {each.request.number for each in waiting.values()}
        unfinished = self._link.heard if self._link else {}
        if any(
            number not in wanted and lane in (lanes or [lane]) and when < deadline
            for number, (lane, when) in unfinished.items()
        ):
            self.close()
            self._waiting = waiting
            for each in waiting.values():
                self._send(each.request)

    def close(self) -> None:
        """Stop all work at once. The next request starts a new process."""
        link, self._link, self._waiting = self._link, None, {}
        if link:
            link.process.kill()
            link.outbox.put(None)

    def _hand_over(self, link: Link, reply: Reply | None) -> None:
        if link is not self._link:
            return
        if reply is None:
            waiting = list(self._waiting.values())
            self.close()
            for each in waiting:
                each.on_error(CRASHED)
            return
        lane, _ = link.heard.pop(reply.number)
        if reply.kind == "partial":
            link.heard[reply.number] = lane, time.monotonic()
        if (wanted := self._waiting.get(lane)) and wanted.request.number == reply.number:
            if reply.kind != "partial":
                del self._waiting[lane]
            callback = wanted.on_error if reply.kind == "failed" else wanted.on_reply
            callback(reply.content)

    def _send(self, request: Request) -> None:
        link = self._link = self._link or self._start()
        link.heard[request.number] = request.lane, time.monotonic()
        link.outbox.put(pickle.dumps(request))

    def _start(self) -> Link:
        spare_cores = str(max(1, (os.cpu_count() or 1) - 1))  # one is left for the window
        settings = {"OMP_NUM_THREADS": spare_cores, "TQDM_DISABLE": "1"} | dict(os.environ)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "plylens.gui.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=settings | {"PYTHONPATH": os.pathsep.join(each or os.curdir for each in sys.path)},
        )
        link = Link(process)
        link.outbox.put(pickle.dumps(self._pickled_objects))
        threading.Thread(target=_write, args=(link, process.stdin), daemon=True).start()
        threading.Thread(target=self._read, args=(link, process.stdout), daemon=True).start()
        return link

    def _read(self, link: Link, pipe: IO[bytes]) -> None:
        with suppress(Exception), pipe:  # the pipe has closed, or a reply cannot be read
            while True:
                self._inbox.put((link, pickle.load(pipe)))
                self.notify()
        link.process.kill()
        link.process.wait()
        self._inbox.put((link, None))
        self.notify()


def _write(link: Link, pipe: IO[bytes]) -> None:
    with suppress(OSError), pipe:
        for message in iter(link.outbox.get, None):
            pipe.write(message)
            pipe.flush()
