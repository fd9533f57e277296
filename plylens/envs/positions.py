"""Batches of positions, and what can be read off them without the rules."""

from typing import TypeAlias

import numpy as np

Positions: TypeAlias = np.ndarray
"""A one-dimensional array of `State` records. Index, slice and copy it like any other array."""


def copy_of(positions: Positions) -> Positions:
    """`positions.copy()`, which NumPy does field by field, five times as fast."""
    return positions.take(np.arange(len(positions)))


def movers_entry(positions: Positions, values: np.ndarray) -> np.ndarray:
    """[rows]: the entry of `values` [rows, players] that belongs to the player to move."""
    return values[np.arange(len(positions)), positions["player"]]


def lead(positions: Positions, players: np.ndarray) -> np.ndarray:
    """[rows]: how far each row's player is ahead of the best of the others, or of zero if alone."""
    returns = positions["returns"]
    own = np.arange(returns.shape[1]) == players[:, None]
    return returns[own] - (np.where(own, -np.inf, returns).max(axis=1) if returns.shape[1] > 1 else 0)
