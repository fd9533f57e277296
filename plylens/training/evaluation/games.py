"""Playing a batch of games to the end between two agents, here or on a cluster."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from plylens.agents.contract import Agent
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.records.serialization import pack, unpack
from plylens.progress import progress_bar
from plylens.training.clock import clock
from plylens.training.cluster.tasks import Cluster

# The games are split by their number alone, so that a result does not depend on the cluster.
FEWEST_A_TASK, MAX_TASKS = 16, 64


class Outcomes(NamedTuple):
    positions: Positions  # where each game stopped
    offender: np.ndarray  # the agent that made an illegal move, or -1
    history: np.ndarray  # a hash of the moves


def play_games(
    game: Game,
    agents: tuple[Agent, Agent],
    seats: np.ndarray,
    starts: Positions,
    dice: np.ndarray,
    rng: np.random.Generator,
    deadline: float = math.inf,
) -> Outcomes:
    """Play every game to its end, with the first agent in `seats` and the second everywhere else."""
    positions, offender = starts.copy(), np.full(len(starts), -1)
    history = np.zeros(len(starts), np.uint64)
    with progress_bar(len(starts), "games") as bar:
        while (live := ~game.finished(positions)).any():
            if clock() > deadline:
                raise TimeoutError
            bar.update(int((~live).sum()) - bar.n)
            turn = positions["player"] != seats
            for index, agent in enumerate(agents):
                if (rows := np.flatnonzero(live & (turn == index))).size == 0:
                    continue
                before, rolled = positions.take(rows), dice[rows]
                moves = np.asarray(agent.act(before, rng))
                history[rows] = history[rows] * np.uint64(1_000_003) + (moves + 1).astype(np.uint64)
                positions[rows], illegal = game.step_or_forfeit(before, moves, rolled)
                offender[rows[illegal]] = index
                dice[rows] = rolled
    return Outcomes(positions, offender, history)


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
