"""What the PettingZoo and Gymnasium environments share."""

from typing import Any

import numpy as np
from gymnasium import spaces

from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.render.text import position_text
from plylens.errors import unknown

METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}


def observation_box(game: Game) -> spaces.Box:
    """Rules state no bounds for their observations, so the box admits every finite number."""
    largest = np.finfo(np.float32).max
    return spaces.Box(-largest, largest, game.rules.observation, np.float32)


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in METADATA["render_modes"]:
        raise unknown("render mode", mode, METADATA["render_modes"])
    return mode


def render(game: Game, position: Positions, mode: str | None, viewer: int | None = None) -> Any:
    if mode == "rgb_array":
        from plylens.envs.render.figure import position_pixels  # matplotlib is slow to import

        return position_pixels(game, position, viewer)
    if mode == "human":
        print(position_text(game, position, viewer))
    return position_text(game, position, viewer) if mode == "ansi" else None
