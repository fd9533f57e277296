"""Choosing what to say about a move, and saying it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from plylens.envs.game import Game
from plylens.envs.render.names import move_phrase
from plylens.explain.moves.reasons.result import Findings, Kind, Ply, Reason, Threat, Variation

CLEARLY, HOLDS, FAILS = (
    0.1,
    -0.2,
    -0.5,
)  # in max returns: a difference, and the values of a sound and a bad game
MAX_TOLD = 2  # refutations
MAX_NAMED = 7  # pieces
MAX_PLIES_TOLD = 12
MEASURES = "a win chance", "an expected return"
EVENTS = {
    "win": "wins at once",
    "draw": "draws at once",
    "loss": "loses at once",
    "end": "ends the game",
    "turn passing": "loses the turn",
}


def listed(names: Sequence[str], conjunction: str = "and") -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {conjunction} {names[-1]}"


def percent(share: float) -> str:
    """What is not certain never rounds to certainty."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def capitalised(sentence: str) -> str:
    """A cell's name, such as b2, keeps its case."""
    word = sentence.partition(" ")[0]
    return sentence[0].upper() + sentence[1:] if word.isalpha() else sentence


def written(line: Sequence[Ply]) -> str:
    """Notation is run together, and words get commas."""
    labels = [ply.label for ply in line[:MAX_PLIES_TOLD]] + ["…"] * (len(line) > MAX_PLIES_TOLD)
    if any(" " in label or (label.isalpha() and label != "pass") for label in labels):
        return f"“{', '.join(labels)}”"
    return " ".join(labels)


