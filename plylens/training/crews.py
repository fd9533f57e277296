"""Who plays a run's games: this process's threads, or a Ray cluster.

The games are split into practices before any is played, so results depend on neither cores nor timing.
"""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import deepcopy
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import torch

from plylens.training.cluster import Cluster
from plylens.training.league import League
from plylens.training.practice import Practice

Job: TypeAlias = Callable[[Practice, float, AbstractContextManager], Any]
"""Plays on in a practice until a deadline at most, and holds the context while it needs a core."""

NO_WAIT = nullcontext()


class Crew(ABC):
    def __init__(self, practices: Sequence[Practice]) -> None:
        self.practices = practices

    @property
    def threads(self) -> int:
        """How many each job may use while the learner works."""
        return 1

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
        return max(1, torch.get_num_threads() // (len(self.practices) + 1))

    @contextmanager
    def playing(self, job: Job, deadline: float) -> Iterator[list[Any]]:
        """The block has a core to itself, so that it is never left to finish alone while the others idle."""
        free_cores, results = threading.Semaphore(torch.get_num_threads()), list[Any]()
        with _torch_threads(self.threads), ThreadPoolExecutor(len(self.practices)) as pool:
            with free_cores:
                pending = pool.map(lambda practice: job(practice, deadline, free_cores), self.practices)
                yield results
            results += pending

    def play(self, job: Job, deadline: float) -> list[Any]:
        if len(self.practices) > 1:
            return super().play(job, deadline)
        return [job(self.practices[0], deadline, NO_WAIT)]


class RayTasks(Crew):
    """Each task takes a practice's state along and brings the next one back, so a lost task loses nothing."""

    def __init__(self, practices: Sequence[Practice], cluster: Cluster) -> None:
        super().__init__(practices)
        self._cluster = cluster

    @contextmanager
    def playing(self, job: Job, deadline: float) -> Iterator[list[Any]]:
        task = partial(_play_elsewhere, job, self.practices[0].league, deadline - time.monotonic())
        pending = self._cluster.map(task, [(practice.state(),) for practice in self.practices])
        results: list[Any] = []
        with _torch_threads(max(1, torch.get_num_threads() - self._cluster.cores_here)):
            yield results
        for practice, (result, state) in zip(self.practices, pending, strict=True):
            practice.restore(deepcopy(state))  # arrays in the object store are read-only
            results.append(result)


def _play_elsewhere(job: Job, league: League, seconds: float, state: dict[str, Any]) -> tuple[Any, Any]:
    practice = Practice(league, len(state["seats"]), np.random.default_rng(0))
    practice.restore(state)
    return job(practice, time.monotonic() + seconds, NO_WAIT), practice.state()


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
