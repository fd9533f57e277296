"""Finding observations that leave out something which matters, even if the mover has once seen it."""

import numpy as np

from plylens.envs.chance import sample, streams
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.validation.hidden_information import first_alike, play_alike

GAMES = CompiledOrPlain(512, 48)
PLIES = 12  # later positions seldom look alike
FOLLOW_UP_PLIES = 40


def find_lookalikes(game: Game, seed: int) -> tuple[list[int], list[int]] | None:
    """Look for two positions that look the same to the mover, yet play differently after resampling.

    Return the moves that led to each, in the earliest such pair.
    """
    rng = np.random.default_rng(seed)
    positions = game.start(GAMES.of(game), rng)
    history = np.zeros((len(positions), 0), np.int64)
    for _ in range(PLIES):
        live = game.legal(positions).any(axis=1)
        positions, history = positions[live], history[live]
        if len(positions) == 0:
            break
        legal, twins = game.legal(positions), first_alike(game, positions)
        rows = np.flatnonzero(positions != positions[twins])
        rngs = streams(rng, len(rows))
        these, those = (game.resample(positions[each], rngs.copy()) for each in (rows, twins[rows]))
        if (differ := rows[play_alike(game, these, those, rng, FOLLOW_UP_PLIES)[0]]).size:
            return history[differ[0]].tolist(), history[twins[differ[0]]].tolist()
        moves = sample(legal, rng)
        positions, history = game.step(positions, moves, rng), np.column_stack([history, moves])
    return None
