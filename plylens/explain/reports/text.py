"""What an explanation says and shows, for the terminal, figures, pages and the window alike."""

from collections.abc import Mapping
from typing import NamedTuple

from plylens.envs.render.names import listed
from plylens.explain.moves.reasons.phrases import MAX_PLIES_TOLD, capitalised, percent
from plylens.explain.moves.reasons.result import Ply
from plylens.explain.moves.result import ExplanationData

MAX_LEADERS = 4  # pieces that a sentence names for, and against
MIN_SHOWN = 0.15  # of the largest effect, below which a board stays blank
KINDS = {"network": "the network alone", "search": "the search", "policy": "the agent's own policy"}
SUBJECTS = {"network": "The network", "search": "The search"}


class LineDiagram(NamedTuple):
    """What a reason draws on a board."""

    title: str
    plies: Mapping[str, tuple[int, Ply]]  # by cell, with their numbers from 1
    pieces: list[str]
    threats: list[str]  # cells


def line_diagrams(found: ExplanationData) -> list[LineDiagram]:
    """The reason's line, and its foil's if it has one."""
    if found.reason is None or found.of_value:
        return []
    reason, diagrams = found.reason, []
    for variation in filter(None, (reason.main, reason.foil)):
        numbered = list(enumerate(variation.line[:MAX_PLIES_TOLD], start=1))
        plies = {ply.cell: (number, ply) for number, ply in reversed(numbered) if ply.cell}
        is_main = variation is reason.main
        pieces = (reason.pieces if found.form == "reason" else []) if is_main else variation.pieces
        threats = [each.ply.cell for each in reason.threats if each.ply.cell and each.plies == 1 and is_main]
        diagrams.append(LineDiagram(capitalised(found.move_phrase(variation.move)), plies, pieces, threats))
    return diagrams


def question(found: ExplanationData) -> str:
    if found.of_value:
        return f"Why a value of {found.score:+.2f}?"
    foil = "" if found.versus is None else f" and not {found.move_phrase(found.versus)}"
    return f"Why {found.move_phrase(found.move)}{foil}?"


def claim(found: ExplanationData) -> str:
    """What the pieces account for."""
    (kind, score, _), move = found.attributed, found.move_phrase(found.move)
    subject = SUBJECTS.get(kind, "The agent")
    if found.network:
        accord = "agrees" if found.preferred else "rejects it too"
        subject = f"The network alone {accord if found.network.agrees else 'disagrees with the search'}: it"
    if found.of_value:
        return f"{subject} values this at {score:+.2f}."
    if found.versus is None:
        own = found.network.move if found.network else found.move
        choice = "" if own == found.move else f", and prefers {found.move_phrase(own)}"
        return f"{subject} gives {move} a probability of {percent(min(score, 1))}{choice}."
    side = "above" if score >= 0 else "below"
    return f"{subject} puts {move} {side} {found.move_phrase(found.versus)} by {abs(100 * score):.0f} points."


def summary(found: ExplanationData) -> str:
    return found.reason.sentences[0] if found.reason and not found.of_value else finding(found)


def finding(found: ExplanationData) -> str:
    """What the method says of the pieces."""
    if found.forced and not found.of_value:
        return capitalised(f"{found.move_phrase(found.move)} is the only legal move.")
    if found.move == found.versus:
        return "The two moves are the same."
    if not found.relevance:
        return "There is no piece to credit."
    if found.form in ("sufficient", "anchor"):
        return _sufficient(found) if found.form == "sufficient" else _anchor(found)
    return _counterfactual(found) if found.form == "counterfactual" else _attribution(found)


def paragraphs(found: ExplanationData) -> list[str]:
    """The reason, and then what the method found, each if there is one."""
    reason = [found.reason.text] if found.reason else []
    return reason + [f"{claim(found)} {finding(found)}"] * has_attribution(found)


def has_attribution(found: ExplanationData) -> bool:
    """Whether a method has anything to add to the reason, if there is one."""
    if found.reason is None:
        return True
    return found.form != "reason" and bool(found.relevance) and (found.of_value or not found.forced)


def footnote(found: ExplanationData) -> str:
    """The method, how thoroughly it ran, and how far to trust it."""
    if not has_attribution(found):
        return ""
    if found.pieces is None:
        how = f"over {'all' if found.exact else 'a sample of'} {found.subsets:,} subsets"
    elif found.exact:
        how = f"exact after {found.subsets:,} subsets"
    else:
        how = f"the best found in a bounded search of {found.subsets:,} subsets"
    units = ", in log-odds" if found.form == "effects" and not found.of_value else ""
    trust = f"Faithfulness {found.faithfulness:.2f}." if found.informative else "Uninformative."
    return f"{found.title}{units}, {how}. It explains {KINDS[found.attributed[0]]}. {trust}"


