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
"""A start or a move, waiting for its dice."""

MIRROR_DEALS = 1000  # tries at dice that give a position's mirror image
MAX_OUTCOMES = 20


class PlainInspector:
    """Checks every invariant. Its twins are the same line played under each symmetry."""

    def __init__(self, game: Game) -> None:
        self.game = game
        with _blaming(0, Moves()):
            self._symmetries = list(zip(*game.symmetries, strict=True))[1:]
            for number, orders in enumerate(self._symmetries, start=1):
                if any(not np.array_equal(np.sort(order), np.arange(len(order))) for order in orders):
                    raise Fault("Wrong symmetry", f"number {number} must use each entry exactly once.")

    def start(self, seed: int) -> Line:
        start = partial(self.game.start, 1)
        with _blaming(seed, Moves()):
            return self._inspect(seed, Moves(), streams(seed, 1), start, [start] * len(self._symmetries))

    def extend(self, line: Line, move: int) -> Line:
        game, moves = self.game, line.moves.then(move)
        mirrored = [
            None if twin is None else partial(game.step, twin, np.flatnonzero(order == move))
            for twin, (_, order) in zip(line.twins, self._symmetries, strict=True)
        ]
        with _blaming(line.seed, moves):
            after = self._inspect(
                line.seed, moves, line.dice, partial(game.step, line.position, [move]), mirrored
            )
            invariants.check_move_does_something(game, line.position, after.position, line.moves, move)
            invariants.check_gains(game, after.position, line.least, line.most)
        returns = after.position["returns"][0]
        return replace(after, least=np.minimum(line.least, returns), most=np.maximum(line.most, returns))

    def _inspect(
        self,
        seed: int,
        moves: Moves,
        dice: np.ndarray,
        advance: Advance,
        mirrored: Sequence[Advance | None],
    ) -> Line:
        game, rolled = self.game, dice.copy()
        position = advance(rolled)
        invariants.check_repeatable(game, position, advance(dice.copy()))
        facts = invariants.check_position(game, position, len(moves))
        invariants.check_resampling(game, position, facts, seed + len(moves))
        invariants.optional_parts(game, position, seed + len(moves))
        twins = [each and self._mirror(index, facts, each, dice) for index, each in enumerate(mirrored)]
        return Line(seed, moves, position, rolled, facts["the mask"][0].nonzero()[0].tolist(), twins)

    def _mirror(
        self, index: int, facts: dict[str, Any], advance: Advance, dice: np.ndarray
    ) -> Positions | None:
        """Play the mirrored move, and check that it gives the mirror image for some fall of the dice.

        Give up where the dice have so many outcomes that the right one may not have come up.
        """
        entries, moves = self._symmetries[index]
        expected = facts | {"the mask": facts["the mask"][:, moves]}
        expected |= {
            name: seen.flat[entries].reshape(seen.shape)
            for name, seen in facts.items()
            if "observation" in name
        }
        outcomes = set()
        for roll in [dice.copy(), *streams(0, 0 if self.game.deterministic else MIRROR_DEALS)[:, None]]:
            twin = advance(roll)
            if (changed := invariants.difference(expected, invariants.outward(self.game, twin))) is None:
                return twin
            outcomes.add(twin.tobytes())
            if len(outcomes) > MAX_OUTCOMES:
                return None
        raise Fault(
            "Wrong symmetry", f"playing the same game under number {index + 1} does not mirror {changed}."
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
        return self._compare(line.seed, line.moves.then(move), line.dice, steps)

    def _compare(self, seed: int, moves: Moves, dice: np.ndarray, advances: list[Advance]) -> Line:
        with _blaming(seed, moves):
            rolled = dice.copy()
            positions = advances[0](rolled), advances[1](dice.copy())
            plain, compiled = (
                invariants.fields(position)
                | invariants.outward(game, position)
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
            seed, moves, positions[0], rolled, plain["the mask"][0].nonzero()[0].tolist(), positions[1:]
        )


@contextmanager
def _blaming(seed: int, moves: Moves) -> Iterator[None]:
    """Record the line on any fault, and turn a crash in the rules into one."""
    try:
        with np.errstate(over="ignore"):  # hashes overflow on purpose, and the second pass finds the rest
            yield
    except Exception as error:
        if isinstance(error.__cause__, (NumbaError, UnsupportedBytecodeError)):
            raise
        kind = {IndexError: "Index out of range", WrongReturns: "Wrong returns"}.get(type(error), "Crash")
        fault = error if isinstance(error, Fault) else Fault(kind, describe_crash(error))
        fault.seed, fault.moves = seed, tuple(moves)
        raise fault from (None if fault is error else error)
