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
MAX_SECRETS = 8  # that the opponent may hold, for each of which they are asked for a reply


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


def replies_to(agent: Agent, ends: Positions, mover: int, rng: np.random.Generator) -> dict[str, float]:
    """How often the agent, in the opponent's seat, makes each reply. Empty where there are many secrets."""
    game = agent.game
    if not game.rules.resample or (game.finished(ends) | (ends["player"] == mover)).any():
        return {}
    views = np.array([hash(view.tobytes()) for view in game.observe(ends)])
    _, rows, counts = np.unique(views, return_index=True, return_counts=True)
    if len(rows) > MAX_SECRETS:
        return {}
    order, tally = np.argsort(rows), Counter[str]()
    for row, count, move in zip(rows[order], counts[order], agent.act(ends[rows[order]], rng), strict=True):
        tally[move_label(game, ends[[row]], move)] += int(count)
    return {label: count / len(views) for label, count in tally.most_common()}
