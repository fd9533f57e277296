"""Blind spots without labels: the motifs on which search most often overrules the network."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from plylens.agents.contract import Agent
from plylens.explain.concepts.motifs.discovery import examples, follows, measure, recurs
from plylens.explain.concepts.motifs.mining import Miner
from plylens.explain.concepts.motifs.motif import BlindSpot, Motif, Pattern
from plylens.explain.concepts.motifs.sample import Sample

SIMULATIONS = 24
SEARCHED_SHARE = 0.5  # of the positions
MIN_LOSS = 0.2  # of `max_return`, below which a different choice is a matter of taste
MIN_OVERRULED, MIN_ERRORS = 0.05, 4  # as a share of a motif's positions, and in distinct games


def find_blind_spots(
    agent: Agent, known: Sequence[Motif], learning: Sample, testing: Sample, rng: np.random.Generator
) -> list[BlindSpot]:
    """Mine the forcing motifs of the search, add the network's own, and put the most overruled first."""
    game, search = agent.game, agent.searching(SIMULATIONS)
    learning, testing = (each.first(int(SEARCHED_SHARE * len(learning.rows))) for each in (learning, testing))
    chosen = np.arange(game.moves) == search.analyze(learning.positions, rng).move[:, None]
    miner, accept = Miner(learning.table, chosen, rng), partial(recurs, learning, policy=chosen)
    mined = miner.cover(miner.search(avoid=False), False, accept, forcing=True)
    own = {Pattern(motif.terms, motif.avoid): motif for motif in known}

    found, alone = search.analyze(testing.positions, rng), agent.analyze(testing.positions, rng)
    assert found.q is not None
    chosen, everywhere = np.arange(game.moves) == found.move[:, None], np.arange(len(found.move))
    # A move that was not even tried gave way to a proven win.
    errs = ~(found.q[chosen] - found.q[everywhere, alone.move] < MIN_LOSS * game.rules.max_return)
    spots = []
    for pattern in dict.fromkeys([*own, *mined]):
        rows, moves, followed = follows(testing, pattern, chosen)
        overruled = followed & ~follows(testing, pattern, alone.policy)[2] & errs[rows]
        if len(testing.one_a_game(rows[overruled])) >= MIN_ERRORS and overruled.mean() >= MIN_OVERRULED:
            (motif,) = measure([pattern], testing, chosen, rng)
            if pattern in own:
                motif = replace(motif, number=own[pattern].number, family=own[pattern].family)
            shown = examples(testing, rows[overruled], moves[overruled], chosen)
            spots.append(BlindSpot(motif, float(overruled.mean()), shown))
    return sorted(spots, key=lambda spot: -spot.overruled)
