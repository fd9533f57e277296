"""A loaded game: its rules, applied to whole batches of positions."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from plylens.envs import kernels
from plylens.envs.chance import STREAM, Seed, streams
from plylens.envs.compiler.bindings import bind, takes_rng
from plylens.envs.compiler.specialise import Compiler
from plylens.envs.dtypes import record
from plylens.envs.notation import Notation
from plylens.envs.positions import Positions, copy_of
from plylens.envs.rules import Rules
from plylens.envs.user_errors import compile_error
from plylens.envs.validation.hidden_information import describe_secret, find_secret
from plylens.envs.validation.playthroughs import Behaviour, Playthroughs, changed_parts, play_through
from plylens.envs.validation.randomness import ADVICE
from plylens.envs.validation.structure import validate
from plylens.errors import PlylensError
from plylens.specs import format_spec

T = TypeVar("T")


@dataclass(frozen=True)
class CompiledOrPlain(Generic[T]):
    """A budget or a default in two sizes, since rules in plain Python are hundreds of times slower."""

    compiled: T
    plain: T

    def of(self, game: "Game") -> T:
        return self.compiled if game.compiled else self.plain


class Game:
    """Made by `load_game`. Its methods return new arrays and leave their arguments as they were."""

    def __init__(
        self,
        name: str,
        rules: Rules,
        options: Mapping[str, Any],
        reload: Callable[..., "Game"],
        *,
        compile: bool,
        default_deal: Callable[[], "Game | None"] | None = None,
    ) -> None:
        """`default_deal` is given if any `deal_options` are. It makes the game without them, if it can."""
        validate(rules)
        self._default_deal = default_deal
        self.name, self.rules, self.options, self.reload = name, rules, dict(options), reload
        self.players = rules.players
        self.notation = Notation(rules.moves)
        self.moves = len(self.notation.names)
        self.dtype = record(
            **rules.state, returns=(np.float32, (rules.players,)), ply=np.int32, player=np.int8, over=np.bool_
        )
        bindings = bind(rules)
        self.predictable: bool = bindings["predictable"]
        """Whether the mover can foresee exactly what each move leads to."""
        self.deterministic = self.predictable and not takes_rng(rules.start, after=1)
        self.foreign = self.dtype.hasobject
        """Whether its positions are Python objects."""
        self.compiled = compile and not self.foreign
        self._compiler = Compiler(bindings, compile=self.compiled)
        self._kernels: dict[object, Callable[..., Any]] = {}

    def __repr__(self) -> str:
        return format_spec(self.name, self.options)

    def __reduce__(self) -> tuple[Callable[[], "Game"], tuple[()]]:
        return self.reload, ()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def identity(self) -> dict[str, Any]:
        """What a saved agent records about its game, as JSON would give it back."""
        options = {key: value for key, value in self.options.items() if key not in self.rules.deal_options}
        identity = {
            "name": self.name,
            "options": options,
            "version": self.rules.version,
            "players": self.players,
            "moves": self.moves,
            "observation": self.rules.observation,
            "max_return": self.rules.max_return,
        }
        return json.loads(json.dumps(identity, default=_plain))

    def kernel(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Specialise a kernel to this game. It is compiled, or read from disk, when it is first called."""
        if function not in self._kernels:
            self._kernels[function] = partial(self._run, self._compiler.specialise(function))
        return self._kernels[function]

    def _run(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return kernel(*arguments)
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise compile_error(self.name, error) from error
        except Exception as error:
            if isinstance(error, PlylensError) or not self.compiled:
                raise
            raise PlylensError(
                f"The rules of {self} raised {error!r}. `plylens check` finds the line."
            ) from error

    @property
    def can_look_ahead(self) -> bool:
        return self._no_lookahead is None

    def check_lookahead(self) -> None:
        """Refuse a game in which trying moves out would show what the mover cannot know."""
        if self._no_lookahead:
            raise PlylensError(
                f"Cannot look ahead in {self}: {self._no_lookahead}. "
                "An actor-critic, from --algo ppo, needs no search."
            )

    @cached_property
    def _no_lookahead(self) -> str | None:
        if self.rules.no_lookahead:
            return self.rules.no_lookahead
        if not self.compiled:
            _ = self.playthroughs  # refuses chance that the seed does not decide
        return (secret := find_secret(self)) and describe_secret(self, secret)

    @cached_property
    def playthroughs(self) -> Playthroughs:
        played = play_through(self)
        # Compiled code can only draw in ways that loading has looked for.
        if not self.compiled and changed_parts(played.behaviour, play_through(self).behaviour):
            advice = "Draw all its chance from the seeds that it is given." if self.foreign else ADVICE
            raise PlylensError(f"{self} plays differently under one seed. {advice}")
        return played

    @cached_property
    def behaviour(self) -> Behaviour | None:
        """What saved agents know it by. Deals do not count, so it is None if they have no default."""
        game = self._default_deal() if self._default_deal else self
        return game.playthroughs.behaviour if game else None

    @property
    def zero_sum(self) -> bool:
        """Whether two players' returns cancel out, as far as some random games show."""
        return self.players == 2 and self.playthroughs.zero_sum

    def start(self, count: int = 1, rng: Seed | np.ndarray = None) -> Positions:
        positions = np.zeros(count, self.dtype)
        if self.rules.start:
            self.kernel(kernels.start)(positions, self._streams(rng, count))
        return positions

    def finished(self, positions: Positions) -> np.ndarray:
        """[rows]: whether each game has ended or been cut off."""
        return positions["over"] | (positions["ply"] >= self.rules.max_moves)

    @property
    def win_value(self) -> float:
        """A gain that no other can beat: `max_return`, but for rounding."""
        return self.rules.max_return * 0.999999

    def within_max_return(self, returns: np.ndarray) -> bool:
        """Whether all `returns` keep to the rules' bound, but for rounding. NaN does not."""
        return bool((np.abs(returns) <= self.rules.max_return * 1.0001).all())

    def check_positions(self, positions: object) -> None:
        if not isinstance(positions, np.ndarray) or positions.ndim != 1:
            raise PlylensError(
                f"Expected a batch of positions, not a {type(positions).__name__}. "
                "Make one with game.position(moves), and take one out of another as positions[[row]]."
            )
        if positions.dtype is not self.dtype and positions.dtype != self.dtype:
            raise PlylensError(f"These are not positions of {self}. Make some with game.position(moves).")

    def check_unfinished(self, positions: Positions) -> None:
        self.check_positions(positions)
        if self.finished(positions).any():
            raise PlylensError("The game is over in this position, so there is no move to choose.")

    def legal(self, positions: Positions) -> np.ndarray:
        """[rows, moves]: the legal moves. A finished game has none."""
        return self._read(kernels.legal, positions, (self.moves,), np.bool_)

    def step(self, positions: Positions, moves: Any, rng: Seed | np.ndarray = None) -> Positions:
        """Play one legal move in each position."""
        after, illegal = self.step_or_forfeit(positions, moves, rng)
        if np.count_nonzero(illegal):  # on few rows, far quicker than `any`
            row = illegal.argmax()
            raise PlylensError(self.notation.why_illegal(np.asarray(moves)[row], self.legal(positions)[row]))
        return after

    def step_or_forfeit(
        self, positions: Positions, moves: Any, rng: Seed | np.ndarray = None
    ) -> tuple[Positions, np.ndarray]:
        """Also return which moves were illegal. Each ends its game, and its player pays `max_return`."""
        self.check_positions(positions)
        moves, count = np.asarray(moves), len(positions)
        if moves.shape != positions.shape or (count and moves.dtype.kind not in "iu"):
            raise PlylensError(f"Expected one whole number for each of {count} positions, not {moves}.")
        after, mask, illegal = copy_of(positions), np.empty(self.moves, np.bool_), np.empty(count, np.bool_)
        if self.kernel(kernels.step)(after, moves.astype(np.int64), self._streams(rng, count), mask, illegal):
            charged = illegal & ~self.finished(positions)
            offenders = np.arange(self.players) == after["player"][charged, None]
            shares = np.where(offenders, -1, 1 / max(1, self.players - 1))
            after["returns"][charged] += self.rules.max_return * shares
            after["over"] |= charged
        return after, illegal

    def observe(self, positions: Positions, players: Any = None) -> np.ndarray:
        """[rows, *observation]: what `players` see, by default those to move."""
        viewers = self._viewers(positions, players)
        return self._read(kernels.observe, positions, self.rules.observation, np.float32, viewers)

    def wander(self, positions: Positions, plies: Any, rng: Seed | np.ndarray = None) -> Positions:
        """Play `plies` random moves in each unfinished position, stopping short of the game's end."""
        self.check_positions(positions)
        after, counts = copy_of(positions), np.full(len(positions), plies, np.int64)
        if counts.any():
            mask, trial = np.empty(self.moves, np.bool_), np.zeros(1, self.dtype)
            self.kernel(kernels.wander)(after, counts, streams(rng, len(after)), mask, trial)
        return after

    def resample(self, positions: Positions, rng: Seed | np.ndarray = None, players: Any = None) -> Positions:
        """Determinize: deal anew all that `players` cannot see, by default those to move."""
        self.check_positions(positions)
        after = copy_of(positions)
        if self.rules.resample:
            self.kernel(kernels.resample)(after, self._viewers(after, players), streams(rng, len(after)))
        return after

    def hand_over(self, positions: Positions) -> Positions:
        """Give the turn to the opponent without a move, in a game whose rules have `hand_over`."""
        self.check_positions(positions)
        after = copy_of(positions)
        self.kernel(kernels.hand_over)(after)
        return after

    def position(self, moves: str = "", rng: Seed = 0) -> Positions:
        """Play a list of moves such as "b2 a1" from the start, and return a batch of one position.

        A forced move named "pass" may be left out, as it is in Othello's transcripts.
        """
        return self._replay(moves, rng)[0][-1]

    def batch(self, positions: Positions | Sequence[str], rng: Seed = 0) -> Positions:
        """Take a batch as it is, or make one from one list of moves or several."""
        if isinstance(positions, np.ndarray):
            return positions
        lists = [positions] if isinstance(positions, str) else positions
        return np.concatenate([self.start(0), *(self.position(each, rng) for each in lists)])

    def history(self, moves: str, rng: Seed = 0) -> tuple[Positions, np.ndarray]:
        """As `position`, but return every position [plies + 1] and the moves [plies], passes included."""
        positions, played = self._replay(moves, rng)
        return np.concatenate(positions), np.array(played, np.int64)

    def _replay(self, moves: str, rng: Seed) -> tuple[list[Positions], list[int]]:
        rngs, skip = streams(rng, 1), self.notation.passing
        positions, played = [self.start(1, rngs)], list[int]()
        for number, move in enumerate(self.notation.parse(moves), start=1):
            passes = skip not in (None, move) and np.flatnonzero(self.legal(positions[-1])).tolist() == [skip]
            for each in [skip, move] if passes and skip is not None else [move]:
                try:
                    positions.append(self.step(positions[-1], [each], rngs))
                except PlylensError as error:
                    raise PlylensError(f"Move {number}: {error}") from None
                played.append(each)
        return positions, played

    def features(self, positions: Positions) -> dict[str, np.ndarray]:
        """The game's named features, each [rows]."""
        values = self._read(kernels.features, positions, (len(self.rules.features),), np.float64)
        return dict(zip(self.rules.features, values.T, strict=True))

    def move_features(self, positions: Positions, moves: Any, after: Positions) -> dict[str, np.ndarray]:
        """The game's named facts, each [rows], about legal `moves` that lead to `after`."""
        self.check_positions(after)
        shape, moves = (len(self.rules.move_features),), np.asarray(moves, np.int64)
        values = self._read(
            kernels.move_features, positions, shape, np.float64, moves, np.ascontiguousarray(after)
        )
        return dict(zip(self.rules.move_features, values.T != 0, strict=True))

    def heuristic(self, positions: Positions, players: Any = None) -> np.ndarray:
        """[rows]: how well `players` stand, in a game whose rules have a `heuristic`."""
        return self._read(kernels.heuristic, positions, (), np.float64, self._viewers(positions, players))

    def owners(self, positions: Positions) -> np.ndarray:
        """[rows, *board]: each cell's player, `EMPTY` or `NOBODY`."""
        if self.rules.board is None:
            raise PlylensError(f"{self} has no board.")
        return self._read(kernels.owners, positions, self.rules.board.shape, np.int8)

    def pieces(self, positions: Positions) -> np.ndarray:
        """[rows, pieces]: which pieces each position has."""
        return self._read(kernels.present, positions, (self._piece_count(),), np.bool_)

    def remove(self, positions: Positions, pieces: np.ndarray) -> Positions:
        """Remove the pieces marked in `pieces` [rows, pieces]. The same player is still to move."""
        self.check_positions(positions)
        after, masks = copy_of(positions), np.zeros((len(positions), self._piece_count()), np.bool_)
        masks[:] = pieces
        self.kernel(kernels.remove)(after, masks)
        return after

    @cached_property
    def symmetries(self) -> tuple[np.ndarray, np.ndarray]:
        """Indices that rearrange a flat observation and a policy, one row a symmetry, the identity first."""
        shape, given = self.rules.observation, self.rules.symmetries
        entries, moves = np.arange(math.prod(shape)).reshape(shape), np.arange(self.moves)
        return (
            np.stack([entries.ravel(), *(each.observation(entries).ravel() for each in given)]),
            np.stack([moves, *(each.moves(moves) for each in given)]),
        )

    def _read(
        self, kernel: Any, positions: Positions, shape: tuple[int, ...], kind: type, *more: Any
    ) -> np.ndarray:
        """[rows, *shape]: what `kernel(positions, *more, out)` writes into zeros."""
        self.check_positions(positions)
        out: np.ndarray = np.zeros((len(positions), *shape), kind)
        self.kernel(kernel)(np.ascontiguousarray(positions), *more, out)
        return out

    def _viewers(self, positions: Positions, players: Any) -> np.ndarray:
        self.check_positions(positions)
        viewers = np.empty(len(positions), np.int64)
        viewers[:] = positions["player"] if players is None else players
        return viewers

    def _piece_count(self) -> int:
        if self.rules.pieces is None:
            raise PlylensError(f"{self} has no pieces to remove. Give its rules `pieces`.")
        return len(self.rules.pieces.names)

    def _streams(self, rng: Seed | np.ndarray, count: int) -> np.ndarray:
        return np.zeros(count, STREAM) if self.deterministic else streams(rng, count)


def _plain(option: object) -> object:
    return option.tolist() if isinstance(option, (np.ndarray, np.generic)) else repr(option)
