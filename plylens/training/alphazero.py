"""AlphaZero: play against yourself with search, then teach the network what the search found."""

import copy
from dataclasses import dataclass

import numpy as np
from torch import nn

from plylens.agents.neural import NetworkAgent
from plylens.envs.game import Game
from plylens.training.arena import match
from plylens.training.learner import Learner
from plylens.training.replay import Replay
from plylens.training.settings import TrainSettings
from plylens.training.workers import Workers

MOVES_AN_ITERATION = 16  # in each game
REUSE = 3  # how many times a position is learned from, on average
PROMOTION_GAMES = 100


@dataclass(frozen=True)
class Iteration:
    """What one round of self-play and learning did."""

    games: int
    positions: int
    policy_loss: float
    value_loss: float
    challenge: float | None
    """The new network's score against the best so far, if it had to earn promotion."""


class AlphaZero:
    def __init__(
        self, game: Game, network: nn.Module, settings: TrainSettings, rng: np.random.Generator
    ) -> None:
        self.game, self.settings, self.rng = game, settings, rng
        self.learner, self.replay, self.workers = (
            Learner(game, network),
            Replay(game),
            Workers(game, settings, rng),
        )
        self.best = network if settings.promote is None else copy.deepcopy(network)
        """The network that plays, and that the run saves."""

    def iterate(self, share_done: float) -> Iteration:
        settings, games_before = self.settings, self.workers.games_finished
        samples = self.workers.play(self.best, MOVES_AN_ITERATION)
        self.replay.add(samples)

        learning_rate = settings.learning_rate * min(1.0, 2 * (1 - share_done))
        steps = max(1, REUSE * len(samples.positions) // settings.batch_size)
        batches = (self.replay.draw(settings.batch_size, self.rng) for _ in range(steps))
        policy_loss, value_loss = np.mean(
            [self.learner.step(batch, learning_rate) for batch in batches], axis=0
        )

        challenge = None if settings.promote is None else self._challenge(settings.promote)
        games = self.workers.games_finished - games_before
        return Iteration(games, len(samples.positions), float(policy_loss), float(value_loss), challenge)

    def _challenge(self, needed: float) -> float:
        """Play the learner against the best network so far, and promote it if it scores enough."""
        challenger, champion = (
            NetworkAgent(self.game, network, self.settings.simulations)
            for network in (self.learner.network, self.best)
        )
        score = match(self.game, challenger, champion, games=PROMOTION_GAMES, seed=self.rng).score
        if score >= needed:
            self.best = challenger.network
        return score
