"""What a run trains on."""

import copy
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import nn

from plylens.agents.loading import agent_folder
from plylens.agents.networks.architectures import build_network, choose_architecture
from plylens.agents.networks.devices import CPU, choose_device
from plylens.agents.networks.storage import DESCRIPTION, load_network
from plylens.envs.game import Game
from plylens.errors import PlylensError, install_hint
from plylens.specs import parse_spec
from plylens.training.cluster.tasks import Cluster
from plylens.training.gpu_trial import ARRIVED, NETWORK, TREES, try_gpu
from plylens.training.recipe import Means
from plylens.training.settings import TrainSettings


@dataclass(frozen=True)
class Hardware:
    device: torch.device = CPU
    """The learner's."""
    cluster: Cluster | None = None
    trees_on_gpu: bool = False

    @property
    def playing_device(self) -> torch.device:
        return CPU if self.cluster else self.device

    def means(self, seconds: float) -> Means:
        gpu_bytes = torch.cuda.get_device_properties(self.device).total_memory if self.trees_on_gpu else 0
        return Means(seconds, gpu_bytes, max(1, self.cluster.cores) if self.cluster else 0)


def survey(
    game: Game,
    settings: TrainSettings,
    cluster: Cluster | None,
    own: nn.Module | None = None,
    folder: Path | None = None,
) -> Hardware:
    """Find out where the network and the search can run, and tell the user of what cannot be on the GPU.

    `own` is the user's network, and `folder` the run's.
    """
    device = choose_device(settings.device)
    searches = device != CPU and not cluster and settings.algo in (None, "alphazero")
    reason = _obstacle(game, device) if searches else None
    trees = searches and not reason
    if device.type == "cuda":
        passed, failure = try_gpu(game, _network(game, settings, own, folder, trees), device, trees=trees)
        if ARRIVED in passed and NETWORK not in passed:
            if settings.device:
                raise PlylensError(f"The network fails on the GPU: {failure}. Use the device cpu.")
            print(f"Using the CPU, since the network fails on the GPU: {failure}", file=sys.stderr)
            return Hardware(CPU, cluster)
        if trees and TREES not in passed:
            trees, reason = False, f"{game} does not run there ({failure})"
    if reason:
        print(f"The network runs on {device}, and the trees on CPU threads: {reason}", file=sys.stderr)
    return Hardware(device, cluster, trees_on_gpu=trees)


def _obstacle(game: Game, device: torch.device) -> str | None:
    """What rules out trees on a device without a trial."""
    if device.type != "cuda":
        return "only NVIDIA GPUs can run a game's rules"
    if not game.compiled:
        return f"{game} is not compiled"
    return None if find_spec("numba_cuda") else f"numba-cuda is missing. {install_hint('cuda')}"


def _network(
    game: Game, settings: TrainSettings, own: nn.Module | None, folder: Path | None, trees_on_gpu: bool
) -> nn.Module:
    """The network that the run has if its trial succeeds."""
    if folder and (folder / DESCRIPTION).exists():
        with suppress(PlylensError):  # the run says what is wrong with its folder, or replaces the agent
            return load_network(folder, game, copy.deepcopy(own))
    if settings.init:
        first = agent_folder(game, parse_spec(str(settings.init))[0])
        return load_network(first, game, copy.deepcopy(own), any_rules=True)
    if own is not None:
        return own
    shape = settings.architecture, settings.width, settings.blocks
    return build_network(game, choose_architecture(game, *shape, gpu=trees_on_gpu))
