"""A game as a PettingZoo AEC environment."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from plylens.envs.game import Game
from plylens.envs.wrappers.common import METADATA, checked_render_mode, observation_box, render


class OrderEnforcing(OrderEnforcingWrapper):  # type: ignore[misc]
    def last(self, observe: bool = True) -> Any:
        """The wrapper's own would fetch five attributes through `__getattr__`, which is slow."""
        return self.env.last(observe) if self._has_reset else super().last(observe)


class GameAECEnv(AECEnv):  # type: ignore[misc]
    """An illegal move raises an error and changes nothing."""

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        super().__init__()
        self.game, self.render_mode = game, checked_render_mode(render_mode)
        self.metadata = METADATA | {"name": f"{game.name}_v{game.rules.version}", "is_parallelizable": False}
        self.possible_agents = [f"player_{seat}" for seat in range(game.players)]
        self.action_spaces = {agent: spaces.Discrete(game.moves) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(observation=observation_box(game), action_mask=spaces.MultiBinary(game.moves))
            for agent in self.possible_agents
        }
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.position = self.game.start(1, self._rng)
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._update_status()

    def step(self, action: int | None) -> None:
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        earned = self.position["returns"][0]
        self.position = self.game.step(self.position, [action], self._rng)
        self.rewards = dict(zip(self.agents, (self.position["returns"][0] - earned).tolist(), strict=True))
        self._cumulative_rewards[mover] = 0.0
        self._accumulate_rewards()
        self._update_status()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        seat = self.possible_agents.index(agent)
        game, position = self.game, self.position
        mask = game.legal(position)[0] if seat == self._mover else np.zeros(game.moves, np.bool_)
        return {"observation": game.observe(position, seat)[0], "action_mask": mask.view(np.int8)}

    def render(self) -> Any:
        return render(self.game, self.position, self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _update_status(self) -> None:
        self._mover, over = self.position["player"].item(), self.position["over"].item()
        self.agent_selection: str = self.possible_agents[self._mover]
        self.terminations = dict.fromkeys(self.agents, over)
        cut_off = not over and self.position["ply"].item() >= self.game.rules.max_moves
        self.truncations = dict.fromkeys(self.agents, cut_off)
        if self.render_mode == "human":
            self.render()
