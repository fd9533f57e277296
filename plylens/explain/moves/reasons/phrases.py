"""The parts of a reason's sentences."""

from collections.abc import Mapping
from dataclasses import dataclass

from plylens.envs.game import Game
from plylens.envs.render.names import listed, move_phrase
from plylens.explain.moves.reasons.result import Ply, Threat, Variation

MAX_NAMED = 7  # pieces
MAX_PLIES_TOLD = 12
MEASURES = "a win chance", "an expected return"
ENDINGS = {"win": "wins", "draw": "draws", "loss": "loses", "end": "ends the game"}


def percent(share: float, *, estimated: bool = False) -> str:
    """What is not certain never rounds to certainty, and an estimate is never certain."""
    share = min(max(share, 0.001), 0.999) if estimated else share
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def capitalised(sentence: str) -> str:
    """A cell's name, such as b2, keeps its case."""
    word = sentence.partition(" ")[0]
    return sentence[0].upper() + sentence[1:] if word.isalpha() else sentence


def line(variation: Variation) -> str:
    """Notation is run together, and words get commas."""
    labels = [ply.label for ply in variation.line]
    labels[MAX_PLIES_TOLD:] = ["…"] * (len(labels) > MAX_PLIES_TOLD)
    if any(" " in label or (label.isalpha() and label != "pass") for label in labels):
        return f"“{', '.join(labels)}”"
    return " ".join(labels)


def line_and_changes(variation: Variation) -> str:
    return line(variation) + (f", where {listed(variation.changes)}" if variation.changes else "")


def outcome(variation: Variation) -> str:
    """Of a proven win or loss."""
    when = (
        "at once"
        if variation.plies == 1
        else f"{'in' if variation.exact else 'within'} {variation.plies} plies"
    )
    score = f" for a return of {variation.value:+g}" if variation.win_chance is None else ""
    return f"{ENDINGS[str(variation.result)]} {when}{score}"


def figure(variation: Variation) -> str:
    if (chance := variation.win_chance) is None:
        return f"{variation.value:+.2f}"
    return percent(chance, estimated=not variation.result)


def worth(variation: Variation) -> str:
    return f"{MEASURES[variation.win_chance is None]} of {figure(variation)}"


def odds(variation: Variation) -> str:
    """How the turn may end, or if it is sure to pass, how the opponent may answer."""
    when = "this turn" if len(variation.line) > 1 else "at once"
    shares = {
        f"{ENDINGS[event]} {when}" if event in ENDINGS else "loses the turn": share
        for event, share in variation.odds.items()
    }
    if variation.odds.get("turn passing") == 1:
        replies = enumerate(variation.replies.items())
        shares = {f"{'' if index else 'meets '}“{label}”": share for index, (label, share) in replies}
    if not shares or 1 in shares.values():
        return "".join(shares)
    return f"{listed([f'{event} {percent(share)}' for event, share in shares.items()])} of the time"


@dataclass(frozen=True)
class Phrases:
    """Those that need the names of one position's sides and pieces."""

    game: Game
    mover: str
    opponent: str
    piece_labels: Mapping[str, str]

    def move(self, ply: Ply) -> str:
        return move_phrase(self.game, ply.label)

    def name(self, variation: Variation) -> str:
        return self.move(variation.line[0])

    def at(self, ply: Ply) -> str:
        return f"at {ply.cell}" if ply.cell else f"by {self.move(ply)}"

    def with_pieces(self, pieces: list[str]) -> str:
        names = sorted(self.piece_labels.get(each, each) for each in pieces)
        if len(names) > MAX_NAMED:
            return f" with {len(names)} pieces"
        return f" with {listed(names)}" if names else ""

    def ways_to_win(self, threats: list[Threat], here: str = "") -> str:
        """The cell `here` has just been named."""
        ways = [
            ("" if each.plies == 1 else "by force, starting ")
            + ("there" if each.ply.cell == here else self.at(each.ply))
            + self.with_pieces(each.pieces)
            for each in threats
        ]
        return ", or ".join(ways)

    def standing(self, variation: Variation) -> str:
        if variation.result == "draw":
            return "draws with best play"
        if variation.result:
            return outcome(variation)
        if variation.is_lethal:
            return "is lethal"
        return f"gives {self.mover + ' ' if self.game.rules.board else ''}{worth(variation)}"

    def loses(self, variation: Variation) -> str:
        first, last = variation.line[0], variation.line[-1]
        if variation.plies == 2 and last.player != first.player and variation.win_chance is not None:
            return f"lets {self.opponent} win {self.at(last)}{self.with_pieces(variation.pieces)}"
        return outcome(variation) + (f": {line(variation)}" if variation.plies > 1 else "")
