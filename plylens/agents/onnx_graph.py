"""Recording a network's forward pass as an ONNX graph, with its large products in 8 bits if asked.

Self-play needs a new graph every second or so. `torch.onnx.export` and a separate quantiser take longer than
that, so the few operations that policy networks use are translated here, as they run on real examples.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

INPUT = "observations"
END = 2**62  # of any axis
MIN_WIDTH, MIN_WEIGHTS = 32, 6000  # in a smaller layer, rounding to 8 bits costs more than it saves
MAX_WEIGHT = 63  # without VNNI, x86 adds pairs of products in 16 bits, which larger weights overflow
RANGE_MARGIN = 1.1  # over the examples' activations
ELEMENTWISE = {"relu": "Relu", "tanh": "Tanh", "sigmoid": "Sigmoid", "add": "Add", "sub": "Sub", "mul": "Mul"}


class Unsupported(Exception):
    """The network does something that has no translation."""


def record_graph(network: nn.Module, examples: np.ndarray, *, int8: bool) -> bytes:
    """`examples` also set the range of each 8-bit activation."""
    with torch.inference_mode(False), torch.no_grad():  # inference mode keeps no count of changes in place
        inputs = torch.tensor(examples)
        with Recorder(network, inputs, int8) as recorder:
            results = network(inputs)
    outputs = [recorder.node("Identity", each) for each in results]
    graph = helper.make_graph(
        recorder.nodes,
        "network",
        [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["rows", *examples.shape[1:]])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        initializer=recorder.constants,
    )
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString()


class Recorder(TorchFunctionMode):
    """Each `on_` method takes the arguments of the torch function that it translates."""

    def __init__(self, network: nn.Module, examples: Tensor, int8: bool) -> None:
        super().__init__()
        self.int8, self.nodes, self.constants = int8, list[Any](), list[Any]()
        self._names = {examples: (INPUT, examples._version)}
        self._weights = {*network.parameters(), *network.buffers()}
        self._rounded: dict[str, tuple[str, np.ndarray, np.ndarray]] = {}

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        name, kwargs = func.__name__.strip("_"), kwargs or {}
        if name == "dim":
            return func(*args)
        if name in ELEMENTWISE and kwargs.keys() <= {"inplace"}:
            output = self.node(ELEMENTWISE[name], *args)
        elif translate := getattr(self, f"on_{name}", None):
            try:
                output = translate(*args, **kwargs)
            except TypeError as error:
                raise Unsupported(name) from error
        else:  # this includes reading a shape or a value, by which Python code could branch
            raise Unsupported(name)
        result = func(*args, **kwargs)
        self._names[result] = output, result._version
        return result

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names, output = [self._name(each) for each in inputs], f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _name(self, value: Any) -> str:
        """Name an input: an earlier result, or else a new constant."""
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, Tensor):
            if value in self._names:
                name, version = self._names[value]
                if version != value._version:
                    raise Unsupported("a change made through a view")
                return name
            if value not in self._weights:  # TorchScript, for one, computes out of sight
                raise Unsupported("a tensor of unknown origin")
            value = value.detach().float().numpy()
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def on_linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> str:
        if x.ndim != 2:
            raise Unsupported("linear")
        if not self._quantises(weight):
            return self.node("Gemm", x, weight, bias, transB=1)
        (rounded, step, zero), (weights, steps) = self._round(x), _round_weights(weight)
        inputs = rounded, weights.T, step, steps, zero, None, bias
        return self.node("MatMulIntegerToFloat", *inputs, domain="com.microsoft")

    def on_conv2d(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        stride: Any,
        pads: Any,
        dilation: Any,
        groups: int,
    ) -> str:
        if isinstance(pads, str):
            raise Unsupported("padding by name")
        layout = {"strides": [*stride], "pads": [*pads] * 2, "dilations": [*dilation], "group": groups}
        if not self._quantises(weight):
            return self.node("Conv", x, weight, bias, **layout)
        (rounded, step, zero), (weights, steps) = self._round(x), _round_weights(weight)
        offsets = None if bias is None else (bias.detach().numpy() / (step * steps)).round().astype(np.int32)
        grid = _grid(torch.conv2d(x, weight, bias, stride, pads, dilation, groups))
        inputs = rounded, step, zero, weights, steps, np.zeros(len(steps), np.int8), *grid, offsets
        return self.node("DequantizeLinear", self.node("QLinearConv", *inputs, **layout), *grid)

    def on_layer_norm(self, x: Tensor, shape: Sequence[int], weight: Any, bias: Any, eps: float) -> str:
        scale = np.ones(shape, np.float32) if weight is None else weight
        return self.node("LayerNormalization", x, scale, bias, axis=-len(shape), epsilon=eps)

    def on_batch_norm(
        self,
        x: Tensor,
        mean: Any,
        variance: Any,
        weight: Any,
        bias: Any,
        training: bool,
        momentum: Any,
        eps: float,
    ) -> str:
        if training or weight is None:
            raise Unsupported("batch_norm")
        return self.node("BatchNormalization", x, weight, bias, mean, variance, epsilon=eps)

    def on_dropout(self, x: Tensor, p: float, training: bool, inplace: bool) -> str:
        if training:
            raise Unsupported("dropout")
        return self._name(x)

    def on_flatten(self, x: Tensor, start: int, end: int = -1) -> str:
        if (start, end) != (1, -1):
            raise Unsupported("flatten")
        return self.node("Flatten", x)

    def on_movedim(self, x: Tensor, source: int, destination: int) -> str:
        order = list(range(x.ndim))
        order.insert(destination % x.ndim, order.pop(source))
        return self.node("Transpose", x, perm=order)

    def on_getitem(self, x: Tensor, index: Any) -> str:
        parts = index if isinstance(index, tuple) else (index,)
        bounds, dropped = [], []
        for axis, part in enumerate(parts):
            if type(part) is int:
                bounds.append((part, part + 1 or END))
                dropped.append(axis)
            elif isinstance(part, slice) and part.step is None:
                bounds.append((part.start or 0, END if part.stop is None else part.stop))
            else:
                raise Unsupported("indexing")
        piece = self.node("Slice", x, *np.array(bounds).T)
        return self.node("Squeeze", piece, np.array(dropped)) if dropped else piece

    def on_contiguous(self, x: Tensor, memory_format: Any = None) -> str:
        return self._name(x)

    def _quantises(self, weight: Tensor) -> bool:
        return self.int8 and min(weight.shape[:2]) >= MIN_WIDTH and weight.numel() >= MIN_WEIGHTS

    def _round(self, x: Tensor) -> tuple[str, np.ndarray, np.ndarray]:
        if (name := self._name(x)) not in self._rounded:
            grid = _grid(x)
            self._rounded[name] = self.node("QuantizeLinear", name, *grid), *grid
        return self._rounded[name]


def _grid(activations: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Return the step and the zero point of 256 levels that cover `activations`, and zero exactly."""
    low, high = min(float(activations.min()), 0.0), max(float(activations.max()), 0.0)
    step = RANGE_MARGIN * max(high - low, 1e-3) / 255
    return np.array(step, np.float32), np.array(round(-RANGE_MARGIN * low / step), np.uint8)


def _round_weights(weight: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Return whole numbers, and the step of each output."""
    rows = weight.detach().flatten(1).numpy()
    steps = np.maximum(np.abs(rows).max(axis=1), 1e-3) / MAX_WEIGHT
    return (rows / steps[:, None]).round().astype(np.int8).reshape(weight.shape), steps
