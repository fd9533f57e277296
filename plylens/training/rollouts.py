"""Training games played by the network alone, and the experience that they yield."""

from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from plylens.agents.contract import masked_softmax
from plylens.agents.networks.inference import NetworkEvaluator
from plylens.envs.chance import sample
from plylens.training.actors.actor import Practice
from plylens.training.clock import clock
from plylens.training.returns import by_seat, lambda_returns, mover_first

# Lambda in generalised advantage estimation. An opponent's moves add noise, so a contest looks less far.
TRACE_DECAY, TRACE_DECAY_ALONE = 0.8, 0.95


class Experience(NamedTuple):
    observations: np.ndarray
    legal: np.ndarray
    moves: np.ndarray  # [rows, 1]
    probabilities: np.ndarray  # [rows]: of each move, when it was made
    advantages: np.ndarray  # [rows]: for whoever made it
    values: np.ndarray  # [rows, players]: in max returns, the mover's first


def roll_out(
    evaluate: NetworkEvaluator, count: int, practice: Practice, deadline: float, core: AbstractContextManager
) -> Experience:
    """Make `count` moves in every game. Against itself, the learner makes both sides' moves."""
    game, recipe, steps = practice.game, practice.league.recipe, []
    for _ in range(count):
        before = practice.positions
        observations, legal = practice.show(before), game.legal(before)
        with core:
            logits, values = evaluate(observations)
        policy = masked_softmax(logits, legal)
        moves = sample(policy, practice.rng)
        chosen = policy[np.arange(len(moves)), moves]
        steps.append((before, observations, legal, moves[:, None], chosen, values, practice.advance(moves)))
        if clock() > deadline:
            break
    before, observations, legal, moves, chosen, values, after = map(np.stack, zip(*steps, strict=True))

    open_ended = game.finished(after)
    open_ended[-1] = True
    open_ended &= ~after["over"]
    beyond, ends = np.zeros_like(values), after[open_ended]
    beyond[open_ended] = by_seat(evaluate(game.observe(ends))[1], ends)
    decay = TRACE_DECAY if game.players > 1 else TRACE_DECAY_ALONE
    returns = lambda_returns(game, before, after, by_seat(values, before), beyond, decay, recipe.discount)
    returns = mover_first(returns, before)
    advantages, targets = (returns - values)[..., 0], returns / game.rules.max_return
    return Experience(*map(np.concatenate, (observations, legal, moves, chosen, advantages, targets)))
