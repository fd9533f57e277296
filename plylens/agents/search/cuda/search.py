"""The same search on an NVIDIA GPU: one thread a tree, and one network call for all their leaves.

A step finishes each tree's last simulation, begins its next, and asks the network. It is captured in a CUDA
graph, so that a whole search is a few launches and never leaves the GPU.
"""

import warnings
from collections.abc import Callable
from copy import copy
from functools import lru_cache, partial
from typing import Any

import numba
import numpy as np
import torch
from numba import cuda

from plylens.agents.networks.inference import NOT_FINITE, NetworkEvaluator
from plylens.agents.search import tree
from plylens.agents.search.cache import Batch, Cache
from plylens.agents.search.cuda.buffers import Mirror
from plylens.agents.search.driver import Search
from plylens.agents.search.policies import SearchPolicy
from plylens.agents.search.result import Summary, new_summary, summarise_tree
from plylens.agents.search.selection import Plan
from plylens.agents.search.simulation import Games, can_go_on, simulate, take_answer
from plylens.agents.search.tree import Forest
from plylens.envs.chance import STREAM
from plylens.envs.compiler.bindings import bind
from plylens.envs.compiler.cuda import CudaCompiler
from plylens.envs.game import Game
from plylens.errors import PlylensError

SIMULATED = bool(numba.config.ENABLE_CUDASIM)
BLOCK = 32  # threads: trees branch apart and wait on memory, so small blocks over many processors do best
SPARE_STEPS = 8  # in which a root that is proven at the last moment plays its proof


def advance_trees(forest: Forest, plan: Plan, games: Games, batch: Batch, cache: Cache) -> None:
    row = cuda.grid(1)
    if row < len(forest.trees):
        take_answer(forest, plan, batch, row)
        if can_go_on(forest, plan, row):
            simulate(forest, plan, games, batch, cache, row, row)


def summarise_trees(forest: Forest, plan: Plan, summary: Summary) -> None:
    row = cuda.grid(1)
    if row < len(forest.trees):
        summarise_tree(forest, plan, summary, row)


class GpuSearch(Search):
    """Searches exactly `rows` positions, on the device of the evaluator's network.

    The network's weights may be changed in place between searches.
    """

    def __init__(
        self, game: Game, evaluator: NetworkEvaluator, policy: SearchPolicy, simulations: int, rows: int
    ) -> None:
        super().__init__(game, evaluator, policy, simulations, rows, cache=False)
        # Memory cannot move once it is captured, so the trees get all that they could need.
        self._forest = tree.plant(rows, simulations, game.moves, game.players, spare=SPARE_STEPS)
        self._games = self._games._replace(roots=np.zeros(rows, game.dtype), rngs=np.zeros(rows, STREAM))
        self._summary = new_summary(rows, game.moves, game.players)
        self._mirror, self._predict = Mirror(evaluator.device), evaluator.predict
        self._stream = None if SIMULATED else torch.cuda.Stream()  # beside a learner's
        with torch.cuda.stream(self._stream):
            self._advance = self._launcher(advance_trees, self._games, self._batch, self._cache)
            self._summarise = self._launcher(summarise_trees, self._summary)
            self._mirror.send(self._plan.halving, self._games.salts, self._batch.salts)
            self._step = self._captured(self._take_step)

    def _search(self, roots: np.ndarray, rngs: np.ndarray) -> Summary:
        forest, games, summary, mirror = self._forest, self._games, self._summary, self._mirror
        games.roots[:], games.rngs[:] = roots, rngs
        tree.reset(forest)
        with torch.cuda.stream(self._stream):
            mirror.send(games.roots, games.rngs, self._plan.noise, forest.trees, forest.buckets)
            mirror.send(forest.root_totals, *summary)
            self._finish_trees()
            self._summarise()
            found = Summary(*map(np.empty_like, summary))
            for result, array in zip(found, summary, strict=True):
                mirror.fetch(array, into=result)
        if not np.isfinite(found.returns).all() or not np.isfinite(found.policy).all():
            raise PlylensError(NOT_FINITE)
        return found

    def _finish_trees(self) -> None:
        for _ in range(self._plan.simulations + 1):  # the first evaluates the root
            self._step()
        for _ in range(SPARE_STEPS):
            self._step()
            self._mirror.fetch(self._forest.trees, into=self._forest.trees)
            if not self._unfinished(len(self._forest.trees)):
                return
        raise PlylensError(f"The rules of {self.game} failed on the GPU. `plylens check` may find the line.")

    def _take_step(self) -> None:
        self._advance()
        answers = self._predict(self._mirror.for_torch(self._batch.observations))
        self._mirror.for_torch(self._batch.answers).copy_(answers)

    def _launcher(self, kernel: Callable[..., None], *others: Any) -> Callable[[], None]:
        arguments = self._mirror.for_kernels((self._forest, self._plan, *others))
        stream = cuda.external_stream(self._stream.cuda_stream) if self._stream else 0
        blocks = -(-len(self._forest.trees) // BLOCK)
        specialised: Any = compiler_for(self.game).specialise(kernel)
        specialised = copy(specialised) if SIMULATED else specialised  # the simulator keeps the grid in it
        with warnings.catch_warnings(action="ignore"):  # of grids too small to fill the GPU
            return partial(specialised[blocks, BLOCK, stream], *arguments)

    def _captured(self, step: Callable[[], None]) -> Callable[[], None]:
        if self._stream is None:
            return step
        tree.reset(self._forest)
        self._forest.trees["solved"] = True  # so that these steps compile and warm up, and change nothing
        self._mirror.send(self._forest.trees)
        torch.cuda.synchronize()
        for _ in range(3):
            step()
        if _waits_for_results(step):  # as a network that branches on its data does
            return step
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self._stream):
            step()
        return graph.replay


def _waits_for_results(step: Callable[[], None]) -> bool:
    """Such a step cannot be captured, and a capture that fails leaves torch in a bad state."""
    with warnings.catch_warnings(record=True, action="always") as heard:
        torch.cuda.set_sync_debug_mode("warn")
        try:
            step()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return any("called a synchronizing" in str(each.message) for each in heard)


@lru_cache(maxsize=8)
def compiler_for(game: Game) -> CudaCompiler:
    return CudaCompiler(bind(game.rules), compile=True)
