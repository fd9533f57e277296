"""What the learning algorithms have in common: a network, opponents, games, and a state to resume from."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from plylens.envs.game import Game
from plylens.training.actors.actor import Practice
from plylens.training.actors.league import League
from plylens.training.actors.pools import Job, RayTasks, Threads
from plylens.training.clock import clock
from plylens.training.hardware import Hardware
from plylens.training.optimizers.learner import Learner
from plylens.training.recipe import Recipe

MIN_ITERATIONS = 8


class Trainer(ABC):
    def __init__(self, game: Game, network: nn.Module, recipe: Recipe, hardware: Hardware) -> None:
        self.game, self.recipe, self.hardware = game, recipe, hardware
        self.rng = np.random.default_rng(recipe.seed)
        self.learner, self.league = Learner(game, network), League(game, recipe, hardware.playing_device)
        self.best = network
        """The network that plays."""
        self.iterations = self.samples = 0
        self.league.remember(0, network)
        shares = np.array_split(range(recipe.games), recipe.workers)
        self.practices = [
            Practice(self.league, len(share), stream)
            for share, stream in zip(shares, self.rng.spawn(recipe.workers), strict=True)
        ]
        cores, cluster = recipe.threads or 1, hardware.cluster
        self.crew = RayTasks(self.practices, cores, cluster) if cluster else Threads(self.practices, cores)

    @property
    def agent(self) -> nn.Module:
        """The network that the run offers."""
        return self.best

    @property
    def has_results(self) -> bool:
        return any(practice.has_results for practice in self.practices)

    @abstractmethod
    def job(self, moves: int) -> Job:
        """How the best network makes so many moves in each game of a practice."""

    @abstractmethod
    def play_and_learn(self, learning_rate: float, deadline: float) -> dict[str, float]:
        """Do one iteration, add to `samples`, and return its figures. The run's time ends at `deadline`."""

    def share_of_time(self, share: float, deadline: float) -> float:
        """When a part of an iteration that begins now must end. However slow its game, a run has several."""
        now = clock()
        return now + share * min(deadline - now, (self.recipe.seconds or math.inf) / MIN_ITERATIONS)

    def iterate(self, share_done: float, deadline: float) -> dict[str, float]:
        figures = self.play_and_learn(self.recipe.learning_rate * min(1.0, 2 * (1 - share_done)), deadline)
        self.iterations += 1
        self.league.remember(self.iterations, self.agent)
        games = sum(practice.games_finished for practice in self.practices)
        return {"games": games, "samples": self.samples} | figures

    def state(self) -> dict[str, Any]:
        """All that the rest of the run depends on, as nested arrays and JSON values."""
        return {
            "counts": [self.iterations, self.samples],
            "learner": self.learner.state(),
            "league": self.league.state(),
            "practices": [practice.state() for practice in self.practices],
            "rng": self.rng.bit_generator.state,
            "torch_rng": torch.get_rng_state(),  # for dropout in a user's module
        } | ({"cuda_rng": torch.cuda.get_rng_state()} if self.hardware.device.type == "cuda" else {})

    def restore(self, state: Mapping[str, Any]) -> None:
        self.iterations, self.samples = state["counts"]
        self.learner.restore(state["learner"])
        self.league.restore(state["league"], like=self.best)
        for practice, saved in zip(self.practices, state["practices"], strict=True):
            practice.restore(saved)
        self.rng.bit_generator.state = state["rng"]
        torch.set_rng_state(state["torch_rng"])
        if "cuda_rng" in state and self.hardware.device.type == "cuda":
            torch.cuda.set_rng_state(state["cuda_rng"])
