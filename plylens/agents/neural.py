"""The agent that plays by a network, alone or guiding a search."""

from functools import cached_property

import numpy as np
import torch
from torch import nn

from plylens.agents.contract import Agent, Analysis, masked_softmax
from plylens.agents.inference import NetworkEvaluator
from plylens.agents.search.agent import SearchAgent
from plylens.agents.search.algorithms import MAX_SIMULATIONS, Algorithm, Puct
from plylens.envs.chance import Seed
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.errors import check_count

DEFAULT_SIMULATIONS = 200


class NetworkAgent(Agent):
    """Plays its best move. With `simulations=0` that is the network's first choice.

    By default it searches, if the game allows that.
    """

    def __init__(
        self,
        game: Game,
        network: nn.Module,
        simulations: int | None = None,
        algorithm: Algorithm | None = None,
        name: str = "network",
    ) -> None:
        if simulations is None:
            simulations = DEFAULT_SIMULATIONS if game.can_look_ahead else 0
        check_count("simulations", simulations, 0, MAX_SIMULATIONS)
        self.game, self.name, self.simulations = game, f"{name}:simulations={simulations}", simulations
        self.evaluate = NetworkEvaluator(game, network)
        self.network = self.evaluate.network
        self._search = None
        if simulations:
            from plylens.agents.runtime import RuntimeEvaluator  # slow to import

            examples = game.observe(game.start(2, 0))
            fast = RuntimeEvaluator(game, network, examples, threads=torch.get_num_threads())
            self._search = SearchAgent(game, fast, algorithm or Puct(), simulations)
        self.deterministic = self._search is None or self._search.deterministic

    @cached_property
    def alone(self) -> "NetworkAgent":
        """The same network without search."""
        name = self.name.rpartition(":")[0]
        return NetworkAgent(self.game, self.network, 0, name=name) if self.simulations else self

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        return self.analyze_masked(positions, self.game.legal(positions), rng)

    def analyze_masked(self, positions: Positions, legal: np.ndarray, rng: Seed = None) -> Analysis:
        if self._search:
            return self._search.analyze(positions, rng)
        self.game.check_unfinished(positions)
        logits, values = self.evaluate(self.game.observe(positions))
        policy = masked_softmax(logits, legal)
        return Analysis(policy.argmax(axis=1), policy, values[:, 0])
