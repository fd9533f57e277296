"""One iteration of any algorithm, on-policy or from a replay buffer, and the state to resume from."""

import copy
import math
from bisect import bisect
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from plylens.agents.matches.stakes import margin_points
from plylens.agents.network_agent import NetworkAgent
from plylens.envs.game import Game
from plylens.training.actors.actor import Actor, Experience, Horizon
from plylens.training.actors.endings import fill_targets
from plylens.training.actors.league import League
from plylens.training.actors.pools import ActorPool, RayActorPool
from plylens.training.algorithms.base import OffPolicyAlgorithm
from plylens.training.clock import clock
from plylens.training.config import Config
from plylens.training.evaluation.match import play_match
from plylens.training.hardware.detection import Hardware
from plylens.training.optimizers.learner import Learner
from plylens.training.replay import Replay

MIN_ITERATIONS = 8  # in a budget of seconds
PROMOTION_GAMES = 100
DOUBLINGS = 250_000, 3_000_000  # samples: once the easy lessons are learned, noise limits a small batch


def new_trainer(game: Game, network: nn.Module, config: Config, hardware: Hardware) -> "Trainer":
    kind = ReplayTrainer if isinstance(config.algo, OffPolicyAlgorithm) else Trainer
    return kind(game, network, config, hardware)


