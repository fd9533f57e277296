"""Gymnasium environments with discrete actions as one-player games."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from plylens.envs.adapters.common import Environment, detected_rules, take_overrides
from plylens.envs.adapters.spaces import as_array, discrete, masked_moves
from plylens.envs.rules import Rules
from plylens.envs.user_errors import describe_crash
from plylens.errors import PlylensError


class GymnasiumGame(Environment):
    def __init__(self, make: Callable[[], Any], clones: bool, seed: int) -> None:
        super().__init__(make, clones, seed)
        self.player, self.over, self.returns = 0, False, [0.0]
        self._see(*self.env.reset(seed=seed))

    def legal(self) -> Sequence[int]:
        return self._legal

    def observe(self, player: int) -> np.ndarray:
        return self._observation

    def step(self, move: int, seed: int) -> None:
        action = move + int(self.env.action_space.start)
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.returns = [self.returns[0] + float(reward)]
        self.over, self.cut_off = bool(terminated), bool(truncated and not terminated)
        self._see(observation, info)

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        env = self.env
        self._observation = as_array(env.observation_space, observation).copy()
        has_method = env.has_wrapper_attr("action_masks")
        method = {"action_mask": env.get_wrapper_attr("action_masks")()} if has_method else {}
        self._legal = masked_moves(env.action_space, observation, info, method)


def by_name(name: str, /, **options: Any) -> Rules:
    overrides = take_overrides(options)
    make = partial(gymnasium.make, name, disable_env_checker=True, **options)
    try:
        env = make()
    except (gymnasium.error.Error, ImportError, LookupError, TypeError, ValueError) as error:
        raise PlylensError(f"Cannot make the Gymnasium environment: {describe_crash(error)}") from error
    overrides["max_moves"] = overrides["max_moves"] or (env.spec.max_episode_steps if env.spec else None)
    return detected_rules(partial(GymnasiumGame, make), int(discrete(env.action_space).n), **overrides)
