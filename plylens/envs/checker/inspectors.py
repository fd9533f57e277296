"""The two passes of the checker: the rules as plain Python, then compiled beside plain."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from plylens.envs.chance import streams
from plylens.envs.checker import invariants
from plylens.envs.checker.lines import Fault, Line, Moves
from plylens.envs.compiler.bindings import WrongReturns
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.user_errors import describe_crash

Advance: TypeAlias = Callable[[np.ndarray], Positions]
"""A start or a move, waiting for its random stream."""

MIRROR_TRIES = 1000  # random streams that are tried for one that gives a position's mirror image
MAX_OUTCOMES = 20


class PlainInspector:
    """Checks every invariant. Its twins are the same line played under each symmetry."""

    def __init__(self, game: Game) -> None:
        self.game = game
        with _locating_faults(0, Moves()):
            self._symmetries = list(zip(*game.symmetries, strict=True))[1:]
            for number, orders in enumerate(self._symmetries, start=1):
                if any(not np.array_equal(np.sort(order), np.arange(len(order))) for order in orders):
                    raise Fault("Wrong symmetry", f"number {number} must use each entry exactly once.")

    def start(self, seed: int) -> Line:
        start = partial(self.game.start, 1)
        with _locating_faults(seed, Moves()):
            return self._inspect(seed, Moves(), streams(seed, 1), start, [start] * len(self._symmetries))

    def extend(self, line: Line, move: int) -> Line:
        game, moves = self.game, line.moves.then(move)
        mirrored = [
            None if twin is None else partial(game.step, twin, np.flatnonzero(order == move))
            for twin, (_, order) in zip(line.twins, self._symmetries, strict=True)
        ]
        with _locating_faults(line.seed, moves):
            step = partial(game.step, line.position, [move])
            after = self._inspect(line.seed, moves, line.rngs, step, mirrored)
            invariants.check_move_does_something(game, line.position, after.position, line.moves, move)
            invariants.check_gains(game, after.position, line.least, line.most)
        returns = after.position["returns"][0]
        return replace(after, least=np.minimum(line.least, returns), most=np.maximum(line.most, returns))

    def _inspect(
        self, seed: int, moves: Moves, rngs: np.ndarray, advance: Advance, mirrored: Sequence[Advance | None]
    ) -> Line:
        game, advanced = self.game, rngs.copy()
        position = advance(advanced)
        invariants.check_repeatable(game, position, advance(rngs.copy()))
        facts = invariants.check_position(game, position, len(moves))
        invariants.check_resampling(game, position, facts, seed + len(moves))
        invariants.optional_parts(game, position, seed + len(moves))
        twins = [each and self._mirror(n, position, facts, each, rngs) for n, each in enumerate(mirrored, 1)]
        return Line(seed, moves, position, advanced, facts["the mask"][0].nonzero()[0].tolist(), twins)

    def _mirror(
        self, symmetry: int, position: Positions, facts: dict[str, Any], advance: Advance, rngs: np.ndarray
    ) -> Positions | None:
        """Play the mirrored move, and check that it gives the mirror image for some outcome of chance.

        Give up where chance has so many outcomes that the right one may not have come up.
        """
        expected = invariants.mirror_image(self.game, position, facts, symmetry)
        outcomes = set()
        for rng in [rngs.copy(), *streams(0, 0 if self.game.deterministic else MIRROR_TRIES)[:, None]]:
            twin = advance(rng)
            if (changed := invariants.difference(expected, invariants.observables(self.game, twin))) is None:
                return twin
            outcomes.add(twin.tobytes())
            if len(outcomes) > MAX_OUTCOMES:
                return None
        raise Fault(
            "Wrong symmetry", f"playing the same game under number {symmetry} does not mirror {changed}."
        )


class CompiledInspector:
    """Plays the compiled rules as the twin of the plain ones."""

    def __init__(self, plain: Game, compiled: Game) -> None:
        self.games = plain, compiled

    def start(self, seed: int) -> Line:
        return self._compare(seed, Moves(), streams(seed, 1), [partial(game.start, 1) for game in self.games])

    def extend(self, line: Line, move: int) -> Line:
        pairs = zip(self.games, [line.position, *line.twins], strict=True)
        steps: list[Advance] = [partial(game.step, position, [move]) for game, position in pairs]
        return self._compare(line.seed, line.moves.then(move), line.rngs, steps)

    def _compare(self, seed: int, moves: Moves, rngs: np.ndarray, advances: list[Advance]) -> Line:
        with _locating_faults(seed, moves):
            advanced = rngs.copy()
            positions = advances[0](advanced), advances[1](rngs.copy())
            plain, compiled = (
                invariants.fields(position)
                | invariants.observables(game, position)
                | invariants.optional_parts(game, position, seed + len(moves))
                for game, position in zip(self.games, positions, strict=True)
            )
            if changed := invariants.difference(plain, compiled):
                raise Fault(
                    "Plain and compiled rules differ",
                    f"in {changed}. Narrow integers overflow sooner in plain Python: wrap them in int(). "
                    "Compiled rules also see each global as it was when the game was loaded.",
                )
        return Line(
            seed, moves, positions[0], advanced, plain["the mask"][0].nonzero()[0].tolist(), positions[1:]
        )


@contextmanager
def _locating_faults(seed: int, moves: Moves) -> Iterator[None]:
    """Record the line on any fault, and turn a crash in the rules into one."""
    try:
        with np.errstate(over="ignore"):  # hashes overflow on purpose, and the second pass finds the rest
            yield
    except Exception as error:
        if isinstance(error.__cause__, (NumbaError, UnsupportedBytecodeError)):
            raise
        kind = {IndexError: "Index out of range", WrongReturns: "Wrong returns"}.get(type(error), "Crash")
        detail = "the rules set s.returns to NaN or infinity." if type(error) is WrongReturns else None
        fault = error if isinstance(error, Fault) else Fault(kind, detail or describe_crash(error))
        fault.seed, fault.moves = seed, tuple(moves)
        raise fault from (None if fault is error else error)
