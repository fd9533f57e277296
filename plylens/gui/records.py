"""The plain data that passes between the window and the worker. Moves go by name, and cells by number."""

import secrets
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from plylens.envs.card_table import CardTable

PERSON = "person"
AUTO = "auto"
"""A seat for the bot that suits the game: a pretrained agent if there is one."""

Moves: TypeAlias = tuple[str, ...]
Owners: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class UserObjects:
    """A script's own objects, by the names that the window shows."""

    games: dict[str, Any] = field(default_factory=dict)
    agents: dict[str, Any] = field(default_factory=dict)
    explainers: dict[str, Any] = field(default_factory=dict)
    methods: list[Any] = field(default_factory=list)
    """For `load_method`. The window starts with the first."""


@dataclass(frozen=True)
class Setup:
    game: str
    seats: tuple[str, ...]
    """`PERSON` or an agent. The last also fills any further seats."""
    seed: int = field(default_factory=lambda: secrets.randbits(32))
    """Decides the deal and the dice."""

    @property
    def people(self) -> list[int]:
        return [seat for seat, name in enumerate(self.seats) if name == PERSON]

    @property
    def side(self) -> int:
        """The seat for which values are graphed."""
        return self.people[0] if len(self.people) == 1 else 0


@dataclass(frozen=True)
class Layout:
    """A board's look. Neighbouring cells are 1 apart, and y grows downwards."""

    names: tuple[str, ...]
    centres: tuple[tuple[float, float], ...]
    columns: int
    captions: tuple[tuple[str, float, float], ...]
    style: str
    tiling: str
    gravity: bool
    """Whether pieces fall, so that a column stands for a move."""


@dataclass(frozen=True)
class Info:
    """What stays the same throughout a game."""

    setup: Setup
    """With one seat for each player, and none of them `AUTO`."""
    title: str
    version: int
    players: tuple[str, ...]
    moves: Moves
    layout: Layout | None
    secret: bool
    """Whether some players know what others do not."""
    zero_sum: bool
    max_return: float
    has_win_chances: bool
    """A game with stakes or scores has none."""
    methods: dict[str, str]
    """The ways to explain a move, with their titles. The window starts with the first."""

    @property
    def measure(self) -> str:
        """What a `Worth` states."""
        return "win chance" if self.has_win_chances else "expected return"


@dataclass(frozen=True)
class Ply:
    move: str
    label: str
    """What the people who play may be told of it."""
    player: int
    cell: int | None = None
    """Where it is marked, in an expected line or an explanation."""


@dataclass(frozen=True)
class Option:
    """A legal move."""

    move: str
    label: str
    cell: int | None = None
    """Where to click for it."""
    owners: Owners | None = None
    """The board that it leads to."""


@dataclass(frozen=True)
class View:
    """A position, as `viewer` may see it."""

    player: int
    viewer: int
    finished: bool
    cut_off: bool
    returns: tuple[float, ...]
    open: bool
    """Whether the people who play may know what the mover knows. If not, there are no options."""
    options: tuple[Option, ...] = ()
    text: str = ""
    owners: Owners | None = None
    last_cell: int | None = None
    winning_cells: tuple[int, ...] = ()
    table: CardTable | None = None


class Worth(NamedTuple):
    """What a player can expect from the whole game."""

    value: float
    text: str
    """Such as "62%", "+0.33" or "wins in 3"."""


@dataclass(frozen=True)
class Line:
    """A move, and what follows it."""

    plies: tuple[Ply, ...]
    worth: Worth | None = None
    pieces: tuple[str, ...] = ()
    """The names of those that it rests on."""
    threats: tuple[str, ...] = ()
    """The names of the cells in which the move makes or stops a threat to win."""

    @property
    def move(self) -> str:
        return self.plies[0].move


@dataclass(frozen=True)
class Candidate:
    line: Line
    probability: float
    prior: float | None
    """The network's own probability, before any search."""
    visits: int | None

    @property
    def move(self) -> str:
        return self.line.move


@dataclass(frozen=True)
class PositionAnalysis:
    analyst: str
    candidates: tuple[Candidate, ...]
    """The best first."""


class Heat(NamedTuple):
    weight: float  # from -1 to 1
    text: str


@dataclass(frozen=True, kw_only=True)
class ExplanationView:
    heading: str
    view: View
    """The position that is explained."""
    lines: tuple[Line, ...]
    """That of the move first, and then those of the others."""
    remark: str = ""
    """How the bot plays, where that is not by the search that gives the reason."""
    reason: str = ""
    finding: str = ""
    """What a method says of the pieces."""
    footnote: str = ""
    heat: dict[str, Heat] = field(default_factory=dict)
    """By piece."""
    labels: dict[str, str] = field(default_factory=dict)
    """What a player calls the pieces, where that is not their name."""


@dataclass(frozen=True)
class WhatIf:
    agent: str
    pieces: dict[str, str]
    """What a player calls each, by its name."""
    policy: dict[str, tuple[float, float]]
    """By move: with all pieces, and without the removed ones."""
    worth: tuple[Worth, Worth] | None


@dataclass(frozen=True)
class Fitting:
    stage: str
    share_done: float


@dataclass(frozen=True)
class ConceptMatch:
    """The concept that a position belongs to."""

    title: str
    rule: str
    notes: str
    prototypes: tuple[View, ...]


@dataclass(frozen=True)
class MotifFamily:
    """Motifs that are one idea. Their puzzles form one set."""

    title: str
    sentence: str
    avoid: bool
    precision: float
    puzzles: int


@dataclass(frozen=True)
class MotifView:
    """A motif that fits a legal move."""

    ply: Ply
    family: int
    """Its place among the families."""
    name: str | None
    precision: float
    pieces: tuple[str, ...]
    empty: tuple[str, ...]
    """The names of its cells that hold a piece, and of those that must not."""


@dataclass(frozen=True)
class PuzzleView:
    view: View
    solutions: Moves
    """The best first."""


@dataclass(frozen=True)
class Mark:
    """A review's judgement of a move."""

    grade: str
    symbol: str
    worth: Worth
    """For the mover, after it."""
    lost: float
    accuracy: float | None
    fault: ExplanationView | None
    """For an inaccuracy or worse. Its lines are the better move's, and the refutation of this one."""
