"""The subject contract: some cases, each made of pieces, and someone to ask about them."""

from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

import numpy as np

from plylens.agents.contract import Analysis
from plylens.envs.notation import Notation
from plylens.envs.rules import Board

Kind: TypeAlias = Literal["network", "search", "policy"]
"""What answers: a network alone, a tree search, or any other way of choosing, such as a script."""


@dataclass(frozen=True)
class Scene:
    """A case as a picture."""

    board: Board
    owners: np.ndarray
    """[rows, columns]"""
    marked: str | None = None
    """The cell in which the move puts a piece."""


class Subject(Protocol):
    name: str
    kind: Kind
    noisy: bool = False
    """Whether the same question may get another answer."""
    notation: Notation
    board: Board | None
    """Given if the pieces are its cells."""
    pieces: list[str]
    present: np.ndarray
    """[cases, pieces]"""
    legal: np.ndarray
    """[cases, moves]"""

    def ask(self, cases: np.ndarray, dropped: np.ndarray) -> Analysis:
        """Analyse each of `cases` [rows] without the pieces in its row of `dropped` [rows, pieces]."""

    def scene(self, case: int, move: int | None) -> Scene | None: ...
