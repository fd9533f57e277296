"""Distinct positions from an agent's own games, and the features that every game has."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from plylens.agents.baselines.tactics import blocking_moves, sure_moves, winning_moves
from plylens.agents.contract import Agent
from plylens.envs.chance import sample, streams
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.notation import START
from plylens.envs.positions import Positions
from plylens.explain.concepts.activations.inputs import digest
from plylens.progress import progress_bar

STAGE, SEAT = "moves played", "in the first seat"
CAN_WIN, MUST_BLOCK = "can win now", "must block"
RANDOM_SHARE = 0.2  # of the moves. A good player alone would seldom be offered a win, or vary its play
GAMES_A_ROUND = CompiledOrPlain(256, 32)
MAX_MOVES_TWO_DEEP = CompiledOrPlain(40, 8)  # on average
MIN_NEW_SHARE = 0.02  # a round that finds fewer new positions has all but exhausted the game


class SelfPlay(NamedTuple):
    positions: Positions
    observations: np.ndarray
    games: np.ndarray
    """[rows]: the game that each comes from."""
    lines: list[list[str]]
    """Each game's moves."""
    seeds: list[int]
    """Each game's, with which `game.position` deals it again."""

    def moves_to(self, row: int) -> str:
        return " ".join(self.lines[self.games[row]][: self.positions["ply"][row]]) or START


def play_positions(agent: Agent, count: int, rng: np.random.Generator, *, repeats: bool = False) -> SelfPlay:
    """Play whole games until `count` positions look different to their movers, or no more turn up.

    With `repeats`, a position counts each time that it arises.
    """
    observations = np.empty((count, *agent.game.rules.observation), np.float32)
    seen: set[Hashable] = set()
    lines: list[list[str]] = []
    seeds: list[int] = []
    found = []
    with progress_bar(count, "positions") as bar:
        while len(seen) < count:
            positions, games = _play_round(agent, lines, seeds, rng)
            views, known, rows = agent.game.observe(positions), len(seen), []
            for row, key in enumerate(range(known, known + len(views)) if repeats else map(digest, views)):
                if key not in seen and len(seen) < count:
                    seen.add(key)
                    rows.append(row)
            observations[known : len(seen)] = views[rows]
            found.append((positions.take(rows), games[rows]))
            bar.update(len(rows))
            if len(rows) <= MIN_NEW_SHARE * len(positions):
                break
    positions, games = map(np.concatenate, zip(*found, strict=True))
    return SelfPlay(positions, observations[: len(seen)], games, lines, seeds)


def _play_round(
    agent: Agent, lines: list[list[str]], seeds: list[int], rng: np.random.Generator
) -> tuple[Positions, np.ndarray]:
    """Add some games to `lines` and `seeds`, and return their positions in order, with each one's game."""
    game, steps = agent.game, []
    count = GAMES_A_ROUND.of(game)
    seeds += [0] * count if game.deterministic else rng.integers(2**31, size=count).tolist()
    dice = np.concatenate([streams(seed, 1) for seed in seeds[-count:]])
    positions = game.start(count, dice)
    games = len(lines) + np.arange(len(positions))
    lines += [[] for _ in games]
    while (live := ~game.finished(positions)).any():
        positions, games, dice = positions[live], games[live], dice[live]
        legal = game.legal(positions)
        steps.append((positions, games))
        explores = rng.random((len(games), 1)) < RANDOM_SHARE
        moves = sample(np.where(explores, legal, agent.analyze(positions, rng).policy), rng)
        for number, move in zip(games, moves, strict=True):
            lines[number].append(game.notation.names[move])
        positions = game.step(positions, moves, dice)
    positions, games = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(games, kind="stable")
    return positions.take(order), games[order]


def urgent_moves(game: Game, positions: Positions, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """By the name of the situation, the moves [rows, moves] that it calls for. Other rows have none."""
    if not game.can_look_ahead:
        return {}
    wins = sure_moves(winning_moves, game, positions, rng)
    legal = game.legal(positions)
    affordable = game.rules.hand_over or legal.sum(axis=1).mean() <= MAX_MOVES_TWO_DEEP.of(game)
    if not (game.predictable and affordable):
        return {CAN_WIN: wins}
    blocks = sure_moves(blocking_moves, game, positions, rng)
    if not game.rules.hand_over:  # these are the safe moves, which matter only if there are others
        blocks &= np.any(blocks != legal, axis=1, keepdims=True)
    return {CAN_WIN: wins, MUST_BLOCK: blocks & ~np.any(wins, axis=1, keepdims=True)}


def named_features(game: Game, positions: Positions, urgent: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The features that every game has, then the game's own, which win where names clash."""
    general = {name: np.any(moves, axis=1) for name, moves in urgent.items()} | {
        STAGE: positions["ply"],
        "legal moves": game.legal(positions).sum(axis=1),
        SEAT: positions["player"] == 0,
    }
    return {name: column.astype(float) for name, column in general.items()} | game.features(positions)