class Trainer:
    """Plays, and then learns from just those samples."""

    def __init__(self, game: Game, network: nn.Module, config: Config, hardware: Hardware) -> None:
        self.game, self.config, self.algo, self.hardware = game, config, config.algo, hardware
        self.rng, self.iterations, self.samples = np.random.default_rng(config.seed), 0, 0
        self.league = League(game, config, hardware.playing_device)
        self.best = network.eval()  # with dropout or batch statistics, it would not learn as it played
        """The network that plays."""
        self.league.remember(0, network)
        shares = np.array_split(range(self.algo.games), config.workers)
        self.actors = [
            Actor(self.league, len(share), stream)
            for share, stream in zip(shares, self.rng.spawn(config.workers), strict=True)
        ]
        cores, cluster = config.threads or 1, hardware.cluster
        self.pool = RayActorPool(self.actors, cores, cluster) if cluster else ActorPool(self.actors, cores)
        self.learner = Learner(game, network, self.algo, self._learner_threads)
        self.job = self.algo.jobs(self.pool, hardware)

    @property
    def agent(self) -> nn.Module:
        """The network that the run offers."""
        return self.best

    @property
    def _learner_threads(self) -> int:
        return self.pool.cores

    def iterate(self, share_done: float, deadline: float) -> dict[str, float]:
        """The run's time ends at `deadline`."""
        metrics = self._play_and_learn(share_done, deadline)
        self.iterations += 1
        self.league.remember(self.iterations, self.agent)
        return {
            "games": sum(actor.games_finished for actor in self.actors),
            "samples": self.samples,
        } | metrics

    def gather(self, parts: list[Experience]) -> Experience:
        samples, endings = (
            {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
            for tables in zip(*parts, strict=True)
        )
        self.samples += len(samples["legal"])
        return Experience(self.algo.prepare(samples), endings)

    def state(self) -> dict[str, Any]:
        """All that the rest of the run depends on, as nested arrays and JSON values."""
        return {
            "counts": [self.iterations, self.samples],
            "learner": self.learner.state(),
            "league": self.league.state(),
            "practices": [actor.state() for actor in self.actors],
            "rng": self.rng.bit_generator.state,
            "torch_rng": torch.get_rng_state(),  # for dropout in a user's module
        } | ({"cuda_rng": torch.cuda.get_rng_state()} if self.hardware.device.type == "cuda" else {})

    def restore(self, state: Mapping[str, Any]) -> None:
        self.iterations, self.samples = state["counts"]
        self.learner.restore(state["learner"])
        self.league.restore(state["league"], like=self.best)
        for actor, saved in zip(self.actors, state["practices"], strict=True):
            actor.restore(saved)
        self.rng.bit_generator.state = state["rng"]
        torch.set_rng_state(state["torch_rng"])
        if "cuda_rng" in state and self.hardware.device.type == "cuda":
            torch.cuda.set_rng_state(state["cuda_rng"])

    def _play_and_learn(self, share_done: float, deadline: float) -> dict[str, float]:
        algo, horizon = self.algo, Horizon(self.algo.moves, self._time_slice(0.5, deadline))
        collected, endings = self.gather(self.pool.play(self.job(self.best), horizon))
        samples, count = self.learner.tensors(collected), len(collected["legal"])
        if endings:
            fill_targets(samples, endings)
        orders = (
            torch.as_tensor(self.rng.permutation(count), device=self.hardware.device)
            for _ in range(algo.epochs)
        )
        minibatches = (
            rows for order in orders for rows in order.tensor_split(max(1, count // algo.batch_size))
        )
        batches = (
            {name: each.index_select(0, rows) for name, each in samples.items()} for rows in minibatches
        )
        return self._learn(batches, share_done, self._time_slice(1, deadline))

    def _learn(
        self, batches: Iterable[Mapping[str, Tensor]], share_done: float, deadline: float
    ) -> dict[str, float]:
        losses = []
        for batch in batches:
            losses.append(self.learner.descend(batch, share_done))
            if clock() > deadline:
                break
        return {name: float(np.mean([each[name] for each in losses])) for name in losses[0]}

    def _time_slice(self, share: float, deadline: float) -> float:
        """When a part of an iteration that begins now must end. However slow its game, a run has several."""
        now = clock()
        return now + share * min(deadline - now, (self.config.seconds or math.inf) / MIN_ITERATIONS)


class ReplayTrainer(Trainer):
    """Learns from the games so far while the next ones are played."""

    algo: OffPolicyAlgorithm

    def __init__(self, game: Game, network: nn.Module, config: Config, hardware: Hardware) -> None:
        super().__init__(game, network, config, hardware)
        self.replay = Replay(game, self.algo, hardware.device, roomy=hardware.trees_on_gpu)
        self._fresh = self.algo.games * self.algo.moves
        """The samples of the last iteration, which are fewer if time cut it short."""
        network.train()
        if self.algo.promote is not None:
            self.best = copy.deepcopy(network)

    @property
    def agent(self) -> nn.Module:
        """Until a network is promoted, the best is the untrained one, so the newest stands in for it."""
        if self.algo.promote is None or self.config.init:
            return self.best
        pairs = zip(self.best.parameters(), self.league.snapshots[0].network.parameters(), strict=True)
        return self.learner.network if all(a.cpu().equal(b.cpu()) for a, b in pairs) else self.best

    @property
    def _learner_threads(self) -> int:
        return self.pool.spare_cores

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "best": self.best.state_dict(),
            "replay": self.replay.state(),
            "fresh": self._fresh,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.best.load_state_dict(state["best"])
        self.replay.restore(state["replay"])
        self._fresh = state.get("fresh", self._fresh)

    def _play_and_learn(self, share_done: float, deadline: float) -> dict[str, float]:
        algo, job = self.algo, self.job(self.best)
        growth = 2 ** bisect(DOUBLINGS, self.samples) if algo.grows else 1
        if not self.replay.added:
            self._store(self.pool.play(job, Horizon(algo.moves, self._time_slice(0.5, deadline))))
        steps = max(1, algo.epochs * min(self._fresh, algo.games * algo.moves) // algo.batch_size)
        batches = (self.replay.draw(growth * algo.batch_size, self.rng) for _ in range(steps))
        horizon = Horizon(growth * algo.moves, self._time_slice(1, deadline))
        with self.pool.playing(job, horizon) as parts:
            metrics = self._learn(batches, share_done, horizon.deadline)
        self._store(parts)
        if algo.promote is not None:
            with suppress(TimeoutError):
                metrics["against_best"] = self._challenge(algo.promote, deadline + self.config.leeway)
        return metrics

    def _store(self, parts: list[Experience]) -> None:
        samples, endings = self.gather(parts)
        self.replay.add(samples)
        self._fresh = len(samples["legal"])
        if endings:
            fill_targets(self.replay.stored, endings)

    def _challenge(self, needed: float, deadline: float) -> float:
        """Play the learner against the best network so far, and promote it if it scores enough."""
        game, hardware = self.game, self.hardware
        challenger, champion = (
            self.algo.contender(NetworkAgent(game, network, 0, device=hardware.playing_device))
            for network in (self.learner.network, self.best)
        )
        result = play_match(
            game, (challenger, champion), PROMOTION_GAMES, None, self.rng, hardware.cluster, deadline
        )
        score, margin = result.score, np.array(result.mean_return - result.rival_return)
        if self.league.stakes_vary:
            score = float(margin_points(margin, self.league.mean_stake).clip(0, 1))
        if score >= needed:
            self.best.load_state_dict(self.learner.network.state_dict())
        return score
