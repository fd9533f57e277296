"""Self-play on every core. Kernels and torch release the GIL, so plain threads will do."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import nn

from plylens.agents.inference import NetworkEvaluator
from plylens.agents.search.algorithms import Gumbel, Puct
from plylens.agents.search.driver import Search
from plylens.training.league import League
from plylens.training.practice import Practice
from plylens.training.replay import Samples
from plylens.training.selfplay import self_play

GAMES_A_WORKER = 256  # smaller batches waste the network


class Workers:
    """The games are split by their number alone, so results depend on neither cores nor timing."""

    def __init__(self, league: League, rng: np.random.Generator) -> None:
        game, recipe = league.game, league.recipe
        count = max(1, recipe.games // GAMES_A_WORKER) if game.compiled else 1
        sizes = [len(share) for share in np.array_split(range(recipe.games), count)]
        algorithm = Gumbel() if recipe.search == "gumbel" else Puct(noise=0.25)
        self.practices: Sequence[Practice] = [
            Practice(league, size, stream) for size, stream in zip(sizes, rng.spawn(count), strict=True)
        ]
        self._searches = [Search(game, "uniform", algorithm, recipe.simulations, size) for size in sizes]

    def play(self, network: nn.Module, moves: int, deadline: float) -> Samples:
        def work(search: Search, practice: Practice) -> Samples:
            search.use(NetworkEvaluator(practice.game, network))
            return self_play(search, practice, moves, deadline)

        cores = torch.get_num_threads()
        threads = min(cores, len(self.practices))
        try:
            with ThreadPoolExecutor(threads, initializer=_limit_torch, initargs=(cores // threads,)) as pool:
                parts = list(pool.map(work, self._searches, self.practices))
        finally:
            torch.set_num_threads(cores)
        return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def _limit_torch(threads: int) -> None:
    torch.get_num_threads()  # a thread takes the process's setting on first use, over any of its own
    torch.set_num_threads(threads)
