"""Sentences about an explanation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plylens.explain.moves.explanation import Explanation

MAX_LEADERS = 4  # pieces that a sentence names for, and against
KINDS = {"network": "the network alone", "search": "the search", "policy": "the agent's own policy"}
METHODS = {
    "subset-lime": "Subset-LIME",
    "shapley": "Shapley values",
    "sufficient": "Smallest sufficient set",
    "counterfactual": "Counterfactual",
}


def question(found: Explanation) -> str:
    if found.of_value:
        return f"Why a value of {found.score:+.2f}?"
    return f"Why {found.move}?" if found.versus is None else f"Why {found.move} and not {found.versus}?"


def claim(found: Explanation) -> str:
    if found.of_value:
        return f"{found.agent} values this at {found.score:+.2f}."
    if found.versus is None:
        return f"{found.agent} gives {found.move} a probability of {found.score:.0%}."
    side = "above" if found.score >= 0 else "below"
    return f"{found.agent} puts {found.move} {side} {found.versus} by {abs(100 * found.score):.0f} points."


def summary(found: Explanation) -> str:
    if found.forced and not found.of_value:
        return f"{found.move} is the only legal move."
    if found.move == found.versus:
        return "The two moves are the same."
    if not found.relevance:
        return "There is no piece to credit."
    if found.method == "sufficient":
        return _sufficient(found)
    return _counterfactual(found) if found.method == "counterfactual" else _attribution(found)


def provenance(found: Explanation) -> str:
    """What was asked, how thoroughly, and how far to trust it."""
    if found.pieces is None:
        how = f"over {'all' if found.exact else 'a sample of'} {found.subsets:,} subsets"
    elif found.exact:
        how = f"exact after {found.subsets:,} subsets"
    else:
        how = f"the best found in a bounded search of {found.subsets:,} subsets"
    trust = f"Faithfulness {found.faithfulness:.2f}." if found.informative else "Uninformative."
    return f"{METHODS[found.method]}, {how}. It explains {KINDS[found.explains]}. {trust}"


def shown_numbers(found: Explanation, *, signed: bool) -> tuple[dict[str, float], dict[str, str], bool]:
    """Return each piece's number and label, and whether the numbers have signs."""
    if found.values is not None and (signed or found.method == "shapley"):
        return (
            found.values,
            {
                name: f"{value:+.2f}".replace("0.", ".", abs(value) < 1)
                for name, value in found.values.items()
            },
            True,
        )
    if found.pieces is not None:
        return dict.fromkeys(found.pieces, 1.0), dict.fromkeys(found.pieces, ""), False
    return found.relevance, {name: f"{share:.0%}" for name, share in found.relevance.items()}, False


def _attribution(found: Explanation) -> str:
    values, errors = found.values or {}, found.errors or {}
    largest = max(map(abs, values.values()))
    clear = {name: value for name, value in values.items() if abs(value) > max(largest / 2, 2 * errors[name])}
    ranked = sorted(clear, key=lambda name: -round(abs(clear[name]), 9))
    if not found.informative:
        if len(values) == 1 and largest:
            ((name, value),) = values.items()
            return f"{name} is the only piece, and it adds {value:+.2f}."
        return "No piece matters more than another."
    shares = found.method == "subset-lime" and all(
        found.relevance[name] > max(found.relevance.values()) / 4 for name in clear if clear[name] > 0
    )
    helping = [
        f"{name} ({found.relevance[name]:.0%})" if shares else f"{name} ({clear[name]:+.2f})"
        for name in ranked
        if clear[name] > 0
    ][:MAX_LEADERS]
    hurting = [f"{name} ({clear[name]:+.2f})" for name in ranked if clear[name] < 0][:MAX_LEADERS]
    verbs = ("It is raised most by", "lowered by") if found.of_value else ("It rests most on", "held back by")
    clauses = [f"{verbs[0]} {_listed(helping)}"] if helping else []
    clauses += [f"{'is' if helping else 'It is'} {verbs[1]} {_listed(hurting)}"] if hurting else []
    return f"{', and '.join(clauses)}." if clauses else "Many pieces matter a little."


def _sufficient(found: Explanation) -> str:
    if found.of_value:
        outcome = f"make the value at least this {'high' if found.score >= 0 else 'low'}"
    elif found.versus is not None:
        first, second = (found.move, found.versus)[:: 1 if found.preferred else -1]
        outcome = f"make it prefer {first} to {second} as much"
    else:
        outcome = (
            f"make it play {found.move}" if found.new_move == found.move else f"make {found.move} as likely"
        )
    if not found.pieces:
        return f"No piece is needed to {outcome}."
    return f"{_listed(found.pieces)} alone {'is' if len(found.pieces) == 1 else 'are'} enough to {outcome}."


def _counterfactual(found: Explanation) -> str:
    if not found.pieces:
        return "No removal changes that." if found.exact else "No removal was found that changes that."
    if found.of_value:
        outcome = "the value is no longer above 0" if found.score > 0 else "the value changes sign"
    elif found.versus is not None:
        first, second = (found.move, found.versus)[:: 1 if found.preferred else -1]
        outcome = f"it no longer prefers {first} to {second}"
    elif found.new_move is None:
        outcome = "it has no move"
    elif found.preferred:
        outcome = f"it likes {found.new_move} at least as much as {found.move}"
    else:
        outcome = f"it would play {found.move}"
    return f"Without {_listed(found.pieces)}, {outcome}."


def _listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
