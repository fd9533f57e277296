"""Finding hidden information that `resample` leaves alone, and that search would therefore see.

Random games are played beside twins that differ from them in one random draw, or in one move. A twin is a
game that could really be played, so fields that only cache what is visible raise no alarm. While a player
has seen the same in both, on every turn, the two lie in one information set. Resampled alike for that player,
they must then play on alike.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from plylens.envs.chance import sample, streams
from plylens.envs.positions import Positions, copy_of
from plylens.envs.validation.playthroughs import MAX_PLIES, batch_size

if TYPE_CHECKING:
    from plylens.envs.game import Game

DEAL_PLIES = 3  # many more games are played this far, since a deal has many draws to alter
DEALS = 8  # for each game of a batch
PLIES = 16  # likewise: the budget for whole games
SUSPICIOUS = 64  # times that budget, once resampling has left twins unequal
OUTCOMES = 128  # of an object's chance event, among which two must look alike
RENEWALS = 1.0, 0.5, 0.1, 0.0  # a game's chance, at each ply, of leaving its twin for a new one
DRAW_SHARE = 0.75  # of new twins alter a draw and not the move, where the move draws anything


def find_secret(game: "Game", seed: int = 0, thoroughness: int = 1, max_plies: int = MAX_PLIES) -> str | None:
    """Name the fields that a mover cannot see, that survive resampling, and that change how a game goes."""
    if game.rules.state.keys() <= set(game.rules.known) or (game.deterministic and game.players == 1):
        return None
    rng, size = np.random.default_rng(seed), batch_size(game)
    count, spent, budget = size if game.compiled else size // 2, 0, thoroughness * PLIES * size
    pairs = [] if game.deterministic else list(Twins(game, DEALS * size, rng).suspects(DEAL_PLIES))
    if game.foreign and not (game.deterministic or game.rules.no_lookahead or game.rules.resample):
        for outcomes in _seeded_outcomes(game, rng, max_plies):
            if not len(alike := _alike_pairs(game, outcomes)):  # no twin could show whether it hides anything
                return _leaking_fields(game, outcomes[None, :2])
            pairs += (
                [found]
                if len(found := _unequal_after_resampling(game, alike[:, 0], alike[:, 1], rng))
                else []
            )
    while spent < budget:
        twins = Twins(game, count, rng)
        pairs += twins.suspects(max_plies)
        if pairs:
            budget, found = SUSPICIOUS * thoroughness * PLIES * size, np.concatenate(pairs)
            trials = found[np.resize(rng.permutation(len(found)), 4 * count)]
            diverged, plies = play_alike(game, trials[:, 0], trials[:, 1], rng, max_plies)
            if diverged.any():
                return _leaking_fields(game, trials[diverged])
            spent, pairs = spent + plies, []
        spent += twins.plies
        count = int(np.clip((budget - spent) * count // (4 * twins.plies), count, 16 * size))
    return None


def describe_secret(game: "Game", fields: str) -> str:
    """The cause and the fix."""
    cause = "`resample` does not deal it anew" if game.rules.resample else "there is no `resample`"
    fix = (
        "Give a GameObject `resample` and hidden=True, or known=['snapshot'] if it hides nothing. "
        "Load an environment with open=false"
        if game.foreign
        else "Deal it anew from what the mover sees, show it in `observe`, or, if public, list it in `known`"
    )
    return f"what a move leads to depends on hidden information in {fields}, and {cause}. {fix}"


class Twins:
    """Random games, `these`, each beside a twin in `those`."""

    def __init__(self, game: "Game", count: int, rng: np.random.Generator) -> None:
        self._game, self._rng, self.plies = game, rng, count
        rngs = streams(rng, count)
        self.these = game.start(count, advanced := rngs.copy())
        self.those = game.start(count, self._altered(rngs, advanced))
        self._can_tell = np.zeros((count, game.players), np.bool_)
        """Who has seen a difference. Once all have, the twin is given up."""
        self._renewals = np.resize(RENEWALS, count)

    def suspects(self, max_plies: int) -> Iterator[np.ndarray]:
        """Yield pairs [rows, 2] that the mover cannot tell apart, and that are unequal once resampled."""
        for _ in range(max_plies):
            legal = self._game.legal(self.these)
            if not (live := legal.any(axis=1)).all():
                self.these, self.those, legal = self.these[live], self.those[live], legal[live]
                self._can_tell, self._renewals = self._can_tell[live], self._renewals[live]
            if not live.any():
                return
            if len(rows := self._look(legal)):
                alike = self.these.take(rows), self.those.take(rows)
                if len(pairs := _unequal_after_resampling(self._game, *alike, self._rng)):
                    yield pairs
            self._advance(legal)

    def _look(self, legal: np.ndarray) -> np.ndarray:
        """Show each mover both games, and return the rows that they cannot tell apart."""
        game, movers = self._game, self.these["player"]
        self._can_tell[~_same_in_public(self.these, self.those)] = True
        rows = np.flatnonzero(~self._can_tell[np.arange(len(movers)), movers])
        alike = _same_view(game, self.these.take(rows), self.those.take(rows), legal[rows])
        self._can_tell[rows[~alike], movers[rows[~alike]]] = True
        return rows[alike]

    def _advance(self, legal: np.ndarray) -> None:
        game, rng, before, count = self._game, self._rng, self.these, len(legal)
        moves, rngs = sample(legal, rng), streams(rng, count)
        self.these, self.plies = game.step(before, moves, advanced := rngs.copy()), self.plies + count

        new = self._can_tell.all(axis=1) | (rng.random(count) < self._renewals)
        legal[np.arange(count), moves] = False
        by_move = new & legal.any(axis=1) & (game.players > 1)
        by_draw = new & (advanced["countdown"] < 0) & ~(by_move & (rng.random(count) > DRAW_SHARE))
        by_move &= ~by_draw
        rngs[by_draw] = self._altered(rngs[by_draw], advanced[by_draw])
        moves[by_move] = sample(legal[by_move], rng)
        forked = by_move | by_draw
        self._can_tell[forked] = False
        self._can_tell[by_move, before["player"][by_move]] = True

        rows, self.those = np.flatnonzero(~self._can_tell.all(axis=1)), copy_of(self.those)
        self.those[forked] = before[forked]
        self.those[rows], illegal = game.step_or_forfeit(self.those.take(rows), moves[rows], rngs[rows])
        self._can_tell[rows[illegal]] = True

    def _altered(self, rngs: np.ndarray, advanced: np.ndarray) -> np.ndarray:
        """Set `rngs` to alter one of the draws that their `advanced` copies have made."""
        rngs["countdown"] = 1 + self._rng.random(len(rngs)) * -advanced["countdown"]
        return rngs


def _unequal_after_resampling(
    game: "Game", these: Positions, those: Positions, rng: np.random.Generator
) -> np.ndarray:
    rngs, suspect = streams(rng, len(these)), np.zeros(len(these), np.bool_)
    these, those = game.resample(these, rngs.copy()), game.resample(those, rngs)
    differences = _differences(game, these, those)
    for differs in differences.values():
        suspect |= differs
    for name in game.rules.known:
        suspect &= ~differences[f"s.{name}"]
    return np.column_stack([these[suspect], those[suspect]])


def _seeded_outcomes(game: "Game", rng: np.random.Generator, max_plies: int) -> Iterator[Positions]:
    """An object's single seed may decide a whole deal. Yield many outcomes of each kind of chance event."""
    kinds: list[set[str]] = [set()]
    event: Callable[[int], Positions] = partial(game.start, rng=rng)
    for _ in range(max_plies):
        pair = event(2)
        if game.finished(pair).any():
            return
        if (kind := set(_differences(game, pair[:1], pair[1:]))) not in kinds:
            kinds.append(kind)
            yield event(OUTCOMES)
        event = partial(_outcomes_of, game, pair[:1], sample(game.legal(pair[:1]), rng), rng)


