"""What kernels see as `rules`: one game's functions and sizes, with every optional part filled in."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from plylens.envs.chance import Stream
from plylens.envs.rules import Rules, State
from plylens.envs.validation.structure import required_parameters
from plylens.errors import PlylensError


class WrongReturns(PlylensError):
    """Raised by the move itself, so that no match, search or learner ever computes with NaN."""


def takes_rng(function: Callable[..., None] | None, *, after: int) -> bool:
    """Whether `function` has a required parameter beyond its first `after`."""
    return function is not None and required_parameters(function) > after


def bind(rules: Rules) -> dict[str, Any]:
    return {
        "start": rules.start and _start(rules.start),
        "play": _play(rules.step),
        "legal": rules.legal,
        "observe": rules.observe,
        "resample": rules.resample or _leave_hidden,
        "hand_over": rules.hand_over,
        "heuristic": rules.heuristic,
        "owner": rules.board and rules.board.owner,
        "present": rules.pieces and rules.pieces.present,
        "remove": rules.pieces and rules.pieces.remove,
        "measure": _measure(tuple(rules.features.values())),
        "measure_move": _measure(tuple(rules.move_features.values())),
        "max_moves": rules.max_moves,
        "predictable": rules.resample is None and not takes_rng(rules.step, after=2),
    }


def _start(start: Callable[..., None]) -> Callable[[State, Stream], None]:
    def start_without_chance(s: State, rng: Stream) -> None:
        start(s)

    return start if takes_rng(start, after=1) else start_without_chance


def _play(step: Callable[..., None]) -> Callable[[State, int, Stream], None]:
    def play(s: State, move: int, rng: Stream) -> None:
        step(s, int(move), rng)
        _end_move(s)

    def play_without_chance(s: State, move: int, rng: Stream) -> None:
        step(s, int(move))
        _end_move(s)

    return play if takes_rng(step, after=2) else play_without_chance


def _end_move(s: State) -> None:
    s.ply += 1
    returns = s.returns  # uncompiled, each reading of a field is slow
    for player in range(len(returns)):
        if not math.isfinite(returns[player]):
            raise WrongReturns("The rules set s.returns to NaN or infinity. `plylens check` finds the moves.")


def _measure(
    features: tuple[Callable[..., float], ...], first: int = 0
) -> Callable[[tuple[Any, ...], np.ndarray], None]:
    """Join the features into one function, half by half, since compiled code cannot loop over functions."""
    if not features:
        return lambda arguments, out: None
    half, feature = len(features) // 2, features[0]

    def measure_one(arguments: tuple[Any, ...], out: np.ndarray) -> None:
        out[first] = feature(*arguments)

    if not half:
        return measure_one
    earlier, later = _measure(features[:half], first), _measure(features[half:], first + half)

    def measure(arguments: tuple[Any, ...], out: np.ndarray) -> None:
        earlier(arguments, out)
        later(arguments, out)

    return measure


def _leave_hidden(s: State, player: int, rng: Stream) -> None:
    pass
