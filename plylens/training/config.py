"""A run's settings: its own, with an algorithm's. From Python, flags or a TOML file, and with defaults."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, make_dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from plylens.agents.networks.kinds import Device, NetworkKind
from plylens.errors import MAX_SEED, PlylensError, check_count, check_number, unknown
from plylens.files import read_typed_text, user_path
from plylens.specs import format_spec, parse_spec
from plylens.training.algorithms.actor_critic import A2C, PPO
from plylens.training.algorithms.alphazero import AlphaZero
from plylens.training.algorithms.base import Algorithm, OffPolicyAlgorithm
from plylens.training.settings import BACKSLASHES, PAST, SELF, Settings, setting, text, word

if TYPE_CHECKING:
    from plylens.envs.game import Game

ALGORITHMS: dict[str, type[Algorithm]] = {"alphazero": AlphaZero, "ppo": PPO, "a2c": A2C}
SHAPE = {"architecture", "width", "blocks"}
MAX_AT_ONCE = 50_000_000  # tree nodes, or samples of an iteration, over all games
GAMES_A_THREAD = 256  # smaller batches waste the network
GAMES_A_TASK, UNCOMPILED_GAMES_A_TASK = 64, 4  # the fewest
LEEWAY_SHARE, MIN_LEEWAY = 0.03, 0.4


def _algorithm(name: str, value: Any) -> Any:
    if isinstance(value, Algorithm):
        return value
    if isinstance(value, type):
        raise PlylensError(f"{name} must be a value, such as {value.__name__}(), and not a class.")
    return (
        text(name, value)
        if parse_spec(str(value))[0].lower().endswith(".py")
        else word([*ALGORITHMS], name, value)
    )


def _opponents(name: str, value: Any) -> tuple[str, ...]:
    listed = [value] if isinstance(value, (str, Path)) else value
    if not isinstance(listed, (list, tuple)) or not listed:
        raise PlylensError(f"{name} must be a list of names, not {value!r}.")
    return tuple(text(name, each, (SELF, PAST)) for each in listed)


def _weights(name: str, value: Any) -> tuple[float, ...]:
    if not isinstance(value, (list, tuple)) or not value:
        raise PlylensError(f"{name} must be a list of numbers, not {value!r}.")
    for weight in value:
        check_number("Each weight", weight, 1e-6, 1_000_000)
    return tuple(map(float, value))


@dataclass(frozen=True, kw_only=True)
class Config(Settings):
    """What any run has. `resolve` makes one with every default filled in."""

    algo: Algorithm = setting(
        "alphazero", "alphazero, ppo, a2c, or a .py file with an algorithm of your own.", check=_algorithm
    )
    seconds: float | None = setting(None, "Train for this long in total.", kind=float, limits=(0.1, 10**8))
    iterations: int | None = setting(30, "Train for this many iterations in total.", limits=(1, 10**8))
    seed: int = setting(0, "Seeds the network and the games.", limits=(0, MAX_SEED))
    init: str | None = setting(
        None, "Start from this saved agent's network.", kind=str, check=lambda *given: str(Path(text(*given)))
    )
    device: Device | None = setting(None, "The default is cuda, if it works.", choices=get_args(Device))
    ray: str | None = setting(
        None,
        "Play on Ray: local, or a cluster's HOST:PORT.",
        kind=str,
        check=partial(text, keywords=["local"]),
    )
    threads: int = setting(
        None, "The most cores to keep busy. It changes no result.", kind=int, limits=(1, 4096)
    )
    workers: int = setting(1, "How many actors share the games. Each keeps one core busy.", limits=(1, 4096))

    architecture: NetworkKind | None = setting(
        None, "The kind of network. By default it follows the observation.", choices=get_args(NetworkKind)
    )
    width: int | None = setting(None, "Units or channels in each layer.", kind=int, limits=(1, 4096))
    blocks: int | None = setting(None, "Residual blocks.", kind=int, limits=(0, 40))

    opponents: tuple[str, ...] = setting(
        (SELF,),
        "Whom to play: self, past (its snapshots) and any agents.",
        kind=tuple[str, ...],
        check=_opponents,
    )
    rotation: str = setting(
        "weight", "How each game's opponent is drawn.", choices=("turn", "weight", "priority")
    )
    weights: tuple[float, ...] | None = setting(
        None, "One weight for each opponent.", kind=tuple[float, ...], check=_weights
    )
    opening_share: float = setting(
        0.25, "A random opening's mean length, as a share of a game.", limits=(0, 1)
    )
    masked_share: float = setting(
        0.05, "The share of samples in which some owners are hidden.", limits=(0, 1)
    )

    save_seconds: float = setting(15.0, "The least time between checkpoints.", limits=(0, 10**8))
    tensorboard: bool = setting(False, "Also write the metrics for TensorBoard.")

    @property
    def leeway(self) -> float:
        """The seconds that any one thing may take between two looks at the clock."""
        return max(MIN_LEEWAY, LEEWAY_SHARE * (self.seconds or math.inf))

    def share_done(self, iterations: int, seconds: float) -> float:
        """How much of the budget has been spent, from 0 to 1."""
        return min(1.0, iterations / self.iterations if self.iterations else seconds / (self.seconds or 1))

    def flat(self) -> dict[str, Any]:
        return self.values() | {"algo": self.algo.name} | self.algo.values()

    def changed(self, **changes: Any) -> Self:
        """Apply those of the changes that it or its algorithm has a setting for."""
        algo = replace(self.algo, **{name: changes[name] for name in changes.keys() & self.algo.values()})
        own: dict[str, Any] = {name: changes[name] for name in changes.keys() & self.values()} | {
            "algo": algo
        }
        return replace(self, **own)


_KINDS: list[type[Settings]] = [Config, *ALGORITHMS.values()]
_DECLARED = {name: each for kind in _KINDS for name, each in kind.declarations().items()}
_AllSettings: Any = make_dataclass(
    "AllSettings",
    [
        (name, each.kind | None, field(default=None, metadata={"setting": each}))
        for name, each in _DECLARED.items()
    ],
    bases=(Settings,),
    frozen=True,
    kw_only=True,
)


class TrainSettings(_AllSettings):  # type: ignore[misc]
    """The settings of a run and of the built-in algorithms. Any left at None gets a default."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.seconds is not None and self.iterations is not None:
            raise PlylensError("Give seconds or iterations, not both.")
        _check_products(self.given())

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """Return these settings with `changes` applied. A budget of either kind replaces the other."""
        changes, algo = dict(changes), changes.get("algo", self.algo)
        for name in [name for name in changes if name not in _DECLARED]:
            if not isinstance(algo, str) or not (file := parse_spec(algo))[0].lower().endswith(".py"):
                raise unknown("setting", name, _DECLARED, most=len(_DECLARED))
            algo = changes["algo"] = format_spec(
                file[0], file[1] | {name: changes.pop(name)}
            )  # one of its own
        no_budget = (
            {"seconds": None, "iterations": None} if changes.keys() & {"seconds", "iterations"} else {}
        )
        return type(self)(**self.given() | no_budget | changes)

    @classmethod
    def from_toml(cls, path: str | Path) -> Self:
        """Read a flat TOML file whose keys are spelt like the fields or like the flags."""
        source = read_typed_text(path)
        try:
            written = tomllib.loads(source)
        except (ValueError, RecursionError) as error:
            hint = f" {BACKSLASHES}" if "\\" in source else ""
            raise PlylensError(f"{path}: {error}.{hint}") from None
        table: dict[str, Any] = {}
        for key, value in sorted(written.items(), key=lambda item: item[0].lower() != "algo"):
            try:
                if (name := key.lower().replace("-", "_")) in table:
                    raise PlylensError(f"{name} is given twice, in two spellings.")
                table[name] = value
                cls().updated(table)  # after each key, so that a mistake has a line
            except PlylensError as error:
                raise PlylensError(f"{path}{_line_of(key, source)}: {error}") from None
        return cls().updated(table)


