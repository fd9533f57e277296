"""Self-play on every core. Kernels and torch release the GIL, so plain threads will do."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import nn

from plylens.agents.inference import NetworkEvaluator
from plylens.agents.search.algorithms import Algorithm
from plylens.envs.game import Game
from plylens.training.replay import Samples
from plylens.training.selfplay import SelfPlay

MIN_GAMES_A_THREAD = 128  # smaller batches waste the network


class Workers:
    def __init__(
        self, game: Game, algorithm: Algorithm, simulations: int, games: int, rng: np.random.Generator
    ) -> None:
        threads = max(1, min(torch.get_num_threads(), games // MIN_GAMES_A_THREAD)) if game.compiled else 1
        self.game = game
        self._players = [
            SelfPlay(game, "uniform", algorithm, simulations, len(share), stream)
            for share, stream in zip(np.array_split(range(games), threads), rng.spawn(threads), strict=True)
        ]

    @property
    def games_finished(self) -> int:
        return sum(player.games_finished for player in self._players)

    def play(self, network: nn.Module, moves: int, deadline: float) -> Samples:
        """Play `moves` moves in every game. The result does not depend on the threads' timing."""
        for player in self._players:
            player.search.use(NetworkEvaluator(self.game, network))
        cores, threads = torch.get_num_threads(), len(self._players)
        try:
            with ThreadPoolExecutor(threads, initializer=_limit_torch, initargs=(cores // threads,)) as pool:
                parts = list(pool.map(lambda player: player.play(moves, deadline), self._players))
        finally:
            torch.set_num_threads(cores)
        return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def _limit_torch(threads: int) -> None:
    torch.get_num_threads()  # a thread takes the process's setting on first use, over any of its own
    torch.set_num_threads(threads)
