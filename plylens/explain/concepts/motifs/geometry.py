"""How a game's symmetries and its tiling's turn offsets."""

from functools import cache
from itertools import product

import numpy as np

from plylens.envs.chance import sample
from plylens.envs.game import Game

TRIAL_GAMES, TRIAL_PLIES = 8, 24

# The squared length of an offset v, as rows down and columns right, is v @ METRIC @ v.
METRICS = {"square": np.eye(2), "hexagonal": np.array([[1, 0.5], [0.5, 1]])}


@cache
def point_group(tiling: str) -> list[np.ndarray]:
    """The rotations and reflections of a tiling, as matrices on offsets, with the identity first."""
    metric = METRICS[tiling]
    matrices = (np.reshape(entries, (2, 2)) for entries in product((0, 1, -1), repeat=4))
    group = [each for each in matrices if np.array_equal(each.T @ metric @ each, metric)]
    return sorted(group, key=lambda each: not np.array_equal(each, np.eye(2)))


def board_symmetries(game: Game) -> list[np.ndarray]:
    """The members of the point group by which the game's symmetries turn its board.

    They are read off random games and their mirror images, so they do not depend on how a game is observed.
    """
    assert game.rules.board
    group, shape = point_group(game.rules.board.tiling), game.rules.board.shape
    pairs = [_mirrored_boards(game, order) for order in game.symmetries[1][1:]]
    cells, found = np.indices(shape).reshape(2, -1), [group[0]]
    for matrix in group[1:]:
        turned = matrix @ cells
        rows, columns = turned - turned.min(axis=1, keepdims=True)
        if (rows.max() + 1, columns.max() + 1) == shape and any(
            np.array_equal(boards.reshape(len(boards), -1), images[:, rows, columns])
            for boards, images in pairs
        ):
            found.append(matrix)
    # A game may list only generators of its group.
    for _ in range(2):
        products = [first @ second for first in found for second in found]
        found = [each for each in group if any(np.array_equal(each, other) for other in products)]
    return found


def _mirrored_boards(game: Game, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Boards from random games, and from the same games with their moves rearranged by `order`."""
    rng = np.random.default_rng(0)
    positions = images = game.start(TRIAL_GAMES, 0)
    boards = [(game.owners(positions), game.owners(images))]
    for ply in range(TRIAL_PLIES):
        live = ~(game.finished(positions) | game.finished(images))
        if not live.any():
            break
        positions, images = positions[live], images[live]
        moves = sample(game.legal(positions), rng)
        positions = game.step(positions, moves, ply)
        images, _ = game.step_or_forfeit(images, order.argsort()[moves], ply)
        boards.append((game.owners(positions), game.owners(images)))
    plain, mirrored = map(np.concatenate, zip(*boards, strict=True))
    return plain, mirrored
