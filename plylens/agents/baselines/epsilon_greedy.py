"""An agent that is made weaker on purpose."""

from dataclasses import replace

import numpy as np

from plylens.agents.contract import Agent, Analysis, Capabilities, SamplingAgent
from plylens.envs.chance import Seed
from plylens.envs.positions import Positions


class EpsilonGreedy(SamplingAgent):
    """Plays at random with probability `epsilon`."""

    def __init__(self, agent: Agent, epsilon: float, name: str) -> None:
        self.game, self.agent, self.epsilon, self.name = agent.game, agent, epsilon, name
        self.capabilities = Capabilities(values=agent.capabilities.values)

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        return self.analyze_masked(positions, self.game.legal(positions), rng)

    def analyze_masked(self, positions: Positions, legal: np.ndarray, rng: Seed = None) -> Analysis:
        found = self.agent.analyze_masked(positions, legal, rng)
        best = np.arange(self.game.moves) == found.move[:, None]
        at_random = self.epsilon * legal / legal.sum(axis=1, keepdims=True)
        return replace(found, policy=(1 - self.epsilon) * best + at_random)

    def without_noise(self) -> Agent:
        return self.agent
