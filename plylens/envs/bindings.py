"""What kernels see as `rules`: one game's functions and sizes, with every optional part filled in."""

import inspect
from collections.abc import Callable
from typing import Any

from plylens.envs.chance import Stream
from plylens.envs.rules import Rules, State


def takes_rng(function: Callable[..., None] | None, *, after: int) -> bool:
    """Whether `function` has a required parameter beyond its first `after`."""
    parameters = inspect.signature(function).parameters.values() if function else ()
    return sum(parameter.default is parameter.empty for parameter in parameters) > after


def bind(rules: Rules) -> dict[str, Any]:
    return {
        "start": rules.start and _start(rules.start),
        "play": _play(rules.step),
        "legal": rules.legal,
        "observe": rules.observe,
        "resample": rules.resample or _leave_hidden,
        "hand_over": rules.hand_over,
        "owner": rules.board and rules.board.owner,
        "present": rules.pieces and rules.pieces.present,
        "remove": rules.pieces and rules.pieces.remove,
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
        s.ply += 1

    def play_without_chance(s: State, move: int, rng: Stream) -> None:
        step(s, int(move))
        s.ply += 1

    return play if takes_rng(step, after=2) else play_without_chance


def _leave_hidden(s: State, player: int, rng: Stream) -> None:
    pass
