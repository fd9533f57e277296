"""Making environments. This sits above games and agents, so it can turn `opponent="hard"` into a player."""

from typing import Any

from pettingzoo import AECEnv

from plylens.agents.loading import AgentLike, load_agent
from plylens.envs.game import Game
from plylens.envs.loading import GameLike, load_game
from plylens.envs.wrappers.aec import GameAECEnv, OrderEnforcing
from plylens.envs.wrappers.gym import GameEnv, GameVectorEnv
from plylens.envs.wrappers.single_agent import Opponent


def aec_env(game: GameLike, *, render_mode: str | None = None, **options: Any) -> AECEnv:
    """Make a PettingZoo environment. Further keywords are the game's options."""
    return OrderEnforcing(GameAECEnv(load_game(game, **options), render_mode))


def gym_env(
    game: GameLike,
    opponent: AgentLike | Opponent = "random",
    *,
    seat: int | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> GameEnv:
    """Make a Gymnasium environment in which `opponent` takes every seat but the learner's."""
    game = load_game(game, **options)
    return GameEnv(game, _as_callable(game, opponent), seat, render_mode)


def vector_env(
    game: GameLike,
    num_envs: int,
    opponent: AgentLike | Opponent = "random",
    *,
    seat: int | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> GameVectorEnv:
    """Make a Gymnasium vector environment of `num_envs` games against `opponent`."""
    game = load_game(game, **options)
    return GameVectorEnv(game, _as_callable(game, opponent), num_envs, seat, render_mode)


def _as_callable(game: Game, opponent: AgentLike | Opponent) -> Opponent:
    return opponent if callable(opponent) else load_agent(game, opponent).act
