"""Serves the requests on standard input, one thread a lane."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn

from plylens.envs.user_errors import describe_crash
from plylens.errors import PlylensError
from plylens.gui.backend import advice, kinship, reasons, referee
from plylens.gui.backend.room import Call, Dropped, Room
from plylens.gui.worker import Reply, Request

JOBS: dict[str, Callable[..., Any]] = {
    job.__name__: job
    for job in (
        *(referee.open_game, referee.show, referee.make_move, referee.choose),
        *(advice.advise, advice.evaluate, advice.review, advice.save_review),
        *(reasons.explain, reasons.suppose, kinship.fit_concepts, kinship.find_kin),
    )
}
NICENESS = 5


def serve() -> NoReturn:
    # A user's game may print or read, so the pipes move out of its way.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the window decides
    if sys.platform != "win32":
        os.nice(NICENESS)
    sending = threading.Lock()
    lanes = cache(lambda lane: ThreadPoolExecutor(1))
    newest: dict[str, Call] = {}

    def send(reply: Reply) -> None:
        message = pickle.dumps(reply)
        with sending:
            replies.write(message)
            replies.flush()

    def answer(request: Request, job: str, call: Call) -> None:
        try:
            call.check()
            send(Reply(request.number, "done", JOBS[job](call, *request.arguments)))
        except Dropped:
            send(Reply(request.number, "dropped"))
        except BaseException as error:  # a user's code may even exit
            send(Reply(request.number, "failed", _message(error)))

    def accept(request: Request) -> None:
        if request.lane in newest:
            newest[request.lane].superseded.set()
        if request.job:
            call = Call(room, lambda content: send(Reply(request.number, "partial", content)))
            newest[request.lane] = call
            lanes(request.lane).submit(answer, request, request.job, call)

    with suppress(EOFError):
        room = Room(pickle.load(requests))
        while True:
            accept(pickle.load(requests))
    os._exit(0)  # the window is gone, and no thread is worth waiting for


def _message(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, PlylensError) else describe_crash(error)


if __name__ == "__main__":
    serve()
