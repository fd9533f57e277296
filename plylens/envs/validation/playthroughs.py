"""The same seeded random games every time, and what they show of a game's rules."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from plylens.envs.chance import quantile, streams
from plylens.envs.positions import Positions

if TYPE_CHECKING:
    from plylens.envs.game import Game

# Saved agents hold the outcome of these games, so none of this may change.
FEWEST_GAMES, MOST_GAMES, BATCH_BYTES = 8, 256, 2**18
MAX_PLIES = 10_000
PARTS = "legal moves", "turns", "returns", "observations"

TOLERANCE = 1e-5  # rounding differs between machines, and between plain and compiled rules

Behaviour: TypeAlias = Mapping[str, Sequence[Sequence[float]]]
"""For each of `PARTS`, a random projection of all its values and their norm.

There is one such pair for the games that even uncompiled rules play, and one for any others.
"""


@dataclass(frozen=True)
class Playthroughs:
    ends: Positions
    zero_sum: bool
    """Whether the returns cancelled out after every move."""
    behaviour: Behaviour


def batch_size(game: "Game") -> int:
    """How many random games are quick to play side by side."""
    fitting = BATCH_BYTES // (4 * math.prod(game.rules.observation) + game.moves)
    return min(max(fitting, 2 * FEWEST_GAMES), MOST_GAMES) if game.compiled else FEWEST_GAMES


def play_through(game: "Game") -> Playthroughs:
    """A game takes the same course however many are played beside it."""
    rng, count = np.random.RandomState(0), batch_size(game)  # NumPy never changes this generator
    sizes = game.moves, 2, game.players, math.prod(game.rules.observation)
    directions, sums = [rng.standard_normal(size) for size in sizes], np.zeros((len(PARTS), 2, count))
    rngs, rows, zero_sum = streams(0, count), np.arange(count), True
    ends = positions = game.start(count, rngs)
    for _ in range(MAX_PLIES):
        shares, weights = rng.random_sample((2, MOST_GAMES))[:, rows]
        going = (legal := game.legal(positions)).any(axis=1)
        turns = np.column_stack([positions["player"] * going, positions["over"]])
        seen = np.zeros((len(rows), sizes[-1]), np.float32)
        seen[going] = game.observe(positions[going]).reshape(-1, sizes[-1])
        parts = legal, turns, positions["returns"], np.nan_to_num(seen, posinf=0, neginf=0)
        for total, values, direction in zip(sums, parts, directions, strict=True):
            values = values.astype(np.float64)
            total[0, rows] += (1 + weights) * np.einsum("ij,j->i", values, direction)
            total[1, rows] += np.einsum("ij,ij->i", values, values)
        zero_sum &= bool((np.abs(positions["returns"].sum(axis=1)) <= 1e-5).all())
        ends[rows], rows, rngs = positions, rows[going], rngs[going]
        if not rows.size:
            break
        positions = game.step(positions[going], quantile(legal[going], shares[going]), rngs)
    groups = np.add.reduceat(sums, [0, FEWEST_GAMES][: 1 + game.compiled], axis=2)
    groups[:, 1] **= 0.5
    return Playthroughs(ends, zero_sum, dict(zip(PARTS, groups.transpose(0, 2, 1).tolist(), strict=True)))


def changed_parts(before: Behaviour, now: Behaviour) -> list[str]:
    """Name the parts in which two games differ, over the playthroughs that both have."""
    return [
        part
        for part in PARTS
        if any(
            abs(old - new) > TOLERANCE * norm
            for (old, norm), (new, _) in zip(before[part], now[part], strict=False)
        )
    ]
