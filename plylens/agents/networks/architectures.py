"""Policy-value networks.

A network is any `torch.nn.Module` that maps observations [rows, *observation] to a pair: logits
[rows, moves], and values [rows, players] from -1 to 1, the mover's first and the others in seat order.
Or it returns a dict, with those under `logits` and `value`, and any further heads under their own names.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeAlias, get_args

import numpy as np
import torch
from torch import Tensor, nn

from plylens.agents.networks.devices import differentiable
from plylens.agents.networks.kinds import NetworkKind
from plylens.agents.networks.slots import SlotPolicy, SlotStem
from plylens.envs.chance import sample
from plylens.envs.game import Game
from plylens.envs.loading import GameLike, load_game
from plylens.errors import PlylensError, check_count, unknown

MAX_MLP_CELLS = 64  # on boards up to this size an MLP learns more in a CPU minute than convolutions do
MLP_SIZES = {0: (128, 2), 400: (128, 3), 1800: (160, 4)}  # width and blocks, from so many seconds of training
SMALL_SIZE, RESNET_SIZE = (64, 2), (32, 2)
GPU_MLP_SIZE, GPU_RESNET_SIZE = (256, 4), (64, 4)
MIN_SPREAD = 0.25  # good play goes where random play never does, so no entry is magnified much
SAMPLE_GAMES, SAMPLE_PLIES = 16, 100
# The first games should not follow an untrained network's whims, nor its first values drown rewards.
FIRST_POLICY, FIRST_VALUE = 0.1, 0.001


@dataclass(frozen=True)
class Architecture:
    kind: NetworkKind
    width: int
    blocks: int
    heads: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The shapes of further outputs, each a linear function of the last block."""

    def __post_init__(self) -> None:
        if self.kind not in get_args(NetworkKind):
            raise unknown("network", str(self.kind), get_args(NetworkKind))
        check_count("width", self.width, 1, 1024 if self.kind == "resnet" else 4096)
        check_count("blocks", self.blocks, 0, 40)
        for side in (side for shape in self.heads.values() for side in shape):
            check_count("The side of a head", side, 1, 1_000_000)


def choose_architecture(
    game: Game,
    kind: NetworkKind | None = None,
    width: int | None = None,
    blocks: int | None = None,
    seconds: float = 0,
    *,
    gpu: bool = False,
) -> Architecture:
    """Fill in whatever is not given from the shape of the game's observation, and the time and hardware."""
    shape = game.rules.observation
    if kind is None and game.rules.slots:
        kind = "slots"
    elif kind is None:
        kind = "resnet" if len(shape) == 3 and shape[1] * shape[2] > MAX_MLP_CELLS else "mlp"
    if kind == "resnet":
        size = GPU_RESNET_SIZE if gpu else RESNET_SIZE
    elif math.prod(shape) <= 32:
        size = SMALL_SIZE
    else:
        size = GPU_MLP_SIZE if gpu else max(size for needed, size in MLP_SIZES.items() if needed <= seconds)
    return Architecture(kind, size[0] if width is None else width, size[1] if blocks is None else blocks)


class Standardise(nn.Module):
    """Flattens observations, and centres and scales the entries that are not just 0 or 1."""

    centre: Tensor
    scale: Tensor

    def __init__(self, entries: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(entries))
        self.register_buffer("scale", torch.ones(entries))

    def fit(self, observations: Tensor) -> None:
        flat = observations.flatten(1)
        numbers = ((flat != 0) & (flat != 1)).any(dim=0)
        self.centre[numbers] = flat.mean(dim=0)[numbers]
        self.scale[numbers] = 1 / flat.std(dim=0, correction=0)[numbers].clamp(min=MIN_SPREAD)

    def forward(self, observations: Tensor) -> Tensor:
        return (observations.flatten(1) - self.centre) * self.scale


