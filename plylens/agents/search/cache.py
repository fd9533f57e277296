"""Requests for the network, gathered into a batch, and a cache of its evaluations.

Both are keyed by the observation, which is all that a network sees. Equal leaves in a batch share a request.
"""

from typing import NamedTuple

import numpy as np

from plylens.agents.search.hashing import hash_words, new_salts
from plylens.envs.dtypes import record
from plylens.envs.kernels import NONE

EVALUATED = -2
ENTRY = record(key=np.int64, request=np.int64)  # `request` is a row of the batch, or EVALUATED


class Batch(NamedTuple):
    observations: np.ndarray  # [rows, *observation]
    words: np.ndarray  # [rows, features]: the same memory, as integers
    salts: np.ndarray  # [features + moves + 2]: random multipliers for hashing
    keys: np.ndarray  # [rows]
    evaluations: np.ndarray  # [rows, moves + players]: logits, then values from the mover's seat onwards


class Cache(NamedTuple):
    """A direct-mapped hash table, in which the newest key wins."""

    entries: np.ndarray  # [size] of ENTRY, where size is a power of two or zero
    evaluations: np.ndarray  # [size, moves + players]


def new_batch(rows: int, observation: tuple[int, ...], moves: int, players: int) -> Batch:
    observations = np.zeros((rows, *observation), np.float32)
    words = observations.reshape(rows, -1).view(np.uint32)
    salts = new_salts(words.shape[1] + moves + 2)
    evaluations = np.zeros((rows, moves + players), np.float32)
    return Batch(observations, words, salts, np.zeros(rows, np.int64), evaluations)


def new_cache(most: int, moves: int, players: int) -> Cache:
    size = 1 << most.bit_length() >> 1
    entries = np.empty(size, ENTRY)
    entries["key"] = NONE  # far quicker than `np.full` with a record
    return Cache(entries, np.empty((size, moves + players), np.float32))


def hash_information_set(batch: Batch, index: int, legal: np.ndarray, player: int, ply: int) -> int:
    """Hash all that a mover knows, given their observation in row `index` of the batch."""
    key = hash_words(batch.words[index], batch.salts) + player * batch.salts[-1] + ply * batch.salts[-2]
    for move in range(len(legal)):
        key += legal[move] * batch.salts[batch.words.shape[1] + move]
    return key & (2**63 - 1)


def look_up(cache: Cache, batch: Batch, request: int) -> int:
    """Look for the observation in row `request` of the batch.

    Return EVALUATED after copying a known evaluation into that row, or else the row that will get one:
    an earlier row with the same observation, or `request` itself.
    """
    if len(cache.entries) == 0:
        return request
    key = batch.keys[request] = hash_words(batch.words[request], batch.salts)
    index = key & (len(cache.entries) - 1)
    entry = cache.entries[index]
    if entry.key != key:
        entry.key, entry.request = key, request
    elif entry.request == EVALUATED:
        copy(cache.evaluations[index], batch.evaluations[request])
    return entry.request


def store(cache: Cache, batch: Batch, requests: int) -> None:
    for request in range(requests if len(cache.entries) else 0):
        index = batch.keys[request] & (len(cache.entries) - 1)
        if cache.entries[index].key == batch.keys[request]:
            cache.entries[index].request = EVALUATED
            copy(batch.evaluations[request], cache.evaluations[index])


def copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]
