"""Playing a batch of games to the end between two agents."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from plylens.agents.contract import Agent
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.progress import progress_bar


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
    expired: Callable[[], bool] = lambda: False,
) -> Outcomes:
    """Play every game to its end, with the first agent in `seats` and the second everywhere else."""
    positions, offender = starts.copy(), np.full(len(starts), -1)
    history = np.zeros(len(starts), np.uint64)
    with progress_bar(len(starts), "games") as bar:
        while (live := ~game.finished(positions)).any():
            if expired():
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
