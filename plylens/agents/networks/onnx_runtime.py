"""Running a network in ONNX Runtime, where search's many small calls cost far less than in torch."""

import ctypes
import os
from typing import Any
from weakref import WeakSet

import numpy as np
import torch

from plylens.agents.networks.inference import NetworkEvaluator, is_roughly
from plylens.agents.networks.onnx_graph import INPUT, Unsupported, record_graph
from plylens.agents.networks.threads import usable_cores
from plylens.envs.game import Game

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or else importing it reports to its makers
import onnxruntime

MAX_INT8_ERROR = 0.2  # as a share of the outputs' size
MAX_FLOAT_ERROR = 2e-4  # of any one output, both absolute and relative
FLOAT_EXAMPLES = 32


class RuntimeEvaluator(NetworkEvaluator):
    """A network stays in torch unless it is in float32 on the CPU, and its graph matches it on `examples`.

    `int8` is faster still, and puts values off by a few hundredths. It needs examples that are like the
    observations to come, and is given up if it does badly on them.
    """

    def __init__(
        self,
        game: Game,
        network: torch.nn.Module,
        examples: np.ndarray,
        *,
        int8: bool = False,
        threads: int,
        device: torch.device | None = None,
    ) -> None:
        super().__init__(game, network, device=device)
        self._graph, self._threads = b"", threads
        self._session: Any = None
        _EVALUATORS.add(self)
        self._sides = np.array([1, -1], np.float32)[: game.players]
        self(few := examples[:: -(-len(examples) // FLOAT_EXAMPLES)])  # a broken network is named here
        if all(each.is_cpu and each.dtype == torch.float32 for each in self.network.parameters()):
            # 32 bits come first, since the error that 8 bits are allowed would hide a wrong translation.
            translated = self._translate(few, int8=False)
            if translated and int8:
                self._translate(examples, int8=True)

    def _translate(self, examples: np.ndarray, *, int8: bool) -> bool:
        """Switch to a new graph if it agrees with torch."""
        before = self._graph, self._session
        try:
            graph = record_graph(self.network, examples, int8=int8)
            if graph != self._graph:  # small layers stay in 32 bits
                self._open(graph)
                self._verify(examples, int8=int8)
        except Exception:  # torch, ONNX, its runtime and the network each have errors of their own
            self._graph, self._session = before
            return False
        return True

    def _verify(self, examples: np.ndarray, *, int8: bool) -> None:
        exact = super().forward(examples)
        for rows in [slice(None)] if int8 else [slice(None), slice(-1, None), slice(3)]:
            for found, expected in zip(self.forward(examples[rows]), exact, strict=True):
                if found.shape != expected[rows].shape or not _agrees(found, expected[rows], int8=int8):
                    raise Unsupported("answers that differ from torch's")

    def _open(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = self._threads, 4
        options.add_session_config_entry("session.force_spinning_stop", "1")  # between calls
        self._graph, self._session = (
            graph,
            onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]),
        )

    def forward(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._graph:
            return super().forward(observations)
        if self._session is None:  # in another process
            self._open(self._graph)
        logits, values = self._session.run(None, {INPUT: observations})
        return logits, values.reshape(-1, 1) * self._sides if values.size == len(logits) else values

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_session": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._threads = min(self._threads, usable_cores())  # this process may have fewer
        _EVALUATORS.add(self)

    def _forget_threads(self) -> None:
        """A forked child has none of a session's threads, and would wait for them for ever to close it."""
        if self._session is not None and self._threads > 1:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
            self._session = None
        self._threads = 1


def _forget_all_threads() -> None:
    for evaluator in _EVALUATORS:
        evaluator._forget_threads()


_EVALUATORS: WeakSet[RuntimeEvaluator] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_all_threads)


def _agrees(found: np.ndarray, exact: np.ndarray, *, int8: bool) -> bool:
    if int8:
        return is_roughly(found, exact, MAX_INT8_ERROR)
    return np.allclose(found, exact, rtol=MAX_FLOAT_ERROR, atol=MAX_FLOAT_ERROR)
