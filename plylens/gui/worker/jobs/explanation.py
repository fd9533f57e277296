"""Jobs that take pieces away: "Why?" and "What if"."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from plylens.agents.contract import Agent
from plylens.envs.positions import Positions
from plylens.errors import PlylensError
from plylens.explain.explanation import Explanation, explain_move
from plylens.explain.reports import text
from plylens.explain.targets.games import target_of
from plylens.gui.records import PERSON, ExplanationView, Moves, View, WhatIf
from plylens.gui.worker.context import JobContext
from plylens.gui.worker.views import check_pieces_visible, expected_line, is_open, view_of

SIMULATIONS = 200  # for each subset, where a search is explained
SUBSETS = 512


def explain(
    context: JobContext, moves: Moves, move: str, versus: str | None, method: str | None, with_search: bool
) -> ExplanationView:
    seated, position = _mover(context, moves)
    agent, game = seated.without_noise(), seated.game
    check_pieces_visible(game, position)
    if agent.capabilities.activations:
        agent = agent.searching(SIMULATIONS) if with_search else agent.alone
    (step,) = expected_line(game, position, [game.notation.move(move)])
    method = method or next(iter(context.cache.methods))
    if explainer := context.cache.objects.explainers.get(method):
        found = explainer(game, agent, position.copy(), move)
    else:
        chosen, budget = context.cache.methods[method], SUBSETS if agent.capabilities.search else None
        found = explain_move(game, agent, position, move=move, versus=versus, method=chosen, budget=budget)

    if isinstance(found, Explanation):
        numbers, labels, _ = text.shown_numbers(found, signed=False)
        found = replace(found, agent=_title(agent))
        explored = seated is not seated.without_noise() and not found.preferred
        remark = " At its level, the bot plays some moves at random." if explored else ""
        texts = text.question(found), f"{text.claim(found)}{remark} {found.summary}", text.footnote(found)
    elif isinstance(found, Mapping):
        numbers = {str(piece): float(number) for piece, number in found.items()}
        labels = {piece: f"{number:.2g}" for piece, number in numbers.items()}
        texts = f"Why {move}?", "", f"By {method}."
    else:
        raise PlylensError(f"{method} must return an Explanation, or a number for each piece's name.")
    if not np.isfinite(list(numbers.values())).all():
        raise PlylensError(f"{method} returned NaN or infinity.")
    view, largest = view_of(game, position, ()), max(map(abs, numbers.values()), default=0) or 1
    heat = {piece: (number / largest, labels[piece]) for piece, number in numbers.items()}
    question, sentence, footnote = (_with_titles(each, view) for each in texts)
    return ExplanationView(question, sentence, footnote, heat, view, step)


def _with_titles(sentence: str, view: View) -> str:
    """Call cards and moves what the window calls them."""
    titles = {tile.piece: tile.title for tile in (view.table.tiles if view.table else ()) if tile.piece}
    titles |= {option.move: f"“{option.label}”" for option in view.options if option.label != option.move}
    return re.sub(r"[\w:-]+", lambda word: titles.get(word[0], word[0]), sentence)


def what_if(context: JobContext, moves: Moves, removed: frozenset[str]) -> WhatIf:
    agent = context.analyst().alone
    position = context.history(moves)[-1:]
    check_pieces_visible(agent.game, position)
    game, target = agent.game, target_of(agent, position, np.random.default_rng(0))
    dropped = np.array([np.zeros(len(target.pieces), np.bool_), np.isin(target.pieces, list(removed))])
    found = target.analyze(np.zeros(2, np.int64), dropped & target.present)
    shown = np.flatnonzero(target.legal[0] | (found.policy[1] > 0))
    return WhatIf(
        agent=_title(agent),
        pieces=tuple(compress(target.pieces, target.present[0])),
        policy={game.notation.names[move]: tuple(found.policy[:, move].tolist()) for move in shown},
        value=None if found.value is None else tuple(found.value.tolist()),
    )


def _title(agent: Agent) -> str:
    if agent.capabilities.search:
        return "The search"
    return "The network" if agent.capabilities.activations else agent.name


def _mover(context: JobContext, moves: Moves) -> tuple[Agent, Positions]:
    """A bot explains its own moves, and the analyst for a person's."""
    game, position = context.game, context.history(moves)[-1:]
    if not is_open(game, position, context.setup.people):
        raise PlylensError("The bot's reasons would show its secrets. Choose one of your own moves instead.")
    if (seat := context.setup.seats[position["player"][0]]) == PERSON:
        return context.analyst(), position
    return context.agent(seat), position
