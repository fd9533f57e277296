"""The agent that plays by a network, alone or guiding a search."""

import numpy as np
from torch import nn

from plylens.agents.contract import Agent, Analysis
from plylens.agents.inference import NetworkEvaluator
from plylens.agents.search.agent import SearchAgent
from plylens.agents.search.algorithms import DEFAULT_SIMULATIONS, MAX_SIMULATIONS, Algorithm, Puct
from plylens.envs.chance import Seed
from plylens.envs.game import Game, Positions
from plylens.errors import check_count


class NetworkAgent(Agent):
    """Plays its best move. With `simulations=0` that is the network's first choice."""

    def __init__(
        self,
        game: Game,
        network: nn.Module,
        simulations: int = DEFAULT_SIMULATIONS,
        algorithm: Algorithm | None = None,
        name: str = "network",
    ) -> None:
        check_count("simulations", simulations, 0, MAX_SIMULATIONS)
        self.game, self.name, self.simulations = game, f"{name}:simulations={simulations}", simulations
        self._evaluate = NetworkEvaluator(game, network)
        self.network = self._evaluate.network
        self._search = (
            SearchAgent(game, self._evaluate, algorithm or Puct(), simulations) if simulations else None
        )
        self.deterministic = self._search is None or self._search.deterministic

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        return self.analyze_masked(positions, self.game.legal(positions), rng)

    def analyze_masked(self, positions: Positions, legal: np.ndarray, rng: Seed = None) -> Analysis:
        if self._search:
            return self._search.analyze(positions, rng)
        self.game.check_unfinished(positions)
        logits, values = self._evaluate(self.game.observe(positions))
        logits = np.where(legal, logits, -np.inf)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return Analysis(logits.argmax(axis=1), weights / weights.sum(axis=1, keepdims=True), values[:, 0])
