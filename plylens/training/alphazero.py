"""AlphaZero: play with search, then teach the network what the search found."""

import copy
from bisect import bisect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from torch import Tensor, nn

from plylens.agents.network_agent import NetworkAgent
from plylens.agents.search.policies import Puct
from plylens.envs.game import Game
from plylens.training.actors.pools import Job
from plylens.training.clock import clock
from plylens.training.evaluation.match import play_match
from plylens.training.evaluation.stakes import margin_points
from plylens.training.hardware import Hardware
from plylens.training.recipe import Recipe
from plylens.training.replay import Replay, Samples
from plylens.training.searchers import CpuSearchers, GpuSearchers
from plylens.training.trainer import Trainer

PROMOTION_GAMES = 100
DOUBLINGS = 250_000, 3_000_000  # samples: once the easy lessons are learned, noise limits a small batch


class AlphaZero(Trainer):
    def __init__(self, game: Game, network: nn.Module, recipe: Recipe, hardware: Hardware) -> None:
        super().__init__(game, network, recipe, hardware)
        self.replay = Replay(game, hardware.device, roomy=hardware.trees_on_gpu)
        self.searchers = (
            GpuSearchers(self.crew, network)
            if hardware.trees_on_gpu
            else CpuSearchers(self.crew, hardware.playing_device)
        )
        if recipe.promote is not None:
            self.best = copy.deepcopy(network)
        self._last_played = recipe.games * recipe.moves

    @property
    def agent(self) -> nn.Module:
        """Until a network is promoted, the best is the untrained one, so the newest stands in for it."""
        if self.recipe.promote is None or self.recipe.init:
            return self.best
        untrained = self.league.snapshots[0].network.parameters()
        promoted = any(
            not a.cpu().equal(b.cpu()) for a, b in zip(self.best.parameters(), untrained, strict=True)
        )
        return self.best if promoted else self.learner.network

    def job(self, moves: int) -> Job:
        return self.searchers.job(self.best, moves)

    def play_and_learn(self, learning_rate: float, deadline: float) -> dict[str, float]:
        """Learn from the games so far while the next ones are played."""
        recipe, losses = self.recipe, []
        growth = 2 ** bisect(DOUBLINGS, self.samples) if recipe.grows else 1
        if not self.replay.added:
            with self._playing(recipe.moves, self.share_of_time(0.5, deadline)):
                pass
        fresh, pause = min(self._last_played, recipe.games * recipe.moves), self.share_of_time(1, deadline)
        with self._playing(growth * recipe.moves, pause):
            for _ in range(max(1, recipe.epochs * fresh // recipe.batch_size)):
                losses.append(
                    self.learn(self.replay.draw(growth * recipe.batch_size, self.rng), learning_rate)
                )
                if clock() > pause:
                    break
        figures = dict(zip(("policy_loss", "value_loss"), np.mean(losses, axis=0).tolist(), strict=True))
        if recipe.promote is not None:
            with suppress(TimeoutError):
                figures["against_best"] = self._challenge(recipe.promote, deadline + recipe.leeway)
        return figures

    @contextmanager
    def _playing(self, moves: int, deadline: float) -> Iterator[None]:
        with self.crew.playing(self.job(moves), deadline) as parts:
            yield
        samples = Samples(*map(np.concatenate, zip(*parts, strict=True)))
        self.replay.add(samples)
        self._last_played = len(samples.legal)
        self.samples += self._last_played

    def learn(self, batch: list[Tensor], learning_rate: float) -> list[float]:
        return self.learner.descend(_losses, batch, learning_rate, self.crew.learner_threads)

    def _challenge(self, needed: float, deadline: float) -> float:
        """Play the learner against the best network so far, and promote it if it scores enough.

        Proofs are off, since they would hide the difference between the networks.
        """
        game, recipe, cluster = self.game, self.recipe, self.hardware.cluster
        challenger, champion = (
            NetworkAgent(
                game, network, recipe.simulations, Puct(proofs=False), device=self.hardware.playing_device
            )
            for network in (self.learner.network, self.best)
        )
        result = play_match(game, (challenger, champion), PROMOTION_GAMES, None, self.rng, cluster, deadline)
        score = result.score
        if self.league.stakes_vary:
            margin = np.array(result.mean_return - result.rival_return)
            score = float(margin_points(margin, self.league.mean_stake).clip(0, 1))
        if score >= needed:
            self.best.load_state_dict(challenger.network.state_dict())
        return score

    def state(self) -> dict[str, Any]:
        return super().state() | {"best": self.best.state_dict(), "replay": self.replay.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.best.load_state_dict(state["best"])
        self.replay.restore(state["replay"])


def _losses(log_policy: Tensor, values: Tensor, policy: Tensor, targets: Tensor) -> list[Tensor]:
    policy_loss, value_loss = -(policy * log_policy).sum(dim=1).mean(), (values - targets).square().mean()
    return [policy_loss + value_loss, policy_loss, value_loss]
