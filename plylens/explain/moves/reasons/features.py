"""Which of a game's named features a line changes, in words."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from plylens.envs.chance import sample
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.positions import Positions

GAMES, MAX_PLIES = CompiledOrPlain(64, 4), 120  # of the random play that gives features their scale
MAX_CHANGES = 2


class Change(NamedTuple):
    feature: str
    before: float
    after: float

    @property
    def rises(self) -> bool:
        return self.after > self.before


def changes(game: Game, before: Positions, after: Positions, moves: int = 1) -> list[Change]:
    """Those that are unusual for so many `moves` of one player, the most unusual first.

    Both are samples of a position with that mover, and all the samples must agree.
    """
    if not game.rules.features:
        return []
    old, new = (np.array(list(game.features(each).values())) for each in (before, after))
    certain = (np.ptp(old, axis=1) == 0) & (np.ptp(new, axis=1) == 0)
    found = [
        Change(*each)
        for each in zip(game.rules.features, old[:, 0].tolist(), new[:, 0].tolist(), strict=True)
    ]
    sizes = np.nan_to_num(np.abs(new - old)[:, 0] / _typical_changes(game)) * certain
    return [
        found[index]
        for index in np.argsort(-sizes, kind="stable")
        if sizes[index] >= moves**0.5 and _words(game, found[index])
    ]


def in_words(game: Game, found: list[Change], mover: str, opponent: str) -> list[str]:
    return [
        _words(game, each).format(
            feature=each.feature,
            mover=mover,
            opponent=opponent,
            before=f"{each.before:g}",
            after=f"{each.after:g}",
            by=f"{abs(each.after - each.before):g}",
        )
        for each in found[:MAX_CHANGES]
    ]


def _words(game: Game, change: Change) -> str:
    if game.rules.changes:
        return game.rules.changes.get(change.feature, ("", ""))[not change.rises]
    return "“{feature}” goes from {before} to {after} as {mover} sees it"


@lru_cache(maxsize=16)
def _typical_changes(game: Game) -> np.ndarray:
    """[features]: the root mean square change between one player's moves, in random play."""
    rng = np.random.default_rng(0)
    positions = game.start(GAMES.of(game), rng)
    last = np.full((len(positions), game.players, len(game.rules.features)), np.nan)
    differences = [np.zeros((1, last.shape[2]))]
    for _ in range(MAX_PLIES):
        going = ~game.finished(positions)
        positions, last = positions[going], last[going]
        if not len(positions):
            break
        now, mover = (
            np.array(list(game.features(positions).values())).T,
            (np.arange(len(last)), positions["player"]),
        )
        differences.append(now - last[mover])
        last[mover] = now
        positions = game.step(positions, sample(game.legal(positions), rng), rng)
    return np.maximum(np.sqrt(np.nanmean(np.concatenate(differences) ** 2, axis=0)), 1e-3)
