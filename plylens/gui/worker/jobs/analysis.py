"""Jobs that evaluate positions: the candidate moves, and the value graph."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from plylens.agents.analysis import value_moves
from plylens.agents.contract import Agent, Analysis
from plylens.envs.game import CompiledOrPlain
from plylens.envs.positions import Positions, movers_entry
from plylens.explain.moves.reasons.variations import Candidates
from plylens.gui.records import Candidate, Line, Moves, PositionAnalysis
from plylens.gui.worker.context import JobContext
from plylens.gui.worker.lines import line_of, played_out
from plylens.gui.worker.views import hides_information

FIRST_SIMULATIONS = CompiledOrPlain(200, 12)
GROWTH, MAX_SIMULATIONS = 4, 200_000
ROUND_SECONDS = 0.15  # a search cannot be interrupted, so none follows one that took longer
CANDIDATES = 9
SHALLOWER = 8  # times fewer simulations, for a move that is searched by itself


def analyze(context: JobContext, moves: Moves) -> PositionAnalysis:
    """Search longer and longer, and report each result."""
    analyst, position = context.analyst(), context.history(moves)[-1:]
    name = analyst.name.partition(":")[0]
    simulations = first = FIRST_SIMULATIONS.of(analyst.game)
    priors = analyst.alone.analyze(position).policy[0] if analyst.capabilities.activations else None
    while True:
        began = time.monotonic()
        found = analyst.searching(simulations).analyze(position, 0)
        slow = time.monotonic() - began > ROUND_SECONDS and simulations > first  # that one loads the kernels
        candidates = []
        for line in _lines(analyst, max(1, simulations // SHALLOWER), position, found, priors):
            context.check()
            move = analyst.game.notation.move(line.move)
            prior = None if priors is None else float(priors[move])
            visits = None if found.visits is None else int(found.visits[0, move])
            candidates.append(Candidate(line, float(found.policy[0, move]), prior, visits))
        analysis = PositionAnalysis(name, tuple(candidates))
        simulations *= GROWTH
        if slow or simulations > MAX_SIMULATIONS or found.visits is None:
            return analysis
        context.report(analysis)


def _lines(
    analyst: Agent, simulations: int, position: Positions, found: Analysis, priors: np.ndarray | None
) -> Iterator[Line]:
    """The chosen move's first, then by probability and prior, unless a proof says otherwise."""
    game, choice = analyst.game, int(found.move[0])
    moves = np.flatnonzero(game.legal(position)).tolist()
    ties = np.zeros(game.moves) if priors is None else priors
    moves.sort(key=lambda move: (move != choice, -found.policy[0, move], -ties[move]))
    if found.visits is None or found.q is None:
        yield from (Line(played_out(game, position, [move])) for move in moves[:CANDIDATES])
        return
    shallow, others = analyst.searching(simulations), np.isin(np.arange(game.moves), moves[1:CANDIDATES])
    values = value_moves(shallow, position, found, others[None], 0)
    assert values.analysis.q is not None
    is_deeper = (found.visits > simulations) & (values.analysis.plies == 0)
    deepest = replace(values.analysis, q=np.where(is_deeper, found.q, values.analysis.q))
    searched = Candidates(shallow, position, values._replace(analysis=deepest), 0, moves, 0)

    def rank(move: int) -> tuple[int, int]:
        result, plies, _ = searched.outcomes.get(move, (None, 0, False))
        return (-1, plies) if result == "win" else (1, -plies) if result == "loss" else (0, 0)

    wins = [move for move in moves[CANDIDATES:] if rank(move)[0] < 0]
    for move in sorted(moves[:CANDIDATES] + wins, key=rank)[:CANDIDATES]:
        yield line_of(game, searched.variation(move)[0])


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
