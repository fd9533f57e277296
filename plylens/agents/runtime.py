"""Running a network in ONNX Runtime, where search's many small calls cost far less than in torch."""

import os
from typing import Any

import numpy as np
import torch

from plylens.agents.inference import NetworkEvaluator
from plylens.agents.onnx_graph import INPUT, Unsupported, record_graph
from plylens.envs.game import Game

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or else importing it reports to its makers
import onnxruntime


class RuntimeEvaluator(NetworkEvaluator):
    """With `int8` it is faster still, and its values are off by a few hundredths.

    `examples` must then be like the observations to come. A network that cannot be recorded, or is not in
    float32 on the CPU, runs in torch.
    """

    def __init__(
        self, game: Game, network: torch.nn.Module, examples: np.ndarray, *, int8: bool = False, threads: int
    ) -> None:
        super().__init__(game, network)
        self._graph, self._threads, self._session = None, threads, None
        self._sides = np.array([1, -1], np.float32)[: game.players]
        self(examples[:2])  # a broken network is named here
        if all(each.is_cpu and each.dtype == torch.float32 for each in self.network.parameters()):
            try:
                self._graph = record_graph(self.network, examples, int8=int8)
            except Unsupported:
                return
            self._open()

    def _open(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = self._threads, 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # between calls
        self._session = onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])

    def forward(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._session is None:
            return super().forward(observations)
        logits, values = self._session.run(None, {INPUT: observations})
        return logits, values if values.ndim == 2 and values.shape[1] > 1 else values.reshape(
            -1, 1
        ) * self._sides

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_session": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._graph:
            self._open()
