"""Jobs about one position: "Why?" and "What if"."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from plylens.agents.contract import Agent, Analysis
from plylens.envs.game import Game
from plylens.envs.positions import Positions, movers_entry
from plylens.envs.render.names import move_label, move_phrase, piece_labels
from plylens.errors import PlylensError
from plylens.explain.explanation import Explanation, explain_move
from plylens.explain.moves.methods.registry import DEFAULT_METHOD, METHODS
from plylens.explain.moves.query import Options
from plylens.explain.moves.reasons.finder import find_reason
from plylens.explain.moves.reasons.result import Reason
from plylens.explain.moves.reasons.variations import search_candidates
from plylens.explain.moves.searches import with_reasons
from plylens.explain.reports import text
from plylens.explain.targets.games import target_of
from plylens.gui.records import PERSON, ExplanationView, Heat, Line, Moves, WhatIf
from plylens.gui.worker.context import JobContext
from plylens.gui.worker.jobs.analysis import FIRST_SIMULATIONS
from plylens.gui.worker.jobs.review import reviewer
from plylens.gui.worker.lines import played_out, reason_lines, worth_of
from plylens.gui.worker.views import check_pieces_visible, is_open, view_of

SUBSETS = 512  # where each needs a search


def explain(
    context: JobContext, moves: Moves, move: str, versus: str | None, method: str | None
) -> ExplanationView:
    """Report a search's reason as soon as it is found, and then add what the method says of the pieces."""
    game, position = context.game, context.history(moves)[-1:]
    if not is_open(game, position, context.setup.people):
        raise PlylensError("The bot's reasons would show its secrets. Choose one of your own moves instead.")
    check_pieces_visible(game, position)
    seat = context.setup.seats[position["player"][0]]
    seated = reviewer(context) if versus else context.analyst() if seat == PERSON else context.agent(seat)
    agent, method = seated.without_noise(), method or next(iter(context.cache.methods))
    quick = agent.searching(FIRST_SIMULATIONS.of(game)) if agent.capabilities.activations else agent
    if seat == PERSON and not agent.capabilities.search:
        agent = quick
    if explainer := context.cache.objects.explainers.get(method):
        return _from_explainer(
            game, position, move, method, explainer(game, agent.alone, position.copy(), move)
        )

    searcher, reason = agent if agent.capabilities.search else quick, None
    remark = "" if versus or seat == PERSON else _remark(seated, searcher, position, move)
    if searcher.capabilities.search and searcher.capabilities.values:
        found = _with_reason(searcher, position, move, versus)
        shown, reason = replace(_shown(game, position, found), remark=remark), found.reason
        if method == DEFAULT_METHOD and searcher is agent:
            return shown
        context.report(
            replace(shown, finding="Taking pieces away to see which matter…", footnote="", heat={})
        )
    asked = quick if agent.capabilities.search else agent
    chosen, budget = context.cache.methods[method], SUBSETS if asked.capabilities.search else None
    found = explain_move(game, asked, position, move=move, versus=versus, method=chosen, budget=budget)
    return replace(_shown(game, position, replace(found, reason=reason)), remark=remark)


def reason_for(agent: Agent, position: Positions, found: Analysis, move: str, versus: str | None) -> Reason:
    """`found` is the agent's analysis of the position."""
    asked = np.array([[agent.game.notation.move(name)] for name in (move, versus or move)])
    (candidates,) = search_candidates(agent, position, found, list(asked), 0)
    return find_reason(candidates, *asked[:, 0].tolist())


def _with_reason(agent: Agent, position: Positions, move: str, versus: str | None) -> Explanation:
    """The default explanation, without asking a search about subsets of the pieces, which is slow."""
    found, options = agent.analyze(position, 0), Options(move=move, versus=versus)
    reasons, method = [reason_for(agent, position, found, move, versus)], METHODS[DEFAULT_METHOD]
    return with_reasons(agent, position, found, reasons, method, options, Explanation, quickly=True)[0]


def _remark(seated: Agent, searcher: Agent, position: Positions, move: str) -> str:
    bot, sentences = seated.without_noise(), []
    if searcher is not bot and searcher.capabilities.search:
        sentences.append(
            "This bot plays by its network alone, so the reason is what a search makes of its move."
        )
    if seated is not bot and not (bot.deterministic and bot.act(position)[0] == bot.game.notation.move(move)):
        sentences.append("At its level, the bot plays some moves at random.")
    return " ".join(sentences)


def _shown(game: Game, position: Positions, found: Explanation) -> ExplanationView:
    numbers, labels, _ = text.shown_numbers(found, signed=False)
    return ExplanationView(
        heading=text.question(found),
        view=view_of(game, position, ()),
        lines=reason_lines(game, found.reason) if found.reason else _move_alone(game, position, found.move),
        reason=found.reason.text if found.reason else "",
        finding=text.paragraphs(found)[-1] if text.has_attribution(found) else "",
        footnote=text.footnote(found),
        heat=_heat(numbers, labels),
        labels=dict(found.piece_labels),
    )


def _from_explainer(game: Game, position: Positions, move: str, name: str, found: object) -> ExplanationView:
    if isinstance(found, Explanation):
        return _shown(game, position, found)
    if not isinstance(found, Mapping):
        raise PlylensError(f"{name} must return an Explanation, or a number for each piece's name.")
    numbers = {str(piece): float(number) for piece, number in found.items()}
    if not np.isfinite(list(numbers.values())).all():
        raise PlylensError(f"{name} returned NaN or infinity.")
    return ExplanationView(
        heading=f"Why {move_phrase(game, move_label(game, position, game.notation.move(move)))}?",
        view=view_of(game, position, ()),
        lines=_move_alone(game, position, move),
        footnote=f"By {name}.",
        heat=_heat(numbers, {piece: f"{number:.2g}" for piece, number in numbers.items()}),
        labels=piece_labels(game, position),
    )


def _move_alone(game: Game, position: Positions, move: str) -> tuple[Line]:
    return (Line(played_out(game, position, [game.notation.move(move)])),)


def _heat(numbers: Mapping[str, float], labels: Mapping[str, str]) -> dict[str, Heat]:
    largest = max(map(abs, numbers.values()), default=0) or 1
    return {piece: Heat(number / largest, labels[piece]) for piece, number in numbers.items()}


def what_if(context: JobContext, moves: Moves, removed: frozenset[str]) -> WhatIf:
    agent = context.analyst().alone
    position = context.history(moves)[-1:]
    check_pieces_visible(agent.game, position)
    game, target = agent.game, target_of(agent, position, np.random.default_rng(0))
    dropped = np.array([np.zeros(len(target.pieces), np.bool_), np.isin(target.pieces, list(removed))])
    found = target.analyze(np.zeros(2, np.int64), dropped & target.present)
    shown = np.flatnonzero(target.legal[0] | (found.policy[1] > 0))
    labels, earned = target.piece_labels(0), movers_entry(position, position["returns"])
    worth = None
    if found.value is not None:
        whole, ablated = (worth_of(game, value, estimated=True) for value in (earned + found.value).tolist())
        worth = whole, ablated
    return WhatIf(
        agent=_title(agent),
        pieces={name: labels.get(name, name) for name in compress(target.pieces, target.present[0])},
        policy={game.notation.names[move]: tuple(found.policy[:, move].tolist()) for move in shown},
        worth=worth,
    )


def _title(agent: Agent) -> str:
    if agent.capabilities.search:
        return "The search"
    return "The network" if agent.capabilities.activations else "The agent"
