"""Whether a game is the one that an agent or a run was made for."""

from collections.abc import Mapping
from typing import Any

from plylens.envs.game import Game
from plylens.envs.validation.playthroughs import Behaviour, changed_parts
from plylens.specs import format_spec

SHAPES = "players", "moves", "observation"
"""The parts of a game's identity that a network must fit."""


def mismatch(identity: Mapping[str, Any], behaviour: Behaviour | None, game: Game) -> str | None:
    """Say what game was recorded, and how this one differs.

    A game whose behaviour is recorded may have been renamed, and may have gained or lost options.
    """
    recorded, now, name = dict(identity), game.identity, format_spec(identity["name"], identity["options"])
    if behaviour and not game.foreign:
        recorded["options"] = {key: identity["options"].get(key, own) for key, own in now["options"].items()}
    renamed = recorded["name"] != now["name"]
    if recorded["options"] != now["options"] or (renamed and not (behaviour and game.behaviour)):
        return f"{name}, not {game}"
    for key in ("version", *SHAPES, "max_return"):
        if recorded[key] != now[key]:
            return f"{name}, not {game}" if renamed else f"{name} with {key} {recorded[key]}, not {now[key]}"
    if behaviour and game.behaviour and (parts := changed_parts(behaviour, game.behaviour)):
        other = f"{name}, not {game}" if renamed else f"{name} before its rules changed"
        return f"{other}: the same random games now have other {parts[0]}"
    return None
