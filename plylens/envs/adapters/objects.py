"""Any game that is a Python object, as ordinary uncompiled `Rules`."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

import numpy as np

from plylens.envs.adapters.attributes import attributes, differing
from plylens.envs.chance import Stream, randint
from plylens.envs.rules import Rules, State
from plylens.errors import PlylensError

SEEDS = 2**31 - 1


class GameObject(Protocol):
    """A game in progress, which changes as it is played."""

    player: int
    over: bool
    returns: Sequence[float]
    cut_off: bool = False
    """Whether it has stopped at a limit of its own, without a result."""

    def legal(self) -> Sequence[int]: ...

    def observe(self, player: int) -> np.ndarray: ...

    def step(self, move: int, seed: int) -> None:
        """Play a move. Any chance that follows must depend on the seeds so far and on nothing else."""

    def resample(self, player: int, seed: int) -> None:
        """Deal anew what `player` cannot see."""
        raise PlylensError(f"{type(self).__name__} has hidden information but no resample method.")

    def clone(self) -> Self | None:
        """Return an independent copy, or None to be rebuilt from the first seed and the moves."""
        return None

    def describe(self, player: int) -> str:
        return np.array2string(self.observe(player), precision=2)

    def contents(self) -> dict[str, bytes]:
        """What it holds, by name, so that a secret can be named."""
        return attributes(self)


class Snapshot:
    """One position of a `GameObject`, which never changes. Positions can then be copied like numbers.

    Cloning is slow, and most positions are left only once. So a move takes the object along to the next
    snapshot. A snapshot that is needed again rebuilds its object, and from then on keeps it and hands out
    clones.
    """

    __slots__ = "_event", "_keeps", "_object", "_parent"

    def __init__(self, parent: "Snapshot | None", event: tuple[Any, ...], game: GameObject | None) -> None:
        """`event` is a method's name and arguments. At the start it is `new_game` and its seed."""
        self._parent, self._event, self._object, self._keeps = parent, event, game, False

    @property
    def game(self) -> GameObject:
        """The object, to be read and not changed."""
        if self._object is None:
            self._object, self._keeps = self._copy(), True
        return self._object

    def after(self, method: str, *arguments: int) -> "Snapshot":
        game = self.game
        if self._keeps:
            game = self._copy()
        else:
            self._object = None
        getattr(game, method)(*arguments)
        return Snapshot(self, (method, *arguments), game)

    def _copy(self) -> GameObject:
        """Clone the nearest kept object, or else start a game, and replay the events since."""
        events, snapshot = [], self
        while (game := snapshot._object and snapshot._object.clone()) is None and snapshot._parent:
            events.append(snapshot._event)
            snapshot = snapshot._parent
        if game is None:
            start, seed = snapshot._event
            game = start(seed)
        for method, *arguments in reversed(events):
            getattr(game, method)(*arguments)
        return game

    def differences(self, other: "Snapshot") -> set[str]:
        return differing(self.game.contents(), other.game.contents())

    def history(self) -> list[Any]:
        """The first seed, then every event up to here, as JSON values."""
        first, *later = self._events()
        return [first[1], *later]

    def with_history(self, history: list[Any]) -> "Snapshot | None":
        """Return the position of the same game that `history` leads to."""
        return _from_events([(self._events()[0][0], history[0]), *map(tuple, history[1:])])

    def _events(self) -> list[tuple[Any, ...]]:
        events, snapshot = [self._event], self
        while snapshot._parent:
            snapshot = snapshot._parent
            events.append(snapshot._event)
        return events[::-1]

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the events alone. Many environments lose their game when they are pickled."""
        return _from_events, (self._events(),)


def _from_events(events: list[tuple[Any, ...]]) -> Snapshot | None:
    snapshot = None
    for event in events:
        snapshot = Snapshot(snapshot, event, None)
    return snapshot


def object_rules(
    new_game: Callable[[int], GameObject],
    *,
    moves: Sequence[str] | int,
    chance: bool = False,
    hidden: bool = False,
    max_moves: int = Rules.max_moves,
    **others: Any,
) -> Rules:
    """Make rules for the games that `new_game(seed)` starts.

    `chance` says that they use their seeds, and `hidden` that they have `resample`. Other keywords go to
    `Rules`. Observations get the viewer's seat added, since many games show every seat the same picture.
    """
    example = new_game(0)
    players, shape = len(example.returns), example.observe(example.player).shape
    own = shape[0] if len(shape) == 3 else int(np.prod(shape))  # planes of a board, or else flat entries

    def show(s: State, snapshot: Snapshot) -> None:
        game = snapshot.game
        s.snapshot, s.player, s.over, s.returns = snapshot, game.player, game.over, game.returns
        if game.cut_off:
            s.ply = max_moves - 1  # counting the move that led here brings it to the limit

    def start(s: State, seed: int) -> None:
        show(s, Snapshot(None, (new_game, seed), new_game(seed)))

    def step(s: State, move: int, seed: int) -> None:
        show(s, s.snapshot.after("step", move, seed))

    def resample(s: State, player: int, rng: Stream) -> None:
        show(s, s.snapshot.after("resample", int(player), randint(rng, SEEDS)))

    def legal(s: State, mask: np.ndarray) -> None:
        mask[s.snapshot.game.legal()] = True

    def observe(s: State, player: int, out: np.ndarray) -> None:
        out[:own] = s.snapshot.game.observe(int(player)).reshape(out[:own].shape)
        if player:
            out[own + player - 1] = 1

    return Rules(
        state={"snapshot": object},
        moves=moves,
        observation=(own + players - 1, *(shape[1:] if len(shape) == 3 else ())),
        players=players,
        max_moves=max_moves,
        start=(lambda s, rng: start(s, randint(rng, SEEDS))) if chance else lambda s: start(s, 0),
        step=(lambda s, move, rng: step(s, move, randint(rng, SEEDS)))
        if chance
        else lambda s, move: step(s, move, 0),
        legal=legal,
        observe=observe,
        resample=resample if hidden else None,
        describe=lambda s, player: s.snapshot.game.describe(player),
        **others,
    )
