"""OpenSpiel games. They declare their chance and hidden information, so neither has to be detected."""

import copy
import os
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np

from plylens.envs.adapters.objects import GameObject, object_rules
from plylens.envs.rules import Rules
from plylens.errors import PlylensError, install_hint, unknown

try:
    import pyspiel
except ImportError:
    raise PlylensError(f"OpenSpiel is not installed. {install_hint('openspiel')}") from None

Kind = pyspiel.GameType


class OpenSpielGame(GameObject):
    def __init__(self, game: Any, tensor: str, seed: int) -> None:
        self.state, self._tensor = game.new_initial_state(), tensor
        self._shape = getattr(game, f"{tensor}_shape")()
        self._resolve_chance(seed)

    def legal(self) -> Sequence[int]:
        return self.state.legal_actions()

    def observe(self, player: int) -> np.ndarray:
        return np.array(getattr(self.state, self._tensor)(player), np.float32).reshape(self._shape)

    def step(self, move: int, seed: int) -> None:
        self.state.apply_action(move)
        self._resolve_chance(seed)

    def resample(self, player: int, seed: int) -> None:
        self.state = self.state.resample_from_infostate(player, random.Random(seed).random)

    def clone(self) -> Self:
        clone = copy.copy(self)
        clone.state = self.state.clone()
        return clone

    def describe(self, player: int) -> str:
        if self.state.get_game().get_type().provides_observation_string:
            return self.state.observation_string(player)
        return super().describe(player)

    def _resolve_chance(self, seed: int) -> None:
        """Play out any chance, up to the next player's turn."""
        state, rng = self.state, None
        while state.is_chance_node():
            rng = rng or random.Random(seed)
            state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
        self.player = max(0, state.current_player())
        self.over, self.returns = state.is_terminal(), state.returns()


def by_name(name: str, /, *, open: bool | None = None, **options: Any) -> Rules:
    game = _load(name, options)
    kind = game.get_type()
    if kind.dynamics != Kind.Dynamics.SEQUENTIAL:
        raise PlylensError(f"The players of {name} move simultaneously. Only turn-based games work.")
    if kind.chance_mode == Kind.ChanceMode.SAMPLED_STOCHASTIC:
        raise PlylensError(f"{name} draws its own chance, so its games cannot be repeated from a seed.")
    secret = kind.information != Kind.Information.PERFECT_INFORMATION
    if kind.provides_information_state_tensor and (secret or not kind.provides_observation_tensor):
        new_game = partial(OpenSpielGame, game, "information_state_tensor")
    elif kind.provides_observation_tensor:
        new_game = partial(OpenSpielGame, game, "observation_tensor")
    else:
        raise PlylensError(f"{name} gives no observation tensor, so a network would have nothing to see.")

    hidden, no_lookahead = secret and _can_resample(new_game(0)), None
    if open is False:
        no_lookahead = "open=false forbids it"
    elif secret and not hidden and not open:
        no_lookahead = "OpenSpiel cannot deal its hidden information anew, so search would cheat"
    return object_rules(
        new_game,
        moves=game.num_distinct_actions(),
        chance=kind.chance_mode != Kind.ChanceMode.DETERMINISTIC,
        hidden=hidden,
        max_moves=game.max_game_length() + 1,
        max_return=max(abs(game.min_utility()), abs(game.max_utility())),
        no_lookahead=no_lookahead,
        known=["snapshot"],
    )


def _load(name: str, options: dict[str, Any]) -> Any:
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    short_name = name.partition("(")[0]
    if short_name not in kinds:
        raise unknown("OpenSpiel game", short_name, kinds)
    for key in options.keys() - kinds[short_name].parameter_specification:
        raise unknown(f"{short_name} option", key, kinds[short_name].parameter_specification)
    try:
        with _quietly():
            return pyspiel.load_game(name, options) if options else pyspiel.load_game(name)
    except pyspiel.SpielError as error:
        raise PlylensError(f"OpenSpiel cannot load {name}: {str(error).splitlines()[0]}") from error


def _can_resample(game: OpenSpielGame) -> bool:
    try:
        with _quietly():
            game.resample(game.player, 0)
    except (pyspiel.SpielError, NotImplementedError):
        return False
    return True


@contextmanager
def _quietly() -> Iterator[None]:
    """OpenSpiel's C++ prints each error before it raises it, past `sys.stderr`."""
    errors, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)
        os.close(nowhere)
