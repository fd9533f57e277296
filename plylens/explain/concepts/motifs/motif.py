"""Motifs and what is measured about them, as plain data."""

import math
from dataclasses import astuple, dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

OWN, OPPONENT, EMPTY, EDGE = "own", "opponent", "empty", "edge"
MIN_CONTROL = 0.005  # a control that changes a probability by less is taken to change it by this


class Cell(NamedTuple):
    """What lies at an offset from the move's cell. An `edge` is a place that is off the board."""

    down: int
    right: int
    content: str

    @property
    def is_piece(self) -> bool:
        return self.content not in (EMPTY, EDGE)


Term: TypeAlias = Cell | str
"""One fact about a move: a cell near it, or a condition in words."""


@dataclass(frozen=True)
class Pattern:
    """It fits a legal move for which all its terms hold, as they are or under a symmetry of the game."""

    terms: tuple[Term, ...]
    avoid: bool = False
    """Whether the agent avoids the moves that it fits, instead of playing them."""

    @property
    def cells(self) -> list[Cell]:
        return [term for term in self.terms if isinstance(term, Cell)]

    @property
    def conditions(self) -> list[str]:
        return [term for term in self.terms if isinstance(term, str)]


@dataclass(frozen=True)
class Score:
    """How an agent treats a pattern, in positions where it fits some legal moves but not all."""

    support: int
    """The number of such positions."""
    precision: float
    """The share of them in which the agent's first choice follows it."""
    chance: float
    """The precision of a random player."""
    effect: float
    """The probability that the agent gives to the moves that it fits, less a random player's."""

    @property
    def strength(self) -> float:
        """How far the precision is along the way from chance to 1."""
        return (self.precision - self.chance) / (1 - self.chance)


@dataclass(frozen=True)
class Ablation:
    """The move's mean probability as it is, without the motif's pieces, and without as many others."""

    intact: float
    broken: float
    control: float

    @property
    def ratio(self) -> float:
        """How many times further breaking the motif moves the probability than the control does."""
        change = self.broken - self.intact
        return abs(change) / max(math.copysign(1, change) * (self.control - self.intact), MIN_CONTROL)


@dataclass(frozen=True)
class Occurrence:
    """A position in which a motif fits a move."""

    moves: str
    """From the start, for `game.position(moves, seed)`."""
    seed: int
    move: str


@dataclass(frozen=True, kw_only=True)
class Motif(Pattern):
    """A pattern that an agent follows. It is found in three games of four, and scored on the rest."""

    number: int = 0
    """From 1, family by family. It is 0 for a motif that only a search or another agent has."""
    family: int = 0
    name: str | None
    """Of a known reason or feature that matches it. Names play no part in finding it."""
    description: str
    support: int
    precision: float
    chance: float
    effect: float
    """These four are its held-out `Score`."""
    ablation: Ablation | None
    """None if it has no pieces that can be removed."""
    examples: tuple[Occurrence, ...]

    @property
    def title(self) -> str:
        return self.name or self.description


@dataclass(frozen=True)
class Family:
    """Motifs that are one idea, such as three of the mover's pieces in a line with the move."""

    number: int
    name: str | None
    description: str
    motifs: tuple[Motif, ...]
    score: Score
    """Of all its motifs as one."""
    feature: str | None
    """The named feature, if any, that tells in which positions one of them fits."""
    f1: float | None
    """Held out, against that feature."""

    @property
    def title(self) -> str:
        return self.name or self.description

    @property
    def avoid(self) -> bool:
        return self.motifs[0].avoid

    @property
    def ablation(self) -> Ablation | None:
        """The mean of its motifs', by their support."""
        tested = [(astuple(each.ablation), each.support) for each in self.motifs if each.ablation]
        if not tested:
            return None
        tests, supports = zip(*tested, strict=True)
        return Ablation(*np.average(tests, axis=0, weights=supports).tolist())


@dataclass(frozen=True)
class MotifMatch:
    """A motif that fits a move in a given position."""

    motif: Motif
    move: str
    cell: str | None
    """The name of the move's cell, in a game with a board."""
    cells: dict[str, str]
    """The contents of the motif's cells, by their names. Edges are left out."""


@dataclass(frozen=True)
class Puzzle:
    """A position in which search confirms that following a motif matters."""

    motif: int
    """Its number."""
    moves: str
    """From the start, for `game.position(moves, seed)`."""
    seed: int
    solutions: tuple[str, ...]
    traps: tuple[str, ...]
    """The moves that a motif to avoid fits."""
    gap: float
    """What it costs to ignore the motif, in the game's returns."""
    difficulty: float
    """From 0 to 1. It grows with the game's length, and with the network's doubt of the solutions."""


@dataclass(frozen=True)
class BlindSpot:
    """A motif of the searching agent, which its network alone often ignores."""

    motif: Motif
    """As the search plays it."""
    overruled: float
    """The share of the motif's held-out positions in which search follows it and the network errs."""
    examples: tuple[Occurrence, ...]
    """Such positions."""


@dataclass(frozen=True)
class History:
    """Held-out precision at each snapshot of a run, by the number of a motif and of a family."""

    iterations: tuple[int, ...]
    motifs: dict[int, tuple[float, ...]]
    families: dict[int, tuple[float, ...]]

    def learned(self, what: Motif | Family) -> int | None:
        """The first snapshot that is halfway from chance to the agent's own precision."""
        if isinstance(what, Motif):
            curve, halfway = self.motifs[what.number], (what.chance + what.precision) / 2
        else:
            curve, halfway = self.families[what.number], (what.score.chance + what.score.precision) / 2
        return next(
            (when for when, each in zip(self.iterations, curve, strict=True) if each >= halfway), None
        )


@dataclass(frozen=True)
class Difference:
    """A motif of either of two agents, and how each treats it in the same held-out positions."""

    motif: Motif
    scores: tuple[Score, Score]
    followed: tuple[bool, bool]
    """Whether each agent has it."""


@dataclass(frozen=True)
class Comparison:
    names: tuple[str, str]
    differences: tuple[Difference, ...]
    """The largest first."""
