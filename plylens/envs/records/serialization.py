"""Positions as plain arrays and JSON values, for saving without pickle."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from plylens.envs.game import Game
from plylens.envs.positions import Positions


def pack(positions: Positions) -> dict[str, Any]:
    """Turn each field into bytes, and a foreign game into the events that led to it."""
    return {
        name: [snapshot.history() for snapshot in positions[name]]
        if positions.dtype[name].hasobject
        else np.frombuffer(positions[name].tobytes(), np.uint8).copy()
        for name in positions.dtype.names or ()
    }


def unpack(game: Game, packed: Mapping[str, Any]) -> Positions:
    positions = game.start(len(packed["over"]), 0)
    for name in game.dtype.names or ():
        field = positions[name]
        if field.dtype.hasobject:
            field[:] = [field[0].with_history(history) for history in packed[name]]
        else:
            field[:] = packed[name].view(field.dtype).reshape(field.shape)
    return positions
