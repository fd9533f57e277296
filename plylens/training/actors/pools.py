"""Where a run's actors play: on this process's threads, or on a Ray cluster.

The games are split among the actors before any is played, so results depend on neither cores nor timing.
"""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from plylens.agents.networks.threads import in_background
from plylens.training.actors.actor import Actor, Experience, Horizon, Job
from plylens.training.actors.league import League
from plylens.training.clock import clock
from plylens.training.cluster.tasks import Cluster


class ActorPool:
    """Kernels and torch release the GIL, so plain threads fill every core."""

    def __init__(self, actors: Sequence[Actor], cores: int) -> None:
        self.actors, self.cores = actors, cores
        self.threads = max(1, cores // (len(actors) + 1))
        """How many each actor may use while the learner works."""
        self.spare_cores = max(1, cores - self.threads * len(actors))

    @contextmanager
    def playing(self, job: Job, horizon: Horizon) -> Iterator[list[Experience]]:
        """Have every actor do the job while the block runs. Their experience is listed when it ends.

        The block has a core to itself, so that it is never left to finish alone while the others idle.
        """
        horizon, results = horizon._replace(core=threading.Semaphore(self.cores)), list[Experience]()
        pending: list[Future] = []
        try:
            with horizon.core:
                pending += [in_background(partial(actor.play, job, horizon)) for actor in self.actors]
                yield results
        except Exception:
            wait(pending)  # a thread in a library's code could crash the interpreter as it exits
            raise
        wait(pending)
        results += [each.result() for each in pending]

    def play(self, job: Job, horizon: Horizon) -> list[Experience]:
        if len(self.actors) == 1 and type(self) is ActorPool:
            return [self.actors[0].play(job, horizon)]
        with self.playing(job, horizon) as results:
            return results


class RayActorPool(ActorPool):
    """Each task takes an actor's state along and brings the next one back, so a lost task loses nothing."""

    def __init__(self, actors: Sequence[Actor], cores: int, cluster: Cluster) -> None:
        super().__init__(actors, cores)
        self._cluster, self.threads, self.spare_cores = cluster, 1, max(1, cores - cluster.cores_here)

    @contextmanager
    def playing(self, job: Job, horizon: Horizon) -> Iterator[list[Experience]]:
        task = partial(_play_elsewhere, job, self.actors[0].league, horizon.moves, horizon.deadline - clock())
        pending = self._cluster.map(task, [(actor.state(),) for actor in self.actors])
        yield (results := list[Experience]())
        for actor, (result, state) in zip(self.actors, pending, strict=True):
            actor.restore(deepcopy(state))  # arrays in the object store are read-only
            results.append(result)


def _play_elsewhere(job: Job, league: League, moves: int, seconds: float, state: dict[str, Any]) -> tuple:
    actor = Actor(league, len(state["seats"]), np.random.default_rng(0))
    actor.restore(state)
    return actor.play(job, Horizon(moves, clock() + seconds)), actor.state()