def _outcomes_of(
    game: "Game", position: Positions, move: np.ndarray, rng: np.random.Generator, count: int
) -> Positions:
    return game.step(position.repeat(count), move.repeat(count), rng)


def _alike_pairs(game: "Game", positions: Positions) -> np.ndarray:
    """[pairs, 2]: positions that look the same to their mover."""
    first = first_alike(game, positions)
    rows = np.flatnonzero(first != np.arange(len(first)))
    return np.column_stack([positions[rows], positions[first[rows]]])


def first_alike(game: "Game", positions: Positions) -> np.ndarray:
    """[rows]: the first row that has the same mover, returns, observation and legal moves."""
    seen, firsts = game.observe(positions).reshape(len(positions), -1), dict[bytes, int]()
    views = np.column_stack([seen, game.legal(positions), positions["player"], positions["returns"]])
    return np.array([firsts.setdefault(bytes(view), row) for row, view in enumerate(views)])


def play_alike(
    game: "Game", these: Positions, those: Positions, rng: np.random.Generator, max_plies: int
) -> tuple[np.ndarray, int]:
    """Play pairs on with the same random moves and chance. Return which diverge, and the plies played."""
    diverged, rows, plies = np.zeros(len(these), np.bool_), np.arange(len(these)), 0
    for _ in range(max_plies):
        legal, over = game.legal(these), game.finished(these)
        same = _same_in_public(these, those)
        going = same & ~over
        same[going] = going[going] = _same_view(game, these[going], those[going], legal[going])
        diverged[rows] = ~same
        if diverged.any() or not (going := going & legal.any(axis=1)).any():
            break
        rows, moves, rngs = rows[going], sample(legal[going], rng), streams(rng, going.sum())
        these, those = game.step(these[going], moves, rngs.copy()), game.step(those[going], moves, rngs)
        plies += len(rows)
    return diverged, plies


def _same_in_public(these: Positions, those: Positions) -> np.ndarray:
    same_turn = (these["over"] == those["over"]) & ((these["player"] == those["player"]) | these["over"])
    return same_turn & (np.abs(these["returns"] - those["returns"]) < 1e-4).all(axis=1)


def _same_view(game: "Game", these: Positions, those: Positions, legal: np.ndarray) -> np.ndarray:
    """[rows]: whether the mover sees the same, and has the same `legal` moves."""
    seen = game.observe(these).view(np.uint32) == game.observe(those).view(np.uint32)
    same = seen.all(axis=tuple(range(1, seen.ndim)))
    same[same] = (legal[same] == game.legal(those[same])).all(axis=1)
    return same


def _differences(game: "Game", these: Positions, those: Positions) -> dict[str, np.ndarray]:
    """For each field, or each attribute of a foreign game, the rows [rows] in which it differs."""
    if game.foreign:
        rows = [
            this.differences(that) for this, that in zip(these["snapshot"], those["snapshot"], strict=True)
        ]
        return {name: np.array([name in row for row in rows]) for name in sorted(set().union(*rows))}
    return {
        f"s.{name}": (these[name] != those[name]).reshape(len(these), -1).any(axis=1)
        for name in game.rules.state
    }


def _leaking_fields(game: "Game", pairs: np.ndarray) -> str:
    """Name the fields that differ most often in pairs that diverged."""
    counts = {name: differs.sum() for name, differs in _differences(game, *pairs.T).items()}
    return " and ".join(name for name, count in counts.items() if count == max(counts.values()))
