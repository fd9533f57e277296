"""What must hold in every position, and across every move. Each function raises a `Fault`."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from plylens.envs.chance import sample, streams
from plylens.envs.checker.lines import Fault
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.render.text import position_text
from plylens.envs.rules import NOBODY, Target
from plylens.envs.validation.structure import STANDARD_FIELDS

MAX_DIRECTIONS = 5  # so few moves are likelier steps than places, and a step into a wall may do nothing


def observables(game: Game, position: Positions) -> dict[str, Any]:
    """Gather what agents can learn about a position."""
    facts = {f"s.{name}": position[name].copy() for name in STANDARD_FIELDS}
    views = {f"player {seat}'s observation": game.observe(position, seat) for seat in range(game.players)}
    targets = {name: values for name, _, values in _targets(game, position)}
    return facts | {"the mask": game.legal(position)} | views | targets


def _targets(game: Game, position: Positions) -> Iterator[tuple[str, Target, np.ndarray]]:
    for name, target in game.rules.targets.items() if position["over"][0] else ():
        for seat in range(game.players):
            target.write(position[0], seat, values := np.zeros(target.shape, np.float32))
            yield f"player {seat}'s target {name}", target, values


def mirror_image(game: Game, position: Positions, facts: dict[str, Any], symmetry: int) -> dict[str, Any]:
    """What a position's observables, `facts`, should become under one row of `game.symmetries`."""
    entries, moves = (orders[symmetry] for orders in game.symmetries)
    image = facts | {"the mask": facts["the mask"][:, moves]}
    for name in (f"player {seat}'s observation" for seat in range(game.players)):
        image[name] = facts[name].flat[entries].reshape(facts[name].shape)
    cells = math.prod(game.rules.observation[-2:])
    for name, target, values in _targets(game, position):
        if target.layout:
            order = moves if target.layout == "moves" else entries[:cells] % cells
            image[name] = values.reshape(-1, len(order))[:, order].reshape(values.shape)
    return image


def fields(position: Positions) -> dict[str, Any]:
    names = [name for name in position.dtype.names or () if not position.dtype[name].hasobject]
    return {f"s.{name}": position[name].copy() for name in names}


def difference(these: dict[str, Any], those: dict[str, Any]) -> str | None:
    """Name the first fact that differs. Numbers with fractions may differ by rounding."""
    for name, this in these.items():
        that = those[name]
        if not np.array_equal(this, that) and not (
            this.dtype.kind == "f" and np.allclose(this, that, atol=1e-6)
        ):
            return f"{name} ({this.item()} against {that.item()})" if this.size == 1 else name
    return None


def check_gains(game: Game, position: Positions, least: Any, most: Any) -> None:
    """Search takes a gain of `max_return` for unbeatable, from whichever position it is counted."""
    s = position[0]
    gains = np.append(s.returns - least, s.returns - most)
    if s.over and not game.foreign and not game.within_max_return(gains):
        raise Fault(
            "Wrong returns",
            f"a player's return changes by {np.abs(gains).max():g} between some position and the end, "
            f"beyond max_return={game.rules.max_return:g}.",
        )


def check_position(game: Game, position: Positions, plies: int) -> dict[str, Any]:
    """Check one position, and return its `observables` facts."""
    s, before = position[0], fields(position)
    if not s.over and not 0 <= s.player < game.players:
        raise Fault("Wrong player", f"s.player is {s.player}, but the players are 0 to {game.players - 1}.")
    if s.ply != plies and not game.foreign:
        raise Fault("Wrong count", "the rules change s.ply, which is counted for them.")
    if not game.within_max_return(s.returns):
        cause = f", beyond max_return={game.rules.max_return:g}" if np.isfinite(s.returns).all() else ""
        raise Fault("Wrong returns", f"s.returns is {s.returns}{cause}.")

    facts = observables(game, position)
    position_text(game, position)
    if changed := difference(before, fields(position)):
        raise Fault("Side effect", f"legal, observe or a target changes {changed}. Only start and step may.")
    if not facts["the mask"].any() and not game.finished(position)[0]:
        raise Fault(
            "Wrong mask", "no move is legal, but the game is not over. Set s.over, or add a pass move."
        )
    for name, values in facts.items():
        if not np.isfinite(values).all():
            kind = "observation" if name.endswith("'s observation") else "target"
            raise Fault(f"Wrong {kind}", f"{name} holds NaN or infinity.")
    if changed := difference(facts, observables(game, position)):
        raise Fault("Not deterministic", f"{changed} differs between two looks at one position.")
    return facts


