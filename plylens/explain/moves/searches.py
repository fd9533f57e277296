"""Explaining an agent that searches: its reason first, and then the pieces behind it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, TypeVar

import numpy as np

from plylens.agents.contract import Agent, Analysis
from plylens.envs.positions import Positions
from plylens.explain.moves.methods.registry import DEFAULT_METHOD, Method
from plylens.explain.moves.pipeline import explain_instances, what_is_asked
from plylens.explain.moves.query import Options, Query, make_query
from plylens.explain.moves.reasons.finder import find_reason
from plylens.explain.moves.reasons.result import Reason
from plylens.explain.moves.reasons.variations import search_candidates
from plylens.explain.moves.result import ExplanationData, NetworkOpinion
from plylens.explain.targets.games import GameTarget, target_of
from plylens.explain.targets.regions import Grouping

Result = TypeVar("Result", bound=ExplanationData)


def explain_search(
    agent: Agent, positions: Positions, method: Method, options: Options, result: type[Result]
) -> list[Result]:
    found = agent.analyze(positions, options.seed)
    query = _query(agent, positions, found, options)
    asked = [query.moves, query.moves if query.foils is None else query.foils]
    candidates = search_candidates(agent, positions, found, asked, options.seed)
    reasons = list(map(find_reason, candidates, *(each.tolist() for each in asked)))
    return with_reasons(agent, positions, found, reasons, method, options, result)


def with_reasons(
    agent: Agent,
    positions: Positions,
    found: Analysis,
    reasons: Sequence[Reason],
    method: Method,
    options: Options,
    result: type[Result],
    *,
    quickly: bool = False,
) -> list[Result]:
    """By default the pieces are the reason's own, or else the network's. Any other method asks the search.

    `quickly` asks a network rather than its search, and by default nobody rather than a search.
    """
    game, query = agent.game, _query(agent, positions, found, options)
    is_default = method.name == DEFAULT_METHOD and not options.value
    has_pieces = np.array([is_default and options.regions is None and bool(each.pieces) for each in reasons])

    questions, names = what_is_asked(query, found), game.notation.names
    explanations = [
        result(**question, **_from_reason(query, row, reason), reason=reason)
        for row, (question, reason) in enumerate(zip(questions, reasons, strict=True))
    ]
    asked = _whom_to_ask(agent, options, is_default=is_default, quickly=quickly)
    if asked is None or not len(rows := np.flatnonzero(~has_pieces)):
        return explanations
    if not options.value:
        foils = None if query.foils is None else query.foils[rows]
        options = replace(options, move=query.moves[rows], versus=foils)
    rng = np.random.default_rng(options.seed)
    attributions = explain_instances(target_of(asked, positions[rows], rng), method, options, rng, result)
    is_network = asked.capabilities.activations and not asked.capabilities.search
    choices = asked.analyze(positions).move if is_network and not options.value else None
    for row, each in zip(rows.tolist(), attributions, strict=True):
        each, own = replace(each, reason=reasons[row]), explanations[row]
        if choices is not None:
            network = NetworkOpinion(names[choices[row]], each.score, each.preferred == own.preferred)
            searched = {name: questions[row][name] for name in ("agent", "explains", "score", "preferred")}
            each = replace(each, **searched, network=network)
        explanations[row] = each
    return explanations


def _whom_to_ask(agent: Agent, options: Options, *, is_default: bool, quickly: bool) -> Agent | None:
    """A search can be asked only about positions that the rules can play, so it needs `pieces`."""
    has_pieces = agent.game.rules.pieces is not None
    if agent.capabilities.activations:
        return agent.alone if is_default or quickly or not has_pieces else agent
    # From a search with random rollouts, seconds of subsets give mostly noise.
    is_steady = agent.deterministic or agent.capabilities.repeatable
    if is_default and (quickly or not (is_steady or options.regions or options.budget)):
        return None
    return agent if has_pieces or not (is_default or quickly) else None


def _query(agent: Agent, positions: Positions, found: Analysis, options: Options) -> Query:
    target = GameTarget(agent, positions, rng := np.random.default_rng(options.seed))
    return make_query(target, Grouping(target, None), options, found, rng)


def _from_reason(query: Query, row: int, reason: Reason) -> dict[str, Any]:
    present = compress(query.target.pieces, query.target.present[row])
    shares = {name: 1 / len(reason.pieces) for name in reason.pieces}
    shares |= {name: 0.0 for name in present if name not in shares}
    return {
        "method": "reason",
        "title": "Reason",
        "form": "reason",
        "relevance": shares,
        "values": shares,
        "errors": dict.fromkeys(shares, 0.0),
        "faithfulness": float(bool(reason.pieces)),
        "informative": bool(reason.pieces),
        "subsets": 0,
        "exact": reason.proven,
    }
