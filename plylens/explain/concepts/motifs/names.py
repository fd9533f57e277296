"""Names for motifs, once they are found: the reasons that the rules give, and the game's named features."""

from collections.abc import Iterator, Mapping

import numpy as np

from plylens.agents.baselines.tactics import sure_moves, winning_moves
from plylens.envs.chance import sample
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.positions import Positions

WIN, BLOCK, DOUBLE_THREAT, THREAT = "win", "block", "double threat", "threat"
STOP_DOUBLE_THREAT, ALLOW_WIN = "stop a double threat", "allowing a win"
TRIALS = CompiledOrPlain(48, 12)
MIN_SHARE = 0.75  # of a motif's moves, for a reason to be its name
MIN_F1 = 0.8


def reason(
    game: Game, positions: Positions, moves: np.ndarray, avoid: bool, rng: np.random.Generator
) -> str | None:
    """The first reason that holds for nearly all of `moves`, each in its position."""
    if not (game.can_look_ahead and len(moves)):
        return None
    tried = rng.permutation(len(moves))[: TRIALS.of(game)]
    reasons = _reasons(game, positions.take(tried), moves[tried], avoid, rng)
    return next((name for name, holds in reasons if holds.mean() >= MIN_SHARE), None)


def _reasons(
    game: Game, positions: Positions, moves: np.ndarray, avoid: bool, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    def wins(where: Positions) -> np.ndarray:
        return sure_moves(winning_moves, game, where, rng)

    def threats(before: Positions) -> np.ndarray:
        """How many winning moves the mover would have after `moves`, if the opponent let them be."""
        later = _skip_turn(game, game.step_or_forfeit(before, moves, rng)[0], rng)
        return wins(later).sum(axis=1) * (later["player"] == before["player"])

    rows = np.arange(len(moves))
    if avoid:
        after = game.step(positions, moves, rng)
        yield ALLOW_WIN, wins(after).any(axis=1) & (after["player"] != positions["player"])
        return
    yield WIN, wins(positions)[rows, moves]
    if game.players != 2 or not game.predictable:
        return
    skipped = _skip_turn(game, positions, rng)
    passed = skipped["player"] != positions["player"]
    yield BLOCK, wins(skipped)[rows, moves] & passed
    made = threats(positions)
    yield DOUBLE_THREAT, made >= 2
    yield STOP_DOUBLE_THREAT, (threats(skipped) >= 2) & passed
    yield THREAT, made >= 1


def _skip_turn(game: Game, positions: Positions, rng: np.random.Generator) -> Positions:
    """Where the turn cannot be handed over, a random move seldom does more than that."""
    if game.rules.hand_over:
        return game.hand_over(positions)
    return game.step_or_forfeit(positions, sample(game.legal(positions), rng), rng)[0]


def matching_feature(features: Mapping[str, np.ndarray], rows: np.ndarray) -> tuple[str | None, float | None]:
    """The yes-or-no feature that best tells `rows` from the other positions, with its F1, if it is good."""
    scores = {
        name: float(2 * column[rows].sum() / max(1, column.sum() + len(rows)))
        for name, column in features.items()
        if np.isin(column, (0, 1)).all() and column.mean() < 0.5  # a common one matches anything common
    }
    best = max(scores, key=scores.__getitem__, default=None)
    return (best, scores[best]) if best and scores[best] >= MIN_F1 else (None, None)
