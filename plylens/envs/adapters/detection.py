"""Learning by experiment what PettingZoo and Gymnasium do not declare: chance, and faithful copies."""

import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plylens.envs.adapters.attributes import differing, holds_generator
from plylens.envs.adapters.objects import GameObject

GAMES, SHORT_PLIES = 12, 150
WHOLE_PLIES = 3000  # games are played to their ends until they add up to this, and the rest stop short
FIRST_SEED = 1_234_567_891  # unlike any other number that an environment holds
RESEEDINGS = 8  # of each game, in an environment that has a random generator and may seldom use it
CLONE_POINTS = 6  # in each game


class View(NamedTuple):
    """All that can be seen of a position from outside."""

    player: int
    stopped: bool
    returns: tuple[float, ...]
    legal: tuple[int, ...]
    observations: tuple[bytes, ...]


class Line(NamedTuple):
    seed: int
    moves: list[int]
    views: list[View]


@dataclass(frozen=True)
class Properties:
    repeats: bool
    """One seed and the same moves give the same game."""
    chance: bool
    """Another seed gives another game, whether or not that can be seen."""
    seeded: list[str]
    """The attributes that another seed changes."""
    clones: bool
    """Its clones play on like the original, leave it alone, and are quicker to make than a replay."""
    returns: list[np.ndarray]
    """[plies + 1, players] for each game that was played."""


def detect(new_game: Callable[[int], GameObject], max_moves: int) -> Properties:
    # Saved agents hold the `max_return` that is guessed from the short lines, so those must never change.
    rng = np.random.default_rng(0)
    short = [_play_on(new_game, Line(seed, [], []), SHORT_PLIES, rng) for seed in range(GAMES)]
    lines: list[Line] = []
    for line in short:
        whole = line.views[-1].legal and sum(len(each.moves) for each in lines) < WHOLE_PLIES
        lines.append(_play_on(new_game, line, max_moves, rng) if whole else line)
    repeats = all(_follows(new_game(line.seed), line, 0) for line in lines)
    seeded = _seeded_attributes(new_game, max(lines, key=lambda line: len(line.moves))) if repeats else []
    reseedings = range(1, 1 + (RESEEDINGS if holds_generator(new_game(0).contents()) else 1))
    chance = bool(seeded) or not all(
        _follows(new_game(line.seed + GAMES * again), line, 0) for again in reseedings for line in lines
    )
    clones = (
        repeats
        and all(_clones_follow(new_game, line) for line in short)
        and _cloning_pays(new_game, short[0])
    )
    returns = [np.array([each.returns for each in line.views]) for line in short]
    return Properties(repeats, chance, seeded, clones, returns)


def view(game: GameObject) -> View:
    stopped = game.over or game.cut_off
    observations = tuple(game.observe(player).tobytes() for player in range(len(game.returns)))
    legal = () if stopped else tuple(game.legal())
    return View(game.player, stopped, tuple(game.returns), legal, observations)


def _play_on(new_game: Callable[[int], GameObject], line: Line, plies: int, rng: np.random.Generator) -> Line:
    """Extend a line with random moves."""
    game = _replayed(new_game(line.seed), line.moves)
    line = Line(line.seed, [*line.moves], [*line.views[:-1], view(game)])
    while line.views[-1].legal and len(line.moves) < plies:
        line.moves.append(int(rng.choice(line.views[-1].legal)))
        game.step(line.moves[-1], 0)
        line.views.append(view(game))
    return line


def _follows(game: GameObject, line: Line, ply: int) -> bool:
    """Whether a game that stands at `ply` plays out the rest of the line as it was recorded."""
    for move, expected in zip(line.moves[ply:], line.views[ply:], strict=False):
        if view(game) != expected:
            return False
        game.step(move, 0)
    return view(game) == line.views[-1]


def _seeded_attributes(new_game: Callable[[int], GameObject], line: Line) -> list[str]:
    """Compare several seeds at the start, and else after the line. A clock differs under one seed too."""
    for moves in ([], line.moves):
        seeds = FIRST_SEED, *range(FIRST_SEED, FIRST_SEED + RESEEDINGS)
        first, again, *others = (_replayed(new_game(seed), moves).contents() for seed in seeds)
        if seeded := set().union(*(differing(first, other) for other in others)) - differing(first, again):
            return sorted(seeded)
    return []


def _clone_points(new_game: Callable[[int], GameObject], line: Line) -> Iterator[tuple[int, GameObject]]:
    """Replay a line, pausing at its first plies and at others spread over its length."""
    game = new_game(line.seed)
    pauses = {1, *np.linspace(0, len(line.moves) - 1, CLONE_POINTS).round()}
    for ply, move in enumerate(line.moves):
        if ply in pauses:
            yield ply, game
        game.step(move, 0)


def _clones_follow(new_game: Callable[[int], GameObject], line: Line) -> bool:
    try:
        for ply, game in _clone_points(new_game, line):
            clone = game.clone()
            if clone is None or not _follows(clone, line, ply) or view(game) != line.views[ply]:
                return False
    except Exception:  # an environment that cannot be copied may fail in any way
        return False
    return True


def _cloning_pays(new_game: Callable[[int], GameObject], line: Line) -> bool:
    """Time both ways to a position in mid-game. They give equal games, so only speed hangs on the answer."""

    def replay() -> GameObject:
        return _replayed(new_game(line.seed), line.moves[: len(line.moves) // 2])

    return min(timeit.repeat(replay().clone, number=1)) < min(timeit.repeat(replay, number=1))


def _replayed(game: GameObject, moves: list[int]) -> GameObject:
    """Play the moves for as long as they are legal."""
    for move in moves:
        if game.over or game.cut_off or move not in game.legal():
            break
        game.step(move, 0)
    return game
