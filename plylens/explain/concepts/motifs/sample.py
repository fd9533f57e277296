"""The positions in which motifs are sought and scored."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from plylens.agents.contract import Agent, Analysis
from plylens.envs.chance import Seed
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError
from plylens.explain.concepts.datasets.self_play import SelfPlay, play_positions
from plylens.explain.concepts.motifs.board import BoardTable
from plylens.explain.concepts.motifs.motif import Occurrence
from plylens.explain.concepts.motifs.move_rules import RuleTable
from plylens.explain.concepts.motifs.table import MoveTable

OPENING_SHARE = 0.4  # of a random game's length
HELD_OUT_EVERY = 4  # games


def move_table(game: Game, positions: Positions) -> MoveTable:
    return (BoardTable if game.rules.board else RuleTable)(game, positions)


@dataclass(frozen=True)
class Sample:
    """Some of the positions of `played`, with a table of their moves."""

    game: Game
    played: SelfPlay
    rows: np.ndarray

    @cached_property
    def positions(self) -> Positions:
        return self.played.positions.take(self.rows)

    @cached_property
    def games(self) -> np.ndarray:
        return self.played.games[self.rows]

    @cached_property
    def table(self) -> MoveTable:
        return move_table(self.game, self.positions)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, rows=self.rows[rows])

    def first(self, count: int) -> Self:
        return self if count >= len(self.rows) else self.take(np.arange(count))

    def occurrence(self, row: int, move: int) -> Occurrence:
        seed = self.played.seeds[self.games[row]]
        return Occurrence(self.played.moves_to(self.rows[row]), seed, self.game.notation.names[move])

    def one_a_game(self, rows: np.ndarray) -> np.ndarray:
        """The places in `rows` of each game's first position. A motif often stays on the board for long."""
        return np.unique(self.games[rows], return_index=True)[1]


def collect(agent: Agent, count: int, rng: np.random.Generator) -> tuple[Sample, Sample]:
    """Play for `count` positions, and split them by game into those to learn from and those held out."""
    # A game with no board may have only a dozen positions, in which the agent's choices are what varies.
    played = play_positions(RandomOpenings(agent), count, rng, repeats=not agent.game.rules.board)
    played = played._replace(observations=played.observations[:0].copy())
    held_out = played.games % HELD_OUT_EVERY == 1
    if not held_out.any():  # no motif can recur in so few games, so it does not matter how they are split
        held_out = np.arange(len(held_out)) % HELD_OUT_EVERY == 1
    if not held_out.any():
        raise PlylensError(f"{agent.game} has only one position, so it has no motifs.")
    learning, testing = (Sample(agent.game, played, np.flatnonzero(each)) for each in (~held_out, held_out))
    return learning, testing


class RandomOpenings(Agent):
    """Plays at random at first, and ever less so. Sound openings are few, and hold few tactics."""

    def __init__(self, agent: Agent) -> None:
        self.game, self.name, self._agent = agent.game, agent.name, agent
        self._plies = OPENING_SHARE * max(1.0, agent.game.playthroughs.ends["ply"].mean())

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        found, legal = self._agent.analyze(positions, rng), self.game.legal(positions)
        share = np.exp(-positions["ply"] / self._plies)[:, None]
        return replace(found, policy=(1 - share) * found.policy + share * legal / legal.sum(axis=1)[:, None])
