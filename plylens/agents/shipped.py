"""The pretrained agents and their levels of strength, known without importing a network."""

import json
from pathlib import Path
from typing import Any, NamedTuple

PRETRAINED = "pretrained"


class Level(NamedTuple):
    title: str
    random_share: float  # of its moves
    simulations: int


LEVELS = {
    1: Level("Beginner", 0.7, 0),
    2: Level("Casual", 0.3, 0),
    3: Level("Skilled", 0.0, 0),
    4: Level("Expert", 0.0, 24),
    5: Level("Master", 0.0, 1600),
}
DEFAULT_LEVEL = 2


def shipped() -> dict[str, Path]:
    """By the name of each one's game."""
    return {folder.name: folder for folder in sorted(Path(__file__).with_name(PRETRAINED).iterdir())}


def has_pretrained(identity: dict[str, Any]) -> bool:
    """Whether one was trained for the game with this identity, options included."""
    folder = shipped().get(identity["name"])
    return folder is not None and json.loads((folder / "agent.json").read_bytes())["game"] == identity
