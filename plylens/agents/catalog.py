"""The pretrained agents and their levels of strength, known without importing a network."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from plylens.specs import parse_spec

PRETRAINED = "pretrained"


class Level(NamedTuple):
    title: str
    epsilon: float  # the share of its moves that are random
    simulations: int
    uct_simulations: int  # UCT has no network, and needs more


LEVELS = {
    1: Level("Beginner", 0.7, 0, 30),
    2: Level("Casual", 0.3, 0, 150),
    3: Level("Skilled", 0.1, 0, 300),
    4: Level("Expert", 0.0, 8, 1000),
    5: Level("Master", 0.0, 1600, 8000),
}
DEFAULT_LEVEL = 2


def level_of(agent: str) -> tuple[str, int | None]:
    """Split "pretrained:level=2" in two. A name with any other options is returned whole."""
    name, options = parse_spec(agent)
    only_level = options.keys() == {"level"} and options["level"] in LEVELS
    return (name, options["level"]) if only_level else (agent, None)


def pretrained_folders() -> dict[str, Path]:
    """By the name of each one's game."""
    return {folder.name: folder for folder in sorted(Path(__file__).with_name(PRETRAINED).iterdir())}


def has_pretrained(identity: dict[str, Any]) -> bool:
    """Whether one was trained for the game with this identity, options included."""
    folder = pretrained_folders().get(identity["name"])
    return folder is not None and json.loads((folder / "agent.json").read_bytes())["game"] == identity