def check_repeatable(game: Game, these: Positions, those: Positions) -> None:
    look = (lambda position: observables(game, position)) if game.foreign else fields
    if changed := difference(look(these), look(those)):
        raise Fault(
            "Not deterministic",
            f"{changed} differs between two runs with one seed. Take a parameter rng, and draw only from it.",
        )


def check_move_does_something(
    game: Game, before: Positions, after: Positions, earlier: Iterable[int], move: int
) -> None:
    """Where moves index the board, playing a taken place again is the commonest fault in a mask."""
    if game.players == 1 or not game.predictable:
        return
    own = [name for name in game.rules.state if not game.dtype[name].hasobject]
    taken = any(_is_taken(before[name][0], move, game.moves) for name in own)
    unchanged = (np.array_equal(before[name], after[name]) for name in [*own, "returns", "over"])
    if taken and all(unchanged) and move in earlier:
        name = game.notation.names[move]
        raise Fault("Wrong mask", f"{name} is legal again but changes nothing. Is its place already taken?")


def _is_taken(array: np.ndarray, move: int, moves: int) -> bool:
    """Whether `move` names a cell of the array that is set, or a column that is full."""
    if moves <= MAX_DIRECTIONS or array.ndim == 0:
        return False
    return bool(
        array.flat[move] if array.size == moves else array.shape[-1] == moves and array[..., move].all()
    )


def check_resampling(game: Game, position: Positions, facts: dict[str, Any], seed: int) -> None:
    if game.rules.resample is None or game.finished(position)[0]:
        return
    first, second = streams(seed, 2)[:, None]
    for player in range(game.players):
        guess = game.resample(position, first.copy(), player)
        visible = [*(f"s.{name}" for name in STANDARD_FIELDS), f"player {player}'s observation"]
        visible += ["the mask"] if player == position["player"][0] else []
        if changed := difference({name: facts[name] for name in visible}, observables(game, guess)):
            raise Fault(
                "Hidden information leaks",
                f"resampling for player {player} changes {changed}. "
                "Either that shows what is hidden, or resample changes what is not.",
            )
        these, those = (fields(game.resample(each, second.copy(), player)) for each in (position, guess))
        if changed := difference(these, those):
            raise Fault(
                "Hidden information leaks",
                f"after resampling for player {player}, {changed} still depends on what was hidden. "
                "Deal from what the player can see, and sort hidden cards before you shuffle them.",
            )


def optional_parts(game: Game, position: Positions, seed: int) -> dict[str, Any]:
    """Run and check the board, pieces, features and the rest, and return what they gave."""
    facts: dict[str, Any] = {
        f"the feature {name!r}": value for name, value in game.features(position).items()
    }
    for name, value in facts.items():
        if not np.isfinite(value).all():
            raise Fault("Wrong feature", f"{name} is {value[0]}.")
    if game.rules.heuristic:
        facts["the heuristic"] = game.heuristic(position)
    if game.rules.board:
        owners = facts["the board"] = game.owners(position)
        if owners.min() < NOBODY or owners.max() >= game.players:
            raise Fault(
                "Wrong board", f"owner must give a player, EMPTY or NOBODY, but gives {np.unique(owners)}."
            )
    if game.finished(position)[0]:
        return facts
    if game.rules.move_features:
        move = sample(game.legal(position), np.random.default_rng(seed))
        found = game.move_features(position, move, game.step(position, move, seed))
        facts |= {f"the move feature {name!r}": value for name, value in found.items()}
    if game.rules.hand_over and game.hand_over(position)["player"] == position["player"]:
        raise Fault("Wrong hand_over", "the same player is still to move.")
    if game.rules.pieces:
        present = facts["the pieces"] = game.pieces(position)
        kept = present & (np.random.default_rng(seed).random(present.shape) < 0.5)
        thinned = game.remove(position, ~kept)
        if not np.array_equal(game.pieces(thinned), kept) or thinned["player"] != position["player"]:
            raise Fault("Wrong pieces", "remove must remove exactly its piece, and keep the player to move.")
        facts |= {f"{name} after remove": value for name, value in fields(thinned).items()}
    return facts | {
        f"{name} after resample": value for name, value in fields(game.resample(position, seed)).items()
    }
