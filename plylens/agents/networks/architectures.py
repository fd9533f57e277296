"""Policy-value networks.

A network is any `torch.nn.Module` that maps observations [rows, *observation] to a pair: logits
[rows, moves], and values [rows, players] from -1 to 1, the mover's first and the others in seat order.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias, get_args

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

    def __post_init__(self) -> None:
        if self.kind not in get_args(NetworkKind):
            raise unknown("network", str(self.kind), get_args(NetworkKind))
        check_count("width", self.width, 1, 1024 if self.kind == "resnet" else 4096)
        check_count("blocks", self.blocks, 0, 40)


def choose_architecture(
    game: Game,
    kind: NetworkKind | None = None,
    width: int | None = None,
    blocks: int | None = None,
    seconds: float = 0,
    *,
    gpu: bool = False,
) -> Architecture:
    """Fill in whatever is not given from the shape of the game's observation, and the means to train it."""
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

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        if self.architecture.kind == "resnet":
            observations = observations.contiguous(memory_format=torch.channels_last)
        features = self.blocks(self.stem(observations)).movedim(1, -1).flatten(1)
        return self.policy(features), self.value(features).tanh()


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

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        picture, things = self.stem(observations)
        features = self.blocks(picture)
        return self.policy(features, things), self.value(features).tanh()


OwnNetwork: TypeAlias = PolicyValueNetwork | SlotNetwork


def _dense_blocks(architecture: Architecture) -> nn.Sequential:
    width = architecture.width
    return nn.Sequential(*(GatedBlock(width) for _ in range(architecture.blocks)), nn.LayerNorm(width))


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
    if isinstance(
        first := network.stem[0] if isinstance(network.stem, nn.Sequential) else network.stem,
        Standardise | SlotStem,
    ):
        first.fit(torch.tensor(random_observations(game)))
    return network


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
    """Call a network on its own device and precision, and check what it returns.

    With one or two players it may give the mover's value alone. The opponent then gets its negative.
    """
    rows, weights = len(observations), next(network.parameters(), observations)
    with differentiable(network):
        outputs = network(observations.to(weights, copy=True))  # it may change its input in place
    if not isinstance(outputs, (tuple, list)) or len(outputs) != 2:
        raise PlylensError("A network must return a pair: logits and values.")
    logits, values = outputs
    if values.numel() == rows and game.players <= 2:
        values = torch.stack([values.flatten(), -values.flatten()][: game.players], dim=1)
    if logits.shape != (rows, game.moves) or values.shape != (rows, game.players):
        raise PlylensError(
            f"For {rows} positions of {game}, a network must return logits {[rows, game.moves]} and values "
            f"{[rows, game.players]}, not {list(logits.shape)} and {list(values.shape)}."
        )
    return logits, values
