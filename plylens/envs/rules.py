"""The game contract: what the author of a game writes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Any, Literal, TypeAlias

import numpy as np

from plylens.envs.card_table import CardTable
from plylens.envs.chance import Stream
from plylens.envs.dtypes import Record
from plylens.errors import check_count

State: TypeAlias = Record
"""One position: a record with the fields of `Rules.state`, all zero at the start, and these four.

- `player`: who is to move, from 0. The rules set it.
- `over`: whether the game has ended. The rules set it.
- `returns`: what each player has earned so far. The rules add to it.
- `ply`: how many moves have been played. It is counted for the rules.
"""

EMPTY = -1
"""The owner of a cell that holds no piece."""
NOBODY = -2
"""The owner of a piece whose owner an explanation has hidden."""


@dataclass(frozen=True)
class Pieces:
    """The parts of a position that an explanation may remove."""

    names: Sequence[str]
    present: Callable[[State, int], bool]
    remove: Callable[[State, int], None]
    hides_owner: bool = False
    """Whether a removed piece stays where it is and belongs to nobody, instead of leaving the game."""


@dataclass(frozen=True)
class Board:
    """How a position looks."""

    cells: Sequence[Sequence[str]]
    """The cells' names, top row first."""
    owner: Callable[[State, int, int], int]
    """`owner(s, row, column)` is a player, `EMPTY` or `NOBODY`."""
    style: Literal["marks", "discs", "drops"] = "discs"
    tiling: Literal["square", "hexagonal"] = "square"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.cells), len(self.cells[0])

    @property
    def names(self) -> list[str]:
        return [name for row in self.cells for name in row]

    @property
    def column_moves(self) -> list[str]:
        """Where pieces drop, a move is named by its column's number. Other boards have no such names."""
        return [str(column + 1) for column in range(self.shape[1])] if self.style == "drops" else []

    @property
    def has_marks(self) -> bool:
        """Whether the first two players' pieces are X and O, and not coloured discs."""
        return self.style == "marks"

    @property
    def colours(self) -> tuple[str, ...]:
        """Of two players' discs."""
        return {"drops": ("Red", "Yellow"), "discs": ("Black", "White")}.get(self.style, ())

    def centre(self, row: float, column: float) -> tuple[float, float]:
        """Where a cell lies, with y upwards and neighbours 1 apart."""
        return (column + row / 2, -row * 3**0.5 / 2) if self.tiling == "hexagonal" else (column, -row)

    def pieces(self, remove: Callable[[State, int], None], *, hides_owner: bool = False) -> Pieces:
        """Treat every owned cell as a piece. `remove(s, cell)` counts cells row by row from the top."""
        owner, columns = self.owner, self.shape[1]

        def present(s: State, cell: int) -> bool:
            return owner(s, cell // columns, cell % columns) >= 0

        return Pieces(self.names, present, remove, hides_owner)


@dataclass(frozen=True)
class Symmetry:
    """A rearrangement under which the game plays the same.

    Each function takes an array and returns its entries in another order.
    """

    observation: Callable[[np.ndarray], np.ndarray]
    moves: Callable[[np.ndarray], np.ndarray]
    """Rearranges an array with one entry for each move."""


@dataclass(frozen=True)
class Slots:
    """Says that an observation lists entities, such as cards, and that moves join two of them."""

    entries: np.ndarray
    """[entities, numbers]: their places in the flat observation, with -1 for a number that one lacks."""
    identities: np.ndarray
    """[entities]: where each entity's kind lies, a whole number below `kinds`, or -1."""
    kinds: int
    groups: Sequence[int]
    """The sizes of the runs of entities that play one role, such as a hand."""
    moves: np.ndarray
    """[moves, 2]: each move's source entity and its target, or -1, -2... for kinds with no target."""


@dataclass(frozen=True)
class Target:
    """A fact about how a game ends, such as who owns each cell, that a head can learn to predict."""

    write: Callable[[State, int, np.ndarray], None]
    """`write(s, player, out)` describes the final position from `player`'s side. `out` arrives zeroed."""
    shape: tuple[int, ...] = (1,)
    layout: Literal["board", "moves"] | None = None
    """Whether symmetries rearrange it like a plane of the observation, like the moves, or not at all."""


@dataclass(frozen=True, kw_only=True)
class HiddenInformation:
    """What search needs in a game of imperfect information."""

    resample: Callable[[State, int, Stream], None] | None = None
    """`resample(s, player, rng)` determinizes a position: it deals anew all that `player` cannot see."""
    known: Sequence[str] = ()
    """The fields that hold no secret once resampled, although `observe` does not show all of them."""
    no_lookahead: str | None = None
    """Why agents must not try moves out, in a foreign game whose copies would give away the future."""


@dataclass(frozen=True, kw_only=True)
class Heuristics:
    """What the baseline opponents go by."""

    hand_over: Callable[[State], None] | None = None
    """`hand_over(s)` is a null move: it gives the turn to the opponent, to find their threats."""
    heuristic: Callable[[State, int], float] | None = None
    """`heuristic(s, player)` guesses how well `player` stands, for the `greedy` opponent."""
    passes: Sequence[str] = ()
    """The moves that only give up the turn. `greedy` takes them to be worth what the position is."""


@dataclass(frozen=True, kw_only=True)
class Learning:
    """Structure that networks and their training can use."""

    symmetries: Sequence[Symmetry] = ()
    targets: Mapping[str, Target] = field(default_factory=dict)
    """Auxiliary targets, which a run learns if its `heads` name them."""
    slots: Slots | None = None


@dataclass(frozen=True, kw_only=True)
class Interpretation:
    """The terms in which moves and concepts are explained."""

    pieces: Pieces | None = None
    features: Mapping[str, Callable[[State], float]] = field(default_factory=dict)
    """Named facts about a position, from the mover's side."""
    changes: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """By feature, a reason's words for its rise and its fall. If any are given, no other change is told.

    They may hold {mover}, {opponent}, {before}, {after} and {by}.
    """
    move_features: Mapping[str, Callable[[State, int, State], bool]] = field(default_factory=dict)
    """`feature(s, move, after)` says whether a legal move does what its name says, such as "draws a card"."""
    entries: Sequence[str] = ()
    """Names for the numbers of a flat observation. A table that uses them must keep to their order."""


@dataclass(frozen=True, kw_only=True)
class Display:
    """How people are shown a game. Of these, only the board is ever compiled."""

    board: Board | None = None
    describe: Callable[[State, int], str] | None = None
    """`describe(s, player)` puts what `player` sees into words."""
    table: Callable[[State, int], CardTable] | None = None
    """`table(s, player)` lays out a card game for the window."""
    narrate: Callable[[State, int], str] | None = None
    """`narrate(s, move)` puts a legal move into words that every player may hear."""


@dataclass(frozen=True, kw_only=True)
class Rules(HiddenInformation, Heuristics, Learning, Interpretation, Display):
    """A game, as a few plain functions over one position `s`. Each base adds a group of optional keywords.

    `start` and `step` take a last parameter `rng` if, and only if, they involve chance.
    """

    state: Mapping[str, Any]
    """The fields of `s`: a NumPy type, or a pair of a type and a shape."""
    moves: Sequence[str] | int
    """The names of all moves, or their number."""
    observation: tuple[int, ...]
    """The shape of what a player sees. For a board, it is (planes, rows, columns)."""
    legal: Callable[[State, np.ndarray], None]
    """`legal(s, mask)` sets `mask[move]` for each legal move. The mask arrives cleared."""
    step: Callable[..., None]
    """`step(s, move)` plays a legal move."""
    observe: Callable[[State, int, np.ndarray], None]
    """`observe(s, player, out)` writes what `player` sees. `out` arrives zeroed."""
    start: Callable[..., None] | None = None
    """`start(s)` sets up a game, where all zeros will not do."""

    players: int = 2
    max_return: float = 1.0
    """The most that a player can gain or lose between any position and the end."""
    max_moves: int = 1000
    """A game is cut off after this many moves. That is a truncation, not a result."""
    version: int = 1
    """Raise it when the game behaves differently, so that agents trained before are refused."""
    deal_options: Sequence[str] = ()
    """The options that only choose how a game begins. A saved agent plays under any values of them."""


def win(s: State, winner: int) -> None:
    """End the game with 1 for `winner`, paid in equal shares by the others."""
    s.over = True
    for player in range(len(s.returns)):
        s.returns[player] += 1.0 if player == winner else -1.0 / (len(s.returns) - 1)


def next_player(s: State) -> None:
    """Give the turn to the next seat."""
    s.player = s.player + 1 if s.player + 1 < len(s.returns) else 0


def cell_names(rows: int, columns: int) -> list[list[str]]:
    """Name a grid's cells with `a1` at the top left."""
    check_count("The rows of cell_names", rows, 1, 1000)
    check_count("The columns of cell_names", columns, 1, len(ascii_lowercase))
    return [[f"{ascii_lowercase[column]}{row + 1}" for column in range(columns)] for row in range(rows)]


def grid_symmetry(size: int, *, turns: int = 0, transpose: bool = False) -> Symmetry:
    """Transpose a square board if asked, then rotate it by quarter turns.

    The first `size * size` moves must be the cells, row by row. Later ones, such as a pass, stay put.
    """

    def rearrange(grid: np.ndarray) -> np.ndarray:
        return np.rot90(grid.swapaxes(-1, -2) if transpose else grid, turns, axes=(-2, -1))

    def rearrange_moves(moves: np.ndarray) -> np.ndarray:
        cells, others = np.split(moves, [size * size])
        return np.append(rearrange(cells.reshape(size, size)), others)

    return Symmetry(rearrange, rearrange_moves)
