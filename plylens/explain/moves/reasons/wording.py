"""Choosing what to say about a move."""

from collections.abc import Iterator
from typing import NamedTuple

from plylens.envs.render.names import listed
from plylens.explain.moves.reasons import phrases
from plylens.explain.moves.reasons.phrases import Phrases, capitalised
from plylens.explain.moves.reasons.result import Findings, Kind, Reason, Threat, Variation

HOLDS, FAILS = 0.4, 0.25  # win chances
MAX_REFUTATIONS = 2


class Headline(NamedTuple):
    kind: Kind
    sentence: str
    pieces: list[str]


def word_reason(found: Findings, say: Phrases, *, searched: bool) -> Reason:
    kind, headline, pieces = _decisive(found, say) or _undecided(found, say)
    sentences = [headline, *_outlook(found, say, kind), *_comparisons(found, say, kind)]
    has_estimates = any(measure in each for each in sentences for measure in phrases.MEASURES)
    sentences.append(_basis(found, kind, searched=searched, has_estimates=has_estimates))
    return Reason(**vars(found), kind=kind, sentences=list(map(capitalised, sentences)), pieces=pieces)


def _decisive(found: Findings, say: Phrases) -> Headline | None:
    """The headline of a move that wins, loses, or keeps the game from being lost at once."""
    main, move = found.main, say.name(found.main)
    blocked, made = _immediate(found.stops), _immediate(found.threats)
    blocks = f"blocks {say.opponent}'s threat to win {say.ways_to_win(blocked, main.move)}"
    if main.result == "win" and main.plies == 1:
        return Headline("win", f"{move} {say.standing(main)}{say.with_pieces(main.pieces)}.", main.pieces)
    if blocked and main.result == "loss" and main.plies <= 2:
        return Headline("loss", f"{move} {blocks}, but {say.loses(main)}.", _pieces(blocked))
    if blocked:
        return Headline("block", f"{move} {blocks}.", _pieces(blocked))
    if main.result == "win" and main.plies == 3 and made:
        threat = f"{move} makes a double threat: {say.mover} would win {say.ways_to_win(made)}"
        if len(made) == 1:
            sequel = f"the block lets {say.mover} win {say.at(main.line[-1])}"
            return Headline("double threat", f"{threat}, and {sequel}.", main.pieces)
        sequel = f"{say.opponent} cannot stop {'both' if len(made) == 2 else 'them all'}"
        return Headline("double threat", f"{threat}. {capitalised(sequel)}.", _pieces(made))
    if main.result == "win":
        defence = " against any defence" if say.game.players > 1 else ""
        return Headline("forced win", f"{move} {say.standing(main)}{defence}.", main.pieces)
    if main.result == "loss":
        longest = " holds out longest, but" if _holds_out_longest(found) else ""
        return Headline("loss", f"{move}{longest} {say.loses(main)}.", main.pieces)
    if main.is_lethal:
        how = "is lethal: it wins this turn" if len(main.line) > 1 else "wins at once"
        return Headline("lethal", f"{move} {how}{say.with_pieces(main.pieces)}.", main.pieces)
    return None


def _undecided(found: Findings, say: Phrases) -> Headline:
    main, move = found.main, say.name(found.main)
    if found.stops and found.losing:
        way = say.ways_to_win(found.stops[:1], main.move)
        return Headline("block", f"{move} stops {say.opponent}'s threat to win {way}.", found.stops[0].pieces)
    if _immediate(found.threats) or found.forces:
        way = say.ways_to_win(found.threats[:1])
        forces = f", and forces {say.move(found.forces)}" if found.forces else ""
        return Headline("threat", f"{move} threatens to win {way}{forces}.", found.threats[0].pieces)
    if found.legal == 1:
        return Headline("only move", f"{move} is the only legal move.", [])
    if found.all_others_lose or _all_others_fail(found):
        is_hopeless = main.result is None and main.win_chance is not None and main.win_chance < HOLDS
        which = "with no proven loss" if is_hopeless else "that holds"
        return Headline("only move", f"{move} is the only move {which}.", found.alternatives[0].pieces)
    if main.result == "draw":
        return Headline("draw", f"{move} draws with best play{_other_draws(found, say)}.", [])
    return Headline("estimate", f"{move} {say.standing(main)}{_next_best(found, say)}.", [])


