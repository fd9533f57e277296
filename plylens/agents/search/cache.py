"""Questions for the network, gathered into a batch, and a cache of its answers.

Both are keyed by the observation, which is all that a network sees. Equal leaves in one batch share a
question.
"""

from typing import NamedTuple

import numpy as np

from plylens.agents.search.hashing import hash_words, new_salts
from plylens.envs.dtypes import record
from plylens.envs.kernels import NONE

ANSWERED = -2
SLOT = record(key=np.int64, request=np.int64)  # `request` is a row of the batch, or ANSWERED


class Batch(NamedTuple):
    observations: np.ndarray  # [rows, *observation]
    words: np.ndarray  # [rows, entries]: the same memory, as integers
    salts: np.ndarray  # [entries + moves + 2]: random multipliers for hashing
    keys: np.ndarray  # [rows]
    answers: np.ndarray  # [rows, moves + players]: logits, then values from the mover's seat onwards


class Cache(NamedTuple):
    """A table in which each key has one possible slot, and the newest entry wins."""

    slots: np.ndarray  # [size] of SLOT, where size is a power of two or zero
    answers: np.ndarray  # [size, moves + players]


def new_batch(rows: int, observation: tuple[int, ...], moves: int, players: int) -> Batch:
    observations = np.zeros((rows, *observation), np.float32)
    words = observations.reshape(rows, -1).view(np.uint32)
    salts = new_salts(words.shape[1] + moves + 2)
    return Batch(
        observations, words, salts, np.zeros(rows, np.int64), np.zeros((rows, moves + players), "f4")
    )


def new_cache(entries: int, moves: int, players: int) -> Cache:
    size = 1 << entries.bit_length() >> 1
    cache = Cache(np.empty(size, SLOT), np.empty((size, moves + players), np.float32))
    forget(cache)
    return cache


def forget(cache: Cache) -> None:
    cache.slots["key"] = NONE


def hash_view(batch: Batch, index: int, legal: np.ndarray, player: int, ply: int) -> int:
    """Hash all that a mover knows, given their observation in row `index` of the batch."""
    key = hash_words(batch.words[index], batch.salts) + player * batch.salts[-1] + ply * batch.salts[-2]
    for move in range(len(legal)):
        key += legal[move] * batch.salts[batch.words.shape[1] + move]
    return key & (2**63 - 1)


def look_up(cache: Cache, batch: Batch, request: int) -> int:
    """Look for the observation in row `request` of the batch.

    Return ANSWERED after copying a known answer into that row, or else the row that will get the answer:
    an earlier one with the same question, or `request` itself.
    """
    if len(cache.slots) == 0:
        return request
    key = batch.keys[request] = hash_words(batch.words[request], batch.salts)
    index = key & (len(cache.slots) - 1)
    slot = cache.slots[index]
    if slot.key != key:
        slot.key, slot.request = key, request
    elif slot.request == ANSWERED:
        copy(cache.answers[index], batch.answers[request])
    return slot.request


def remember(cache: Cache, batch: Batch, requests: int) -> None:
    for request in range(requests if len(cache.slots) else 0):
        index = batch.keys[request] & (len(cache.slots) - 1)
        if cache.slots[index].key == batch.keys[request]:
            cache.slots[index].request = ANSWERED
            copy(batch.answers[request], cache.answers[index])


def copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]
