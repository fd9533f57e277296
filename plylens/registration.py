"""The built-in games in Gymnasium's and PettingZoo's registries. Nothing is loaded until one is made.

Those libraries take a quarter of a second to import, so each is told only once a program has imported it.
"""

import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

from plylens.envs.games.catalog import BUILT_IN


def _tell_gymnasium(gymnasium: ModuleType) -> None:
    for game, listing in BUILT_IN.items():
        gymnasium.register(
            f"plylens/{''.join(filter(str.isalpha, listing.title))}-v1",
            entry_point="plylens.environments:gym_env",
            vector_entry_point="plylens.environments:vector_env",
            kwargs={"game": game},
        )


def _tell_pettingzoo(pettingzoo: ModuleType) -> None:
    for game in BUILT_IN:
        pettingzoo.register(
            "aec", f"plylens/{game}-v1", "plylens.environments:aec_env", kwargs={"game": game}
        )


REGISTRIES = {"gymnasium": _tell_gymnasium, "pettingzoo": _tell_pettingzoo}


class _TellingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        REGISTRIES[self.name](module)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        for finder in sys.meta_path if name in REGISTRIES else ():
            if not isinstance(finder, _Finder) and (spec := finder.find_spec(name, path, target)):
                if spec.origin and spec.origin.endswith(".py"):
                    spec.loader = _TellingLoader(name, spec.origin)
                return spec
        return None


def register_environments() -> None:
    sys.meta_path.insert(0, _Finder())
    for name in REGISTRIES.keys() & sys.modules.keys():
        REGISTRIES[name](sys.modules[name])
