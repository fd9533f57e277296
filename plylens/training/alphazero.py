"""AlphaZero: play against yourself with search, then teach the network what the search found."""

import copy
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import nn

from plylens.agents.neural import NetworkAgent
from plylens.agents.search.algorithms import Gumbel, Puct
from plylens.envs.game import Game
from plylens.training.arena import match
from plylens.training.learner import Learner
from plylens.training.replay import Replay
from plylens.training.settings import TrainSettings
from plylens.training.workers import Workers

MOVES_AN_ITERATION = 16  # in each game
PROMOTION_GAMES = 100


class Pace(NamedTuple):
    games: int
    simulations: int
    batch_size: int
    reuse: int  # how many times a sample is learned from, on average


COMPILED_PACE = Pace(games=512, simulations=32, batch_size=1024, reuse=3)
PLAIN_PACE = Pace(games=16, simulations=16, batch_size=256, reuse=12)  # its samples cost a hundred times more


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
        pace = COMPILED_PACE if game.compiled else PLAIN_PACE
        self.pace = pace._replace(
            games=settings.games or pace.games, simulations=settings.simulations or pace.simulations
        )
        algorithm = Gumbel() if settings.search == "gumbel" else Puct(noise=0.25)
        self.workers = Workers(game, algorithm, self.pace.simulations, self.pace.games, rng)
        self.learner, self.replay = Learner(game, network), Replay(game)
        self.best = network if settings.promote is None else copy.deepcopy(network)
        """The network that plays, and that the run saves."""

    def iterate(self, share_done: float, deadline: float = math.inf) -> Iteration:
        settings, games_before = self.settings, self.workers.games_finished
        samples = self.workers.play(self.best, MOVES_AN_ITERATION, deadline)
        self.replay.add(samples)

        learning_rate = settings.learning_rate * min(1.0, 2 * (1 - share_done))
        steps = max(1, self.pace.reuse * len(samples.legal) // self.pace.batch_size)
        batches = (self.replay.draw(self.pace.batch_size, self.rng) for _ in range(steps))
        policy_loss, value_loss = np.mean(
            [self.learner.step(batch, learning_rate) for batch in batches], axis=0
        )

        challenge = None if settings.promote is None else self._challenge(settings.promote)
        games = self.workers.games_finished - games_before
        return Iteration(games, len(samples.legal), float(policy_loss), float(value_loss), challenge)

    def _challenge(self, needed: float) -> float:
        """Play the learner against the best network so far, and promote it if it scores enough."""
        challenger, champion = (
            NetworkAgent(self.game, network, self.pace.simulations)
            for network in (self.learner.network, self.best)
        )
        score = match(self.game, challenger, champion, games=PROMOTION_GAMES, seed=self.rng).score
        if score >= needed:
            self.best = challenger.network
        return score
