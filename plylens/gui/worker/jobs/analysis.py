"""Jobs that evaluate positions: candidate moves, the value graph and the review."""

import time
from dataclasses import replace
from math import isnan
from pathlib import Path

import numpy as np

from plylens.agents.contract import Agent, Analysis
from plylens.envs.game import CompiledOrPlain
from plylens.envs.positions import Positions, movers_entry
from plylens.errors import PlylensError
from plylens.explain.review import Review, review_game
from plylens.gui.records import Candidate, Mistake, Moves, PositionAnalysis
from plylens.gui.worker.context import JobContext
from plylens.gui.worker.views import expected_line, hides_information, label_of

FIRST_SIMULATIONS = CompiledOrPlain(200, 12)
GROWTH, MAX_SIMULATIONS = 4, 200_000
ROUND_SECONDS = 0.15  # a search cannot be interrupted, so none follows one that took longer
CANDIDATES, LINE = 9, 8


def analyze(context: JobContext, moves: Moves) -> PositionAnalysis:
    """Search longer and longer, and report each result."""
    analyst, position = context.analyst(), context.history(moves)[-1:]
    name = analyst.name.partition(":simulations")[0]
    simulations = first = FIRST_SIMULATIONS.of(analyst.game)
    priors = analyst.alone.analyze(position).policy[0] if analyst.capabilities.activations else None
    while True:
        began = time.monotonic()
        found = analyst.searching(simulations).analyze(position, 0)
        slow = time.monotonic() - began > ROUND_SECONDS and simulations > first  # that one loads the kernels
        shallow = analyst.searching(max(1, simulations // GROWTH**2))
        analysis = PositionAnalysis(name, _candidates(shallow, position, found, priors))
        simulations *= GROWTH
        if slow or simulations > MAX_SIMULATIONS or found.visits is None:
            return analysis
        context.report(analysis)


def _candidates(
    shallow: Agent, position: Positions, found: Analysis, priors: np.ndarray | None
) -> tuple[Candidate, ...]:
    """The chosen move first, then the others by probability and prior. `shallow` finds their lines."""
    game = shallow.game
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
            line=expected_line(game, position, line),
        )
        for move, line in zip(best, _lines(shallow, position, best, found), strict=True)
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


def evaluate(context: JobContext, moves: Moves, plies: list[int]) -> dict[int, float]:
    """By ply, what the graphed seat can expect from the whole game, where that can be known and shown."""
    analyst, positions = context.analyst(), context.history(moves)[plies]
    game, secret = analyst.game, hides_information(analyst.game)
    if secret and len(context.setup.people) > 1:
        return {}
    values = positions["returns"][:, context.setup.side].astype(float)
    own = positions["player"] == context.setup.side
    others_count = game.zero_sum and not (secret and context.setup.people)
    evaluated = ~game.finished(positions) & (own | others_count)
    if evaluated.any():
        found = analyst.searching(FIRST_SIMULATIONS.of(game)).analyze(positions[evaluated], 0)
        if found.value is None:
            return {}
        total = found.value + movers_entry(positions, positions["returns"])[evaluated]
        values[evaluated] = np.where(own[evaluated], total, -total)
    known = evaluated | positions["over"]
    return {plies[row]: float(values[row]) for row in np.flatnonzero(known)}


def review(context: JobContext, moves: Moves) -> dict[int, Mistake]:
    """By move number, from 1."""
    game, history = context.game, context.history(moves)
    mistakes = {}
    for each in _review(context, moves).mistakes:
        label = label_of(game, history[each.number - 1 :], game.notation.move(each.best))
        mistakes[each.number] = Mistake(each.best, label, each.lost or 0)
    return mistakes


def save_review(context: JobContext, moves: Moves, path: Path) -> None:
    from plylens.explain.reports.pages import check_path  # matplotlib is slow to import

    check_path(path)
    _review(context, moves).save(path)


def _review(context: JobContext, moves: Moves) -> Review:
    game = context.game
    hides_from_people = hides_information(game) and context.setup.people
    if hides_from_people and not game.finished(context.history(moves))[-1]:
        raise PlylensError("A review would show what your seat may not see. Finish the game first.")
    analyst = context.analyst().searching(GROWTH * FIRST_SIMULATIONS.of(game))
    found = review_game(game, analyst, " ".join(moves), seed=context.setup.seed)
    if not hides_from_people:
        return found
    # A bot's better moves would tell its cards, and the same deal can be played on after an undo.
    return replace(found, mistakes=[each for each in found.mistakes if each.player in context.setup.people])
