"""Jobs about concepts: finding the analyst's, and placing a position among them."""

from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from plylens.agents.contract import Agent
from plylens.errors import PlylensError
from plylens.explain.reports import concept_words
from plylens.gui.backend.room import Call
from plylens.gui.backend.views import view_of
from plylens.gui.records import Fitting, Kinship, Moves, Setup

if TYPE_CHECKING:
    from plylens.explain.concepts.report import ConceptReport

_reports: WeakKeyDictionary[Agent, "ConceptReport"] = WeakKeyDictionary()


def fit_concepts(call: Call, setup: Setup) -> Fitting:
    _fit(call, setup, lambda stage, share: call.report(Fitting(stage, share)))
    return Fitting("Done", 1.0)


def _fit(call: Call, setup: Setup, on_progress: Callable[[str, float], object]) -> None:
    analyst = call.room.analyst(setup)
    if not analyst.capabilities.activations:
        raise PlylensError("Concepts need a network. Make one with `plylens train`, and give it a seat.")
    if analyst not in _reports:
        with call.room.loading:
            from plylens.agents.network_agent import NetworkAgent
            from plylens.explain.concepts.study import find_concepts

        assert isinstance(analyst, NetworkAgent)
        _reports[analyst] = find_concepts(
            analyst.game,
            NetworkAgent(analyst.game, analyst.network, 0),  # a copy, whose layers no other lane runs
            on_progress=on_progress,
        )


def find_kin(call: Call, setup: Setup, moves: Moves) -> Kinship:
    from plylens.explain.concepts.material import GameMaterial

    _fit(call, setup, lambda stage, share: None)  # the process that fitted them may have been replaced
    analyst, position = call.room.analyst(setup), call.room.history(setup, moves)[-1:]
    game, report = analyst.game, _reports[analyst]
    if not report.k:
        return Kinship(concept_words.headline(report), "", "", ())
    assert isinstance(report.material, GameMaterial)
    concept = report.concepts[report.finder.predict(game.observe(position))[0]]
    return Kinship(
        title=concept_words.standing(report, concept),
        rule=concept_words.rule_text(concept.rule),
        notes=f"{concept_words.fit(concept)} {concept_words.habits(concept)}",
        prototypes=tuple(
            view_of(game, report.material.played.positions[row : row + 1], ()) for row in concept.prototypes
        ),
    )
