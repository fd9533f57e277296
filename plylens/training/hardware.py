"""What a run trains on."""

import sys
from dataclasses import dataclass

import torch

from plylens.agents.devices import CPU, choose_device
from plylens.envs.game import Game
from plylens.training.cluster import Cluster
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


def survey(game: Game, settings: TrainSettings, cluster: Cluster | None) -> Hardware:
    """Find out where the search can run, and tell the user if that is not beside the network."""
    device = choose_device(settings.device)
    if device == CPU or cluster or settings.algo not in (None, "alphazero"):
        return Hardware(device, cluster)
    if reason := _obstacle(game, device):
        print(f"The network runs on {device}, and the trees on CPU threads: {reason}", file=sys.stderr)
    return Hardware(device, trees_on_gpu=not reason)


def _obstacle(game: Game, device: torch.device) -> str | None:
    try:
        from plylens.agents.search.gpu import obstacle
    except (ImportError, AttributeError) as error:  # CUDA's packages may not fit each other, or NumPy
        return f"numba-cuda cannot be imported ({error})"
    return obstacle(game, device)
