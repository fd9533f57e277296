"""Hashing arrays to 63-bit keys, in kernels."""

from functools import cache

import numpy as np


@cache
def new_salts(count: int) -> np.ndarray:
    """Return odd random multipliers, the same ones every time."""
    return np.random.default_rng(0).integers(2**63, size=count) | 1


def hash_words(words: np.ndarray, salts: np.ndarray) -> int:
    """Hash unsigned words of up to 32 bits. A sum of randomly salted words is a universal hash."""
    total = 0
    for index in range(len(words)):
        word = int(np.int64(words[index]))
        total += (word ^ (word >> 23)) * salts[index]  # a float's low bits are mostly zero
    return (total ^ (total >> 32)) & (2**63 - 1)
