"""A report on motifs as sentences and diagrams in text, and as plain data."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import Any

from plylens.envs.render.names import move_label, move_phrase
from plylens.explain.concepts.motifs.analysis import MotifAnalysis
from plylens.explain.concepts.motifs.motif import (
    EDGE,
    EMPTY,
    OPPONENT,
    OWN,
    Ablation,
    BlindSpot,
    Comparison,
    Difference,
    Family,
    Motif,
    Occurrence,
    Puzzle,
)
from plylens.explain.concepts.motifs.names import ALLOW_WIN

MOVE, CAPTURE = "move", "capture"
SYMBOLS = {MOVE: "*", CAPTURE: "@", OWN: "X", OPPONENT: "O", EMPTY: "_", EDGE: "#", None: "."}
LEGEND = "* is the move, X its own piece, O the opponent's, _ an empty cell and # off the board."
WIDTH, GAP = 100, 4
FEATURED = {False: 5, True: 3}  # families that lead a report beside the named ones, by whether they avoid
MAX_LISTED = 8  # blind spots, and differences each way


def headline(report: MotifAnalysis) -> str:
    among = f"{report.positions:,} positions"
    if not report.motifs:
        return f"No motif among {among}: no small pattern makes it play a move, or avoid one."
    found = (
        f"{_counted(len(report.motifs), 'motif')} in {_counted(len(report.families), 'family', 'families')}"
    )
    return f"{found}, found among {among} and scored on the {report.held_out:,} that were held out."


def featured(report: MotifAnalysis) -> list[Family]:
    """The most telling families of each sign, and the first of each name."""
    chosen = {each.name: each.number for each in reversed(report.families) if each.name}
    numbers = set(chosen.values())
    for avoid, most in FEATURED.items():
        numbers.update([each.number for each in report.families if each.avoid == avoid][:most])
    return [each for each in report.families if each.number in numbers]


def sentence(family: Family) -> str:
    name, where = family.name, family.description
    if family.avoid:
        return (
            f"It avoids {name}, by not playing {where}" if name == ALLOW_WIN else f"It avoids playing {where}"
        )
    return f"{name[0].upper()}{name[1:]}: it plays {where}" if name else f"It plays {where}"


def findings(report: MotifAnalysis, family: Family) -> list[str]:
    """How often, why it is no accident, what it matches, and when it was learned."""
    score = family.score
    played, chance = (1 - each if family.avoid else each for each in (score.precision, score.chance))
    lines = [f"It plays there in {played:.0%} of {score.support:,} positions. Chance is {chance:.0%}."]
    if family.ablation:
        lines.append(ablation_text(family.ablation) if family.motifs[0].cells else edit_text(family.ablation))
    if family.feature:
        lines.append(f'These are the positions of "{family.feature}", with an F1 of {family.f1:.2f}.')
    if report.history and (when := report.history.learned(family)) is not None:
        lines.append(f"It had learned this by iteration {when}." if when else "It did so from the start.")
    return lines


def ablation_text(test: Ablation) -> str:
    return (
        f"Without these pieces the move's probability goes from {test.intact:.0%} to {test.broken:.0%}, "
        f"and without as many others to {test.control:.0%}."
    )


def edit_text(test: Ablation) -> str:
    return (
        f"Changing one number so that the rule fails takes the move's probability from {test.intact:.0%} "
        f"to {test.broken:.0%}, and changing one so that it still holds, to {test.control:.0%}."
    )


def spoken(report: MotifAnalysis, where: Occurrence) -> str:
    """An example's move, in the game's words if it has any."""
    game = report.game
    return move_phrase(
        game, move_label(game, game.position(where.moves, where.seed), game.notation.move(where.move))
    )


def solution(report: MotifAnalysis, puzzle: Puzzle) -> str:
    def either(moves: Sequence[str]) -> str:
        return " or ".join(spoken(report, Occurrence(puzzle.moves, puzzle.seed, move)) for move in moves)

    return f"Play {either(puzzle.solutions)}{f', and not {either(puzzle.traps)}' if puzzle.traps else ''}."


def caption(motif: Motif) -> str:
    return f"{1 - motif.precision if motif.avoid else motif.precision:.0%} of {motif.support:,}"


def blind_spots_headline(spots: Sequence[BlindSpot]) -> str:
    if not spots:
        return "Search seldom overrules the network on any motif."
    return "Search overrules the network most often on these motifs, in this share of their positions."


def blind_spot_caption(spot: BlindSpot) -> str:
    return f"{spot.overruled:.0%} of {spot.motif.support:,}"


def lacking(comparison: Comparison) -> Iterator[tuple[str, list[Difference]]]:
    """For each agent, a sentence and the largest differences in its favour."""
    for side, (name, other) in enumerate([comparison.names, comparison.names[::-1]]):
        own = [each for each in comparison.differences if each.followed[side] and not all(each.followed)]
        count = _counted(len(own), "motif") if own else "no motif"
        yield f"{name} has {count} that {other} lacks.", own[:MAX_LISTED]


def comparison_headline(comparison: Comparison) -> str:
    shared = _counted(sum(all(each.followed) for each in comparison.differences), "motif")
    first, second = comparison.names
    return f"{first} and {second} share {shared}. The figures are their precisions, in that order."


def difference_caption(difference: Difference) -> str:
    return " / ".join(f"{score.precision:.0%}" for score in difference.scores)


def grid(motif: Motif) -> list[list[str | None]]:
    """The contents of the smallest box around a motif and its move. An edge runs along the whole box."""
    known = {cell[:2]: cell.content for cell in motif.cells}
    known[0, 0] = CAPTURE if known.get((0, 0)) == OPPONENT else MOVE
    rows, columns = (range(min(each), max(each) + 1) for each in zip(*known, strict=True))
    edges = {place for place, content in known.items() if content == EDGE}
    return [[EDGE if edges & {(y, 0), (0, x)} else known.get((y, x)) for x in columns] for y in rows]


def diagram(motif: Motif, tiling: str) -> list[str]:
    """Lines of text. A motif with no cells is its conditions."""
    if not motif.cells:
        return motif.conditions
    lean = tiling == "hexagonal"
    return [" " * (lean * y) + " ".join(SYMBOLS[each] for each in row) for y, row in enumerate(grid(motif))]


def report_text(report: MotifAnalysis) -> str:
    lines, shown = [f"{report.title}: {headline(report)}"], featured(report)
    if any(motif.cells for motif in report.motifs):
        captures = any((0, 0, OPPONENT) in motif.cells for motif in report.motifs)
        lines.append(LEGEND + " @ is a move that takes a piece." * captures)
    for family in shown:
        lines += ["", f"{sentence(family)}.", *(f"   {line}" for line in findings(report, family))]
        if family.motifs[0].cells:
            lines += _side_by_side(report, [(motif, [caption(motif)]) for motif in family.motifs])
        elif report.game.rules.narrate and report.game.rules.move_features:
            moves = dict.fromkeys(spoken(report, where) for where in family.motifs[0].examples)
            lines += [f"   For example: {', '.join(moves)}."] if len(moves) > 1 else []
    if rest := len(report.families) - len(shown):
        lines += ["", f"The page and the JSON have {_counted(rest, 'weaker family', 'weaker families')} too."]
    if (spots := report.blind_spots) is not None:
        lines += ["", blind_spots_headline(spots)]
        captioned = [(each.motif, [each.motif.name or "", blind_spot_caption(each)]) for each in spots]
        lines += _side_by_side(report, captioned[:MAX_LISTED])
    if report.comparison:
        lines += ["", comparison_headline(report.comparison)]
        for said, differences in lacking(report.comparison):
            captioned = [
                (each.motif, [each.motif.name or "", difference_caption(each)]) for each in differences
            ]
            lines += ["", said, *_side_by_side(report, captioned)]
    return "\n".join(lines)


def _side_by_side(report: MotifAnalysis, captioned: Sequence[tuple[Motif, list[str]]]) -> list[str]:
    """Diagrams under their captions, in as many rows as they need."""
    tiling = report.game.rules.board.tiling if report.game.rules.board else "square"
    blocks = [[*captions, *diagram(motif, tiling)] for motif, captions in captioned]
    width = GAP + max((len(line) for block in blocks for line in block), default=0)
    across, lines = max(1, WIDTH // width), []
    for start in range(0, len(blocks), across):
        rows = zip_longest(*blocks[start : start + across], fillvalue="")
        lines += [
            "",
            *(f"   {''.join(each.ljust(width) for each in row)}".rstrip() for row in rows if any(row)),
        ]
    return lines


def report_data(report: MotifAnalysis) -> dict[str, Any]:
    history, comparison = report.history, report.comparison
    data: dict[str, Any] = {
        "motifs": [
            _motif_data(motif)
            | {
                "puzzles": [asdict(puzzle) for puzzle in report.puzzles[motif.number]],
                "history": history
                and dict(zip(map(str, history.iterations), history.motifs[motif.number], strict=True)),
                "learned": history and history.learned(motif),
            }
            for motif in report.motifs
        ],
        "families": [_family_data(family) for family in report.families],
        "blind_spots": [
            _motif_data(spot.motif)
            | {"overruled": spot.overruled, "examples": list(map(asdict, spot.examples))}
            for spot in report.blind_spots or ()
        ],
    }
    if comparison:
        differences = [
            _motif_data(each.motif) | {"scores": list(map(asdict, each.scores)), "followed": each.followed}
            for each in comparison.differences
        ]
        data["comparison"] = {"agents": comparison.names, "motifs": differences}
    return data


def _motif_data(motif: Motif) -> dict[str, Any]:
    return {
        "motif": motif.number,
        "family": motif.family,
        "name": motif.name,
        "description": motif.description,
        "avoid": motif.avoid,
        "cells": [list(cell) for cell in motif.cells],
        "conditions": motif.conditions,
        "support": motif.support,
        "precision": motif.precision,
        "chance": motif.chance,
        "effect": motif.effect,
        "ablation": _ablation_data(motif.ablation),
        "examples": list(map(asdict, motif.examples)),
    }


def _family_data(family: Family) -> dict[str, Any]:
    return {
        "family": family.number,
        "name": family.name,
        "description": family.description,
        "avoid": family.avoid,
        "motifs": [motif.number for motif in family.motifs],
        **asdict(family.score),
        "ablation": _ablation_data(family.ablation),
        "feature": family.feature,
        "f1": family.f1,
    }


def _ablation_data(test: Ablation | None) -> dict[str, float] | None:
    return asdict(test) | {"ratio": test.ratio} if test else None


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or f'{one}s'}"