def _outlook(found: Findings, say: Phrases, kind: Kind) -> Iterator[str]:
    """What follows, as far as the headline has left it out."""
    main = found.main
    if kind == "block" and (made := _immediate(found.threats)):
        yield f"it also threatens to win {say.ways_to_win(made)}."
    if main.result and kind in ("block", "double threat", "threat", "only move"):
        line = f": {phrases.line(main)}" if len(main.line) > 1 else ""
        yield f"it {'still ' if main.result == 'loss' else ''}{say.standing(main)}{line}."
    elif len(main.line) > 1 and kind != "loss":
        subject = "the line" if main.result or main.is_lethal else "the expected line"
        yield f"{subject} is {phrases.line_and_changes(main)}."
    elif main.changes:
        yield f"with it, {listed(main.changes)}."
    if main.result is None and kind not in ("estimate", "lethal"):
        yield f"it {say.standing(main)}."
    if kind != "lethal" and (odds := phrases.odds(main)):
        yield f"it {odds}."


def _comparisons(found: Findings, say: Phrases, kind: Kind) -> Iterator[str]:
    """A better move if there is one, and what is wrong with the foil or else the most tempting moves."""
    main, foil = found.main, found.foil
    better = [each for each in found.alternatives if found.is_worse(main, each)]
    quicker = [each for each in found.alternatives if each.result == main.result == "win" and each.exact]
    quicker = [each for each in quicker if each.plies < main.plies and each.value == main.value]
    if best := max(better or quicker, key=lambda each: (each.value, -each.plies), default=None):
        yield f"{say.name(best)} is {'better' if better else 'quicker'}: it {say.standing(best)}."
    if found.all_others_lose and kind != "win":
        yield "every other move loses too." if main.result == "loss" else "every other move loses."

    if foil and foil in found.refuted:
        yield f"not {say.name(foil)}, which {_refutation(found, say, foil)}."
    elif foil and foil is not best:
        how = "better too" if foil in better else "about as good"
        yield f"{say.name(foil)} is {how}: it {say.standing(foil)}."
    elif not foil and kind not in ("win", "lethal"):
        plain = [each for each in found.refuted if each.result or found.gives_less(each, main)]
        for each in plain[: 1 if found.all_others_lose else MAX_REFUTATIONS]:
            yield f"not {say.name(each)}, which {_refutation(found, say, each)}."


def _refutation(found: Findings, say: Phrases, variation: Variation) -> str:
    if variation.result == "loss":
        return say.loses(variation)
    if variation.result == "draw":
        return "only draws"
    if not found.gives_less(variation, found.main):
        return "has no sure win"
    has_line = len(variation.line) > 1 or variation.changes
    after = f" after {phrases.line_and_changes(variation)}" if has_line else ""
    odds = phrases.odds(variation)
    return f"leaves {phrases.worth(variation)}{after}{odds and ', and '}{odds}"


def _basis(found: Findings, kind: Kind, *, searched: bool, has_estimates: bool) -> str:
    source = "the search" if searched else "the network, one move ahead"
    if found.main.result:
        certain = "the result is proven by the rules"
    elif kind == "lethal":
        certain = "the win held in every sample of chance and of what is hidden"
    elif kind in ("block", "threat"):
        certain = "the threat is proven by the rules"
    elif any(each.result for each in found.alternatives):
        certain = "wins, draws and losses are proven by the rules"
    else:
        return f"this is estimated by {source}."
    return f"{certain}, and the chances are estimated by {source}." if has_estimates else f"{certain}."


def _next_best(found: Findings, say: Phrases) -> str:
    """Unless a sentence of its own will deal with it."""
    main, rival = found.main, max(found.alternatives, key=lambda each: each.value, default=None)
    if rival is None or rival is found.foil or found.is_worse(main, rival) or found.is_worse(rival, main):
        return ""
    if phrases.figure(rival) == phrases.figure(main) or rival.value > main.value:
        return f", and {say.name(rival)} is about as good"
    return f", against {phrases.figure(rival)} for {say.name(rival)}, the next best"


def _other_draws(found: Findings, say: Phrases) -> str:
    names = [say.name(each) for each in found.alternatives if each.result == "draw"]
    if 1 < len(names) == found.legal - 1:
        return ", as does every other move"
    return f", as {'does' if len(names) == 1 else 'do'} {listed(names)}" if names else ""


def _all_others_fail(found: Findings) -> bool:
    own, *others = (each.win_chance for each in (found.main, *found.alternatives))
    has_all = len(others) == found.legal - 1
    return has_all and own is not None and own >= HOLDS and all((each or 0) <= FAILS for each in others)


def _holds_out_longest(found: Findings) -> bool:
    """A length that is not exact is beyond all those that are."""
    main, others = found.main, found.alternatives
    is_longest = main.plies > 2 and all(
        each.exact and each.plies <= main.plies and each.value <= main.value for each in others
    )
    return is_longest and found.all_others_lose and len(others) == found.legal - 1


def _immediate(threats: list[Threat]) -> list[Threat]:
    return [each for each in threats if each.plies == 1]


def _pieces(threats: list[Threat]) -> list[str]:
    return list(dict.fromkeys(piece for threat in threats for piece in threat.pieces))
