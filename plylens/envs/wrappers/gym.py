"""A game against an opponent as a Gymnasium environment, single or vectorised."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from plylens.envs.game import Game
from plylens.envs.wrappers.common import METADATA, checked_render_mode, observation_box, render
from plylens.envs.wrappers.single_agent import Opponent, SingleAgentGames
from plylens.errors import check_count

ONLY_ROW = np.zeros(1, np.int64)


class GameEnv(gymnasium.Env):
    """The learner sits in `seat`, by default a random one each game."""

    metadata = METADATA

    def __init__(
        self, game: Game, opponent: Opponent, seat: int | None = None, render_mode: str | None = None
    ) -> None:
        self.game, self.render_mode = game, checked_render_mode(render_mode)
        self.observation_space, self.action_space = observation_box(game), Discrete(game.moves)
        self.games = SingleAgentGames(game, opponent, 1, seat)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.games.reset(ONLY_ROW, self.np_random)
        return self._view()

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self.games.done[0]:
            raise ResetNeeded("The game is over. Call reset().")
        self.games.step(ONLY_ROW, np.array([action]), self.np_random)
        observation, info = self._view()
        reward, terminated, truncated = (each.item() for each in self.games.outcome())
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """The legal moves, under the name that sb3-contrib looks for."""
        return self.games.masks()[0]

    def render(self) -> Any:
        return render(self.game, self.games.positions, self.render_mode, int(self.games.seats[0]))

    def _view(self) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self.games.observe()[0], {key: value[0] for key, value in self.games.infos().items()}


class GameVectorEnv(VectorEnv):
    """Steps all its games in one batch. The step after a game's end starts a new one, whatever its action."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        game: Game,
        opponent: Opponent,
        num_envs: int,
        seat: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        check_count("num_envs", num_envs, 1, 1_000_000)
        self.game, self.num_envs, self.render_mode = game, num_envs, checked_render_mode(render_mode)
        self.single_observation_space, self.single_action_space = observation_box(game), Discrete(game.moves)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.games = SingleAgentGames(game, opponent, num_envs, seat)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs))
        self.games.reset(np.flatnonzero(mask), self.np_random)
        return self.games.observe(), self._infos()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        games, done = self.games, self.games.done
        games.step(np.flatnonzero(~done), np.asarray(actions)[~done], self.np_random)
        rewards, terminated, truncated = games.outcome()
        games.reset(np.flatnonzero(done), self.np_random)
        return games.observe(), rewards, terminated & ~done, truncated & ~done, self._infos()

    def action_masks(self) -> np.ndarray:
        return self.games.masks()

    def render(self) -> Any:
        positions, seats = self.games.positions[:, None], self.games.seats.tolist()
        return tuple(
            render(self.game, p, self.render_mode, seat) for p, seat in zip(positions, seats, strict=True)
        )

    def _infos(self) -> dict[str, Any]:
        infos = self.games.infos()
        return infos | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in infos}
