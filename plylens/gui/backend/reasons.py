"""Jobs that take pieces away: "Why?" and "What if"."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from plylens.agents.contract import Agent
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError
from plylens.explain.moves.explanation import Explanation
from plylens.explain.reports import words
from plylens.explain.targets.games import subject_of
from plylens.explain.why import explain_move
from plylens.gui.backend.room import Call
from plylens.gui.backend.views import hides_pieces, is_open, steps_of, view_of
from plylens.gui.records import PERSON, Moves, Reason, Setup, View, WhatIf

SIMULATIONS = 200  # for each subset, where a search is explained
SUBSETS = 512


def explain(
    call: Call, setup: Setup, moves: Moves, move: str, versus: str | None, method: str, with_search: bool
) -> Reason:
    seated, position = _mover(call, setup, moves)
    agent, game = seated.without_noise(), seated.game
    _check_pieces(game, position)
    if agent.capabilities.activations:
        agent = agent.searching(SIMULATIONS) if with_search else agent.alone
    (step,) = steps_of(game, position, [game.notation.move(move)])
    if own := call.room.own.explainers.get(method):
        found = own(game, agent, position.copy(), move)
    else:
        budget = SUBSETS if agent.capabilities.search else None
        found = explain_move(game, agent, position, move=move, versus=versus, method=method, budget=budget)

    if isinstance(found, Explanation):
        numbers, labels, _ = words.shown_numbers(found, signed=False)
        found = replace(found, agent=_title(agent))
        slipped = seated is not seated.without_noise() and not found.preferred
        slip = " At its level, the bot plays some moves at random." if slipped else ""
        texts = words.question(found), words.claim(found) + slip, found.summary, words.provenance(found)
    elif isinstance(found, Mapping):
        numbers = {str(piece): float(number) for piece, number in found.items()}
        labels = {piece: f"{number:.2g}" for piece, number in numbers.items()}
        texts = f"Why {move}?", "", "", f"By {method}."
    else:
        raise PlylensError(f"{method} must return an Explanation, or a number for each piece's name.")
    if not np.isfinite(list(numbers.values())).all():
        raise PlylensError(f"{method} returned NaN or infinity.")
    view = view_of(game, position, ())
    question, claim, summary, provenance = (_with_titles(text, view) for text in texts)
    return Reason(question, claim, summary, provenance, numbers, labels, view, move, step)


def _with_titles(text: str, view: View) -> str:
    """Call cards and moves what the window calls them."""
    titles = {tile.piece: tile.title for tile in (view.table.tiles if view.table else ()) if tile.piece}
    titles |= {option.move: f"“{option.label}”" for option in view.options if option.label != option.move}
    return re.sub(r"[\w:-]+", lambda word: titles.get(word[0], word[0]), text)


def suppose(call: Call, setup: Setup, moves: Moves, removed: frozenset[str]) -> WhatIf:
    agent = call.room.analyst(setup).alone
    position = call.room.history(setup, moves)[-1:]
    _check_pieces(agent.game, position)
    game, subject = agent.game, subject_of(agent, position, np.random.default_rng(0))
    dropped = np.array([np.zeros(len(subject.pieces), np.bool_), np.isin(subject.pieces, list(removed))])
    found = subject.ask(np.zeros(2, np.int64), dropped & subject.present)
    shown = np.flatnonzero(subject.legal[0] | (found.policy[1] > 0))
    return WhatIf(
        agent=_title(agent),
        pieces=tuple(compress(subject.pieces, subject.present[0])),
        policy={game.notation.names[move]: tuple(found.policy[:, move].tolist()) for move in shown},
        value=None if found.value is None else tuple(found.value.tolist()),
    )


def _check_pieces(game: Game, position: Positions) -> None:
    if hides_pieces(game, position):
        raise PlylensError("This would name pieces that your seat may not see.")


def _title(agent: Agent) -> str:
    if agent.capabilities.search:
        return "The search"
    return "The network" if agent.capabilities.activations else agent.name


def _mover(call: Call, setup: Setup, moves: Moves) -> tuple[Agent, Positions]:
    """A bot answers for its own moves, and the analyst for a person's."""
    game, position = call.room.game(setup.game), call.room.history(setup, moves)[-1:]
    if not is_open(game, position, setup.people):
        raise PlylensError("The bot's reasons would show its secrets. Choose one of your own moves instead.")
    if (seat := setup.seats[position["player"][0]]) == PERSON:
        return call.room.analyst(setup), position
    return call.room.agent(game, seat), position
