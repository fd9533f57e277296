"""Running a network in ONNX Runtime, where search's many small calls cost far less than in torch."""

import os
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from plylens.agents.inference import NetworkEvaluator
from plylens.agents.onnx_graph import INPUT, Unsupported, record_graph
from plylens.envs.game import Game

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or else importing it reports to its makers
import onnxruntime

MAX_INT8_ERROR = 0.2  # as a share of the outputs' size


class RuntimeEvaluator(NetworkEvaluator):
    """A network that cannot be recorded, or is not in float32 on the CPU, stays in torch.

    `int8` is faster still, and puts values off by a few hundredths. It needs `examples` that are like the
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
        self._sides = np.array([1, -1], np.float32)[: game.players]
        exact = self(examples)  # a broken network is named here
        if all(each.is_cpu and each.dtype == torch.float32 for each in self.network.parameters()):
            with suppress(Unsupported):
                self._open(record_graph(self.network, examples, int8=int8))
                if int8 and not all(map(_is_close, self(examples), exact)):
                    self._open(record_graph(self.network, examples, int8=False))

    def _open(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = self._threads, 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # between calls
        self._graph, self._session = (
            graph,
            onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]),
        )

    def forward(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._session is None:
            return super().forward(observations)
        logits, values = self._session.run(None, {INPUT: observations})
        return logits, values.reshape(-1, 1) * self._sides if values.size == len(logits) else values

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_session": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._threads = min(self._threads, torch.get_num_threads())  # this process may have fewer cores
        if self._graph:
            self._open(self._graph)


def _is_close(rounded: np.ndarray, exact: np.ndarray) -> bool:
    return bool(np.abs(rounded - exact).sum() <= MAX_INT8_ERROR * np.abs(exact).sum())
