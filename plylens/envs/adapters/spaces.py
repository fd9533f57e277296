"""Reading Gymnasium's spaces, which PettingZoo uses too."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from plylens.envs.adapters.shapes import planes_come_last
from plylens.errors import PlylensError


def discrete(space: spaces.Space) -> spaces.Discrete:
    if not isinstance(space, spaces.Discrete):
        kind = "continuous" if isinstance(space, spaces.Box) else "not one discrete choice"
        raise PlylensError(f"This environment's actions are {kind} ({space}). Only Discrete actions work.")
    return space


def as_array(space: spaces.Space, observation: Any) -> np.ndarray:
    """Keep a board's shape, with its planes first, and flatten anything else."""
    if (
        isinstance(space, spaces.Dict)
        and "observation" in space.spaces
        and space.keys() <= {"observation", "action_mask"}
    ):
        space, observation = space["observation"], observation["observation"]
    if not isinstance(space, (spaces.Box, spaces.MultiBinary)):
        return np.asarray(spaces.flatten(space, observation), np.float32)
    array = np.asarray(observation, np.float32)
    return array.transpose(2, 0, 1) if array.ndim == 3 and planes_come_last(*array.shape) else array


def masked_moves(space: spaces.Discrete, *places: Any) -> Sequence[int]:
    """Read the legal moves from the first of `places` that has an action mask."""
    for place in places:
        if isinstance(place, Mapping) and "action_mask" in place:
            return np.flatnonzero(place["action_mask"]).tolist()
    return list(range(space.n))
