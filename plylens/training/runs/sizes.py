"""Rehearsing a run, and fitting its default sizes to a game or a network that they would not suit."""

import copy
from collections.abc import Callable
from functools import partial
from timeit import timeit
from typing import Any

import numpy as np
from torch import nn

from plylens.agents.networks.devices import CPU, device_of
from plylens.envs.game import Game
from plylens.training.actors.actor import Actor, Horizon
from plylens.training.clock import clock
from plylens.training.config import Config
from plylens.training.hardware.detection import Hardware
from plylens.training.optimizers.gradients import activation_bytes
from plylens.training.replay import sample_bytes
from plylens.training.trainer import DOUBLINGS, new_trainer

PLAYING_BYTES, LEARNING_BYTES = 600 * 2**20, 300 * 2**20  # with torch and the replay buffer, under 2 GB
COPIES = 3  # of an iteration's samples, as they are gathered
MIN_BATCH, TRIAL_PLIES = 32, 4


class Rehearsal:
    """Two moves in a few games, and a gradient. That compiles the kernels, and meets most errors."""

    def __init__(self, game: Game, network: nn.Module, config: Config, hardware: Hardware) -> None:
        self._game, self._config = game, config
        trainer = new_trainer(
            game, copy.deepcopy(network), config.changed(games=2 * config.workers), hardware
        )
        self._league, self._learner, self._job = trainer.league, trainer.learner, trainer.job(trainer.best)
        self._samples = trainer.gather(trainer.pool.play(self._job, Horizon(2))).samples
        self._learn(8)
        self._learner.state()  # makes the optimisers

    def fitted_sizes(self, cluster_cores: int) -> dict[str, Any]:
        """The settings that must shrink, for the run to keep to its memory and to its `seconds`."""
        game, config, algo = self._game, self._config, self._config.algo
        machines, sample = max(1, cluster_cores // 2), sample_bytes(self._samples)
        playing, row = COPIES * algo.moves * (sample + 2 * game.dtype.itemsize), COPIES * sample
        if device_of(self._learner.network) == CPU:  # a GPU holds its activations itself
            row += activation_bytes(game, self._learner.network)
        whole = min(algo.batch_size, algo.games * algo.moves)
        games = _halved(algo.games, machines * PLAYING_BYTES / (algo.bytes_a_game(game) + playing))
        rows = _halved(whole, LEARNING_BYTES / row)
        if config.seconds and not cluster_cores:
            games, rows = (
                _affordable(games, config.leeway, self._play),
                _affordable(rows, config.leeway, self._learn),
            )
        sizes: dict[str, Any] = {"games": games}
        if rows < whole and "batch_size" in algo.values():
            sizes["batch_size"] = min(whole, max(MIN_BATCH, rows))
        elif rows < whole:  # its batch is all of its samples
            sizes["games"] = _halved(games, rows / algo.moves)
        grown = 2 ** len(DOUBLINGS) * (games * playing / machines + rows * row)
        if grown + games * algo.bytes_a_game(game) / machines > 2 * (PLAYING_BYTES + LEARNING_BYTES):
            sizes["grows"] = False
        return {name: size for name, size in sizes.items() if size != algo.values().get(name, size)}

    def _play(self, games: int) -> None:
        actor = Actor(self._league, games, rng := np.random.default_rng(0))
        actor.positions = self._game.wander(actor.positions, TRIAL_PLIES, rng)  # equal ones would share work
        actor.play(self._job, Horizon(1))

    def _learn(self, count: int) -> None:
        rows = np.arange(count) % len(self._samples["legal"])
        self._learner.differentiate(
            self._learner.tensors({name: each[rows] for name, each in self._samples.items()})
        )


def _affordable(size: int, limit: float, work: Callable[[int], None]) -> int:
    """Time ever larger amounts of work, until one shows how much takes `limit` seconds."""
    trial = min(2, size)
    while True:
        seconds = timeit(partial(work, trial), timer=clock, number=1)
        if seconds > limit / 4:  # it may have been a first call, or a busy moment
            seconds = min(seconds, timeit(partial(work, trial), timer=clock, number=1))
        if (most := trial * limit / max(seconds, 1e-6)) >= size or seconds > limit / 4:
            return _halved(size, most)
        trial *= 4


def _halved(size: int, most: float) -> int:
    while size > max(1, most):
        size //= 2
    return size
