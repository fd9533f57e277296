"""Matches between two agents, here or on a cluster."""

import math
from functools import partial

import numpy as np

from plylens.agents.contract import Agent
from plylens.agents.loading import AgentLike, load_agent
from plylens.agents.matches.games import play_games
from plylens.agents.matches.scoring import MatchResult, score_match
from plylens.envs.chance import Seed
from plylens.envs.game import Game
from plylens.envs.loading import GameLike, load_game
from plylens.errors import check_seed
from plylens.training.clock import clock
from plylens.training.cluster.tasks import Cluster, open_cluster
from plylens.training.evaluation.games import play_games_on


def match(
    game: GameLike,
    first: AgentLike,
    second: AgentLike,
    *,
    games: int = 100,
    openings: int | None = None,
    seed: Seed = 0,
    ray: str | None = None,
) -> MatchResult:
    """Play rounds in which `first` takes each seat once and `second` all the others.

    The games of a round share their opening and their dice. In a one-player game, each agent plays the same
    deal alone and the higher return wins. By default, games open with random moves only if nothing else
    would vary them. `ray` is "local" or the address of a cluster to play on.
    """
    check_seed(seed)
    game = load_game(game)
    agents = load_agent(game, first), load_agent(game, second)
    with open_cluster(ray) as cluster:
        return play_match(game, agents, games, openings, np.random.default_rng(seed), cluster)


def play_match(
    game: Game,
    agents: tuple[Agent, Agent],
    games: int,
    openings: int | None,
    rng: np.random.Generator,
    cluster: Cluster | None,
    deadline: float = math.inf,
) -> MatchResult:
    """Without a cluster, raise `TimeoutError` once the `clock` passes `deadline`."""
    here = partial(play_games, expired=lambda: clock() > deadline)
    play = partial(play_games_on, cluster) if cluster else here
    return score_match(game, agents, games, openings, rng, play)
