"""An agent that is made weaker on purpose."""

from dataclasses import replace

import numpy as np

from plylens.agents.contract import Agent, Analysis, Capabilities, SamplingAgent
from plylens.envs.chance import Seed
from plylens.envs.positions import Positions


class EpsilonGreedy(SamplingAgent):
    """Plays a share of its moves at random."""

    def __init__(self, agent: Agent, share: float, name: str) -> None:
        self.game, self.agent, self.share, self.name = agent.game, agent, share, name
        self.capabilities = Capabilities(values=agent.capabilities.values)

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        return self.analyze_masked(positions, self.game.legal(positions), rng)

    def analyze_masked(self, positions: Positions, legal: np.ndarray, rng: Seed = None) -> Analysis:
        found = self.agent.analyze_masked(positions, legal, rng)
        best = np.arange(self.game.moves) == found.move[:, None]
        return replace(
            found, policy=(1 - self.share) * best + self.share * legal / legal.sum(axis=1, keepdims=True)
        )

    def without_noise(self) -> Agent:
        return self.agent
