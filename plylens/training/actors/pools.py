"""Who plays a run's games: this process's threads, or a Ray cluster.

The games are split into practices before any is played, so results depend on neither cores nor timing.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import deepcopy
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from plylens.training.actors.actor import Practice
from plylens.training.actors.league import League
from plylens.training.clock import clock
from plylens.training.cluster.tasks import Cluster

Job: TypeAlias = Callable[[Practice, float, AbstractContextManager], Any]
"""Plays on in a practice until a deadline at most, and holds the context while it needs a core."""

NO_WAIT = nullcontext()


class Crew(ABC):
    def __init__(self, practices: Sequence[Practice], cores: int) -> None:
        self.practices, self.cores = practices, cores

    @property
    def threads(self) -> int:
        """How many each job may use while the learner works."""
        return 1

    @property
    @abstractmethod
    def learner_threads(self) -> int:
        """How many that leaves for the learner."""

    @abstractmethod
    def playing(self, job: Job, deadline: float) -> AbstractContextManager[list[Any]]:
        """Do the job in every practice while the block runs. The results are listed when it ends."""

    def play(self, job: Job, deadline: float) -> list[Any]:
        with self.playing(job, deadline) as results:
            return results


class Threads(Crew):
    """Kernels and torch release the GIL, so plain threads fill every core."""

    @property
    def threads(self) -> int:
        return max(1, self.cores // (len(self.practices) + 1))

    @property
    def learner_threads(self) -> int:
        return max(1, self.cores - self.threads * len(self.practices))

    @contextmanager
    def playing(self, job: Job, deadline: float) -> Iterator[list[Any]]:
        """The block has a core to itself, so that it is never left to finish alone while the others idle."""
        free_cores, results = threading.Semaphore(self.cores), list[Any]()
        with free_cores:
            pending = [_in_background(partial(job, each, deadline, free_cores)) for each in self.practices]
            yield results
        results += [each.result() for each in pending]

    def play(self, job: Job, deadline: float) -> list[Any]:
        if len(self.practices) > 1:
            return super().play(job, deadline)
        return [job(self.practices[0], deadline, NO_WAIT)]


class RayTasks(Crew):
    """Each task takes a practice's state along and brings the next one back, so a lost task loses nothing."""

    def __init__(self, practices: Sequence[Practice], cores: int, cluster: Cluster) -> None:
        super().__init__(practices, cores)
        self._cluster = cluster

    @property
    def learner_threads(self) -> int:
        return max(1, self.cores - self._cluster.cores_here)

    @contextmanager
    def playing(self, job: Job, deadline: float) -> Iterator[list[Any]]:
        task = partial(_play_elsewhere, job, self.practices[0].league, deadline - clock())
        pending = self._cluster.map(task, [(practice.state(),) for practice in self.practices])
        results: list[Any] = []
        yield results
        for practice, (result, state) in zip(self.practices, pending, strict=True):
            practice.restore(deepcopy(state))  # arrays in the object store are read-only
            results.append(result)


def _play_elsewhere(job: Job, league: League, seconds: float, state: dict[str, Any]) -> tuple[Any, Any]:
    practice = Practice(league, len(state["seats"]), np.random.default_rng(0))
    practice.restore(state)
    return job(practice, clock() + seconds, NO_WAIT), practice.state()


def _in_background(work: Callable[[], Any]) -> Future:
    """Unlike a pool's thread, a daemon in an endless rule is not waited for after Ctrl-C."""
    future: Future = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
