"""Lines of play under inspection, and the search for the shortest one that shows a fault."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

import numpy as np

from plylens.envs.positions import Positions

BREADTH_BUDGET = 4000  # positions inspected to show that no shorter line has the fault
SHRINK_BUDGET = 20_000  # moves replayed while dropping moves from a line


class Moves:
    """A move list that shares its beginning with the one that it extends, so that extending costs no copy."""

    def __init__(self, played: list[int] | None = None) -> None:
        self._shared = played or []
        self._length = len(self._shared)

    def then(self, move: int) -> "Moves":
        shared = self._shared if len(self._shared) == self._length else self._shared[: self._length]
        shared.append(move)
        return Moves(shared)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[int]:
        return islice(self._shared, self._length)


@dataclass(frozen=True)
class Line:
    seed: int
    moves: Moves
    position: Positions
    rngs: np.ndarray
    legal: Sequence[int]
    twins: Sequence[Any]
    """The positions that must match it: its mirror images, or its compiled self. A lost image is None."""
    least: Any = 0.0
    most: Any = 0.0
    """The range of each player's returns along the line."""


class Fault(Exception):
    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"{kind}: {detail}")
        self.kind = kind
        self.seed: int = 0
        self.moves: tuple[int, ...] = ()


class Inspector(Protocol):
    """Plays a line move by move, and raises a `Fault` that records the line."""

    def start(self, seed: int) -> Line: ...

    def extend(self, line: Line, move: int) -> Line: ...


def play(inspector: Inspector, seed: int, moves: Iterable[int]) -> Line:
    """Play `moves`, leaving out any that is illegal when its turn comes."""
    line = inspector.start(seed)
    for move in moves:
        if move in line.legal:
            line = inspector.extend(line, move)
    return line


def shortest(inspector: Inspector, fault: Fault) -> tuple[Fault, bool]:
    """Return the fault on the shortest line found, and whether no shorter line from its seed has it."""
    fault = _drop_moves(inspector, fault)
    if not fault.moves:
        return fault, True
    layer, budget = [inspector.start(fault.seed)], BREADTH_BUDGET
    for _ in range(len(fault.moves) - 1):
        deeper: dict[object, Line] = {}
        for line in layer:
            if (budget := budget - len(line.legal)) < 0:
                return fault, False
            for move in line.legal:
                try:
                    child = inspector.extend(line, move)
                    deeper.setdefault((child.position.tobytes(), child.rngs.tobytes()), child)
                except Fault as earlier:
                    return earlier, True
        layer = list(deeper.values())
    return fault, True


def _drop_moves(inspector: Inspector, fault: Fault) -> Fault:
    """Drop runs of moves, halving their length, for as long as the same kind of fault remains."""
    budget, length = SHRINK_BUDGET, 1 << len(fault.moves).bit_length() >> 2
    while length:
        first = 0
        while first + length < len(fault.moves) and (budget := budget - len(fault.moves)) > 0:
            try:
                play(inspector, fault.seed, fault.moves[:first] + fault.moves[first + length :])
            except Fault as shorter:
                if shorter.kind == fault.kind:
                    fault = shorter
                    continue
            first += max(1, length // 2)
        length //= 2
    return fault
