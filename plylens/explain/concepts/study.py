"""The ways in: an agent in a game, or a model of one's own. Further keywords are those of `ConceptFinder`."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from torch import nn

from plylens.agents.loading import AgentLike, load_agent
from plylens.agents.network_agent import NetworkAgent
from plylens.agents.networks.devices import memory_advice
from plylens.envs.loading import GameLike, load_game
from plylens.errors import PlylensError, check_count, unknown
from plylens.explain.concepts.choice import Legibility
from plylens.explain.concepts.finder import MIN_INPUTS, PRESETS, ConceptFinder
from plylens.explain.concepts.layers import Layers
from plylens.explain.concepts.material import GameMaterial, Material, model_material, observed_material
from plylens.explain.concepts.report import ConceptReport, move_target
from plylens.explain.concepts.tcav import Target
from plylens.progress import progress_bar
from plylens.sheets import Sheet

Watcher: TypeAlias = Callable[[str, float], object]
"""Is told what is being done, and what share of all the work is behind."""

POSITIONS = {True: 20_000, False: 2000}  # with and without compiled rules
MAX_POSITIONS, MAX_BYTES = 2_000_000, 2**32  # the latter of observations


def find_concepts(
    game: GameLike,
    agent: AgentLike,
    *,
    positions: int | None = None,
    observations: Sheet | None = None,
    move: str | None = None,
    preset: str | None = None,
    device: str | None = None,
    on_progress: Watcher | None = None,
    **settings: Any,
) -> ConceptReport:
    """Find and describe the concepts of an agent's network, in up to `positions` from its own games.

    `observations` from elsewhere take the place of those games. TCAV is for the value, and for
    `move` as well if it is given.
    """
    game = load_game(game)
    agent = load_agent(game, agent, device=device).without_noise()
    if not isinstance(agent, NetworkAgent):
        raise PlylensError(f"{agent.name} has no network to look into. Name `pretrained` or a run's folder.")
    if positions is not None and observations is not None:
        raise PlylensError("Give a number of positions or a table of observations, not both.")
    positions = POSITIONS[game.compiled] if positions is None else positions
    example = game.observe(game.start(1, 0))[0]
    room = min(MAX_POSITIONS, MAX_BYTES // example.nbytes)
    check_count("positions", positions, MIN_INPUTS, max(MIN_INPUTS, room))
    targets: dict[str, Target] = {"the value": "value"}
    if move is not None:
        targets[f"the move {move}"] = move_target(game.notation.move(move))
    symmetries = game.symmetries[0] if game.rules.symmetries else None
    finder = _finder(agent.network, {"symmetries": symmetries}, preset, settings)
    if finder.layer is not None:  # before any game is played
        Layers(agent.network, example).check(finder.layer)
    rng = np.random.default_rng(finder.seed)
    with _watching(on_progress) as tell:
        if observations is not None:
            return _study(observed_material(agent, observations, rng), finder, targets, tell)
        tell("Playing games", 0)
        return _study(GameMaterial(agent, positions, rng), finder, targets, tell)


def find_model_concepts(
    model: nn.Module,
    inputs: Any,
    *,
    features: Any = None,
    names: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    targets: Mapping[str, Target] | None = None,
    snapshots: Mapping[str, nn.Module] | None = None,
    preset: str | None = None,
    on_progress: Watcher | None = None,
    **settings: Any,
) -> ConceptReport:
    """Find and describe the concepts of any torch module, in an array, a table or a torch Dataset.

    `features` maps names to one number for each input. `names` are the inputs', and `classes` the outputs'.
    `targets` are for TCAV, and `snapshots` are earlier states of the model to probe.
    """
    finder = _finder(model, {}, preset, settings)
    rng = np.random.default_rng(finder.seed)
    material = model_material(model, inputs, features, names, rng, outputs=classes, snapshots=snapshots or {})
    with _watching(on_progress) as tell:
        return _study(material, finder, targets, tell)


def _finder(
    model: nn.Module, defaults: dict[str, Any], preset: str | None, settings: Mapping[str, Any]
) -> ConceptFinder:
    known = list(inspect.signature(ConceptFinder).parameters)[1:]
    for name in settings.keys() - known:
        raise unknown("option", name, known)
    if preset is not None and preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    finder = ConceptFinder(model, **defaults | PRESETS.get(preset or "", {}) | dict(settings))
    finder.check_settings()
    return finder


def _study(
    material: Material, finder: ConceptFinder, targets: Mapping[str, Target] | None, tell: Watcher
) -> ConceptReport:
    tell("Reading the layers", 0.1)
    learning = np.flatnonzero(~material.held_out)
    legible = material.features and len(learning)
    legibility = Legibility(material.inputs, material.features, learning) if legible else None
    finder.fit(
        material.inputs,
        legibility=legibility,
        on_progress=lambda share: tell("Comparing clusterings", 0.2 + 0.65 * share),
    )
    tell("Describing the concepts", 0.9)
    return ConceptReport(material, finder, targets)


@contextmanager
def _watching(watcher: Watcher | None) -> Iterator[Watcher]:
    with progress_bar(100, "%") as bar, memory_advice():

        def show(stage: str, share: float) -> None:
            bar.set_description(stage, refresh=False)
            bar.update(round(100 * share) - bar.n)

        yield watcher or show
