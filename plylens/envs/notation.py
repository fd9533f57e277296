"""Reading and writing moves by name."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from plylens.errors import PlylensError

START = "-"
SEPARATORS = re.compile(r"[\s,]+")
INNER_SEPARATORS = re.compile(r"(?<=[^\s,])[\s,]+(?=[^\s,])")
ESCAPED = re.compile(r"\s*'[-=+@]")  # as our CSV files keep a list from being taken for a formula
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
        if ESCAPED.match(text) and self._split(words[0])[0].casefold() not in self._moves:
            words[0] = words[0][1:]
        if words == [START]:
            return []
        moves = [self.move(name) for word in words for name in self._split(word)]
        if cause := self._mixed_runs(words) or _mixed_separators(text, words):
            raise PlylensError(
                f"{_shortened(text)!r} is ambiguous: {cause}, so a part may be a score or a label. "
                "Give the moves alone, with a space between every two."
            )
        return moves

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

    def _mixed_runs(self, words: list[str]) -> str | None:
        """A pass cannot be run together with other moves, so each stretch between passes stands alone."""
        for _, stretch in groupby(words, lambda word: word.casefold() == "pass"):
            group = list(stretch)
            runs = [len(self._split(word)) > 1 for word in group]
            if any(runs) and not all(runs):
                return "it mixes run-together moves with separate ones"
            if sum(runs) > 1 and any(map(str.isdecimal, group)):
                return "it has several numbers of run-together moves"
        return None

    def _split(self, word: str) -> list[str]:
        length = self._run_length
        if length is None or word.casefold() in self._moves:
            return [word]
        if word[:length].casefold() not in self._moves or len(word) % length:
            return [word]
        return [word[start : start + length] for start in range(0, len(word), length)]


def _mixed_separators(text: str, words: list[str]) -> str | None:
    """A table's columns are parted by tabs or commas, and the moves in one column by something else."""
    gaps = {gap for gap in INNER_SEPARATORS.findall(text) if "\n" not in gap}
    if len({"\t" in gap for gap in gaps}) > 1:
        return "only some of its moves are separated by tabs"
    if len({"," in gap for gap in gaps}) > 1 and any(map(str.isdecimal, words)):
        *turns, last = [len(group.split()) for group in text.split(",") if group.strip()]
        if "," in gaps or set(turns) != {2} or last > 2:  # "4 4, 5 3" is a list of turns
            return "only some of its numbers are separated by commas"
    return None


def _shortened(text: str) -> str:
    """The ends are where a row number or a score would be."""
    text = text.strip()
    return text if len(text) <= 40 else f"{text[:18]}...{text[-18:]}"


def _listed(names: list[str]) -> str:
    shown = names if len(names) <= MAX_NAMES_LISTED else [*names[: MAX_NAMES_LISTED - 1], "...", names[-1]]
    return " ".join(shown)
