"""`check_game`: play a game at random, inspect every position, and report the first fault briefly."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from plylens.envs.chance import sample, streams
from plylens.envs.checker.inspectors import CompiledInspector, PlainInspector
from plylens.envs.checker.lines import Fault, Inspector, Line, play, shortest
from plylens.envs.checker.lookalikes import find_lookalikes
from plylens.envs.game import Game
from plylens.envs.loading import GameLike, load_game
from plylens.envs.validation.hidden_information import describe_secret, find_secret
from plylens.errors import PlylensError, check_count, check_seed
from plylens.progress import progress_bar

BULK_GAMES, BULK_PLIES = 2000, 20_000_000  # the most, in all
MIN_ENDLESS_GAMES = 10
MAX_MOVES_SHOWN = 120
THOROUGHNESS = 8  # times that of the test for secrets before a search


@dataclass(frozen=True)
class CheckReport:
    """What was checked in a game that passed."""

    game: str
    positions: int
    """How many were inspected in full."""
    games: int
    """How many were played through, at least for crashes, masks and returns."""
    truncated: int
    compiled: bool
    no_lookahead: str | None

    def __str__(self) -> str:
        how = "plain and compiled" if self.compiled else "uncompiled"
        lines = [
            f"{self.game} passed: {self.positions:,} positions inspected {how}, {self.games:,} games played."
        ]
        if self.truncated:
            lines.append(f"{self.truncated:,} of the games were cut off at the move limit.")
        if self.no_lookahead:
            lines.append(f"It cannot be searched: {self.no_lookahead}.")
        return "\n".join(lines)


def check_game(game: GameLike, *, positions: int = 600, seed: int = 0, **options: Any) -> CheckReport:
    """Check a game's rules in about `positions` positions. A fault raises `PlylensError`."""
    check_count("positions", positions, 1, 10_000_000)
    game = load_game(game, **options)
    check_seed(seed)
    plain, rng = load_game(game, compile=False) if game.compiled else game, np.random.default_rng(seed)
    with _reporting(game, None):
        inspector = PlainInspector(plain)
    with _reporting(game, inspector):
        lines = _explore(inspector, positions, rng)
    ends = np.concatenate([line.position for line in lines])

    if game.compiled:
        comparer = CompiledInspector(plain, game)
        with _reporting(game, comparer):
            for line in lines:
                play(comparer, line.seed, line.moves)
        longest = max(len(line.moves) for line in lines) + 1
        bulk_ends, suspects = _play_in_bulk(game, min(BULK_GAMES, BULK_PLIES // longest), rng)
        for each in (inspector, comparer):
            with _reporting(game, each):
                for suspect in suspects:
                    play(each, *suspect)
        ends = np.concatenate([ends, bulk_ends])

    # Random play may never solve a puzzle, and a few games prove nothing.
    if not ends["over"].any() and game.players > 1 and len(ends) >= MIN_ENDLESS_GAMES:
        raise PlylensError(
            f"{game} failed. No end: none of {len(ends):,} random games ended within "
            f"max_moves={game.rules.max_moves}. Set s.over in step, or raise max_moves.\n"
            f"Moves: {_written(game, list(lines[0].moves))}"
        )
    _check_secrets(game, seed)
    inspected, truncated = sum(len(line.moves) + 1 for line in lines), int((~ends["over"]).sum())
    return CheckReport(str(game), inspected, len(ends), truncated, game.compiled, game.rules.no_lookahead)


def _check_secrets(game: Game, seed: int) -> None:
    # The first is the very test that comes before a search. Only compiled rules can afford the second.
    secret = find_secret(game) or (
        game.compiled and find_secret(game, seed + 1, THOROUGHNESS, game.rules.max_moves)
    )
    if secret:
        raise PlylensError(
            f"{game} failed. Undeclared hidden information, so it cannot be searched:\n"
            f"{describe_secret(game, secret)}."
        )
    if not game.foreign and not game.rules.known and (pair := find_lookalikes(game, seed)):
        raise PlylensError(
            f"{game} failed. Undeclared hidden information: two positions look alike to the mover, but play "
            "differently. Show the difference in observe, or deal it anew in resample.\n"
            f"Moves: {_written(game, pair[0])}, and with other cards or moves: {_written(game, pair[1])}"
        )


def _explore(inspector: Inspector, positions: int, rng: np.random.Generator) -> list[Line]:
    """Play whole random games until they add up to `positions`."""
    lines, inspected = [], 0
    with progress_bar(positions, "positions") as bar:
        while inspected < positions:
            line = inspector.start(int(rng.integers(10_000)))
            while line.legal:
                line = inspector.extend(line, int(rng.choice(line.legal)))
                bar.update()
            lines.append(line)
            inspected += len(line.moves) + 1
    return lines


def _play_in_bulk(
    game: Game, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[tuple[int, list[int]]]]:
    """Play many compiled games, for faults that are rare. Return their ends, and a line that looks wrong."""
    rngs = np.concatenate([streams(seed, 1) for seed in range(count)])
    positions, history = game.start(count, rngs), []

    def goes_wrong(rows: np.ndarray, moves: np.ndarray) -> bool:
        """Play the moves, unless one of them crashes or leads to a bad position."""
        advanced = rngs[rows]
        try:
            after = game.step(positions[rows], moves, advanced)
            sound = (game.legal(after).any(axis=1) & (after["player"] < game.players)) | game.finished(after)
            in_range = game.within_max_return(after["returns"])
            if not (sound.all() and in_range and np.isfinite(game.observe(after[~after["over"]])).all()):
                return True
        except Exception:  # the inspectors will raise it again, with its line
            return True
        positions[rows], rngs[rows] = after, advanced
        return False

    while (rows := np.flatnonzero(~game.finished(positions))).size:
        moves = np.zeros(count, np.int32)
        moves[rows] = sample(game.legal(positions[rows]), rng)
        history.append(moves)
        if goes_wrong(rows, moves[rows]):
            row = next(row for row in rows[:, None] if goes_wrong(row, moves[row])).item()
            return positions, [(row, [int(moves[row]) for moves in history])]
    return positions, []


@contextmanager
def _reporting(game: Game, inspector: Inspector | None) -> Iterator[None]:
    try:
        yield
    except Fault as found:
        fault, proven = shortest(inspector, found) if inspector else (found, True)
        seed = "" if game.deterministic else f", with seed {fault.seed}"
        label = "Shortest line" if proven else "Shortest line found"
        raise PlylensError(f"{game} failed. {fault}\n{label}{seed}: {_written(game, fault.moves)}") from fault


def _written(game: Game, moves: Sequence[int]) -> str:
    names = (
        " ".join(game.notation.names[move] for move in moves[:MAX_MOVES_SHOWN]) or "- (the starting position)"
    )
    return names if len(moves) <= MAX_MOVES_SHOWN else f"{names} ... ({len(moves):,} moves)"
