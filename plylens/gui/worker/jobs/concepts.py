"""Jobs about concepts: finding the analyst's, and matching a position to one of them."""

from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from plylens.errors import PlylensError
from plylens.gui.records import ConceptMatch, Fitting, Moves
from plylens.gui.worker.context import JobContext
from plylens.gui.worker.views import view_of

if TYPE_CHECKING:
    from plylens.explain.concept_report import ConceptReport

_reports: WeakKeyDictionary[object, "ConceptReport"] = WeakKeyDictionary()  # by network


def fit_concepts(context: JobContext) -> Fitting:
    _report(context, lambda stage, share: context.report(Fitting(stage, share)))
    return Fitting("Done", 1.0)


def _report(context: JobContext, on_progress: Callable[[str, float], object]) -> "ConceptReport":
    analyst = context.analyst()
    if not analyst.capabilities.activations:
        raise PlylensError("Concepts need a network. Make one with `plylens train`, and give it a seat.")
    if analyst.network not in _reports:
        with context.cache.import_lock:
            from plylens.explain.concept_report import find_concepts

        _reports[analyst.network] = find_concepts(analyst.game, analyst, on_progress=on_progress)
    return _reports[analyst.network]


def match_concept(context: JobContext, moves: Moves) -> ConceptMatch:
    report = _report(context, lambda stage, share: None)  # the process that fitted it may have been replaced

    from plylens.explain.concepts.datasets.dataset import GameDataset
    from plylens.explain.reports import concept_text

    if not report.k:
        return ConceptMatch(concept_text.headline(report), "", "", ())
    assert isinstance(report.material, GameDataset)
    game, positions = context.game, report.material.played.positions
    concept = report.concepts[report.finder.predict(game.observe(context.history(moves)[-1:]))[0]]
    return ConceptMatch(
        title=concept_text.heading(report, concept),
        rule=concept_text.rule_text(concept.rule),
        notes=f"{concept_text.fit(concept)} {concept_text.choices(concept)}",
        prototypes=tuple(view_of(game, positions[row : row + 1], ()) for row in concept.prototypes),
    )
