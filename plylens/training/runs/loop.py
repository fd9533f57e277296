"""Iterating until the budget is spent, measuring and saving along the way."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from torch import nn
from tqdm import tqdm

from plylens.envs.game import CompiledOrPlain
from plylens.errors import PlylensError
from plylens.training.clock import clock
from plylens.training.evaluation.baselines import BaselineEvaluation
from plylens.training.runs.folder import RunFolder
from plylens.training.runs.metrics import Metrics, status
from plylens.training.runs.signals import deferred_signals
from plylens.training.trainer import MIN_ITERATIONS, Trainer

EVALUATIONS = CompiledOrPlain(20, 8)  # over a run
MAX_SAVING_SHARE, MAX_EVALUATION_SHARE = 0.02, 0.1  # of the time
HOPELESS_GAMES = 1000  # between players, all cut off without a result
BAR = "training {percentage:3.0f}%|{bar:16}| {elapsed}<{remaining}{postfix}"


@dataclass(frozen=True)
class Progress:
    """What `on_iteration` is told."""

    iteration: int
    seconds: float
    metrics: dict[str, float]
    """The iteration's line of metrics.jsonl. Only some lines have the strength against baselines."""
    network: nn.Module
    """The network as it is now. Look at it, or copy it, but leave it unchanged."""


Callback: TypeAlias = Callable[[Progress], object]


def run_loop(trainer: Trainer, run: RunFolder, began: float | None, on_iteration: Callback | None) -> None:
    """Go on from the last checkpoint. The time since `began`, or from now, counts against the budget."""
    with deferred_signals() as signals, run.claimed():
        run.resume(trainer)
        with closing(Metrics(run.path, run.iterations, tensorboard=run.config.tensorboard)) as metrics:
            loop, stop = (
                _Loop(trainer, run, metrics, (clock() if began is None else began) - run.seconds),
                False,
            )
            with tqdm(total=1.0, initial=loop.done, bar_format=BAR, disable=None) as bar:
                while not (stop or loop.done == 1 or signals or _is_hopeless(trainer)):
                    loop.save_if_due()
                    progress = loop.iterate()
                    bar.set_postfix_str(status(metrics.latest), refresh=False)
                    bar.update(loop.done - bar.n)
                    answer = on_iteration and on_iteration(progress)
                    stop = answer is True or answer is np.True_  # one that logs may return any number
                loop.save()
    if not _can_learn(trainer):
        raise PlylensError(
            f"No game of {run.game} ended or paid anything within max_moves={run.game.rules.max_moves}, so "
            "there is nothing to learn, and no agent. Set s.over in step, or raise max_moves or the budget."
        )


class _Loop:
    def __init__(self, trainer: Trainer, run: RunFolder, metrics: Metrics, began: float) -> None:
        self._trainer, self._run, self._metrics, self._config = trainer, run, metrics, run.config
        self._began, self._resumed, self._seconds, self._next_save = began, clock(), run.seconds, -math.inf
        self._budget = run.config.seconds or math.inf
        self._evaluate = BaselineEvaluation(run.game, run.config.leeway)

    @property
    def done(self) -> float:
        return self._config.share_done(self._trainer.iterations, self._seconds)

    def iterate(self) -> Progress:
        trainer, done, started = self._trainer, self.done, clock()
        end = self._budget - self._evaluate.latest_seconds  # the last evaluation is within the budget too
        losses = trainer.iterate(done, self._began + end)
        seconds, took = clock() - self._began, clock() - started
        # Where even the shortest iteration is long, another would only overrun.
        overrun = took / 2 if took > 1.5 * self._budget / MIN_ITERATIONS else 0
        self._seconds = max(seconds, self._budget) if seconds + overrun >= end else seconds
        line = {"iteration": trainer.iterations, "seconds": round(seconds, 3)} | losses
        count = EVALUATIONS.of(trainer.game)
        due = trainer.iterations == 1 or int(self.done * count) > int(done * count)
        costly = self._config.seconds and self._evaluate.seconds > MAX_EVALUATION_SHARE * (
            clock() - self._resumed
        )
        if self.done == 1 or (due and not costly):
            line |= self._evaluate(trainer.agent)
        self._metrics.add(line)
        return Progress(trainer.iterations, seconds, line, trainer.agent)

    def save_if_due(self) -> None:
        if clock() >= self._next_save and self._budget - self._seconds > self._config.save_seconds:
            self.save()

    def save(self) -> None:
        if not self._trainer.iterations:
            return
        started, interval = clock(), self._config.save_seconds
        self._run.save(self._trainer, self._seconds, trained=_can_learn(self._trainer))
        if self._trainer.iterations > 1 or self.done == 1:  # one point is no curve
            self._metrics.draw(f"{self._run.game}, {self._config.algo.name}")
        self._next_save = clock() + (interval and max(interval, (clock() - started) / MAX_SAVING_SHARE))


def _can_learn(trainer: Trainer) -> bool:
    """Whether the game has shown any result, or the network was trained before."""
    ends = trainer.game.playthroughs.ends
    random_results = ends["over"].any() or ends["returns"].any()
    return bool(any(actor.has_results for actor in trainer.actors) or random_results or trainer.config.init)


def _is_hopeless(trainer: Trainer) -> bool:
    games = sum(actor.games_finished for actor in trainer.actors)
    return trainer.game.players > 1 and games >= HOPELESS_GAMES and not _can_learn(trainer)