@dataclass(frozen=True)
class Wording:
    game: Game
    found: Findings
    mover: str
    opponent: str
    piece_labels: Mapping[str, str]
    searched: bool

    def reason(self) -> Reason:
        found = self.found
        refuted = [each for each in found.alternatives if self._is_worse(each, found.main)]
        kind, headline, pieces = self._headline(refuted)
        sentences = [headline, *self._outlook(kind), *self._comparisons(kind, refuted)]
        has_estimates = any(measure in each for each in sentences for measure in MEASURES)
        sentences.append(self._basis(kind, has_estimates=has_estimates))
        return Reason(
            **vars(found),
            kind=kind,
            sentences=list(map(capitalised, sentences)),
            refuted=refuted,
            pieces=pieces,
        )

    def _headline(self, refuted: list[Variation]) -> tuple[Kind, str, list[str]]:
        """What the move does, and the pieces that this rests on."""
        found, main, move = self.found, self.found.main, self._name(self.found.main)
        blocked, made = _immediate(found.stops), _immediate(found.threats)
        if main.result == "win" and main.plies == 1:
            return "win", f"{move} wins at once{self._with(main.pieces)}.", main.pieces
        if blocked and not (main.result == "loss" and main.plies <= 2):
            return "block", f"{move} blocks {self._their(blocked)}.", _pieces(blocked)
        if main.result == "win" and main.plies == 3 and made:
            return (
                "double threat",
                f"{move} makes a double threat: {self._fork(made)}.",
                _pieces(made) if len(made) > 1 else main.pieces,
            )
        if main.result == "win":
            return "forced win", f"{move} wins {self._length(main)} against any defence.", main.pieces
        if self._holds_out_longest():
            return (
                "loss",
                f"every move loses. {capitalised(move)} holds out longest, and {self._loses(main)}.",
                main.pieces,
            )
        if main.result == "loss":
            partly = f" blocks {self._their(blocked)}, but" if blocked else ""
            return "loss", f"{move}{partly} {self._loses(main)}.", _pieces(blocked) or main.pieces
        if main.odds.get("win") == 1:
            how = "is lethal: it wins this turn" if len(main.line) > 1 else "wins at once"
            return "lethal", f"{move} {how}{self._with(main.pieces)}.", main.pieces
        if found.stops and found.losing:
            return "block", f"{move} stops {self._their(found.stops[:1])}.", found.stops[0].pieces
        if made or found.forces:
            threat, reply = found.threats[0], found.forces
            forces = f", and forces {move_phrase(self.game, reply.label)}" if reply else ""
            return "threat", f"{move} threatens to win {self._way(threat)}{forces}.", threat.pieces
        if found.legal == 1:
            return "only move", f"{move} is the only legal move.", []
        if self._alone_holds(refuted):
            return "only move", f"{move} is the only move that holds.", found.alternatives[0].pieces
        if main.result == "draw":
            equals = [self._name(each) for each in found.alternatives if each.result == "draw"]
            others = "every other move" if len(equals) == found.legal - 1 else equals and listed(equals)
            verb = "do" if 1 < len(equals) < found.legal - 1 else "does"
            return "draw", f"{move} draws with best play{f', as {verb} {others}' if equals else ''}.", []
        return "estimate", f"{move} {self._standing(main)}{self._margin()}.", []

    def _fork(self, threats: list[Threat]) -> str:
        would = f"{self.mover} would win {listed([self._way(each) for each in threats], 'or')}"
        if len(threats) > 1:
            return f"{would}, and {self.opponent} cannot stop {'both' if len(threats) == 2 else 'them all'}"
        return f"{would}, and the block lets {self.mover} win {self._at(self.found.main.line[-1])}"

    def _outlook(self, kind: Kind) -> Iterator[str]:
        """What follows, as far as the headline has left it out."""
        found, main = self.found, self.found.main
        if kind == "block" and (made := _immediate(found.threats)):
            yield f"it also threatens to win {listed([self._way(each) for each in made], 'or')}."
        if main.result == "win" and kind in ("block", "double threat"):
            yield f"it wins {self._length(main)}: {written(main.line)}."
        elif main.result == "loss" and kind == "block":
            yield f"it still loses {self._length(main)}: {written(main.line)}."
        elif main.result == "draw" and kind != "draw":
            yield f"it draws with best play: {written(main.line)}." if len(main.line) > 1 else "it draws."
        elif len(main.line) > 1 and kind != "loss":
            foreseen = "the line is" if main.result or kind == "lethal" else "the expected line is"
            yield f"{foreseen} {written(main.line)}{self._changes(main)}."
        elif main.changes and kind != "lethal":
            yield f"with it, {listed(main.changes)}."
        if main.result is None and kind not in ("estimate", "lethal"):
            yield f"it {self._standing(main)}."
        if kind != "lethal" and (odds := self._odds(main)):
            yield f"it {odds}."

    def _comparisons(self, kind: Kind, refuted: list[Variation]) -> Iterator[str]:
        found, main = self.found, self.found.main
        better = [each for each in found.alternatives if self._is_worse(main, each)]
        if best := max(better, key=lambda each: (each.value, -each.plies), default=None):
            yield f"{self._name(best)} is better: it {self._standing(best)}."
        elif main.result == "win" and (
            quicker := [
                each for each in found.alternatives if each.result == "win" and each.plies < main.plies
            ]
        ):
            best = min(quicker, key=lambda each: each.plies)
            yield f"{self._name(best)} is quicker: it {self._standing(best)}."
        if (
            found.losing == found.legal - 1 > 0
            and kind != "win"
            and not (kind == "loss" and self._holds_out_longest())
        ):
            yield "every other move loses too." if main.result == "loss" else "every other move loses."
            refuted = refuted[:1]
        if found.foil and found.foil not in refuted and found.foil is not best:
            how = "better too" if found.foil in better else "about as good"
            yield f"{self._name(found.foil)} is {how}: it {self._standing(found.foil)}."
        if found.foil or kind in ("win", "lethal"):
            refuted = [each for each in refuted if each is found.foil]
        else:
            refuted = [each for each in refuted if each.result or self._gives_less(each, main)]
        for each in refuted[:MAX_TOLD]:
            yield f"not {self._name(each)}, which {self._refutation(each)}."

    def _basis(self, kind: Kind, *, has_estimates: bool) -> str:
        source = "the search" if self.searched else "the network, one move ahead"
        if self.found.main.result:
            certain = "the result is proven by the rules"
        elif kind == "lethal":
            certain = "the win held in every sample of chance and of what is hidden"
        elif kind in ("block", "threat"):
            certain = "the threat is proven by the rules"
        else:
            return f"this is estimated by {source}."
        return f"{certain}, and the chances are estimated by {source}." if has_estimates else f"{certain}."

    def _is_worse(self, one: Variation, other: Variation) -> bool:
        if one.result and other.result:
            return one.value < other.value
        if one.result == "loss" or other.result == "win" or other.odds.get("win") == 1 != one.odds.get("win"):
            return True
        return self._gives_less(one, other)

    def _gives_less(self, one: Variation, other: Variation) -> bool:
        return one.value <= other.value - CLEARLY * self.game.rules.max_return

    def _alone_holds(self, refuted: list[Variation]) -> bool:
        found, unit = self.found, self.game.rules.max_return
        if found.losing == found.legal - 1:
            return True
        all_fail = len(refuted) == found.legal - 1 and all(each.value <= FAILS * unit for each in refuted)
        return all_fail and found.main.value >= HOLDS * unit and found.main.win_chance is not None

    def _holds_out_longest(self) -> bool:
        found, plies = self.found, self.found.main.plies
        is_longest = (
            found.main.result == "loss"
            and plies > 2
            and all(each.plies <= plies for each in found.alternatives)
        )
        return is_longest and found.losing == len(found.alternatives) == found.legal - 1 > 0

    def _margin(self) -> str:
        """The next best move, unless a sentence of its own will deal with it."""
        main, rival = self.found.main, max(self.found.alternatives, key=lambda each: each.value, default=None)
        if (
            rival is None
            or rival is self.found.foil
            or self._is_worse(main, rival)
            or self._is_worse(rival, main)
        ):
            return ""
        if self._figure(rival) == self._figure(main) or rival.value > main.value:
            return f", and {self._name(rival)} is about as good"
        return f", against {self._figure(rival)} for {self._name(rival)}, the next best"

    def _refutation(self, variation: Variation) -> str:
        if variation.result == "loss":
            return self._loses(variation)
        if variation.result == "draw":
            return "only draws"
        if not self._gives_less(variation, self.found.main):
            return "has no sure win"
        after = f" after {written(variation.line)}" if len(variation.line) > 1 else ""
        odds = f", and {odds}" if (odds := self._odds(variation)) else ""
        return f"leaves {self._worth(variation)}{after}{self._changes(variation)}{odds}"

    def _loses(self, variation: Variation) -> str:
        if variation.plies == 1:
            return "loses at once"
        if variation.plies == 2 and variation.line[-1].player != variation.line[0].player:
            return f"lets {self.opponent} win {self._at(variation.line[-1])}{self._with(variation.pieces)}"
        return f"loses {self._length(variation)}: {written(variation.line)}"

    def _standing(self, variation: Variation) -> str:
        if variation.result in ("win", "loss"):
            return f"{'wins' if variation.result == 'win' else 'loses'} {self._length(variation)}"
        if variation.odds.get("win") == 1:
            return "is lethal"
        return (
            "draws with best play"
            if variation.result
            else f"gives {self.mover + ' ' if self.game.rules.board else ''}{self._worth(variation)}"
        )

    def _odds(self, variation: Variation) -> str:
        odds = {EVENTS[event]: share for event, share in variation.odds.items()}
        answers = enumerate(variation.replies.items())
        replies = {f"{'' if index else 'meets '}“{label}”": share for index, (label, share) in answers}
        shares = replies if variation.odds.get("turn passing") == 1 else odds
        if len(variation.line) > 1:
            shares = {event.replace("at once", "this turn"): share for event, share in shares.items()}
        if not shares or 1 in shares.values():
            return "".join(shares)
        return f"{listed([f'{event} {percent(share)}' for event, share in shares.items()])} of the time"

    def _worth(self, variation: Variation) -> str:
        return f"{MEASURES[variation.win_chance is None]} of {self._figure(variation)}"

    def _figure(self, variation: Variation) -> str:
        if variation.win_chance is None:
            return f"{variation.value:+.2f}"
        return percent(
            variation.win_chance if variation.result else min(max(variation.win_chance, 0.001), 0.999)
        )

    def _changes(self, variation: Variation) -> str:
        return f", where {listed(variation.changes)}" if variation.changes else ""

    def _length(self, variation: Variation) -> str:
        return (
            "at once"
            if variation.plies == 1
            else f"{'in' if variation.exact else 'within'} {variation.plies} plies"
        )

    def _their(self, threats: list[Threat]) -> str:
        return f"{self.opponent}'s threat to win {listed([self._way(each) for each in threats], 'or')}"

    def _way(self, threat: Threat) -> str:
        where = "there" if threat.ply.cell == self.found.main.move else self._at(threat.ply)
        return f"{where if threat.plies == 1 else 'by a double threat ' + where}{self._with(threat.pieces)}"

    def _at(self, ply: Ply) -> str:
        return f"at {ply.cell}" if ply.cell else f"by {move_phrase(self.game, ply.label)}"

    def _with(self, pieces: list[str]) -> str:
        names = sorted(self.piece_labels.get(piece, piece) for piece in pieces)
        return (
            ""
            if not names
            else f" with {listed(names) if len(names) <= MAX_NAMED else f'{len(names)} pieces'}"
        )

    def _name(self, variation: Variation) -> str:
        return move_phrase(self.game, variation.line[0].label)


def _immediate(threats: list[Threat]) -> list[Threat]:
    return [each for each in threats if each.plies == 1]


def _pieces(threats: list[Threat]) -> list[str]:
    return list(dict.fromkeys(piece for threat in threats for piece in threat.pieces))
