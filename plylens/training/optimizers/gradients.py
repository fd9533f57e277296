"""Gradients that come out the same on any number of cores.

torch splits its sums by its number of threads, and its idle threads spin, which starves a run on a busy
machine. So torch keeps to one thread, and a batch is split into shards by its size alone.
"""

import copy
from collections.abc import Callable, Mapping
from functools import reduce
from typing import TypeAlias

import torch
from torch import Tensor, nn

from plylens.agents.networks.architectures import predict, random_observations
from plylens.agents.networks.devices import device_of
from plylens.envs.game import Game
from plylens.training.optimizers.parallel import ParallelMap

Batch: TypeAlias = Mapping[str, Tensor]
Objective: TypeAlias = Callable[[nn.Module, Batch], dict[str, Tensor]]
"""From a network and a batch to means over its rows, of which `loss` is differentiated."""

MAX_SHARDS = 8


class ShardedGradients:
    def __init__(self, game: Game, network: nn.Module, parallel: ParallelMap, shard_bytes: int) -> None:
        self._network, self._replicas, self._parallel = network, [network], parallel
        self._parameters = [weights for weights in network.parameters() if weights.requires_grad]
        self._shards_a_row = activation_bytes(game, network) / shard_bytes if _can_shard(game, network) else 0

    def __call__(self, objective: Objective, batch: Batch) -> dict[str, Tensor]:
        """Set the weights' gradients, and return the objective's means."""
        rows = len(batch["observations"])
        count = min(MAX_SHARDS, rows, 1 << max(1, int(rows * self._shards_a_row)).bit_length() - 1)
        while len(self._replicas) < count:  # they share the weights, but nothing that a forward pass stores
            shared = {id(each): each for each in (*self._network.parameters(), *self._network.buffers())}
            self._replicas.append(copy.deepcopy(self._network, shared))
        parts = zip(*(each.tensor_split(count) for each in batch.values()), strict=True)
        shards = [dict(zip(batch, part, strict=True)) for part in parts]
        found = self._parallel(
            lambda index: self._differentiate(objective, rows, self._replicas[index], shards[index]),
            range(count),
        )
        means, gradients = zip(*found, strict=True)
        for weights, *shares in zip(self._parameters, *gradients, strict=True):
            used = [each for each in shares if each is not None]
            # Fused steps need the weights' memory layout.
            weights.grad = (
                reduce(Tensor.add_, used[1:], torch.empty_like(weights).copy_(used[0])) if used else None
            )
        return {name: reduce(Tensor.add, (each[name] for each in means)) for name in means[0]}

    def _differentiate(self, objective: Objective, rows: int, network: nn.Module, shard: Batch) -> tuple:
        share = len(shard["observations"]) / rows
        means = objective(network, shard)
        gradients = torch.autograd.grad(share * means["loss"], self._parameters, allow_unused=True)
        return {name: share * each.detach() for name, each in means.items()}, gradients


def activation_bytes(game: Game, network: nn.Module) -> int:
    """About how much memory each row of a batch takes while the network learns from it."""
    trial, sizes = copy.deepcopy(network).eval(), list[int]()
    weights = {each.untyped_storage().data_ptr() for each in trial.parameters()}

    def measure(saved: Tensor) -> Tensor:
        sizes.append(0 if saved.untyped_storage().data_ptr() in weights else saved.nbytes)
        return saved

    with torch.autograd.graph.saved_tensors_hooks(measure, lambda saved: saved):
        predict(trial, _examples(game), game)
    return sum(sizes) // len(_examples(game))


def _can_shard(game: Game, network: nn.Module) -> bool:
    """Not a network with batch statistics, or with dropout, which would draw in the order of the threads."""
    if device_of(network).type != "cpu":
        return False
    trial = copy.deepcopy(network)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        before = [torch.get_rng_state(), *network.buffers()]
        predict(trial, _examples(game), game)
        return all(map(torch.equal, before, [torch.get_rng_state(), *trial.buffers()]))


def _examples(game: Game) -> Tensor:
    return torch.tensor(random_observations(game)[:4])
