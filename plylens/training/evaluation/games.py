"""Playing a batch of games between two agents on a cluster."""

from functools import partial
from typing import Any

import numpy as np

from plylens.agents.contract import Agent
from plylens.agents.matches.games import Outcomes, play_games
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.records.serialization import pack, unpack
from plylens.progress import progress_bar
from plylens.training.cluster.tasks import Cluster

# The games are split by their number alone, so that a result does not depend on the cluster.
FEWEST_A_TASK, MAX_TASKS = 16, 64


def play_games_on(
    cluster: Cluster,
    game: Game,
    agents: tuple[Agent, Agent],
    seats: np.ndarray,
    starts: Positions,
    dice: np.ndarray,
    rng: np.random.Generator,
) -> Outcomes:
    shares = np.array_split(np.arange(len(starts)), np.clip(len(starts) // FEWEST_A_TASK, 1, MAX_TASKS))
    tasks = [(seats[rows], pack(starts[rows]), dice[rows], rng.integers(2**63)) for rows in shares]
    parts = []
    with progress_bar(len(starts), "games") as bar:
        for ends, offender, history in cluster.map(partial(_play_packed_games, game, agents), tasks):
            parts.append((unpack(game, ends), offender, history))
            bar.update(len(history))
    return Outcomes(*map(np.concatenate, zip(*parts, strict=True)))


def _play_packed_games(
    game: Game, agents: tuple[Agent, Agent], seats: np.ndarray, starts: Any, dice: np.ndarray, seed: int
) -> tuple[Any, np.ndarray, np.ndarray]:
    played = play_games(game, agents, seats, unpack(game, starts), dice, np.random.default_rng(seed))
    return pack(played.positions), played.offender, played.history
