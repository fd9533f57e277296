"""The built-in games in Gymnasium's and PettingZoo's registries. Nothing is loaded until one is made."""

import gymnasium
import pettingzoo

from plylens.envs.catalog import BUILT_IN


def register_environments() -> None:
    for game, listing in BUILT_IN.items():
        gymnasium.register(
            f"plylens/{''.join(filter(str.isalpha, listing.title))}-v1",
            entry_point="plylens.environments:gym_env",
            vector_entry_point="plylens.environments:vector_env",
            kwargs={"game": game},
        )
        pettingzoo.register(
            "aec", f"plylens/{game}-v1", "plylens.environments:aec_env", kwargs={"game": game}
        )
