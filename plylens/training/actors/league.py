"""Opponent rotation: self-play, fixed agents, and prioritised fictitious self-play against snapshots."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import nn

from plylens.agents.contract import Agent
from plylens.agents.loading import load_agent
from plylens.agents.matches.stakes import mean_stake, stakes_vary
from plylens.agents.network_agent import NetworkAgent
from plylens.agents.networks.devices import CPU
from plylens.envs.chance import sample
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.training.settings import PAST, SELF

if TYPE_CHECKING:
    from plylens.training.config import Config

MAX_SNAPSHOTS = 8
MEMORY = 200  # games over which an opponent's recent score is averaged
LEAST_PRIORITY = 0.02  # so that a beaten opponent is still met, and can be noticed if it wins again


class League:
    """The run's opponents, numbered. `past` has a number for each snapshot."""

    def __init__(self, game: Game, config: "Config", device: torch.device = CPU) -> None:
        self.game, self.config, self._device = game, config, device
        self.stakes_vary, self.mean_stake = stakes_vary(game), mean_stake(game)
        self.targets = config.algo.targets(game)
        self.snapshots: dict[int, NetworkAgent] = {}
        """By iteration, spread evenly over the run so far."""
        self.entries = np.repeat(
            np.arange(len(config.opponents)),
            [MAX_SNAPSHOTS if name == PAST else 1 for name in config.opponents],
        )
        """For each opponent, its place in `config.opponents`."""
        self.names = np.array(config.opponents)[self.entries]
        self._agents: dict[str, Agent] = {
            name: load_agent(game, name) for name in config.opponents if name not in (SELF, PAST)
        }

    def remember(self, iteration: int, network: nn.Module) -> None:
        """Take a snapshot if one is due. Once there are too many, every second one goes."""
        stride = 1 << (iteration // MAX_SNAPSHOTS).bit_length()
        if iteration % stride == 0:
            self.snapshots = {when: agent for when, agent in self.snapshots.items() if when % stride == 0}
            self.snapshots[iteration] = self._frozen(network)

    def act(self, opponent: int, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        if self.names[opponent] != PAST:
            return self._agents[self.names[opponent]].act(positions, rng)
        snapshots, place = (
            list(self.snapshots.values()),
            opponent - np.searchsorted(self.entries, self.entries[opponent]),
        )
        return sample(snapshots[place % len(snapshots)].analyze(positions).policy, rng)

    def state(self) -> dict[str, Any]:
        return {str(when): agent.network.state_dict() for when, agent in self.snapshots.items()}

    def restore(self, state: Mapping[str, Any], like: nn.Module) -> None:
        self.snapshots = {int(when): self._frozen(like) for when in state}
        for when, agent in self.snapshots.items():
            agent.network.load_state_dict(state[str(when)])

    def __getstate__(self) -> dict[str, Any]:
        """Snapshots travel to other machines only if they play."""
        return vars(self) | {"snapshots": self.snapshots if PAST in self.config.opponents else {}}

    def _frozen(self, network: nn.Module) -> NetworkAgent:
        return NetworkAgent(self.game, network, simulations=0, device=self._device)


class OpponentSampler:
    """Chooses the opponents of new games, from how the learner has fared against them."""

    def __init__(self, league: League) -> None:
        self._league, self.drawn = league, 0
        self.current_snapshot = np.zeros(2, np.int64)
        """The snapshot that now plays all new games against `past`, and until which game."""
        self.scores = np.full(len(league.entries), 0.5)
        """The learner's recent points against each. Where stakes vary, they follow its mean return."""

    def __call__(self, count: int, rng: np.random.Generator) -> np.ndarray:
        opponents = self._draw(count, rng)
        # Each network in play costs a call a move, so one snapshot at a time plays all new games.
        if self._league.config.rotation != "turn" and (past := self._league.names[opponents] == PAST).any():
            if self.drawn >= self.current_snapshot[1]:
                self.current_snapshot[:] = opponents[past][0], self.drawn + self._league.config.algo.games
            opponents[past] = self.current_snapshot[0]
        self.drawn += count
        return opponents

    def _draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        config, entries = self._league.config, self._league.entries
        sizes = np.bincount(entries)
        if config.rotation == "turn":
            laps, entry = np.divmod(self.drawn + np.arange(count), len(sizes))
            return np.searchsorted(entries, entry) + laps % sizes[entry]
        weights = (np.array(config.weights or 1.0) / sizes)[entries]
        if config.rotation == "priority":
            weights *= LEAST_PRIORITY + (1 - self.scores.clip(0, 1)) ** 2
        return sample(np.broadcast_to(weights, (count, len(weights))), rng)

    def record(self, opponents: np.ndarray, points: np.ndarray) -> None:
        games = np.bincount(opponents, minlength=len(self.scores))
        earned = np.bincount(opponents, points, minlength=len(self.scores))
        self.scores = (MEMORY * self.scores + earned) / (MEMORY + games)
