"""What a user can set about training, from Python, flags or a TOML file."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

from plylens.agents.networks.kinds import Device, NetworkKind
from plylens.errors import MAX_SEED, PlylensError, check_count, check_number, unknown
from plylens.files import read_typed_text

Algo: TypeAlias = Literal["alphazero", "ppo", "a2c"]
Rotation: TypeAlias = Literal["turn", "weight", "priority"]
SearchName: TypeAlias = Literal["gumbel", "puct"]

CHOICES = {
    "algo": Algo,
    "rotation": Rotation,
    "search": SearchName,
    "architecture": NetworkKind,
    "device": Device,
}
COUNTS = {
    "iterations": (1, 100_000_000),
    "seed": (0, MAX_SEED),
    "width": (1, 4096),
    "blocks": (0, 40),
    "games": (1, 65_536),
    "workers": (1, 4096),
    "threads": (1, 4096),
    "moves": (1, 4096),
    "batch_size": (2, 1_000_000),
    "epochs": (1, 100),
    "simulations": (2, 10_000),
}
NUMBERS = {
    "seconds": (0.1, 100_000_000),
    "learning_rate": (1e-8, 1),
    "opening_share": (0, 1),
    "masked_share": (0, 1),
    "promote": (0, 1),
    "entropy": (0, 10),
    "discount": (0, 1),
    "save_seconds": (0, 100_000_000),
}
MAX_AT_ONCE = 50_000_000  # tree nodes, or samples of an iteration, over all games
KEYWORDS = {"opponents": ("self", "past"), "ray": ("local",)}
CONTROL = re.compile(r"[\x00-\x1f]")
BACKSLASHES = "Put a path with backslashes in single quotes."


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    """Whatever is left at None gets a default that suits the game and the algorithm."""

    algo: Algo | None = None
    """The learner. The default is alphazero."""
    seconds: float | None = None
    """Train for this long in total."""
    iterations: int | None = None
    """Train for this many rounds of playing and learning in total."""
    seed: int | None = None
    """Seeds the network and the games. The default is 0."""
    init: str | Path | None = None
    """Start from the network of this saved agent."""
    device: Device | None = None
    """Where to train. The default is cuda if there is an NVIDIA GPU."""
    ray: str | None = None
    """Play the games on Ray: local, or a cluster's HOST:PORT."""
    threads: int | None = None
    """The most cores to keep busy. By default, all that the process may use. It changes no result."""

    architecture: NetworkKind | None = None
    """The kind of network. By default it follows from the shape of the observation."""
    width: int | None = None
    """Units or channels in each layer."""
    blocks: int | None = None
    """Residual blocks."""

    opponents: tuple[str, ...] | None = None
    """Whom to play: self, past (its own snapshots) and any agents."""
    rotation: Rotation | None = None
    """How each game's opponent is chosen: in turn, by weight, or with priority for those that win."""
    weights: tuple[float, ...] | None = None
    """One weight for each opponent."""
    opening_share: float | None = None
    """The mean length of a game's random opening, as a share of the whole game."""
    masked_share: float | None = None
    """The share of samples in which some pieces' owners are hidden, in games where explanations hide them."""

    games: int | None = None
    """Games that are played side by side."""
    workers: int | None = None
    """How many shares the games are split into. Each keeps one core busy."""
    moves: int | None = None
    """Moves that the learner makes in each game in one iteration."""
    batch_size: int | None = None
    """Samples in each learning step."""
    epochs: int | None = None
    """How many times a sample is learned from."""
    learning_rate: float | None = None
    """The peak rate. It falls to zero over the second half of the run."""

    search: SearchName | None = None
    """AlphaZero: the search that self-play uses."""
    simulations: int | None = None
    """AlphaZero: simulations for each move."""
    promote: float | None = None
    """AlphaZero: replace the best network only with one that scores this much against it, such as 0.55."""
    entropy: float | None = None
    """PPO and A2C: the weight of the bonus for a varied policy."""
    discount: float | None = None
    """PPO and A2C: what a reward is worth one move earlier."""

    save_seconds: float | None = None
    """The least time between checkpoints."""
    tensorboard: bool | None = None
    """Also write the metrics for TensorBoard."""

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            object.__setattr__(self, name, _checked(name, value))
        if self.seconds is not None and self.iterations is not None:
            raise PlylensError("Give seconds or iterations, not both.")
        for name, each in (("simulations", self.simulations), ("moves", self.moves)):
            if self.games and each:
                check_count(f"games times {name}", self.games * each, 1, MAX_AT_ONCE)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """Return these settings with `changes` applied. A budget of either kind replaces the other."""
        known = [field.name for field in fields(self)]
        for name in changes.keys() - known:
            raise unknown("setting", name, known, most=len(known))
        no_budget = (
            {"seconds": None, "iterations": None} if changes.keys() & {"seconds", "iterations"} else {}
        )
        return replace(self, **no_budget | dict(changes))

    @classmethod
    def from_toml(cls, path: str | Path) -> Self:
        """Read a flat TOML file whose keys are spelt like the fields or like the flags."""
        text = read_typed_text(path)
        try:
            written = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            hint = f" {BACKSLASHES}" if "\\" in text else ""
            raise PlylensError(f"{path}: {error}.{hint}") from None
        table: dict[str, Any] = {}
        for key, value in written.items():
            try:
                if (name := key.lower().replace("-", "_")) in table:
                    raise PlylensError(f"{name} is given twice, in two spellings.")
                table[name] = value
                cls().updated(table)  # after each key, so that a mistake has a line
            except PlylensError as error:
                raise PlylensError(f"{path}{_line_of(key, text)}: {error}") from None
        return cls().updated(table)


