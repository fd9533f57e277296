"""What a method explains: a batch of inputs, their removable pieces, and a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

import numpy as np

from plylens.agents.contract import Analysis
from plylens.envs.notation import Notation
from plylens.envs.rules import Board

Kind: TypeAlias = Literal["network", "search", "policy"]
"""What is explained: a network alone, a tree search, or any other way of choosing, such as a script."""


@dataclass(frozen=True)
class Diagram:
    """An instance as a picture."""

    board: Board
    owners: np.ndarray
    """[rows, columns]"""
    marked: str | None = None
    """The cell in which the move puts a piece."""
    key: str = ""
    """Which side is which, and who is to move."""


class ExplanationTarget(Protocol):
    name: str
    kind: Kind
    noisy: bool = False
    """Whether two analyses of one input may differ."""
    has_logits: bool = True
    """Whether its probabilities are a softmax. A script's or a search's may be exactly zero."""
    notation: Notation
    board: Board | None
    """Given if the pieces are its cells."""
    pieces: list[str]
    present: np.ndarray
    """[instances, pieces]"""
    legal: np.ndarray
    """[instances, moves]"""

    def analyze(self, instances: np.ndarray, dropped: np.ndarray) -> Analysis:
        """Analyse each of `instances` [rows] without the pieces in its row of `dropped` [rows, pieces]."""

    def diagram(self, instance: int, move: int | None) -> Diagram | None: ...

    def under_symmetries(self) -> Sequence["ExplanationTarget"]:
        """Itself, and then any views in which the model sees each input rearranged."""
        return [self]

    def piece_labels(self, instance: int) -> Mapping[str, str]:
        return {}

    def move_phrase(self, instance: int, move: int) -> str:
        return self.notation.names[move]
