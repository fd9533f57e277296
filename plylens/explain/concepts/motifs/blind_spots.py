"""Blind spots without labels: the motifs on which search most often overrules the network."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from plylens.agents.contract import Agent
from plylens.envs.game import CompiledOrPlain
from plylens.explain.concepts.motifs.discovery import examples, follows, measure, recurs
from plylens.explain.concepts.motifs.mining import FORCED, Miner
from plylens.explain.concepts.motifs.motif import BlindSpot, Motif, Pattern
from plylens.explain.concepts.motifs.sample import Sample

SIMULATIONS = 16
MAX_SEARCHED = CompiledOrPlain(15_000, 500)  # positions of each sample
MIN_LOSS = 0.2  # of `max_return`, below which a different choice is a matter of taste
MIN_OVERRULED, MIN_ERRORS = 0.05, 4  # as a share of a motif's positions, and in distinct games


def find_blind_spots(
    agent: Agent, known: Sequence[Motif], learning: Sample, testing: Sample, rng: np.random.Generator
) -> list[BlindSpot]:
    """Mine the moves by which search overrules, add the network's own motifs, and put the worst first."""
    learning, testing = (each.first(MAX_SEARCHED.of(agent.game)) for each in (learning, testing))
    chosen, _, errs = _overrule(agent, learning, rng)
    mined = _forcing(learning.take(errs), chosen[errs], rng) if errs.any() else []
    own = {Pattern(motif.terms, motif.avoid): motif for motif in known}
    chosen, policy, errs = _overrule(agent, testing, rng)
    spots = []
    for pattern in dict.fromkeys([*own, *mined]):
        rows, moves, followed = follows(testing, pattern, chosen)
        overruled = followed & ~follows(testing, pattern, policy)[2] & errs[rows]
        if len(testing.one_a_game(rows[overruled])) >= MIN_ERRORS and overruled.mean() >= MIN_OVERRULED:
            (motif,) = measure([pattern], testing, chosen, rng)
            if pattern in own:
                motif = replace(motif, number=own[pattern].number, family=own[pattern].family)
            shown = examples(testing, rows[overruled], moves[overruled], chosen)
            spots.append(BlindSpot(motif, float(overruled.mean()), shown))
    return sorted(spots, key=lambda spot: -spot.overruled)


def _overrule(agent: Agent, sample: Sample, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The search's move as a mask [rows, moves], the network's policy, and where its own move is worse."""
    found, alone = (each.analyze(sample.positions, rng) for each in (agent.searching(SIMULATIONS), agent))
    assert found.q is not None
    rows = np.arange(len(found.move))
    loss = found.q[rows, found.move] - found.q[rows, alone.move]
    # The loss is NaN where the network's move was not even tried, since a proven win came first.
    errs = (found.move != alone.move) & ~(loss < MIN_LOSS * sample.game.rules.max_return)
    return np.arange(sample.game.moves) == found.move[:, None], alone.policy, errs


def _forcing(sample: Sample, chosen: np.ndarray, rng: np.random.Generator) -> list[Pattern]:
    miner, accept = Miner(sample.table, chosen, rng), partial(recurs, sample, policy=chosen)
    return miner.cover(miner.search(avoid=False), False, accept, FORCED)
