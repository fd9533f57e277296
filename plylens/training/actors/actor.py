"""An actor: a batch of training games, each of which restarts against a new opponent when it ends."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from plylens.agents.matches.stakes import margin_points, rivals_return
from plylens.envs.game import Game
from plylens.envs.positions import Positions, copy_of, lead
from plylens.envs.records.serialization import pack, unpack
from plylens.envs.wrappers.opposed import EVERY_SEAT, OpposedGames
from plylens.errors import PlylensError
from plylens.training.actors.endings import describe_ends
from plylens.training.actors.league import League, OpponentSampler
from plylens.training.actors.rollout import Rollout, Step
from plylens.training.clock import clock
from plylens.training.settings import SELF

Job: TypeAlias = Callable[["Actor"], Rollout]

THINNED_SHARE = 0.1  # of the openings, in games where an explanation takes pieces off the board


class Horizon(NamedTuple):
    """How far an actor plays on."""

    moves: int
    deadline: float = math.inf
    core: AbstractContextManager = nullcontext()
    """Held while it chooses moves, so that no more actors compute at once than there are cores."""


class Experience(NamedTuple):
    samples: dict[str, np.ndarray]
    endings: dict[str, np.ndarray]
    """The `episode` of each game that ended, and its targets [ends, players, ...]. Empty without targets."""


class Actor(OpposedGames):
    def __init__(self, league: League, count: int, rng: np.random.Generator) -> None:
        super().__init__(league.game, count)
        self.league, self.config, self.rng, self.sampler = league, league.config, rng, OpponentSampler(league)
        self.opponents, self._episodes = np.zeros((2, count), np.int64)
        self.games_finished, self._plies_finished, self._rewarded = 0, 0, False
        self._horizon, self._played = Horizon(self.config.algo.moves), list[np.ndarray]()
        # Where the board starts empty, taking pieces off leaves a position that can be played on.
        game, pieces = self.game, self.game.rules.pieces
        self._thins = pieces and not pieces.hides_owner and not game.pieces(game.start(1, 0)).any()
        self.reset(np.arange(count), rng)

    @property
    def mean_length(self) -> float:
        """The plies of an average game so far. A game that was cut off counts as none."""
        return self._plies_finished / max(self.games_finished, 1)

    @property
    def has_results(self) -> bool:
        """Whether any game has reached its end, or paid anything on the way."""
        return self._rewarded or self._plies_finished > 0

    def rollout(self, act: Callable[[Step], Mapping[str, np.ndarray]]) -> Rollout:
        """Make this iteration's moves in every game. Against itself, the learner makes both sides' moves.

        `act` returns the `moves` [games], and any other arrays [games, ...] that the rollout should keep.
        """
        game, steps, self._played = self.game, [], []
        for _ in range(self._horizon.moves):
            step = Step(self.positions, self._observe(self.positions), game.legal(self.positions), self.rng)
            with self._horizon.core:
                fields = {"observations": step.observations, "legal": step.legal, **act(step)}
            if "moves" not in fields:
                raise PlylensError(
                    f"Each step of a rollout must return its moves, but returned {[*fields][2:]}."
                )
            self._played.append(self._episodes.copy())
            steps.append((step.positions, self.advance(fields["moves"]), *fields.values()))
            if clock() > self._horizon.deadline:
                break
        before, after, *stacked = map(np.stack, zip(*steps, strict=True))
        return Rollout(game, before, after, dict(zip(fields, stacked, strict=True)))

    def play(self, job: Job, horizon: Horizon) -> Experience:
        """Do a job, and flatten its samples. Their targets stay blank until `fill_targets`."""
        self._horizon, endings = horizon, {}
        if not isinstance(rollout := job(self), Rollout):
            raise PlylensError(f"collect must return rollout.samples(...), not a {type(rollout).__name__}.")
        fields, shape, over = dict(rollout.fields), rollout.before.shape, rollout.after["over"]
        if targets := self.league.targets:
            for name in targets.keys() & fields:
                raise PlylensError(f"The samples have a field {name} already. Give the head another name.")
            episodes = np.stack(self._played)
            endings = {
                name: describe_ends(self.game, name, each, rollout.after[over])
                for name, each in targets.items()
            }
            endings["episode"] = episodes[over]
            fields |= {name: np.zeros((*shape, *each.shape), np.float32) for name, each in targets.items()}
            fields |= {"episode": episodes, "mover": rollout.before["player"].astype(np.int64)}
            fields["ended"] = np.zeros(shape, np.bool_)
        flat = {name: each.reshape(-1, *each.shape[2:]) for name, each in fields.items()}
        return Experience(
            {n: e.astype(np.float32) if e.dtype == np.float64 else e for n, e in flat.items()}, endings
        )

    def advance(self, moves: np.ndarray) -> Positions:
        """Play the learner's moves and any replies. Return where they led, and replace finished games."""
        game, self.positions = self.game, copy_of(self.positions)
        self.step(np.arange(len(self.positions)), moves, self.rng)
        after, ended = self.positions, np.flatnonzero(game.finished(self.positions))
        paid = after["returns"][~self.forfeited]
        if not game.foreign and not game.within_max_return(paid):  # a foreign game's bound is a guess
            largest = np.abs(paid).max()
            raise PlylensError(
                f"{game} paid {largest:g}, beyond its max_return of {game.rules.max_return:g}. Raise it."
            )
        self._rewarded |= bool(paid.any())
        if ended.size:
            self.games_finished += len(ended)
            self._plies_finished += int(after["ply"][after["over"]].sum())
            opposed = ended[self.seats[ended] != EVERY_SEAT]
            self.sampler.record(self.opponents[opposed], self._points(after[opposed], self.seats[opposed]))
            self.positions = copy_of(after)
            self.reset(ended, self.rng)
        return after

    def new_games(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[Positions, np.ndarray]:
        """Open with random moves, mostly a few and now and then many."""
        game, count, share = self.game, len(rows), self.config.opening_share
        plies = rng.exponential(share * self.mean_length, count).round()
        positions = game.wander(game.start(count, rng), plies, rng)
        if share and self._thins:  # such a position has best moves of its own, so it must be played out
            thinned = remove_some_pieces(game, positions, THINNED_SHARE, rng)
            np.copyto(positions, thinned, where=game.legal(thinned).any(axis=1))
        if self.league.targets:
            self._episodes[rows] = rng.integers(2**63, size=count)
        self.opponents[rows] = self.sampler(count, rng)
        alone = self.league.names[self.opponents[rows]] == SELF
        return positions, np.where(alone, EVERY_SEAT, rng.integers(game.players, size=count))

    def opponent_moves(self, rows: np.ndarray, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        moves, opponents = np.zeros(len(rows), np.int64), self.opponents[rows]
        for opponent in np.unique(opponents):
            theirs = np.flatnonzero(opponents == opponent)
            moves[theirs] = self.league.act(opponent, positions.take(theirs), rng)
        return moves

    def state(self) -> dict[str, Any]:
        return {
            "positions": pack(self.positions),
            "seats": self.seats,
            "slots": self.opponents,
            "episodes": self._episodes,
            "scores": self.sampler.scores,
            "featured": self.sampler.current_snapshot,
            "counts": [self.sampler.drawn, self.games_finished, self._plies_finished],
            "rewarded": self._rewarded,
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        # Rules that play the same may have come to store their positions otherwise. The new games then stay.
        with suppress(KeyError, ValueError):
            self.positions, self.seats = unpack(self.game, state["positions"]), state["seats"]
            self.opponents, self._episodes = state["slots"], state.get("episodes", self._episodes)
        self.sampler.scores, self.sampler.current_snapshot = state["scores"], state["featured"]
        self.sampler.drawn, self.games_finished, self._plies_finished = state["counts"]
        self._rewarded, self.rng.bit_generator.state = state.get("rewarded", False), state["rng"]

    def _observe(self, positions: Positions) -> np.ndarray:
        """A few positions have owners hidden, as an explanation hides them."""
        game, share = self.game, self.config.masked_share
        if share and game.rules.pieces and game.rules.pieces.hides_owner:
            positions = remove_some_pieces(game, positions, share, self.rng)
        return game.observe(positions)

    def _points(self, ends: Positions, seats: np.ndarray) -> np.ndarray:
        if not self.league.stakes_vary:
            return (np.sign(lead(ends, seats)) + 1) / 2
        margins = ends["returns"][np.arange(len(ends)), seats] - rivals_return(ends, seats)
        return margin_points(margins, self.league.mean_stake)


def remove_some_pieces(game: Game, positions: Positions, share: float, rng: np.random.Generator) -> Positions:
    """In a `share` of the positions, remove a random fraction of the pieces."""
    rows = np.flatnonzero(rng.random(len(positions)) < share)
    chosen, result = positions.take(rows), copy_of(positions)
    result[rows] = game.remove(chosen, rng.random(game.pieces(chosen).shape) < rng.random((len(rows), 1)))
    return result