def _line_of(key: str, text: str) -> str:
    """tomllib keeps no places."""
    start = re.compile(rf"""[\s\["']*{re.escape(key)}["'\s]*[=.\]]""")
    return next((f", line {n}" for n, line in enumerate(text.split("\n"), start=1) if start.match(line)), "")


def _name(setting: str, value: str | Path) -> str:
    """An agent, a folder or an address."""
    if CONTROL.search(str(value)):  # in double quotes, TOML reads the \r of C:\runs as a carriage return
        raise PlylensError(f"{setting} has a control character in {value!r}. {BACKSLASHES}")
    if not (name := str(value).strip()):
        raise PlylensError(f"{setting} has an empty name.")
    return name.lower() if name.lower() in KEYWORDS.get(setting, ()) else name


def _checked(name: str, value: Any) -> Any:
    """Return a setting's value in its plain form, or refuse it by name."""
    if name in COUNTS:
        check_count(name, value, *COUNTS[name])
        return int(value)
    if name in NUMBERS:
        check_number(name, value, *NUMBERS[name])
        return float(value)
    if name in CHOICES:
        if (choice := str(value).strip().lower()) not in get_args(CHOICES[name]):
            raise unknown(name, str(value), get_args(CHOICES[name]))
        return choice
    match name, value:
        case "tensorboard", bool():
            return value
        case "ray", str():
            return _name(name, value)
        case "init", str() | Path():
            return str(Path(_name(name, value)))
        case "opponents", str() | Path():
            return (_name(name, value),)
        case "opponents", [_, *_] if all(isinstance(each, (str, Path)) for each in value):
            return tuple(_name(name, each) for each in value)
        case "weights", [_, *_]:
            for weight in value:
                check_number("Each weight", weight, 1e-6, 1_000_000)
            return tuple(map(float, value))
    wanted = {
        "tensorboard": "true or false",
        "init": "a folder",
        "ray": "an address",
        "opponents": "a list of names",
    }
    raise PlylensError(f"{name} must be {wanted.get(name, 'a list of numbers')}, not {value!r}.")
