"""Jobs that judge positions: candidate moves, the value graph and the review."""

import time
from dataclasses import replace
from math import isnan
from pathlib import Path

import numpy as np

from plylens.agents.contract import Agent, Analysis
from plylens.envs.positions import Positions, movers_entry
from plylens.errors import PlylensError
from plylens.explain.review import Review, review_game
from plylens.gui.backend.room import Call
from plylens.gui.backend.views import is_secret, label_of, steps_of
from plylens.gui.records import Advice, Candidate, Mistake, Moves, Setup

FIRST_SIMULATIONS = {True: 200, False: 12}  # with and without compiled rules
GROWTH, MAX_SIMULATIONS = 4, 200_000
ROUND_SECONDS = 0.15  # a search cannot be interrupted, so none follows one that took longer
CANDIDATES, LINE = 9, 8


def advise(call: Call, setup: Setup, moves: Moves) -> Advice:
    """Search longer and longer, and report each result."""
    analyst, position = call.room.analyst(setup), call.room.history(setup, moves)[-1:]
    name = analyst.name.partition(":simulations")[0]
    simulations = first = FIRST_SIMULATIONS[analyst.game.compiled]
    priors = analyst.alone.analyze(position).policy[0] if analyst.capabilities.activations else None
    while True:
        began = time.monotonic()
        found = analyst.searching(simulations).analyze(position, 0)
        slow = time.monotonic() - began > ROUND_SECONDS and simulations > first  # that one loads the kernels
        scout = analyst.searching(max(1, simulations // GROWTH**2))
        advice = Advice(name, _candidates(scout, position, found, priors))
        simulations *= GROWTH
        if slow or simulations > MAX_SIMULATIONS or found.visits is None:
            return advice
        call.report(advice)


def _candidates(
    scout: Agent, position: Positions, found: Analysis, priors: np.ndarray | None
) -> tuple[Candidate, ...]:
    """The chosen move first, then the others by probability and prior. `scout` finds their lines."""
    game = scout.game
    legal = np.flatnonzero(game.legal(position)).tolist()
    ties = np.zeros(game.moves) if priors is None else priors
    legal.sort(key=lambda move: (move != found.move[0], -found.policy[0, move], -ties[move]))
    best = legal[:CANDIDATES]
    return tuple(
        Candidate(
            move=game.notation.names[move],
            probability=float(found.policy[0, move]),
            prior=None if priors is None else float(priors[move]),
            visits=None if found.visits is None else int(found.visits[0, move]),
            value=None if found.q is None or isnan(found.q[0, move]) else float(found.q[0, move]),
            line=steps_of(game, position, line),
        )
        for move, line in zip(best, _lines(scout, position, best, found), strict=True)
    )


def _lines(agent: Agent, position: Positions, moves: list[int], found: Analysis) -> list[list[int]]:
    """The search knows the best move's line. Each of the others gets a short search of its own."""
    game, lines = agent.game, [[move] for move in moves]
    if game.predictable and found.variation is not None:
        after = game.step(position.repeat(len(moves)), moves)
        rows = np.flatnonzero(~game.finished(after))
        replies = agent.analyze(after[rows], 0).variation if len(rows) else None
        for row, reply in zip(rows, () if replies is None else replies, strict=False):
            lines[row] += reply.tolist()
        searched = found.variation[0].tolist()
        lines[0] = max(searched, lines[0], key=lambda line: sum(move >= 0 for move in line))
    return [[move for move in line[:LINE] if move >= 0] for line in lines]


def evaluate(call: Call, setup: Setup, moves: Moves, plies: list[int]) -> dict[int, float]:
    """By ply, what the graphed seat can expect from the whole game, where that can be known and shown."""
    analyst, positions = call.room.analyst(setup), call.room.history(setup, moves)[plies]
    game, secret = analyst.game, is_secret(analyst.game)
    if secret and len(setup.people) > 1:
        return {}
    values = positions["returns"][:, setup.side].astype(float)
    own = positions["player"] == setup.side
    others_count = game.zero_sum and not (secret and setup.people)
    judged = ~game.finished(positions) & (own | others_count)
    if judged.any():
        found = analyst.searching(FIRST_SIMULATIONS[game.compiled]).analyze(positions[judged], 0)
        assert found.value is not None
        total = found.value + movers_entry(positions, positions["returns"])[judged]
        values[judged] = np.where(own[judged], total, -total)
    known = judged | positions["over"]
    return {plies[row]: float(values[row]) for row in np.flatnonzero(known)}


def review(call: Call, setup: Setup, moves: Moves) -> dict[int, Mistake]:
    """By move number, from 1."""
    game, history = call.room.game(setup.game), call.room.history(setup, moves)
    mistakes = {}
    for each in _review(call, setup, moves).mistakes:
        label = label_of(game, history[each.number - 1 :], game.notation.move(each.best))
        mistakes[each.number] = Mistake(each.best, label, each.lost or 0)
    return mistakes


def save_review(call: Call, setup: Setup, moves: Moves, path: Path) -> None:
    from plylens.explain.reports import files  # matplotlib is slow to import

    files.check(path)
    _review(call, setup, moves).save(path)


def _review(call: Call, setup: Setup, moves: Moves) -> Review:
    game = call.room.game(setup.game)
    keeps_secrets = is_secret(game) and setup.people
    if keeps_secrets and not game.finished(call.room.history(setup, moves))[-1]:
        raise PlylensError("A review would show what your seat may not see. Finish the game first.")
    analyst = call.room.analyst(setup).searching(GROWTH * FIRST_SIMULATIONS[game.compiled])
    found = review_game(game, analyst, " ".join(moves), seed=setup.seed)
    if not keeps_secrets:
        return found
    # A bot's better moves would tell its cards, and the same deal can be played on after an undo.
    return replace(found, mistakes=[each for each in found.mistakes if each.player in setup.people])
