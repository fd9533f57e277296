"""What the PettingZoo and Gymnasium adapters share: copying an environment, and making rules for it."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from plylens.envs.adapters.attributes import environment_attributes
from plylens.envs.adapters.detection import Properties, detect
from plylens.envs.adapters.objects import GameObject, object_rules
from plylens.envs.rules import Rules
from plylens.errors import PlylensError

UNLIMITED_MOVES = 10_000
MAX_NAMED = 4  # attributes in a message


class Environment(GameObject):
    """A foreign environment in mid-game. It draws its own chance, from the seed that it was reset with."""

    def __init__(self, make: Callable[[], Any], clones: bool, seed: int) -> None:
        self.env, self._clones, self._seed = make(), clones, seed

    def contents(self) -> dict[str, bytes]:
        return environment_attributes(self.env, self._seed)

    def clone(self) -> Self | None:
        if not self._clones:
            return None
        # Environments that use EzPickle come out of `deepcopy` as new games, so copy their attributes.
        # Spaces are slow to copy and never change.
        inner = self.env.unwrapped
        memo: dict[int, Any] = {id(value): value for value in vars(inner).values() if _holds_spaces(value)}
        twin = memo[id(inner)] = object.__new__(type(inner))
        vars(twin).update(copy.deepcopy(vars(inner), memo))
        clone = copy.copy(self)
        clone.env = copy.deepcopy(self.env, memo)
        return clone


def _holds_spaces(value: object) -> bool:
    values = value.values() if type(value) is dict and value else [value]
    return all(isinstance(each, spaces.Space) for each in values)


def take_overrides(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options that are for `detected_rules`. The rest are the environment's."""
    return {key: options.pop(key, None) for key in ("open", "max_moves", "max_return")}


def detected_rules(
    start: Callable[[bool, int], Environment],
    moves: int,
    *,
    open: bool | None,
    max_moves: int | None,
    max_return: float | None,
) -> Rules:
    """Make rules for the games that `start(clones, seed)` begins. `open` overrides what is detected."""
    found = detect(partial(start, True), max_moves or UNLIMITED_MOVES)
    if not found.repeats:
        raise PlylensError(
            "This environment plays differently under one seed. Draw all its chance from reset(seed)."
        )
    no_lookahead = None
    if open is False:
        no_lookahead = "open=false forbids it"
    elif open is None and found.chance:
        where = f" (in {', '.join(found.seeded[:MAX_NAMED])})" if found.seeded else ""
        no_lookahead = (
            f"it has chance or hidden information{where} that cannot be dealt anew, so search would cheat "
            "(open=true overrides this)"
        )
    return object_rules(
        partial(start, found.clones),
        moves=moves,
        chance=found.chance,
        max_moves=max_moves or UNLIMITED_MOVES,
        max_return=max_return or _return_bound(found, max_moves),
        no_lookahead=no_lookahead,
        known=[] if open is None else ["snapshot"],
    )


def _return_bound(found: Properties, max_moves: int | None) -> float:
    """Guess `max_return`: the largest reward that was seen, on every move if rewards come along the way."""
    rewards = [np.diff(returns, axis=0) for returns in found.returns]
    largest = max(float(np.abs(each).max(initial=0)) for each in rewards) or 1.0
    if any(each[:-1].any() for each in rewards):
        return largest * (max_moves or 2 * max(map(len, rewards)))
    return largest
