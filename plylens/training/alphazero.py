"""AlphaZero: play with search, then teach the network what the search found."""

import copy
from bisect import bisect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from torch import Tensor, nn

from plylens.agents.neural import NetworkAgent
from plylens.agents.search.algorithms import Puct
from plylens.envs.game import Game
from plylens.training.arena import play_match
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

    def play_and_learn(self, learning_rate: float, deadline: float) -> dict[str, float]:
        """Learn from the games so far while the next ones are played."""
        recipe = self.recipe
        growth = 2 ** bisect(DOUBLINGS, self.samples) if recipe.grows else 1
        if not self.replay.added:
            with self._playing(recipe.moves, deadline):
                pass
        steps = max(1, recipe.epochs * recipe.games * recipe.moves // recipe.batch_size)
        with self._playing(growth * recipe.moves, deadline):
            batches = (self.replay.draw(growth * recipe.batch_size, self.rng) for _ in range(steps))
            losses = [self.learn(batch, learning_rate) for batch in batches]
        figures = dict(zip(("policy_loss", "value_loss"), np.mean(losses, axis=0).tolist(), strict=True))
        return (
            figures if recipe.promote is None else figures | {"against_best": self._challenge(recipe.promote)}
        )

    @contextmanager
    def _playing(self, moves: int, deadline: float) -> Iterator[None]:
        with self.crew.playing(self.searchers.job(self.best, moves), deadline) as parts:
            yield
        samples = Samples(*map(np.concatenate, zip(*parts, strict=True)))
        self.replay.add(samples)
        self.samples += len(samples.legal)

    def learn(self, batch: list[Tensor], learning_rate: float) -> tuple[float, float]:
        observations, legal, policy, targets = batch
        log_policy, values = self.learner.predict(observations, legal)
        policy_loss, value_loss = -(policy * log_policy).sum(dim=1).mean(), (values - targets).square().mean()
        self.learner.descend(policy_loss + value_loss, learning_rate)
        return policy_loss.item(), value_loss.item()

    def _challenge(self, needed: float) -> float:
        """Play the learner against the best network so far, and promote it if it scores enough.

        Proofs are off, since they would hide the difference between the networks.
        """
        game, recipe, hardware = self.game, self.recipe, self.hardware
        challenger, champion = (
            NetworkAgent(
                game, network, recipe.simulations, Puct(proofs=False), device=hardware.playing_device
            )
            for network in (self.learner.network, self.best)
        )
        score = play_match(
            game, (challenger, champion), PROMOTION_GAMES, None, self.rng, hardware.cluster
        ).score
        if score >= needed:
            self.best.load_state_dict(challenger.network.state_dict())
        return score

    def state(self) -> dict[str, Any]:
        return super().state() | {"best": self.best.state_dict(), "replay": self.replay.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.best.load_state_dict(state["best"])
        self.replay.restore(state["replay"])
