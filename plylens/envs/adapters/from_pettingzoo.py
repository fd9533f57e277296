"""PettingZoo AEC environments as games."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pettingzoo
from gymnasium.spaces import Discrete, Space
from pettingzoo.env_registry.exceptions import PettingZooRegistryError
from pettingzoo.utils import wrappers

from plylens.envs.adapters.common import Environment, detected_rules, take_overrides
from plylens.envs.adapters.spaces import as_array, discrete, masked_moves
from plylens.envs.game import Game
from plylens.envs.rules import Rules
from plylens.envs.user_errors import describe_crash
from plylens.envs.validation.hidden_information import find_secret
from plylens.errors import PlylensError

# These only guard against misuse, which cannot happen here, and they take most of a step's time.
GUARDS = wrappers.OrderEnforcingWrapper, wrappers.AssertOutOfBoundsWrapper, wrappers.TerminateIllegalWrapper

Spaces: TypeAlias = dict[str, tuple[Discrete, Space]]
"""Each agent's actions and observations."""


class PettingZooGame(Environment):
    def __init__(self, make: Callable[[], Any], spaces: Spaces, clones: bool, seed: int) -> None:
        super().__init__(make, clones, seed)
        self._spaces = spaces
        while type(self.env) in GUARDS:
            self.env = self.env.env
        self.env.reset(seed=seed)
        self.returns = [0.0] * len(self.env.possible_agents)
        self.player, self.over = self.env.possible_agents.index(self.env.agent_selection), False

    def legal(self) -> Sequence[int]:
        env, agent = self.env, self.env.agent_selection
        return masked_moves(self._spaces[agent][0], env.observe(agent), env.infos[agent])

    def observe(self, player: int) -> np.ndarray:
        env, agent = self.env, self.env.possible_agents[player]
        if agent not in env.agents:
            return np.zeros_like(self.observe(self.player))
        return as_array(self._spaces[agent][1], env.observe(agent))

    def step(self, move: int, seed: int) -> None:
        env = self.env
        env.step(move + int(self._spaces[env.agent_selection][0].start))
        rewards = [float(env.rewards.get(agent, 0)) for agent in env.possible_agents]
        self.returns = [earned + reward for earned, reward in zip(self.returns, rewards, strict=True)]
        if all(map(self._is_out, env.agents)):
            self.over = all(env.terminations[agent] for agent in env.agents)
            self.cut_off = not self.over
        else:
            while self._is_out(env.agent_selection):
                env.step(None)
        self.player = env.possible_agents.index(env.agent_selection)

    def _is_out(self, agent: str) -> bool:
        return self.env.terminations[agent] or self.env.truncations[agent]


def by_name(name: str, /, **options: Any) -> Rules:
    return by_function(partial(pettingzoo.make, "aec", name), **options)


def by_function(function: Callable[..., Any], /, **options: Any) -> Rules:
    overrides = take_overrides(options)
    make = partial(function, **options)
    try:
        env = make()
    except (PettingZooRegistryError, ImportError, TypeError, ValueError) as error:
        raise PlylensError(f"Cannot make the PettingZoo environment: {describe_crash(error)}") from error
    if isinstance(env, pettingzoo.ParallelEnv):
        raise PlylensError("The players of a ParallelEnv move simultaneously. Only turn-based games work.")
    if not isinstance(env, pettingzoo.AECEnv):
        raise PlylensError(f"env() must return a PettingZoo AECEnv, not {type(env).__name__}.")
    # Spaces are read once, because environments often cache them in a way that keeps every copy alive.
    spaces = {
        name: (discrete(env.action_space(name)), env.observation_space(name)) for name in env.possible_agents
    }
    example = PettingZooGame(make, spaces, False, 0)
    if len({example.observe(player).shape for player in range(len(example.returns))}) > 1:
        raise PlylensError("The players' observations differ in shape, but one network must serve them all.")
    moves = max(int(actions.n) for actions, _ in spaces.values())
    rules = detected_rules(partial(PettingZooGame, make, spaces), moves, **overrides)
    # Such an environment may be simultaneous moves in turn-based form, where the first mover's stays hidden.
    parallelizable = getattr(env, "metadata", {}).get("is_parallelizable", False)
    if parallelizable and find_secret(Game("env", rules, {}, NotImplemented, compile=False)):
        raise PlylensError(
            "The players of this environment move simultaneously. Only turn-based games work. "
            "If it is one, load it with open=false."
        )
    return rules
