"""Random numbers for rules and kernels, which NumPy's seeds do not reach.

Every row of a batch draws from a stream of its own, so rows never affect each other.
"""

from random import Random
from typing import TypeAlias

import numpy as np

from plylens.envs.dtypes import Record, record

Stream: TypeAlias = Record
Seed: TypeAlias = int | np.random.Generator | None

GENERATORS = Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator
"""Those that a stream does not decide."""

STREAM = record(state=np.uint64, countdown=np.int64)
"""Each draw counts down. One that reaches zero is altered, and the draws after it are not.

That makes a game which differs from another in a single card. A stream starts at zero, so it never happens
unless it is asked for.
"""

# The generator is MWC64X. It never overflows, so it gives the same numbers compiled and uncompiled.
MULTIPLIER = np.uint64(4294883355)
HALF = np.uint64(32)
LOW_HALF, TOP_BIT = np.uint64(2**32 - 1), np.uint64(2**31)


def streams(seed: Seed | np.ndarray, count: int) -> np.ndarray:
    """Make `count` independent streams. An array of streams is returned as it is."""
    if isinstance(seed, np.ndarray):
        return seed
    made, period = np.zeros(count, STREAM), (int(MULTIPLIER) << 32) - 1
    made["state"] = np.random.default_rng(seed).integers(1, period, count, np.uint64)
    return made


def random(rng: Stream) -> float:
    """Draw a number from [0, 1)."""
    low, high = rng.state & LOW_HALF, rng.state >> HALF
    rng.state = low * MULTIPLIER + high
    rng.countdown -= 1
    return float(low ^ high if rng.countdown else low ^ high ^ (low | TOP_BIT)) / 2.0**32


def randint(rng: Stream, count: int) -> int:
    """Draw one of 0, 1, ..., `count - 1`."""
    return int(random(rng) * count)


def shuffle(rng: Stream, items: np.ndarray) -> None:
    """Shuffle a one-dimensional array of numbers in place."""
    for last in range(len(items) - 1, 0, -1):
        other = randint(rng, last + 1)
        items[last], items[other] = items[other], items[last]


def sample(policy: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one move from each row of `policy` [rows, moves], whose weights need not sum to 1."""
    return quantile(policy, rng.random(len(policy)))


def quantile(policy: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """[rows]: the move at which each row's cumulative weight passes its share, which is from [0, 1)."""
    cumulative = policy.cumsum(axis=1, dtype=np.float64)
    return (cumulative > shares[:, None] * cumulative[:, -1:]).argmax(axis=1)