class GatedBlock(nn.Module):
    """A residual block that multiplies two projections, since tactics are conjunctions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.gate, self.signal, self.mix = (nn.Linear(width, width) for _ in range(3))
        nn.init.zeros_(self.mix.weight)

    def forward(self, x: Tensor) -> Tensor:
        normal = self.norm(x)
        return self.mix(self.gate(normal).relu_() * self.signal(normal)).add_(x)


class ConvolutionBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        nn.init.zeros_(self.second.weight)  # a block that starts as the identity trains without normalisation

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(x).relu_()


class PolicyValueNetwork(nn.Module):
    """A stem, residual blocks that are dense or convolutional, and two linear heads."""

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        shape, width, blocks = game.rules.observation, architecture.width, range(architecture.blocks)
        if architecture.kind == "mlp":
            self.stem = nn.Sequential(Standardise(math.prod(shape)), nn.Linear(math.prod(shape), width))
            self.blocks = _dense_blocks(architecture)
            features = width
        elif len(shape) == 3:
            self.stem = nn.Sequential(nn.Conv2d(shape[0], width, 3, padding=1), nn.ReLU(inplace=True))
            self.blocks = nn.Sequential(*(ConvolutionBlock(width) for _ in blocks))
            self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            features = width * shape[1] * shape[2]
        else:
            raise PlylensError(f"A resnet needs (planes, rows, columns), but {game} shows {shape}. Use mlp.")
        self.policy, self.value = nn.Linear(features, game.moves), nn.Linear(features, game.players)
        _quieten(self.policy, FIRST_POLICY)
        _quieten(self.value, FIRST_VALUE)
        _add_heads(self, features)

    def forward(self, observations: Tensor) -> Any:
        if self.architecture.kind == "resnet":
            observations = observations.contiguous(memory_format=torch.channels_last)
        features = self.blocks(self.stem(observations)).movedim(1, -1).flatten(1)
        return _outputs(self, features, self.policy(features))


class SlotNetwork(nn.Module):
    """The dense blocks of an MLP, between a stem and a policy that treat like things alike."""

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__()
        if (slots := game.rules.slots) is None:
            raise PlylensError(f"The rules of {game} have no `slots`. Use mlp or resnet.")
        self.architecture, width = architecture, architecture.width
        self.stem = SlotStem(slots, math.prod(game.rules.observation), width)
        self.blocks = _dense_blocks(architecture)
        self.policy, self.value = SlotPolicy(slots, width), nn.Linear(width, game.players)
        _quieten(self.value, FIRST_VALUE)
        _add_heads(self, width)

    def forward(self, observations: Tensor) -> Any:
        picture, things = self.stem(observations)
        features = self.blocks(picture)
        return _outputs(self, features, self.policy(features, things))


OwnNetwork: TypeAlias = PolicyValueNetwork | SlotNetwork


def _dense_blocks(architecture: Architecture) -> nn.Sequential:
    width = architecture.width
    return nn.Sequential(*(GatedBlock(width) for _ in range(architecture.blocks)), nn.LayerNorm(width))


def _add_heads(network: OwnNetwork, features: int) -> None:
    for name, shape in network.architecture.heads.items():
        head = nn.Sequential(nn.Linear(features, math.prod(shape)), nn.Unflatten(1, tuple(shape)))
        _quieten(head, FIRST_POLICY)
        network.add_module(f"{name}_head", head)


def _outputs(network: OwnNetwork, features: Tensor, logits: Tensor) -> Any:
    """A pair, or a dict if there are further heads."""
    value = network.value(features).tanh()
    heads = {name: network.get_submodule(f"{name}_head")(features) for name in network.architecture.heads}
    return {"logits": logits, "value": value, **heads} if heads else (logits, value)


def _quieten(head: nn.Module, share: float) -> None:
    for weights in head.parameters():
        weights.data *= share


def new_network(game: Game, architecture: Architecture) -> OwnNetwork:
    return (SlotNetwork if architecture.kind == "slots" else PolicyValueNetwork)(game, architecture)


def build_network(game: GameLike, architecture: Architecture | None = None, seed: int = 0) -> OwnNetwork:
    """Make an untrained network, leaving torch's global random state as it was."""
    game = load_game(game)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = new_network(game, architecture or choose_architecture(game))
    first = network.stem[0] if isinstance(network.stem, nn.Sequential) else network.stem
    if isinstance(first, Standardise | SlotStem):
        first.fit(torch.tensor(random_observations(game)))
    return network


def with_heads(game: Game, network: Any, heads: Mapping[str, Sequence[int]], seed: int) -> OwnNetwork:
    """A built-in network, with new heads for those of `heads` that it lacks."""
    larger = build_network(
        game, replace(network.architecture, heads={**heads, **network.architecture.heads}), seed
    )
    larger.load_state_dict(network.state_dict(), strict=False)
    return larger


@lru_cache(maxsize=8)
def random_observations(game: Game, games: int = SAMPLE_GAMES, plies: int = SAMPLE_PLIES) -> np.ndarray:
    """What the movers see in a few random games, the same ones every time."""
    rng = np.random.default_rng(0)
    positions, observations = game.start(games, rng), []
    for _ in range(plies):
        if len(positions := positions[game.legal(positions).any(axis=1)]):
            observations.append(game.observe(positions))
            positions = game.step(positions, sample(game.legal(positions), rng), rng)
    return np.concatenate(observations)


def predict(network: nn.Module, observations: Tensor, game: Game) -> tuple[Tensor, Tensor]:
    outputs = named_outputs(network, observations, game)
    return outputs["logits"], outputs["value"]


def by_name(outputs: Any) -> dict[str, Tensor]:
    if isinstance(outputs, (tuple, list)) and len(outputs) == 2:
        return {"logits": outputs[0], "value": outputs[1]}
    if not isinstance(outputs, Mapping) or not outputs.keys() >= {"logits", "value"}:
        raise PlylensError(
            'A network must return a pair, logits and values, or a dict with "logits" and "value".'
        )
    return dict(outputs)


def named_outputs(network: nn.Module, observations: Tensor, game: Game) -> dict[str, Tensor]:
    """Call a network on its own device and precision, and check what it returns.

    With one or two players it may give the mover's value alone. The opponent then gets its negative.
    """
    rows, weights = len(observations), next(network.parameters(), observations)
    with differentiable(network):
        outputs = by_name(network(observations.to(weights, copy=True)))  # it may change its input in place
    logits, values = outputs["logits"], outputs["value"]
    if values.numel() == rows and game.players <= 2:
        values = torch.stack([values.flatten(), -values.flatten()][: game.players], dim=1)
    if logits.shape != (rows, game.moves) or values.shape != (rows, game.players):
        raise PlylensError(
            f"For {rows} positions of {game}, a network must return logits {[rows, game.moves]} and values "
            f"{[rows, game.players]}, not {list(logits.shape)} and {list(values.shape)}."
        )
    return outputs | {"value": values}
