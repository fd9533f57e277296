"""The agent that plays by a network, alone or guiding a search."""

from copy import copy
from pathlib import Path

import numpy as np
import torch
from torch import nn

from plylens.agents.contract import Agent, Analysis, Capabilities, masked_softmax
from plylens.agents.networks.architectures import random_observations
from plylens.agents.networks.inference import NetworkEvaluator
from plylens.agents.networks.threads import usable_cores
from plylens.agents.search.agent import MAX_SIMULATIONS, SearchAgent
from plylens.agents.search.policies import Puct, SearchPolicy
from plylens.envs.chance import Seed
from plylens.envs.loading import GameLike, load_game
from plylens.envs.positions import Positions
from plylens.errors import check_count

DEFAULT_SIMULATIONS = 200
EXAMPLE_GAMES, EXAMPLE_PLIES = 2, 32  # on which a translated network is compared with torch's


class NetworkAgent(Agent):
    """Plays its best move. With `simulations=0` that is the network's first choice.

    By default it searches, if the game allows that.
    """

    def __init__(
        self,
        game: GameLike,
        network: nn.Module,
        simulations: int | None = None,
        algorithm: SearchPolicy | None = None,
        name: str = "network",
        folder: Path | None = None,
        *,
        device: torch.device | None = None,
    ) -> None:
        self.game, self.title, self._algorithm = load_game(game), name, algorithm or Puct()
        self.folder, self._symmetry = folder, 0
        self.evaluate = NetworkEvaluator(self.game, network, device=device)
        self.network: nn.Module = self.evaluate.network
        self._fast: list[NetworkEvaluator] = []  # made when first needed, and shared with its copies
        self._search_with(
            DEFAULT_SIMULATIONS * self.game.can_look_ahead if simulations is None else simulations
        )

    def searching(self, simulations: int) -> "NetworkAgent":
        """With no simulations, or in a game that cannot be searched, it is the network alone."""
        other = copy(self)
        other._search_with(simulations and simulations * self.game.can_look_ahead)
        return other

    @property
    def alone(self) -> "NetworkAgent":
        return self.searching(0)

    def under_symmetries(self) -> list["NetworkAgent"]:
        views = [copy(self) for _ in range(1 if self._search else len(self.game.symmetries[0]))]
        for symmetry, view in enumerate(views):
            view._symmetry = symmetry
        return views

    def _search_with(self, simulations: int) -> None:
        check_count("simulations", simulations, 0, MAX_SIMULATIONS)
        game, self.name, self.simulations = self.game, f"{self.title}:simulations={simulations}", simulations
        if simulations and not self._fast:
            from plylens.agents.networks.onnx_runtime import RuntimeEvaluator  # slow to import

            examples = random_observations(game, EXAMPLE_GAMES, EXAMPLE_PLIES)
            self._fast.append(RuntimeEvaluator(game, self.network, examples, threads=usable_cores()))
        self._search = SearchAgent(game, self._fast[0], self._algorithm, simulations) if simulations else None
        self.capabilities = Capabilities(search=bool(simulations), values=True, activations=True)
        self.deterministic = self._search is None or self._search.deterministic

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        return self.analyze_masked(positions, self.game.legal(positions), rng)

    def analyze_only(self, positions: Positions, moves: np.ndarray, rng: Seed = None) -> Analysis:
        if self._search:
            return self._search.analyze_only(positions, moves, rng)
        return super().analyze_only(positions, moves, rng)

    def analyze_masked(self, positions: Positions, legal: np.ndarray, rng: Seed = None) -> Analysis:
        if self._search:
            return self._search.analyze(positions, rng)
        self.game.check_unfinished(positions)
        seen = self.game.observe(positions)
        if self._symmetry:
            entries, moves = (each[self._symmetry] for each in self.game.symmetries)
            logits, values = self.evaluate(
                seen.reshape(len(seen), -1).take(entries, axis=1).reshape(seen.shape)
            )
            logits = logits.take(np.argsort(moves), axis=1)
        else:
            logits, values = self.evaluate(seen)
        policy = masked_softmax(logits, legal)
        return Analysis(policy.argmax(axis=1), policy, values[:, 0])
