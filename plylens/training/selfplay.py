"""Training games played by search, and the samples that they yield."""

import math
from contextlib import AbstractContextManager

import numpy as np

from plylens.agents.search.driver import Search
from plylens.envs.chance import sample
from plylens.training.actors.actor import Practice
from plylens.training.actors.pools import NO_WAIT
from plylens.training.clock import clock
from plylens.training.replay import Samples
from plylens.training.returns import lambda_returns, mover_first

# A value target looks this share of a game ahead, on average. Looking further is noisier. But a result
# reaches the opening only by being relayed from one network to the next, and a run has time for few relays.
# An uncompiled game has time for fewer still.
HORIZON_SHARE = {True: 0.12, False: 0.5}
MIN_HORIZON = 2.0  # plies
STRAY_SHARE = 0.1  # of the moves are drawn evenly from those that the search has not ruled out


def self_play(
    search: Search,
    practice: Practice,
    moves: int,
    deadline: float = math.inf,
    core: AbstractContextManager = NO_WAIT,
) -> Samples:
    """Make `moves` moves in every game, or stop at `deadline`. The next call goes on from there.

    Each search waits its turn for `core`.
    """
    game, rng, steps = practice.game, practice.rng, []
    stray_share = STRAY_SHARE if game.predictable and practice.league.recipe.opening_share else 0.0
    for _ in range(moves):
        with core:
            before, found = practice.positions, search.run(practice.positions, rng)
        observations, legal = practice.show(before), game.legal(before)
        # Gumbel noise already makes the best move a draw from the policy.
        choice = found.move if search.policy.samples_move else sample(found.policy, rng)
        strayed = rng.random(len(choice)) < stray_share
        after = practice.advance(np.where(strayed, sample(found.policy > 0, rng), choice))
        hopeless = ((found.q <= -game.rules.max_return) | ~legal).all(axis=1, keepdims=True)
        steps.append((before, observations, legal, found.policy * ~hopeless, found.returns, after, strayed))
        if clock() > deadline:
            break

    before, observations, legal, policy, expected, after, strayed = map(np.stack, zip(*steps, strict=True))
    decay = 1 - 1 / max(MIN_HORIZON, HORIZON_SHARE[game.compiled] * practice.mean_length)
    # Where nothing follows a move, the search's own estimate stands.
    searched, beyond = expected - before["returns"], expected - after["returns"]
    played = lambda_returns(game, before, after, searched, beyond, decay, strayed=strayed)
    values = mover_first(searched + decay * (played - searched), before) / game.rules.max_return
    return Samples(*map(np.concatenate, (observations, legal, policy, values)))
