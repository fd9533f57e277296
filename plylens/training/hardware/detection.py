"""Choosing where the learner and the search trees run."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import torch
from torch import nn

from plylens.agents.networks.devices import CPU, choose_device
from plylens.envs.game import Game
from plylens.errors import PlylensError, install_hint
from plylens.training.cluster.tasks import Cluster
from plylens.training.config import Config, Resources
from plylens.training.hardware.trial import ARRIVED, NETWORK, TREES, try_gpu


@dataclass(frozen=True)
class Hardware:
    device: torch.device = CPU
    """The learner's."""
    cluster: Cluster | None = None
    trees_on_gpu: bool = False

    @property
    def playing_device(self) -> torch.device:
        return CPU if self.cluster else self.device

    def resources(self, seconds: float) -> Resources:
        gpu_bytes = torch.cuda.get_device_properties(self.device).total_memory if self.trees_on_gpu else 0
        return Resources(seconds, gpu_bytes, max(1, self.cluster.cores) if self.cluster else 0)


def detect_hardware(
    game: Game, config: Config, cluster: Cluster | None, network: Callable[[Resources], nn.Module]
) -> Hardware:
    """Find out where the network and the search can run, and tell the user of what cannot be on the GPU."""
    device = choose_device(config.device)
    policy = config.algo.search_policy if device != CPU and not cluster else None
    reason = _why_not_gpu(game, device) if policy else None
    trees = bool(policy and not reason)
    if device.type == "cuda":
        tried = network(Resources(config.seconds or 0, gpu_bytes=trees))
        passed, failure = try_gpu(game, tried, device, policy if trees else None)
        if ARRIVED in passed and NETWORK not in passed:
            if config.device:
                raise PlylensError(f"The network fails on the GPU: {failure}. Use the device cpu.")
            print(f"Using the CPU, since the network fails on the GPU: {failure}", file=sys.stderr)
            return Hardware(CPU, cluster)
        if trees and TREES not in passed:
            trees, reason = False, f"{game} does not run there ({failure})"
    if reason:
        print(f"The network runs on {device}, and the trees on CPU threads: {reason}", file=sys.stderr)
    return Hardware(device, cluster, trees_on_gpu=trees)


def _why_not_gpu(game: Game, device: torch.device) -> str | None:
    """What rules out trees on a device without a trial."""
    if device.type != "cuda":
        return "only NVIDIA GPUs can run a game's rules"
    if not game.compiled:
        return f"{game} is not compiled"
    return None if find_spec("numba_cuda") else f"numba-cuda is missing. {install_hint('cuda')}"
