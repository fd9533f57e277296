"""Settings with every default filled in, for one game."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from plylens.agents.networks.kinds import Device, NetworkKind
from plylens.envs.game import Game
from plylens.errors import PlylensError
from plylens.training.settings import Algo, Rotation, SearchName, TrainSettings

SELF, PAST = "self", "past"
GAMES_A_THREAD = 256  # smaller batches waste the network
FEWEST_A_TASK = {True: 64, False: 4}  # games, with and without compiled rules
LEEWAY_SHARE, MIN_LEEWAY = 0.03, 0.4
MAX_GPU_GAMES = 8192
# What a game may take on a GPU: for the network, and for each move and simulation of its tree.
GPU_BYTES_A_GAME, GPU_BYTES_A_BRANCH = 4 * 2**20, 256


@dataclass(frozen=True)
class Means:
    """What a run had when it began. Its defaults follow from these, wherever and however long it goes on."""

    seconds: float = 0.0
    gpu_bytes: int = 0
    """Of the GPU that holds its trees, if one does."""
    cluster_cores: int = 0
    fitted: Mapping[str, Any] = field(default_factory=dict)
    """The default sizes that had to shrink, for its game to keep within its memory and its time."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The fields are those of `TrainSettings`."""

    algo: Algo
    iterations: int | None
    games: int
    moves: int
    batch_size: int
    epochs: int
    learning_rate: float
    opponents: tuple[str, ...]
    seconds: float | None = None
    seed: int = 0
    init: str | None = None
    device: Device | None = None
    ray: str | None = None
    threads: int | None = None
    workers: int = 1
    architecture: NetworkKind | None = None
    width: int | None = None
    blocks: int | None = None
    rotation: Rotation = "weight"
    weights: tuple[float, ...] | None = None
    opening_share: float = 0.25
    masked_share: float = 0.05
    search: SearchName = "gumbel"
    simulations: int = 32
    promote: float | None = None
    entropy: float = 0.1
    discount: float = 1.0
    save_seconds: float = 15.0
    tensorboard: bool = False
    grows: bool = False
    """Whether `moves` and `batch_size` double as the run goes on."""

    @property
    def leeway(self) -> float:
        """The seconds that any one thing may take between two looks at the clock."""
        return max(MIN_LEEWAY, LEEWAY_SHARE * (self.seconds or math.inf))

    def share_done(self, iterations: int, seconds: float) -> float:
        """How much of the budget has been spent, from 0 to 1."""
        return min(1.0, iterations / self.iterations if self.iterations else seconds / (self.seconds or 1))


ALPHAZERO = Recipe(
    algo="alphazero",
    iterations=30,
    games=512,
    moves=16,
    batch_size=1024,
    epochs=4,
    learning_rate=1e-2,
    opponents=(SELF,),
)
# Without search, a learner meets tactics only where play leads it, so its openings are longer.
PPO = replace(
    ALPHAZERO,
    algo="ppo",
    iterations=200,
    epochs=1,
    opponents=(SELF, PAST),
    weights=(3.0, 1.0),
    opening_share=0.6,
)
A2C = replace(PPO, algo="a2c", iterations=1200, moves=4)
RECIPES = {recipe.algo: recipe for recipe in (ALPHAZERO, PPO, A2C)}

# An uncompiled game's samples cost a hundred times more, so there are fewer, and each is used more.
UNCOMPILED: dict[str, dict[str, Any]] = {
    "alphazero": {"games": 16, "moves": 48, "simulations": 8, "batch_size": 256, "epochs": 12},
    "ppo": {
        "iterations": 50,
        "games": 64,
        "moves": 32,
        "batch_size": 512,
        "epochs": 4,
        "learning_rate": 3e-3,
    },
    "a2c": {"iterations": 400, "games": 32, "moves": 8, "learning_rate": 1e-3},
}
ALONE: dict[str, Any] = {"opponents": (SELF,), "opening_share": 0.0, "discount": 0.99, "entropy": 0.01}
SHAPE = {"architecture", "width", "blocks"}
UNUSED = {
    "alphazero": {"entropy", "discount"},
    "ppo": {"search", "simulations", "promote"},
    "a2c": {"search", "simulations", "promote", "epochs", "batch_size"},  # it takes one step on all samples
}


def resolve(settings: TrainSettings, game: Game, means: Means | None = None) -> Recipe:
    algo, given = settings.algo or "alphazero", settings.given()
    defaults = {} if game.compiled else dict(UNCOMPILED[algo])
    if game.players == 1:
        defaults |= ALONE
    elif not game.compiled:
        defaults["opening_share"] = ALPHAZERO.opening_share
    if game.rules.resample or (game.foreign and not game.can_look_ahead):
        defaults["opening_share"] = 0.0  # random moves would teach false lessons about hidden cards
    if game.players == 1 or settings.opponents or settings.rotation == "turn":
        defaults["weights"] = None
    defaults["grows"] = algo == "alphazero" and not given.keys() & {"moves", "batch_size"}
    if settings.seconds:
        defaults["iterations"] = None
    means = means or Means()
    recipe = replace(RECIPES[algo], **defaults | {**means.fitted} | given)
    recipe = replace(recipe, **_for_hardware(recipe, game, means) | {**means.fitted} | given)
    if "workers" not in given:
        recipe = replace(recipe, workers=min(recipe.workers, recipe.games))

    for name in sorted(given.keys() & UNUSED[algo]):
        raise PlylensError(f"{algo} has no use for the setting {name}.")
    if settings.init and given.keys() & SHAPE:
        raise PlylensError("init brings its own network. Leave out architecture, width and blocks.")
    if recipe.workers > recipe.games:
        raise PlylensError(f"{recipe.games} games cannot keep {recipe.workers} workers busy. Raise games.")
    if game.players == 1 and recipe.opponents != (SELF,):
        raise PlylensError(f"{game} has one player, so it takes no opponents.")
    if recipe.weights and (recipe.rotation == "turn" or len(recipe.weights) != len(recipe.opponents)):
        raise PlylensError(
            f"Give one weight for each of {', '.join(recipe.opponents)}, and none with rotation turn."
        )
    if algo == "alphazero":
        game.check_lookahead()
    return recipe


def _for_hardware(recipe: Recipe, game: Game, means: Means) -> dict[str, Any]:
    if means.gpu_bytes:
        each = max(GPU_BYTES_A_GAME, GPU_BYTES_A_BRANCH * game.moves * recipe.simulations)
        games = min(MAX_GPU_GAMES, 1 << max(1, means.gpu_bytes // each).bit_length() - 1)
        return {"games": games, "batch_size": max(games, recipe.batch_size), "grows": False}
    if means.cluster_cores:
        workers = max(means.cluster_cores, recipe.workers, 2)
        return {"workers": workers, "games": max(recipe.games, workers * FEWEST_A_TASK[game.compiled])}
    threaded = recipe.algo == "alphazero" and game.compiled
    return {"workers": max(1, recipe.games // GAMES_A_THREAD) if threaded else 1}
