"""Puzzles: held-out positions in which a search of each move confirms that a motif decides the matter."""

from collections.abc import Sequence

import numpy as np

from plylens.agents.analysis import PROOF_STEPS, QUICK
from plylens.agents.contract import Agent
from plylens.agents.search.proofs import prove
from plylens.envs.game import CompiledOrPlain
from plylens.explain.concepts.motifs.motif import Motif, Puzzle
from plylens.explain.concepts.motifs.sample import Sample

SIMULATIONS = CompiledOrPlain(64, 16)  # for the position, and again for each move that is examined
CANDIDATES = CompiledOrPlain(24, 3)  # for each motif
MAX_PUZZLES, MAX_MOVES = 5, 8  # for each motif, and examined in each position
MIN_GAP, TOLERANCE = 0.3, 0.1  # of `max_return`: what a wrong move must lose, and a solution may


def find_puzzles(
    agent: Agent, search: Agent, motifs: Sequence[Motif], sample: Sample, rng: np.random.Generator
) -> dict[int, list[Puzzle]]:
    """By the motif's number, from easy to hard. `agent` judges how hard they are."""
    game, table, candidates = sample.game, sample.table, []
    for motif in motifs:
        rows, moves = table.marked(table.fits(motif))
        chosen = rng.permutation(sample.one_a_game(rows))[: CANDIDATES.of(game)]
        candidates += [(motif, rows[each], moves[each]) for each in chosen]
    found: dict[int, list[Puzzle]] = {motif.number: [] for motif in motifs}
    if not candidates:
        return found
    rows, marked = (np.array([each[place] for each in candidates]) for place in (1, 2))
    positions, names = sample.positions.take(rows), np.array(game.notation.names)
    prior, analysis = agent.analyze(positions, rng).policy, search.analyze(positions, rng)
    priority = np.where(table.legal[rows], 2 * analysis.policy + prior + marked, -1)
    examined = table.legal[rows] & ((-priority).argsort(axis=1).argsort(axis=1) < MAX_MOVES)
    values, (places, tried) = np.full(examined.shape, -np.inf), examined.nonzero()
    values[examined] = search.analyze_only(positions.take(places), tried, rng).value
    proofs = prove(game, positions, examined, PROOF_STEPS.of(game) // QUICK)
    values = np.where(proofs.plies > 0, proofs.q, values) / game.rules.max_return
    solutions = values >= values.max(axis=1, keepdims=True) - TOLERANCE
    difficulty = (
        1 - (prior * solutions).sum(axis=1) / 2 - 0.5 ** (1 + positions["ply"] / positions["ply"].mean())
    )

    for place, (motif, row, moves) in enumerate(candidates):
        right = moves != motif.avoid
        best, rival = (values[place].max(where=each, initial=-np.inf) for each in (right, ~right))
        if MIN_GAP <= best - rival < np.inf and solutions[place, analysis.move[place]]:
            where = sample.occurrence(row, analysis.move[place])
            puzzle = Puzzle(
                motif=motif.number,
                moves=where.moves,
                seed=where.seed,
                solutions=tuple(names[solutions[place]].tolist()),
                traps=tuple(names[moves & motif.avoid].tolist()),
                gap=float(best - rival) * game.rules.max_return,
                difficulty=float(difficulty[place].clip(0, 1)),
            )
            found[motif.number].append(puzzle)
    return {number: _spread(puzzles) for number, puzzles in found.items()}


def _spread(puzzles: list[Puzzle]) -> list[Puzzle]:
    """Keep the easiest, the hardest, and even steps between them."""
    ranked = sorted(puzzles, key=lambda puzzle: puzzle.difficulty)
    return [ranked[round(each)] for each in np.linspace(0, len(ranked) - 1, min(MAX_PUZZLES, len(ranked)))]
