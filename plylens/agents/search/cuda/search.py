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
from plylens.agents.search.binding import with_policy
from plylens.agents.search.cache import Batch, Cache
from plylens.agents.search.cuda.buffers import DeviceBuffers
from plylens.agents.search.driver import Search
from plylens.agents.search.policies import SearchPolicy
from plylens.agents.search.result import SearchResult, new_result, summarise_tree
from plylens.agents.search.simulation import States, simulate, take_evaluation
from plylens.agents.search.steps import Params
from plylens.agents.search.tree import Trees, can_simulate
from plylens.envs.chance import STREAM
from plylens.envs.compiler.bindings import bind
from plylens.envs.compiler.cuda import CudaCompiler
from plylens.envs.game import Game
from plylens.errors import PlylensError

SIMULATED = bool(numba.config.ENABLE_CUDASIM)
BLOCK = 32  # threads: trees branch apart and wait on memory, so small blocks over many processors do best


def advance_trees(trees: Trees, params: Params, states: States, batch: Batch, cache: Cache) -> None:
    row = cuda.grid(1)
    if row < len(trees.status):
        take_evaluation(trees, params, batch, row)
        if can_simulate(trees, row, params.simulations):
            simulate(trees, params, states, batch, cache, row, row)


def summarise_trees(trees: Trees, params: Params, result: SearchResult) -> None:
    row = cuda.grid(1)
    if row < len(trees.status):
        summarise_tree(trees, params, result, row)


class GpuSearch(Search):
    """Searches exactly `rows` positions, on the device of the evaluator's network.

    The network's weights may be changed in place between searches.
    """

    _fixed_memory = True  # it cannot move once it is captured

    def __init__(
        self, game: Game, evaluator: NetworkEvaluator, policy: SearchPolicy, simulations: int, rows: int
    ) -> None:
        super().__init__(game, evaluator, policy, simulations, rows, cache=False)
        self._states = self._states._replace(roots=np.zeros(rows, game.dtype), rngs=np.zeros(rows, STREAM))
        self._result = new_result(rows, game.moves, game.players)
        self._buffers, self._predict = DeviceBuffers(evaluator.device), evaluator.predict
        self._stream = None if SIMULATED else torch.cuda.Stream()  # beside a learner's
        with torch.cuda.stream(self._stream):
            self._advance = self._launcher(advance_trees, self._states, self._batch, self._cache)
            self._summarise = self._launcher(summarise_trees, self._result)
            self._buffers.send(self._params.settings, self._trees.blank_edge)
            self._buffers.send(self._states.salts, self._batch.salts)
            self._step = self._captured(self._take_step)

    def _search(self, roots: np.ndarray, rngs: np.ndarray) -> SearchResult:
        trees, states, result, buffers = self._trees, self._states, self._result, self._buffers
        states.roots[:], states.rngs[:] = roots, rngs
        tree.reset(trees)
        with torch.cuda.stream(self._stream):
            buffers.send(states.roots, states.rngs, self._params.noise, trees.status, trees.buckets)
            buffers.send(trees.root_totals, *result)
            self._finish_trees()
            self._summarise()
            found = SearchResult(*map(buffers.fetch, result))
        if not np.isfinite(found.returns).all() or not np.isfinite(found.policy).all():
            raise PlylensError(NOT_FINITE)
        return found

    def _finish_trees(self) -> None:
        for _ in range(self._params.simulations + 1):  # the first evaluates the root
            self._step()
        for _ in range(tree.PROOF_SIMULATIONS):
            self._step()
            self._trees.status[:] = self._buffers.fetch(self._trees.status)
            if not self._unfinished(len(self._trees.status)):
                return
        raise PlylensError(f"{self.game} or {self.policy} failed on the GPU. A search on the CPU says where.")

    def _take_step(self) -> None:
        self._advance()
        evaluations = self._predict(self._buffers.for_torch(self._batch.observations))
        self._buffers.for_torch(self._batch.evaluations).copy_(evaluations)

    def _launcher(self, kernel: Callable[..., None], *others: Any) -> Callable[[], None]:
        arguments = self._buffers.for_kernels((self._trees, self._params, *others))
        stream = cuda.external_stream(self._stream.cuda_stream) if self._stream else 0
        blocks = -(-len(self._trees.status) // BLOCK)
        kind: type = type(self.policy)
        specialised: Any = compiler_for(self.game).specialise(with_policy(kernel, kind))
        specialised = copy(specialised) if SIMULATED else specialised  # the simulator keeps the grid in it
        with warnings.catch_warnings(action="ignore"):  # of grids too small to fill the GPU
            return partial(specialised[blocks, BLOCK, stream], *arguments)

    def _captured(self, step: Callable[[], None]) -> Callable[[], None]:
        if self._stream is None:
            return step
        tree.reset(self._trees)
        self._trees.status["solved"] = True  # so that these steps compile and warm up, and change nothing
        self._buffers.send(self._trees.status)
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
