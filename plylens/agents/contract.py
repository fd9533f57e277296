"""The agent contract: a batch of positions in, one `Analysis` out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from plylens.envs.chance import Seed, sample
from plylens.envs.game import Game
from plylens.envs.positions import Positions, movers_entry

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Analysis:
    """What an agent makes of a batch of positions. Values are what the mover expects to earn from here on."""

    move: np.ndarray
    """[rows]: the best move, with no sampling."""
    policy: np.ndarray
    """[rows, moves]: each move's probability."""
    value: np.ndarray | None = None
    """[rows], or None for an agent that does not judge positions."""
    visits: np.ndarray | None = None
    """[rows, moves], if the agent searched."""
    q: np.ndarray | None = None
    """[rows, moves]: each move's value if the agent searched, and NaN where it learned nothing of a move."""
    variation: np.ndarray | None = None
    """[rows, plies]: the expected line of play, padded with -1, if the agent searched."""
    plies: np.ndarray | None = None
    """[rows, moves]: where `q` is proven, how many plies the game lasts with that move. Elsewhere 0.

    The winner takes the shortest way that is proven, and the loser the longest.
    """
    depth: np.ndarray | None = None
    """[rows]: no proof of up to this many plies was missed. Lengths over one more are upper bounds."""

    def take(self, rows: np.ndarray) -> "Analysis":
        return replace(self, **{name: part[rows] for name, part in vars(self).items() if part is not None})


@dataclass(frozen=True)
class Capabilities:
    """What an agent declares that it can do."""

    search: bool = False
    """It looks ahead by the rules."""
    values: bool = False
    """Its analyses have a `value`."""
    activations: bool = False
    """It has a torch module, `network`, whose layers can be read."""
    repeatable: bool = False
    """Its analyses ignore the seed, even though it is not `deterministic` and draws its moves from them."""


class Agent(Protocol):
    """Subclass it, set the attributes and write `analyze`."""

    game: Game
    name: str
    deterministic: bool = False
    """Whether it always plays the same move in the same position."""
    capabilities: Capabilities = Capabilities()
    network: "nn.Module | None" = None
    """Set by an agent that declares `activations`."""
    folder: Path | None = None
    """Where it was saved, perhaps with the snapshots of its run."""

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        """Analyse unfinished positions. The same seed gives the same analysis."""

    def __repr__(self) -> str:
        return f"<{self.name} in {self.game}>"

    def act(self, positions: Positions, rng: Seed = None) -> np.ndarray:
        """[rows]: the moves that it plays."""
        return self.analyze(positions, rng).move

    def analyze_only(self, positions: Positions, moves: np.ndarray, rng: Seed = None) -> Analysis:
        """Analyse each position as if `moves` [rows] held its only legal move.

        By default that is an analysis of the position after it. It has no `value` where that position would
        show luck, or the view of a player whose interest is not known.
        """
        game, policy = self.game, np.equal.outer(moves, np.arange(self.game.moves)).astype(np.float32)
        if not (game.predictable and (game.zero_sum or game.players == 1)):
            return Analysis(moves, policy)
        after, replies = game.step(positions, moves), np.full((len(moves), 1), -1)
        value = movers_entry(positions, after["returns"] - positions["returns"])
        if len(rows := np.flatnonzero(~game.finished(after))):
            found = self.analyze(after[rows], rng)
            if found.value is None:
                return Analysis(moves, policy)
            value[rows] += np.where(after["player"] == positions["player"], 1, -1)[rows] * found.value
            lines = found.move[:, None] if found.variation is None else found.variation
            replies = replies.repeat(lines.shape[1], axis=1)
            replies[rows] = lines
        return Analysis(moves, policy, value, variation=np.column_stack([moves, replies]))

    def searching(self, simulations: int) -> "Agent":
        """The same agent with another budget for its search, or itself if it has none to set."""
        return self

    @property
    def alone(self) -> "Agent":
        """Its network without search, or itself if it has none."""
        return self

    def under_symmetries(self) -> Sequence["Agent"]:
        """Itself, and if it is a network alone, the same network shown each symmetry of the position."""
        return [self]

    def without_noise(self) -> "Agent":
        """The same agent without any random moves that weaken it on purpose."""
        return self

    def analyze_masked(self, positions: Positions, legal: np.ndarray, rng: Seed = None) -> Analysis:
        """Analyse copies of positions in which some pieces have a hidden owner.

        `legal` [rows, moves] belongs to the real positions. A bare network chooses among those moves.
        An agent that consults the rules takes each copy as it is.
        """
        return self.analyze(positions, rng)


class SamplingAgent(Agent):
    """An agent that draws its move from its policy."""

    def act(self, positions: Positions, rng: Seed = None) -> np.ndarray:
        rng = np.random.default_rng(rng)
        return sample(self.analyze(positions, rng).policy, rng)


def masked_softmax(logits: np.ndarray, legal: np.ndarray) -> np.ndarray:
    logits = np.where(legal, logits, -np.inf).T.copy()  # NumPy is slow to reduce a short last axis
    weights = np.exp(logits - logits.max(axis=0))
    return (weights / weights.sum(axis=0)).T.copy()


def spread_evenly(moves: np.ndarray, value: np.ndarray | None = None) -> Analysis:
    """Give the same probability to each of the moves marked in `moves` [rows, moves]."""
    return Analysis(moves.argmax(axis=1), moves / moves.sum(axis=1, keepdims=True), value)
