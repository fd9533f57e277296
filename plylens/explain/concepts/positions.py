"""Distinct positions from an agent's own games, and the features that every game has."""

from dataclasses import dataclass

import numpy as np

from plylens.agents.contract import Agent
from plylens.agents.tactics import blocking_moves, sure_moves, winning_moves
from plylens.envs.chance import sample
from plylens.envs.game import Game
from plylens.envs.notation import START
from plylens.envs.positions import Positions
from plylens.explain.concepts.inputs import digest
from plylens.progress import progress_bar

STAGE, CAN_WIN, MUST_BLOCK = "moves played", "can win now", "must block"
RANDOM_SHARE = 0.2  # of the moves. A good player alone would seldom be offered a win, or leave its habits
GAMES_A_ROUND = {True: 256, False: 32}  # with and without compiled rules
MIN_NEW_SHARE = 0.02  # a round that finds fewer new positions has all but exhausted the game


@dataclass(frozen=True)
class Played:
    positions: Positions
    games: np.ndarray
    """[rows]: the game that each comes from."""
    lines: list[list[str]]
    """Each game's moves."""

    def moves_to(self, row: int) -> str:
        return " ".join(self.lines[self.games[row]][: self.positions["ply"][row]]) or START


def play_positions(agent: Agent, count: int, rng: np.random.Generator) -> Played:
    """Play whole games until `count` positions look different to their movers, or no more turn up."""
    game, seen, found, origins = agent.game, set[bytes](), [], []
    lines: list[list[str]] = []
    with progress_bar(count, "positions") as bar:
        while len(seen) < count:
            positions = game.start(GAMES_A_ROUND[game.compiled], rng)
            games, met, known = len(lines) + np.arange(len(positions)), 0, len(seen)
            lines += [[] for _ in games]
            while (live := ~game.finished(positions)).any():
                positions, games = positions[live], games[live]
                keys = enumerate(map(digest, game.observe(positions)))
                new = {key: row for row, key in keys if key not in seen}
                seen |= new.keys()
                found.append(positions.take(list(new.values())))
                origins.append(games[list(new.values())])
                strays = rng.random((len(games), 1)) < RANDOM_SHARE
                moves = sample(
                    np.where(strays, game.legal(positions), agent.analyze(positions, rng).policy), rng
                )
                for number, move in zip(games, moves, strict=True):
                    lines[number].append(game.notation.names[move])
                positions, met = game.step(positions, moves, rng), met + len(games)
                bar.update(len(new))
            if len(seen) - known <= MIN_NEW_SHARE * met:
                break
    rows = np.argsort(games := np.concatenate(origins), kind="stable")[:count]
    return Played(np.concatenate(found).take(rows), games[rows], lines)


def urgent_moves(game: Game, positions: Positions, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """By the name of the situation, the moves [rows, moves] that it calls for. Other rows have none."""
    if not (game.can_look_ahead and game.compiled):
        return {}
    wins = sure_moves(winning_moves, game, positions, rng)
    if not game.predictable:
        return {CAN_WIN: wins}
    blocks = sure_moves(blocking_moves, game, positions, rng)
    if not game.rules.hand_over:  # these are the safe moves, which matter only if there are others
        blocks &= np.any(blocks != game.legal(positions), axis=1, keepdims=True)
    return {CAN_WIN: wins, MUST_BLOCK: blocks & ~np.any(wins, axis=1, keepdims=True)}


def named_features(game: Game, positions: Positions, urgent: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The features that every game has, then the game's own, which win where names clash."""
    general = {name: np.any(moves, axis=1) for name, moves in urgent.items()} | {
        STAGE: positions["ply"],
        "legal moves": game.legal(positions).sum(axis=1),
        "in the first seat": positions["player"] == 0,
    }
    return {name: column.astype(float) for name, column in general.items()} | game.features(positions)
