"""Reading and writing moves by name."""

import re
from collections.abc import Sequence

import numpy as np

from plylens.errors import PlylensError

START = "-"
SEPARATORS = re.compile(r"[\s,]+")
MAX_NAMES_LISTED = 12


class Notation:
    def __init__(self, moves: Sequence[str] | int) -> None:
        self.names = list(moves) if isinstance(moves, Sequence) else [str(move) for move in range(moves)]
        self._moves = {name.casefold(): move for move, name in enumerate(self.names)}
        self.passing = self._moves.get("pass")
        # Names of one length can be run together, as in 4453 or f5d6, and still be read in only one way.
        lengths = {len(name) for name in self._moves if name != "pass"}
        self._run_length = lengths.pop() if len(lengths) == 1 else None

    def parse(self, text: str) -> list[int]:
        """Read move names in either letter case, separated by spaces or commas."""
        words = [word for word in SEPARATORS.split(text) if word]
        return [] if words == [START] else [self.move(name) for word in words for name in self._split(word)]

    def move(self, name: str) -> int:
        try:
            return self._moves[name.strip().casefold()]
        except KeyError:
            raise PlylensError(f"{name[:40]!r} is not a move. Moves are {_listed(self.names)}.") from None

    def why_illegal(self, move: int, legal: np.ndarray) -> str:
        name = self.names[move] if 0 <= move < len(self.names) else f"move number {move}"
        if not legal.any():
            return f"{name} cannot be played, because the game is over."
        return f"{name} is illegal here. Legal moves: {_listed([self.names[m] for m in legal.nonzero()[0]])}."

    def _split(self, word: str) -> list[str]:
        length = self._run_length
        if length is None or word.casefold() in self._moves:
            return [word]
        if word[:length].casefold() not in self._moves or len(word) % length:
            return [word]
        return [word[start : start + length] for start in range(0, len(word), length)]


def _listed(names: list[str]) -> str:
    shown = names if len(names) <= MAX_NAMES_LISTED else [*names[: MAX_NAMES_LISTED - 1], "...", names[-1]]
    return " ".join(shown)
