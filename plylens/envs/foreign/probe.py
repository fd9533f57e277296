"""Learning by experiment what PettingZoo and Gymnasium do not declare: chance, secrets and honest copies."""

import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plylens.envs.foreign.objects import GameObject

GAMES, MAX_PLIES = 12, 150
BRANCH_POINTS, BRANCHES = 6, 5  # positions in each game where other moves are tried, and how many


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
class Findings:
    repeats: bool
    """One seed and the same moves give the same game."""
    chance: bool
    """Another seed gives another game."""
    secrets: bool
    """Some player cannot see a move, or sees less than another."""
    clones: bool
    """Its clones play on like the original, leave it alone, and are quicker to make than a replay."""
    returns: list[np.ndarray]
    """[plies + 1, players] for each game that was played."""


def probe(new_game: Callable[[int], GameObject]) -> Findings:
    rng = np.random.default_rng(0)
    lines = [_play_randomly(new_game(seed), seed, rng) for seed in range(GAMES)]
    repeats = all(_follows(new_game(line.seed), line, 0) for line in lines)
    chance = not all(_follows(new_game(line.seed + GAMES), line, 0) for line in lines)
    clones = (
        repeats
        and all(_clones_follow(new_game, line) for line in lines)
        and _cloning_pays(new_game, lines[0])
    )
    secrets = repeats and (
        _views_disagree(lines) or any(_hides_a_move(new_game, line, clones, rng) for line in lines)
    )
    return Findings(
        repeats, chance, secrets, clones, [np.array([v.returns for v in line.views]) for line in lines]
    )


def view(game: GameObject) -> View:
    stopped = game.over or game.cut_off
    observations = tuple(game.observe(player).tobytes() for player in range(len(game.returns)))
    return View(
        game.player, stopped, tuple(game.returns), () if stopped else tuple(game.legal()), observations
    )


def _play_randomly(game: GameObject, seed: int, rng: np.random.Generator) -> Line:
    line = Line(seed, [], [view(game)])
    while line.views[-1].legal and len(line.moves) < MAX_PLIES:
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


def _branch_points(new_game: Callable[[int], GameObject], line: Line) -> Iterator[tuple[int, GameObject]]:
    """Replay a line, pausing at its first plies and at others spread over its length."""
    game = new_game(line.seed)
    pauses = {1, *np.linspace(0, len(line.moves) - 1, BRANCH_POINTS).round()}
    for ply, move in enumerate(line.moves):
        if ply in pauses:
            yield ply, game
        game.step(move, 0)


def _clones_follow(new_game: Callable[[int], GameObject], line: Line) -> bool:
    try:
        for ply, game in _branch_points(new_game, line):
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
    for move in moves:
        game.step(move, 0)
    return game


def _hides_a_move(
    new_game: Callable[[int], GameObject], line: Line, clones: bool, rng: np.random.Generator
) -> bool:
    """Whether two moves that lead to different games look alike to another player."""

    def after(game: GameObject, ply: int, move: int) -> GameObject:
        twin = game.clone() if clones else None
        return _replayed(twin, [move]) if twin else _replayed(new_game(line.seed), [*line.moves[:ply], move])

    for ply, game in _branch_points(new_game, line):
        before, played = line.views[ply], line.views[ply + 1]
        others = [player for player in range(len(before.returns)) if player != before.player]
        for move in (
            rng.permutation(before.legal)[:BRANCHES].tolist() if others and not played.stopped else ()
        ):
            other = view(twin := after(game, ply, move))
            alike = any(other.observations[player] == played.observations[player] for player in others)
            if (
                alike
                and not other.stopped
                and other.player == played.player
                and not _follows(twin, line, ply + 1)
            ):
                return True
    return False


def _views_disagree(lines: list[Line]) -> bool:
    """Whether two positions look alike to their mover but not to everyone."""
    seen: dict[tuple[int, int, bytes], tuple[bytes, ...]] = {}
    return any(
        seen.setdefault((ply, each.player, each.observations[each.player]), each.observations)
        != each.observations
        for line in lines
        for ply, each in enumerate(line.views)
        if not each.stopped
    )
