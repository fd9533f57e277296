"""Self-play's searches, on CPU cores or on a GPU. Each turns the latest network into a crew's job."""

from contextlib import AbstractContextManager
from functools import partial

import numpy as np
import torch
from torch import nn

from plylens.agents.networks.architectures import random_observations
from plylens.agents.networks.onnx_runtime import RuntimeEvaluator
from plylens.agents.search.driver import Search
from plylens.agents.search.policies import Gumbel, Puct, SearchPolicy
from plylens.training.actors.actor import Practice
from plylens.training.actors.pools import Crew, Job
from plylens.training.precision import playing_evaluator
from plylens.training.recipe import Recipe
from plylens.training.replay import Samples
from plylens.training.selfplay import self_play

EXAMPLES = 256  # positions in play, by which 8-bit activations are scaled
MAX_EXAMPLE_BYTES = 2**20  # a large board has many cells to scale them by, and a slow network


class CpuSearchers:
    """The trees are on the CPU. The network is on `device`, and in 8 bits if that is the CPU too."""

    def __init__(self, crew: Crew, device: torch.device) -> None:
        self._crew, self._device = crew, device

    def job(self, network: nn.Module, moves: int) -> Job:
        first = self._crew.practices[0]
        game, threads = first.game, self._crew.threads
        examples = np.concatenate([random_observations(game)[::4], game.observe(first.positions[:EXAMPLES])])
        examples = examples[:: 1 + examples.nbytes // MAX_EXAMPLE_BYTES]
        evaluator = RuntimeEvaluator(game, network, examples, int8=True, threads=threads, device=self._device)
        return partial(_search_and_play, evaluator, moves)


class GpuSearchers:
    """Each practice keeps its search, whose captured graph reads one shared copy of the network."""

    def __init__(self, crew: Crew, network: nn.Module) -> None:
        from plylens.agents.search.cuda.search import GpuSearch  # imports CUDA

        game, recipe = crew.practices[0].game, crew.practices[0].league.recipe
        self._evaluator = evaluator = playing_evaluator(game, network)
        self._searches = {
            practice: GpuSearch(game, evaluator, _algorithm(recipe), recipe.simulations, len(practice.seats))
            for practice in crew.practices
        }

    def job(self, network: nn.Module, moves: int) -> Job:
        self._evaluator.network.load_state_dict(network.state_dict())
        if self._evaluator.device.type == "cuda":
            torch.cuda.synchronize()  # the searches run on other streams
        return lambda practice, deadline, _: self_play(self._searches[practice], practice, moves, deadline)


def _search_and_play(
    evaluator: RuntimeEvaluator, moves: int, practice: Practice, deadline: float, core: AbstractContextManager
) -> Samples:
    recipe = practice.league.recipe
    search = Search(practice.game, evaluator, _algorithm(recipe), recipe.simulations, len(practice.seats))
    return self_play(search, practice, moves, deadline, core)


def _algorithm(recipe: Recipe) -> SearchPolicy:
    return Gumbel() if recipe.search == "gumbel" else Puct(1.5, noise=0.25, temperature=1)
