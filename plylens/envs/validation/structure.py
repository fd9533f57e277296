"""Refusing rules that are malformed, before anything runs them."""

import inspect
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from plylens.envs.dtypes import record
from plylens.envs.notation import SEPARATORS, START
from plylens.envs.rules import Rules, Target
from plylens.envs.validation.randomness import check_randomness
from plylens.errors import PlylensError, check_count, check_number

MAX_PLAYERS, MAX_MOVES, MAX_OBSERVATION = 16, 1_000_000, 10_000_000
MAX_STATE_BYTES = 64 * 2**20
STANDARD_FIELDS = "returns", "ply", "player", "over"
SIGNATURES = {
    "start": ("s", "s, rng"),
    "step": ("s, move", "s, move, rng"),
    "legal": ("s, mask",),
    "observe": ("s, player, out",),
    "resample": ("s, player, rng",),
    "hand_over": ("s",),
    "heuristic": ("s, player",),
    "describe": ("s, player",),
    "table": ("s, player",),
    "narrate": ("s, move",),
}


def required_parameters(function: Callable[..., Any]) -> int:
    return sum(each.default is each.empty for each in inspect.signature(function).parameters.values())


def validate(rules: Rules) -> None:
    check_count("players", rules.players, 1, MAX_PLAYERS)
    check_count("max_moves", rules.max_moves, 1, 1_000_000)
    check_number("max_return", rules.max_return, 1e-9, 1e12)
    _check_shape("observation", rules.observation)
    moves = len(rules.moves) if isinstance(rules.moves, Sequence) else rules.moves
    check_count("moves", moves, 1, MAX_MOVES)
    if isinstance(rules.moves, Sequence):
        _check_names("move", rules.moves)
    for name, signatures in SIGNATURES.items():
        function = getattr(rules, name)
        if function and required_parameters(function) not in [len(each.split()) for each in signatures]:
            forms = " or ".join(f"{name}({each})" for each in signatures)
            raise PlylensError(f"{name} must be written {forms}.")
    if not isinstance(rules.features, Mapping) or not all(map(callable, rules.features.values())):
        raise PlylensError('features must give each function a name, as in {"lead": lead}.')
    _check_changes(rules)
    facts = rules.move_features
    if not isinstance(facts, Mapping) or not all(
        callable(f) and required_parameters(f) == 3 for f in facts.values()
    ):
        raise PlylensError("move_features must be a dict from names to functions of (s, move, after).")
    if not isinstance(rules.targets, Mapping):
        raise PlylensError('targets must give each Target a name, as in {"score": Target(score)}.')
    for name, target in rules.targets.items():
        check_target(name, target, rules.observation, moves)
    for name, kind in rules.state.items():
        _check_field(name, kind)
    for name in set(rules.known) - rules.state.keys():
        raise PlylensError(f"known must list fields of `state`, and {name!r} is none.")
    state_bytes = sum(record(field=kind).itemsize for kind in rules.state.values())
    check_count("The state's size in bytes", state_bytes, 0, MAX_STATE_BYTES)
    check_randomness([rules.start, rules.step, rules.legal, rules.observe, rules.resample, rules.hand_over])


def _check_changes(rules: Rules) -> None:
    fields = dict.fromkeys(("mover", "opponent", "before", "after", "by"), "")
    for name, words in rules.changes.items():
        if name not in rules.features:
            raise PlylensError(f"changes must be about `features`, and {name!r} is none.")
        try:
            rise, fall = [words] if isinstance(words, str) else words
            (rise + fall).format(**fields)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise PlylensError(
                f"changes must give {name!r} two texts, for its rise and its fall, "
                f"with only these in braces: {', '.join(fields)}."
            ) from None


def _check_shape(name: str, shape: tuple[int, ...]) -> None:
    if not isinstance(shape, tuple) or not shape:
        raise PlylensError(f"{name} must be a shape such as (9,) or (2, 3, 3), not {shape!r}.")
    for side in (*shape, math.prod(shape)):
        check_count(f"The {name}'s size", side, 1, MAX_OBSERVATION)


def check_target(name: str, target: Target, observation: tuple[int, ...], moves: int) -> None:
    if not isinstance(target, Target) or not callable(target.write) or required_parameters(target.write) != 3:
        raise PlylensError(f"The target {name} must be a plylens.Target of a function write(s, player, out).")
    _check_shape(f"{name} target", target.shape)
    endings = {None: target.shape, "board": observation[-2:], "moves": (moves,)}
    if (ending := endings.get(target.layout)) is None:
        raise PlylensError(f'The layout of {name} must be "board", "moves" or None, not {target.layout!r}.')
    if target.shape[-len(ending) :] != ending:
        raise PlylensError(f"In its layout, the shape of {name} must end in {ending}, not be {target.shape}.")


def _check_names(kind: str, names: Sequence[str]) -> None:
    for name in names:
        if not isinstance(name, str) or not name or SEPARATORS.search(name) or "#" in name:
            raise PlylensError(f"A {kind}'s name must be text without spaces, commas or #, not {name!r}.")
    if START in names:
        raise PlylensError(f"No {kind} may be named {START}, which stands for the starting position.")
    for name, uses in Counter(name.casefold() for name in names).items():
        if uses > 1:
            raise PlylensError(f"{uses} {kind}s are named {name!r}. Letter case does not tell names apart.")


def _check_field(name: str, kind: Any) -> None:
    if name in STANDARD_FIELDS:
        raise PlylensError(f"Every position already has the field {name!r}. Leave it out of `state`.")
    if hasattr(np.record, name):  # uncompiled, `s.size` would be NumPy's attribute and not the field
        raise PlylensError(f"NumPy's records have an attribute {name!r} of their own. Rename that field.")
    try:
        holds_objects = record(field=kind).hasobject and name != "snapshot"  # that is a foreign game's field
    except (TypeError, ValueError):
        holds_objects = True
    if holds_objects:
        raise PlylensError(
            f"The field {name!r} needs a NumPy type such as np.int8 or (np.int8, (3, 3)), "
            f"of at most {MAX_STATE_BYTES >> 20} MB. For a game made of lists and objects, see object_rules."
        )
