"""A reason as data."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

from plylens.agents.analysis import Result

Kind: TypeAlias = Literal[
    "win", "block", "double threat", "forced win", "lethal", "threat", "only move", "draw", "loss", "estimate"
]


@dataclass(frozen=True)
class Ply:
    move: str
    label: str
    """What a player calls it."""
    player: int
    cell: str | None
    """Where it puts a piece."""


@dataclass(frozen=True)
class Threat:
    """A move that would win by force if the turn were handed over to its player."""

    ply: Ply
    plies: int
    pieces: list[str]
    """Those now on the board that it needs."""


@dataclass(frozen=True, kw_only=True)
class Variation:
    """A move, and what follows it against the best defence."""

    line: list[Ply]
    value: float
    """What the mover can expect from the whole game."""
    win_chance: float | None
    """A draw counts half. None in a game with stakes or scores."""
    result: Result | None = None
    """Given only if it is proven, and `line` has been played to that end by the rules."""
    plies: int = 0
    """The length of that proof."""
    exact: bool = False
    """Whether every shorter proof is ruled out."""
    pieces: list[str] = field(default_factory=list)
    """Those now on the board that the win or the loss needs."""
    changes: list[str] = field(default_factory=list)
    """In words, what the line does to the game's named features."""
    odds: dict[str, float] = field(default_factory=dict)
    """Under chance or secrets, how often it ends in a `win`, a `draw`, a `loss` or the `turn passing`."""
    replies: dict[str, float] = field(default_factory=dict)
    """By label, how often the opponent answers with each move, over the secrets that they may hold."""

    @property
    def move(self) -> str:
        return self.line[0].move

    @property
    def is_lethal(self) -> bool:
        """Whether, under chance or secrets, it wins this turn in every sample, and no win is worth more."""
        return self.odds.get("win") == 1 and self.win_chance is not None

    @property
    def moves(self) -> list[str]:
        return [ply.move for ply in self.line]


@dataclass(frozen=True, kw_only=True)
class Findings:
    """All that is known about one move."""

    main: Variation
    alternatives: list[Variation]
    """The other moves that were searched: the foil if there is one, and then the most tempting first."""
    foil: Variation | None
    legal: int
    """How many moves there are."""
    losing: int
    """How many of the others are proven to lose."""
    stops: list[Threat] = field(default_factory=list)
    """The opponent's threats that the move stops."""
    threats: list[Threat] = field(default_factory=list)
    """Those that it makes."""
    forces: Ply | None = None
    """The only reply that meets them."""
    margin: float
    """By which an estimate must be lower to count as worse."""

    @property
    def refuted(self) -> list[Variation]:
        return [each for each in self.alternatives if self.is_worse(each, self.main)]

    @property
    def all_others_lose(self) -> bool:
        return 0 < self.losing == self.legal - 1

    def is_worse(self, one: Variation, other: Variation) -> bool:
        if one.result and other.result:
            return one.value < other.value
        is_less_sure = one.result == "loss" or other.result == "win" or other.is_lethal > one.is_lethal
        return is_less_sure or self.gives_less(one, other)

    def gives_less(self, one: Variation, other: Variation) -> bool:
        return one.value <= other.value - self.margin


@dataclass(frozen=True, kw_only=True)
class Reason(Findings):
    kind: Kind
    sentences: list[str]
    """The first says what the move does, and the last whether that is proven."""
    pieces: list[str]
    """Those now on the board that it rests on."""

    @property
    def text(self) -> str:
        return " ".join(self.sentences)

    @property
    def proven(self) -> bool:
        """Whether the result of the game after this move is certain."""
        return self.main.result is not None

    @property
    def line(self) -> list[str]:
        """The moves foreseen, starting with the one explained."""
        return self.main.moves

    @property
    def refutations(self) -> dict[str, list[str]]:
        """From other moves to the lines that punish them, each starting with the reply."""
        return {each.move: each.moves[1:] for each in self.refuted if len(each.line) > 1}

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        main, own = self.main, ("text", "kind", "proven", "line", "pieces", "refutations")
        told = ("value", "win_chance", "result", "plies", "exact", "changes", "odds", "replies")
        return {
            **{name: getattr(self, name) for name in own},
            **{name: getattr(main, name) for name in told},
            "stops": [_threat(each) for each in self.stops],
            "threats": [_threat(each) for each in self.threats],
            "forces": self.forces and self.forces.move,
            "alternatives": {each.move: each.value for each in self.alternatives},
        }


def _threat(threat: Threat) -> dict[str, Any]:
    return asdict(threat.ply) | {"plies": threat.plies, "pieces": threat.pieces}