def _help(name: str) -> str:
    """The command line reads each flag's help from the docstring of `TrainSettings`."""
    users = [algo for algo, kind in ALGORITHMS.items() if name in kind.declarations()]
    only = f" For {' and '.join(users)}." if 0 < len(users) < len(ALGORITHMS) else ""
    return f"    {name}: {_DECLARED[name].help}{only}"


TrainSettings.__doc__ = "\n".join([f"{TrainSettings.__doc__}\n\nArgs:", *map(_help, _DECLARED)])


def _line_of(key: str, source: str) -> str:
    """tomllib keeps no places."""
    start = re.compile(rf"""[\s\["']*{re.escape(key)}["'\s]*[=.\]]""")
    return next(
        (f", line {n}" for n, line in enumerate(source.split("\n"), start=1) if start.match(line)), ""
    )


def _check_products(given: Mapping[str, Any]) -> None:
    for name in given.keys() & {"simulations", "moves"} if "games" in given else ():
        check_count(f"games times {name}", given["games"] * given[name], 1, MAX_AT_ONCE)


@dataclass(frozen=True)
class Resources:
    """What a run had when it began. Its defaults follow from these, wherever and however long it goes on."""

    seconds: float = 0.0
    gpu_bytes: int = 0
    """Of the GPU that holds its trees, if one does."""
    cluster_cores: int = 0
    fitted: Mapping[str, Any] = field(default_factory=dict)
    """The default sizes that had to shrink, for its game to keep within its memory and its time."""


