"""Jobs about motifs: finding the analyst's, matching them in a position, and their puzzles."""

import threading
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from plylens.envs.positions import Positions
from plylens.errors import PlylensError
from plylens.explain.moves.grades import best_move
from plylens.explain.moves.reasons.finder import find_reason
from plylens.explain.moves.reasons.phrases import capitalised
from plylens.explain.moves.reasons.variations import search_candidates
from plylens.gui.records import ExplanationView, MotifFamily, MotifView, Moves, PuzzleView
from plylens.gui.worker.context import JobContext
from plylens.gui.worker.jobs.analysis import FIRST_SIMULATIONS
from plylens.gui.worker.jobs.explanation import reason_for
from plylens.gui.worker.jobs.review import reviewer
from plylens.gui.worker.lines import played_out, reason_lines
from plylens.gui.worker.views import view_of

if TYPE_CHECKING:
    from plylens.explain.concepts.motifs.motif import Family, Puzzle
    from plylens.explain.motif_report import MotifReport

SEARCHED_POSITIONS = 4000  # where there is no network, and each position needs a search

_reports: WeakKeyDictionary[object, "MotifReport"] = WeakKeyDictionary()  # by network, or else by agent
_fitting = threading.Lock()


def fit_motifs(context: JobContext) -> tuple[MotifFamily, ...]:
    report = _report(context)

    from plylens.explain.reports.motif_text import sentence

    return tuple(
        MotifFamily(
            title=f"Avoid: {family.title}" if family.avoid else capitalised(family.title),
            sentence=f"{sentence(family)}.",
            avoid=family.avoid,
            precision=family.score.precision,
            puzzles=len(_puzzles(report, family)),
        )
        for family in report.families
    )


def match_motifs(context: JobContext, moves: Moves) -> tuple[MotifView, ...]:
    """For each move, each family's most precise motif. Those with a name come first."""
    report, position = _report(context), context.history(moves)[-1:]
    game, places = context.game, {family.number: place for place, family in enumerate(report.families)}
    views: dict[tuple[str, int], MotifView] = {}
    for match in sorted(
        report.match(position), key=lambda each: (not each.motif.name, -each.motif.precision)
    ):
        motif, empty = match.motif, tuple(cell for cell, content in match.cells.items() if content == "empty")
        if (match.move, motif.family) not in views:
            (ply,) = played_out(game, position, [game.notation.move(match.move)])
            pieces = tuple(cell for cell in match.cells if cell not in empty)
            views[match.move, motif.family] = MotifView(
                ply, places[motif.family], motif.name, motif.precision, pieces, empty
            )
    return tuple(views.values())


def show_puzzle(context: JobContext, family: int, number: int) -> PuzzleView:
    """Its moves are judged again by the longer search that gives the reason, so that the two agree."""
    (puzzle, history), agent, game = _puzzle(context, family, number), reviewer(context), context.game
    position, asked = history[-1:], [np.array([game.notation.move(each)]) for each in puzzle.solutions]
    (candidates,) = search_candidates(agent, position, agent.analyze(position, 0), asked, 0)
    reason = find_reason(candidates, best_move(candidates, candidates.choice))
    solutions = [reason.main, *(each for each in reason.alternatives if each not in reason.refuted)]
    return PuzzleView(view_of(game, history, ()), tuple(each.move for each in solutions))


def explain_puzzle(
    context: JobContext, family: int, number: int, solutions: Moves, answer: str
) -> ExplanationView:
    """Why a right answer and not the trap, if there is one, or why the solution and not a wrong answer."""
    (puzzle, history), agent, game = _puzzle(context, family, number), reviewer(context), context.game
    position, trap = history[-1:], next((each for each in puzzle.traps if each not in solutions), None)
    move, versus = (answer, trap) if answer in solutions else (solutions[0], answer)
    reason = reason_for(agent, position, agent.analyze(position, 0), move, versus)
    lines = reason_lines(game, reason)
    return ExplanationView(heading="", view=view_of(game, position, ()), lines=lines, reason=reason.text)


def _puzzle(context: JobContext, family: int, number: int) -> tuple["Puzzle", Positions]:
    report = _report(context)
    puzzle = _puzzles(report, report.families[family])[number]
    return puzzle, context.game.history(puzzle.moves, puzzle.seed)[0]


def _puzzles(report: "MotifReport", family: "Family") -> list["Puzzle"]:
    """Those of all its motifs, from easy to hard."""
    found = {
        (each.moves, each.seed): each for motif in family.motifs for each in report.puzzles[motif.number]
    }
    return sorted(found.values(), key=lambda puzzle: puzzle.difficulty)


def _report(context: JobContext) -> "MotifReport":
    """Any job may have to fit them, since the process that did so may have been replaced."""
    game, analyst = context.game, context.analyst()
    has_network = analyst.capabilities.activations
    if not (has_network or game.compiled):
        raise PlylensError("Motifs need a network here. Make one with `plylens train`, and give it a seat.")
    with context.cache.import_lock:
        from plylens.explain.motif_report import find_motifs

    key = analyst.network if has_network else analyst
    with _fitting:
        if key not in _reports:
            context.check()
            if has_network:
                _reports[key] = find_motifs(game, analyst)
            else:
                quick = analyst.searching(FIRST_SIMULATIONS.of(game))
                _reports[key] = find_motifs(game, quick, positions=SEARCHED_POSITIONS)
        return _reports[key]