def shown_numbers(found: ExplanationData, *, signed: bool) -> tuple[dict[str, float], dict[str, str], bool]:
    """Return each piece's number and label, and whether the numbers have signs."""
    if not has_attribution(found):
        return {}, {}, False
    if found.pieces is not None:
        pieces = [name for name, share in found.relevance.items() if share]
        return dict.fromkeys(pieces, 1.0), dict.fromkeys(pieces, ""), False
    if found.values is None or (found.form == "shares" and not signed):
        return found.relevance, {name: f"{share:.0%}" for name, share in found.relevance.items()}, False
    floor = MIN_SHOWN * max(found.relevance.values(), default=0) if found.form == "effects" else -1
    values = {name: value for name, value in found.values.items() if found.relevance[name] > floor}
    return values, {name: _signed(value) for name, value in values.items()}, True


def _signed(value: float) -> str:
    return f"{value:+.1f}" if abs(value) >= 0.995 else f"{value:+.2f}".replace("0.", ".")


def _attribution(found: ExplanationData) -> str:
    values, errors = found.values or {}, found.errors or {}
    largest = max(map(abs, values.values()))
    floors = {name: max(largest / 2, 2 * errors.get(name, 0)) for name in values}
    clear = {name: value for name, value in values.items() if abs(value) > floors[name]}
    clear = {name: value for name, value in clear.items() if found.form != "effects" or found.relevance[name]}
    ranked = sorted(clear, key=lambda name: -round(abs(clear[name]), 9))
    if not found.informative:
        if len(values) == 1 and largest:
            ((name, value),) = values.items()
            return capitalised(f"{_pieces(found, [name])} is the only piece, and it adds {value:+.2f}.")
        return "No piece matters more than another."
    shares = found.form == "shares" and all(
        found.relevance[name] > max(found.relevance.values()) / 4 for name in clear if clear[name] > 0
    )
    figures = {
        name: f"{found.relevance[name]:.0%}" if shares and clear[name] > 0 else f"{clear[name]:+.2f}"
        for name in ranked
    }
    helping, hurting = (
        [f"{_pieces(found, [name])} ({figures[name]})" for name in ranked if sign * clear[name] > 0][
            :MAX_LEADERS
        ]
        for sign in (1, -1)
    )
    verbs = ("It is raised most by", "lowered by") if found.of_value else ("It rests most on", "held back by")
    clauses = [f"{verbs[0]} {listed(helping)}"] if helping else []
    clauses += [f"{'is' if helping else 'It is'} {verbs[1]} {listed(hurting)}"] if hurting else []
    return f"{', and '.join(clauses)}." if clauses else "Many pieces matter a little."


def _sufficient(found: ExplanationData) -> str:
    if found.of_value:
        outcome = f"make the value at least this {'high' if found.score >= 0 else 'low'}"
    elif found.versus is not None:
        outcome = "make it prefer {} to {} as much".format(*_by_preference(found))
    elif found.new_move == found.move:
        outcome = f"make it play {found.move_phrase(found.move)}"
    else:
        outcome = f"make {found.move_phrase(found.move)} as likely"
    if not found.pieces:
        return f"No piece is needed to {outcome}."
    verb = "is" if len(found.pieces) == 1 else "are"
    return capitalised(f"{_pieces(found, found.pieces)} alone {verb} enough to {outcome}.")


def _anchor(found: ExplanationData) -> str:
    if found.of_value:
        outcome = "the value keeps its sign"
    elif found.versus is not None:
        outcome = "it prefers {} to {}".format(*_by_preference(found))
    else:
        outcome = f"it {'plays' if found.attributed[2] else 'passes over'} {found.move_phrase(found.move)}"
    outcome += f" in {percent(found.faithfulness)} of the subsets near this position."
    if not found.pieces:
        return f"No piece is needed: {outcome}"
    return f"While {_pieces(found, found.pieces)} {'is' if len(found.pieces) == 1 else 'are'} kept, {outcome}"


def _counterfactual(found: ExplanationData) -> str:
    if not found.pieces:
        return "No removal changes that." if found.exact else "No removal was found that changes that."
    if found.of_value:
        outcome = "the value is no longer above 0" if found.score > 0 else "the value changes sign"
    elif found.versus is not None:
        outcome = "it no longer prefers {} to {}".format(*_by_preference(found))
    elif found.new_move is None:
        outcome = "it has no move"
    elif found.attributed[2]:
        outcome = "it likes {} at least as much as {}".format(
            *map(found.move_phrase, (found.new_move, found.move))
        )
    else:
        outcome = f"it would play {found.move_phrase(found.move)}"
    return f"Without {_pieces(found, found.pieces)}, {outcome}."


def _by_preference(found: ExplanationData) -> list[str]:
    return [found.move_phrase(move) for move in (found.move, found.versus or "")][
        :: 1 if found.attributed[2] else -1
    ]


def _pieces(found: ExplanationData, names: list[str]) -> str:
    return listed([found.piece_labels.get(name, name) for name in names])
