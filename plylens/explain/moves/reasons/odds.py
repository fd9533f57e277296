"""Lines under chance or secrets, played out on determinizations: deals that the mover cannot tell apart."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plylens.agents.analysis import result_of
from plylens.agents.contract import Agent
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.positions import Positions, movers_entry
from plylens.envs.render.names import move_label
from plylens.explain.moves.reasons.lines import ply_of
from plylens.explain.moves.reasons.result import Ply

SAMPLE_BYTES = CompiledOrPlain(2**18, 2**10)
MIN_SAMPLES, MAX_SAMPLES = 64, 16_384
LABELLED = 8  # samples in which a move must have the same label
MAX_SECRETS, MAX_PLIES = 8, 4  # of a play-out, in which each secret takes a search at each ply


class Turn(NamedTuple):
    """The mover's part of a line, for as long as it is the same in every sample."""

    line: list[Ply]
    last: Positions  # the samples when the mover was last to move in all of them
    ends: Positions


def determinizations(game: Game, position: Positions, rng: np.random.Generator) -> Positions:
    count = np.clip(SAMPLE_BYTES.of(game) // game.dtype.itemsize, MIN_SAMPLES, MAX_SAMPLES)
    return game.resample(position.repeat(MIN_SAMPLES if game.foreign else count), rng)


def play_turn(game: Game, samples: Positions, line: Sequence[int], rng: np.random.Generator) -> Turn:
    mover, plies, last, ends = samples["player"][0], list[Ply](), samples, samples.copy()
    for move in line:
        rows = np.flatnonzero(~game.finished(ends))
        going = ends.take(rows)
        if not (len(rows) and (going["player"] == mover).all() and game.legal(going)[:, move].all()):
            break
        if len({move_label(game, each, move) for each in going[:LABELLED, None]}) > 1:
            break  # it names a card that has yet to be drawn
        plies.append(ply_of(game, going[:1], move))
        ends[rows] = game.step(going, np.full(len(rows), move), rng)
        if ((ends["player"] == mover) & ~game.finished(ends)).all():
            last = ends.copy()
    return Turn(plies, last, ends)


def odds_of(game: Game, samples: Positions, ends: Positions) -> dict[str, float]:
    totals, counts = np.unique(movers_entry(samples, ends["returns"])[ends["over"]], return_counts=True)
    tally = Counter[str]()
    for total, count in zip(totals.tolist(), counts.tolist(), strict=True):
        tally[result_of(game, total) or "end"] += count
    tally["turn passing"] = int((~ends["over"] & (ends["player"] != samples["player"])).sum())
    return {event: count / len(ends) for event, count in tally.items() if count}


def play_out(
    agent: Agent, samples: Positions, move: int, rng: np.random.Generator
) -> tuple[dict[str, float], Positions]:
    """Play a move. If it passes the turn, let the agent play on in every seat while there are few secrets.

    Return how often each first reply is made, by its label, and the positions reached.
    """
    game, replies = agent.game, Counter[str]()
    ends = game.step(samples, np.full(len(samples), move), rng)
    passes = (~game.finished(ends) & (ends["player"] != samples["player"])).all()
    for ply in range(MAX_PLIES if passes and game.rules.resample else 0):
        going = ends.take(rows := np.flatnonzero(~game.finished(ends)))
        views = game.observe(going).reshape(len(rows), -1) if len(rows) else np.zeros((0, 1))
        keys = views @ np.random.default_rng(0).random(views.shape[1]) + going["player"]
        _, firsts, groups = np.unique(keys.round(9), return_index=True, return_inverse=True)
        if not 0 < len(firsts) <= MAX_SECRETS:
            break
        moves = agent.act(going[firsts], rng)
        for first, reply, count in zip(firsts, moves, np.bincount(groups), strict=True):
            replies[move_label(game, going[[first]], reply)] += int(count) * (ply == 0)
        ends[rows], illegal = game.step_or_forfeit(going, moves[groups], rng)
        if illegal.any():  # positions that look alike need not have the same moves
            return {}, samples
    return {label: count / len(ends) for label, count in replies.most_common() if count}, ends
