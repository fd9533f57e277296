"""The rules of any game, applied to a batch of positions. Kernels write into their arguments."""

import numpy as np

from plylens.envs.chance import Stream, randint
from plylens.envs.compiler.specialise import rules
from plylens.envs.rules import State
from plylens.errors import PlylensError

NONE = -1


def finished(s: State) -> bool:
    return s.over or s.ply >= rules.max_moves


def fill_legal(s: State, mask: np.ndarray) -> None:
    clear(mask)
    rules.legal(s, mask)


def clear(array: np.ndarray) -> None:
    for index in range(len(array)):
        array[index] = 0


def count_legal(mask: np.ndarray) -> int:
    count = 0
    for move in range(len(mask)):
        count += mask[move]
    if count == 0:
        raise PlylensError("The game is not over but has no legal move. Set s.over, or add a pass move.")
    return count


def random_move(mask: np.ndarray, rng: Stream) -> int:
    skip = randint(rng, count_legal(mask))
    move = 0
    while skip >= 0:
        skip -= mask[move]
        move += 1
    return move - 1


def start(positions: np.ndarray, rngs: np.ndarray) -> None:
    for row in range(len(positions)):
        rules.start(positions[row], rngs[row])


def legal(positions: np.ndarray, masks: np.ndarray) -> None:
    for row in range(len(positions)):
        if not finished(positions[row]):
            rules.legal(positions[row], masks[row])


def step(
    positions: np.ndarray, moves: np.ndarray, rngs: np.ndarray, mask: np.ndarray, illegal: np.ndarray
) -> int:
    """Play one move in each row where it is legal. Mark the other rows, and return how many they are."""
    refused = 0
    for row in range(len(positions)):
        s, move = positions[row], moves[row]
        illegal[row] = finished(s) or not 0 <= move < len(mask)
        if not illegal[row]:
            fill_legal(s, mask)
            illegal[row] = not mask[move]
        if illegal[row]:
            refused += 1
        else:
            rules.play(s, move, rngs[row])
    return refused


def observe(positions: np.ndarray, players: np.ndarray, observations: np.ndarray) -> None:
    for row in range(len(positions)):
        rules.observe(positions[row], int(players[row]), observations[row])


def wander(
    positions: np.ndarray, plies: np.ndarray, rngs: np.ndarray, mask: np.ndarray, trial: np.ndarray
) -> None:
    """Play `plies[row]` random moves in each row, stopping short of one that would finish the game."""
    for row in range(len(positions)):
        trial[0] = positions[row]
        for _ in range(plies[row]):
            fill_legal(trial[0], mask)
            rules.play(trial[0], random_move(mask, rngs[row]), rngs[row])
            if finished(trial[0]):
                break
            positions[row] = trial[0]


def resample(positions: np.ndarray, players: np.ndarray, rngs: np.ndarray) -> None:
    for row in range(len(positions)):
        rules.resample(positions[row], int(players[row]), rngs[row])


def hand_over(positions: np.ndarray) -> None:
    for row in range(len(positions)):
        rules.hand_over(positions[row])


def features(positions: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(positions)):
        rules.measure((positions[row],), values[row])


def move_features(positions: np.ndarray, moves: np.ndarray, after: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(positions)):
        rules.measure_move((positions[row], int(moves[row]), after[row]), values[row])


def heuristic(positions: np.ndarray, players: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(positions)):
        values[row] = rules.heuristic(positions[row], int(players[row]))


def owners(positions: np.ndarray, grids: np.ndarray) -> None:
    for index in range(len(positions)):
        for row in range(grids.shape[1]):
            for column in range(grids.shape[2]):
                grids[index, row, column] = rules.owner(positions[index], row, column)


def present(positions: np.ndarray, masks: np.ndarray) -> None:
    for row in range(len(positions)):
        for piece in range(masks.shape[1]):
            masks[row, piece] = rules.present(positions[row], piece)


def remove(positions: np.ndarray, masks: np.ndarray) -> None:
    for row in range(len(positions)):
        for piece in range(masks.shape[1]):
            if masks[row, piece] and rules.present(positions[row], piece):
                rules.remove(positions[row], piece)