def requested(settings: TrainSettings | None = None, **changes: Any) -> Config:
    """Hand each setting to the run or to its algorithm. Nothing is filled in yet."""
    settings = settings or TrainSettings()
    algo = _algorithm("algo", changes.pop("algo", None) or settings.algo or "alphazero")
    if isinstance(algo, str):
        algo = ALGORITHMS[algo]() if algo in ALGORITHMS else _from_file(algo)
    own = {name: changes.pop(name) for name in changes.keys() & algo.values()}
    given = settings.updated(changes).given() | own | {"algo": algo}
    for name in sorted(given.keys() - Config.declarations() - algo.values().keys()):
        raise PlylensError(f"{algo.name} has no use for the setting {name}.")
    return Config(algo=algo).changed(**given)


def _from_file(spec: str) -> Algorithm:
    from plylens.envs.user_modules import run_file

    name, options = parse_spec(spec)
    module = run_file(user_path(name).resolve(), ())
    classes = [
        each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Algorithm)
    ]
    if len(own := [each for each in classes if each.__module__ == module.__name__]) != 1:
        raise PlylensError(f"{name} must define one subclass of plylens.Algorithm, not {len(own)}.")
    for method in sorted(own[0].__abstractmethods__):
        raise PlylensError(f"{own[0].__name__} in {name} needs a method {method}.")
    for key in options.keys() - (algo := own[0]()).values():
        raise unknown(f"{algo.name} setting", key, algo.values())
    return replace(algo, **options)


def resolve(request: Config, game: "Game", resources: Resources | None = None) -> Config:
    """Fill in the defaults that suit the algorithm, the game and the resources, and refuse misfits."""
    resources, given = resources or Resources(), request.given() | request.algo.given()
    declared = Config.declarations() | request.algo.declarations()
    defaults = {name: each.default for name, each in declared.items()}
    for name in (suited := request.algo.defaults(game, resources)):
        if name not in declared and not hasattr(request.algo, name):
            raise unknown(f"default of {request.algo.name}", name, declared)
    defaults |= suited
    if game.players == 1:
        defaults |= {"opponents": (SELF,), "opening_share": 0.0}
    if game.rules.resample or (game.foreign and not game.can_look_ahead):
        defaults["opening_share"] = 0.0  # random moves would teach false lessons about hidden cards
    if game.players == 1 or request.opponents or request.rotation == "turn":
        defaults["weights"] = None
    if request.seconds:
        defaults["iterations"] = None
    games = {**defaults, **resources.fitted, **given}["games"]
    if resources.cluster_cores:
        workers = max(resources.cluster_cores, request.workers or 0, 2)
        fewest = workers * (GAMES_A_TASK if game.compiled else UNCOMPILED_GAMES_A_TASK)
        games = defaults["games"] = given.get("games") or resources.fitted.get("games") or max(games, fewest)
        defaults["workers"] = min(workers, games)
    elif isinstance(request.algo, OffPolicyAlgorithm) and game.compiled and not resources.gpu_bytes:
        defaults["workers"] = max(1, games // GAMES_A_THREAD)
    config = request.changed(**{**defaults, **resources.fitted, **given})
    _check(config, given, game)
    return config


def _check(config: Config, given: Mapping[str, Any], game: "Game") -> None:
    _check_products(given)
    if config.init and given.keys() & SHAPE:
        raise PlylensError("init brings its own network. Leave out architecture, width and blocks.")
    if config.workers > config.algo.games:
        raise PlylensError(
            f"{config.algo.games} games cannot keep {config.workers} workers busy. Raise games."
        )
    if game.players == 1 and config.opponents != (SELF,):
        raise PlylensError(f"{game} has one player, so it takes no opponents.")
    if config.weights and (config.rotation == "turn" or len(config.weights) != len(config.opponents)):
        raise PlylensError(
            f"Give one weight for each of {', '.join(config.opponents)}, and none with rotation turn."
        )
    config.algo.targets(game)
    if config.algo.search_policy:
        game.check_lookahead()
