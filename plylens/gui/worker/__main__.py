"""Serves the requests on standard input, one thread a lane."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any, NoReturn

from plylens.envs.user_errors import describe_crash
from plylens.errors import PlylensError
from plylens.gui.worker.client import Reply, Request
from plylens.gui.worker.context import Dropped, JobContext, ModelCache
from plylens.gui.worker.jobs import analysis, concepts, explanation, motifs, play, review

JOBS: dict[str, Callable[..., Any]] = {
    job.__name__: job
    for job in (
        *(play.open_game, play.show, play.make_move, play.choose),
        *(analysis.analyze, analysis.evaluate, review.review, review.accuracy, review.save_review),
        *(explanation.explain, explanation.what_if, concepts.fit_concepts, concepts.match_concept),
        *(motifs.fit_motifs, motifs.match_motifs, motifs.show_puzzle, motifs.explain_puzzle),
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
    newest: dict[str, JobContext] = {}

    def send(*reply: Any) -> None:
        message = pickle.dumps(Reply(*reply))
        with sending:
            replies.write(message)
            replies.flush()

    def run(request: Request, job: str, context: JobContext) -> None:
        try:
            context.check()
            send(request.number, "done", JOBS[job](context, *request.arguments[1:]))
        except Dropped:
            send(request.number, "dropped")
        except BaseException as error:  # a user's code may even exit
            send(request.number, "failed", _message(error))

    with suppress(EOFError):
        models = ModelCache(pickle.load(requests))
        while request := pickle.load(requests):
            if request.lane in newest:
                newest[request.lane].superseded.set()
            if request.job:
                context = JobContext(models, request.arguments[0], partial(send, request.number, "partial"))
                newest[request.lane] = context
                lanes(request.lane).submit(run, request, request.job, context)
    os._exit(0)  # the window is gone, and no thread is worth waiting for


def _message(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, PlylensError) else describe_crash(error)


if __name__ == "__main__":
    serve()
