"""An intervention on a concept as sentences, as a table and as plain data."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from plylens.agents.matches.scoring import Z_95, MatchResult
from plylens.explain.concepts.interventions import Effect, InterventionData


def method(tested: InterventionData) -> str:
    effect = tested.removed
    text = (
        f"To see whether a concept matters, its direction in {tested.layer} is removed from held-out inputs "
        "that have it, and added to those that do not. In brackets: edits of the same size along "
        f"{len(effect.random_changes)} random directions."
    )
    if not effect.match:
        return text
    games = effect.match.wins + effect.match.draws + effect.match.losses
    return f"{text} The edited network also plays {games:,} games against the unedited one, without search."


def verdict(tested: InterventionData) -> str:
    effects = {"removing": tested.removed, "adding": tested.added}
    findings: dict[str, Callable[[Effect], bool]] = {
        "changes clearly more choices than random directions": lambda effect: effect.changes_moves,
        "moves the value clearly further than random directions": lambda effect: effect.changes_value,
        "costs more games than the average random direction": _weakens,
    }
    sentences = [
        f"{' or '.join(edits).capitalize()} it {finding}."
        for finding, holds in findings.items()
        if (edits := [name for name, effect in effects.items() if holds(effect)])
    ]
    return " ".join(sentences) or "Neither removing nor adding it does clearly more than random directions."


def intervention_table(tested: InterventionData) -> list[list[str]]:
    """A row of headings, and one for each edit."""
    removed, added = _figures(tested.removed), _figures(tested.added)
    return [["", *map(str.capitalize, removed)], ["Removed", *removed.values()], ["Added", *added.values()]]


def intervention_lines(tested: InterventionData) -> list[str]:
    lines = [verdict(tested)]
    for name, effect in {"Removed": tested.removed, "Added": tested.added}.items():
        lines.append(f"{name}: {', '.join(map(' '.join, _figures(effect).items()))}.")
    return lines


def intervention_data(tested: InterventionData) -> dict[str, Any]:
    effects = {"removed": tested.removed, "added": tested.added}
    return {"layer": tested.layer} | {
        name: asdict(effect) | {"changes_moves": effect.changes_moves, "changes_value": effect.changes_value}
        for name, effect in effects.items()
    }


def _figures(effect: Effect) -> dict[str, str]:
    figures = {}
    for name, measure, style in ("choices changed", "moves", ".0%"), ("value", "value", "+.2f"):
        own, *random = (getattr(each, measure) for each in (effect.change, *effect.random_changes))
        if own is not None:
            figures[name] = f"{own:{style}} (random {min(random):{style}} to {max(random):{style}})"
    if effect.match and effect.random_match:
        by_return = _by_return(effect)
        (mean, error), (control, _) = (
            _strength(each, by_return) for each in (effect.match, effect.random_match)
        )
        style, margin = ("+.2f", ".2f") if by_return else (".0%", ".0%")
        name = "return against the unedited" if by_return else "score against the unedited"
        figures[name] = f"{mean:{style}} ± {error:{margin}} (random {control:{style}})"
    return figures


def _weakens(effect: Effect) -> bool:
    if not (effect.match and effect.random_match):
        return False
    own, random = (_strength(each, _by_return(effect)) for each in (effect.match, effect.random_match))
    return random[0] - own[0] > math.hypot(own[1], random[1])


def _by_return(effect: Effect) -> bool:
    return any(each.stakes_vary for each in (effect.match, effect.random_match) if each)


def _strength(match: MatchResult, by_return: bool) -> tuple[float, float]:
    """Return an estimate, and half the width of its 95% interval."""
    if by_return:
        return match.mean_return, Z_95 * match.return_errors[0]
    return match.score, Z_95 * match.standard_error
