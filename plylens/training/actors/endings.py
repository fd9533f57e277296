"""Targets that are known only once a game has ended, and giving them to its earlier samples."""

from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.rules import Target
from plylens.errors import PlylensError


def describe_ends(game: Game, name: str, target: Target, ends: Positions) -> np.ndarray:
    """[ends, players, *shape]: the target from each player's side."""
    table = np.zeros((len(ends), game.players, *target.shape), np.float32)
    kernel = _kernel(target.write)
    try:
        (game.kernel(kernel) if game.compiled else kernel)(np.ascontiguousarray(ends), table)
    except PlylensError as error:
        if not isinstance(error.__cause__, (LookupError, ArithmeticError, ValueError)):
            raise
        raise PlylensError(f"The target {name} raised {error.__cause__!r}.") from error
    if not np.isfinite(table).all():
        raise PlylensError(f"The target {name} holds NaN or infinity.")
    return table


@lru_cache(maxsize=32)
def _kernel(write: Callable[..., None]) -> Callable[[Positions, np.ndarray], None]:
    def write_all(ends: Positions, table: np.ndarray) -> None:
        for row in range(len(ends)):
            for player in range(table.shape[1]):
                write(ends[row], player, table[row, player])

    return write_all


def fill_targets(samples: Mapping[str, Tensor], endings: Mapping[str, np.ndarray]) -> None:
    """Write the targets of games that have just ended into all the samples of those episodes."""
    tables = {name: torch.as_tensor(each).to(samples["episode"].device) for name, each in endings.items()}
    episodes, order = tables.pop("episode").sort()
    rows = torch.isin(samples["episode"], episodes).nonzero()[:, 0]
    ends = order[torch.searchsorted(episodes, samples["episode"][rows])]
    samples["ended"][rows] = True
    for name, table in tables.items():
        samples[name][rows] = table[ends, samples["mover"][rows]]
