"""Self-play on every core. Kernels and torch release the GIL, so plain threads will do."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from plylens.agents.networks import random_observations
from plylens.agents.runtime import RuntimeEvaluator
from plylens.agents.search.algorithms import Gumbel, Puct
from plylens.agents.search.driver import Search
from plylens.training.league import League
from plylens.training.practice import Practice
from plylens.training.replay import Samples
from plylens.training.selfplay import self_play

GAMES_A_WORKER = 256  # smaller batches waste the network
EXAMPLES = 256  # positions in play, by which 8-bit activations are scaled


class Workers:
    """The games are split by their number alone, so results depend on neither cores nor timing."""

    def __init__(self, league: League, rng: np.random.Generator) -> None:
        game, recipe = league.game, league.recipe
        count = max(1, recipe.games // GAMES_A_WORKER) if game.compiled else 1
        sizes = [len(share) for share in np.array_split(range(recipe.games), count)]
        algorithm = Gumbel() if recipe.search == "gumbel" else Puct(1.5, noise=0.25, temperature=1)
        self.practices: Sequence[Practice] = [
            Practice(league, size, stream) for size, stream in zip(sizes, rng.spawn(count), strict=True)
        ]
        self._searches = [Search(game, "uniform", algorithm, recipe.simulations, size) for size in sizes]

    @contextmanager
    def playing(self, network: nn.Module, moves: int, deadline: float) -> Iterator[list[Samples]]:
        """Play with a copy of `network` while the block runs. The list is filled when the block ends.

        The block has a core to itself, so that it is never left to finish alone while the others idle.
        """
        game, cores, workers = self.practices[0].game, torch.get_num_threads(), len(self.practices)
        threads, free_cores = max(1, cores // (workers + 1)), threading.Semaphore(cores)
        current = game.observe(self.practices[0].positions[:EXAMPLES])
        examples = np.concatenate([random_observations(game)[::4], current])
        evaluator = RuntimeEvaluator(game, network, examples, int8=True, threads=threads)

        def work(search: Search, practice: Practice) -> Samples:
            search.use(evaluator)
            return self_play(search, practice, moves, deadline, free_cores)

        parts: list[Samples] = []
        torch.set_num_threads(threads)
        try:
            with ThreadPoolExecutor(workers) as pool:
                with free_cores:
                    results = pool.map(work, self._searches, self.practices)
                    yield parts
                parts += results
        finally:
            torch.set_num_threads(cores)
