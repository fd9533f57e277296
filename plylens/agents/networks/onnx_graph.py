"""Recording a network's forward pass as an ONNX graph, with its large products in 8 bits if asked.

Self-play needs a new graph every second or so. `torch.onnx.export` and a separate quantiser take longer than
that, so the few operations that policy networks use are translated here, as they run on real examples.

ONNX Runtime may crash on a graph that it does not expect, so only a narrow kind is made: every value is
float32 and has one row an observation, no row depends on another, and all weights are constants.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from plylens.agents.networks.architectures import by_name

INPUT = "observations"
END = 2**62  # of any axis
MIN_WIDTH, MIN_WEIGHTS = 32, 6000  # in a smaller layer, rounding to 8 bits costs more than it saves
MAX_WEIGHT = 63  # without VNNI, x86 adds pairs of products in 16 bits, which larger weights overflow
RANGE_MARGIN = 1.1  # over the examples' activations
UNARY = {"relu": "Relu", "tanh": "Tanh", "sigmoid": "Sigmoid"}
BINARY = {"add": "Add", "sub": "Sub", "mul": "Mul"}
FOLDED = {*UNARY, *BINARY, "getitem", "flatten", "movedim", "contiguous"}  # on constants, torch computes them


class Unsupported(Exception):
    """The network does something that has no translation."""


def record_graph(network: nn.Module, examples: np.ndarray, *, int8: bool) -> bytes:
    """`examples` also set the range of each 8-bit activation."""
    with torch.inference_mode(False), torch.no_grad():  # inference mode keeps no count of changes in place
        inputs, before = torch.tensor(examples), _attributes(network)
        with Recorder(network, inputs, int8) as recorder:
            results = by_name(network(inputs))
    _require(not recorder.failed, "a network that catches errors")
    _require(_is_unchanged(network, before), "a network that changes as it runs")
    outputs = [recorder.node("Identity", recorder.activation(results[name])) for name in ("logits", "value")]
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
        self.int8, self.nodes, self.constants, self.failed = int8, list[Any](), list[Any](), False
        self._activations = {examples: (INPUT, examples._version)}
        self._weights = {each: each._version for each in (*network.parameters(), *network.buffers())}
        self._rounded: dict[str, tuple[str, np.ndarray, np.ndarray]] = {}
        # 256 levels cannot tell 1,001 chips from 1,002, so such numbers reach their first layer unrounded.
        self._unrounded = set() if torch.equal(examples, examples.sign()) else {INPUT}

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        try:
            return self._record(func, args, kwargs or {})
        except Exception:
            self.failed = True
            raise

    def _record(self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        name = func.__name__.strip("_")
        if name == "dim":
            return func(*args)
        tensors = [each for each in (*args, *kwargs.values()) if isinstance(each, Tensor)]
        if name in FOLDED and all(map(self._is_constant, tensors)):
            result = func(*args, **kwargs)
            self._weights[result] = result._version
            return result
        output = self._translate(name, args, kwargs)  # first, since the call may work in place
        result = func(*args, **kwargs)
        _require(result.dtype == torch.float32 and result.numel() > 0, "an empty result, or another type")
        self._activations[result] = output, result._version
        return result

    def _translate(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
        if name in UNARY and len(args) == 1 and kwargs.keys() <= {"inplace"}:
            return self.node(UNARY[name], self.activation(args[0]))
        if name in BINARY and len(args) == 2 and not kwargs:
            return self._broadcast(BINARY[name], args)
        # This also refuses reading a shape or a value, by which Python code could branch.
        _require(hasattr(self, f"on_{name}"), name)
        try:
            return getattr(self, f"on_{name}")(*args, **kwargs)
        except TypeError as error:
            raise Unsupported(name) from error

    def node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Inputs are earlier results or new constants. ONNX Runtime crashes on some that are left out."""
        names = [each if isinstance(each, str) else self._add_constant(each) for each in inputs]
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        if operator not in ("Gemm", "Conv") and self._unrounded.intersection(names):
            self._unrounded.add(output)
        return output

    def _add_constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def activation(self, x: Tensor) -> str:
        """Name a tensor that was computed from the observations."""
        # TorchScript, for one, computes out of sight.
        _require(x in self._activations, "a constant, or a tensor of unknown origin")
        name, version = self._activations[x]
        _require(version == x._version, "a change made through a view")
        return name

    def _is_constant(self, tensor: Tensor) -> bool:
        return self._weights.get(tensor) == tensor._version

    def _constant(self, value: Tensor | float) -> np.ndarray:
        if not isinstance(value, Tensor):
            return np.array(float(value), np.float32)
        _require(self._is_constant(value), "weights that are not constant")
        return value.detach().float().numpy()

    def _weights_or(self, default: float, weights: Tensor | None, shape: Sequence[int]) -> np.ndarray:
        array = np.full(shape, default, np.float32) if weights is None else self._constant(weights)
        _require(array.shape == tuple(shape), "weights that are broadcast")
        return array

    def _broadcast(self, operator: str, operands: Sequence[Any]) -> str:
        axes = max(getattr(each, "ndim", 0) for each in operands)
        inputs: list[str | np.ndarray] = []
        for each in operands:
            if isinstance(each, Tensor) and each in self._activations:
                _require(each.ndim == axes, "rows that are broadcast to another axis")
                inputs.append(self.activation(each))
            else:
                inputs.append(constant := self._constant(each))
                _require(constant.ndim < axes or len(constant) == 1, "a constant for each row")
        return self.node(operator, *inputs)

    def on_linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> str:
        _require(x.ndim == weight.ndim == 2, "linear")
        matrix, offsets = self._constant(weight), self._weights_or(0, bias, weight.shape[:1])
        if not self._quantises(x, matrix):
            return self.node("Gemm", self.activation(x), matrix, offsets, transB=1)
        (rounded, step, zero), (weights, steps) = self._round(x), _round_weights(matrix)
        inputs = rounded, weights.T, step, steps, zero, "", offsets  # the weights have no zero point
        return self.node("MatMulIntegerToFloat", *inputs, domain="com.microsoft")

    def on_conv2d(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
    ) -> str:
        _require(x.ndim == 4 and not isinstance(padding, str), "conv2d")
        kernel, offsets = self._constant(weight), self._weights_or(0, bias, weight.shape[:1])
        strides, pads, dilations = (np.broadcast_to(each, 2).tolist() for each in (stride, padding, dilation))
        layout = {"strides": strides, "pads": pads * 2, "dilations": dilations, "group": groups}
        if not self._quantises(x, kernel):
            return self.node("Conv", self.activation(x), kernel, offsets, **layout)
        (rounded, step, zero), (weights, steps) = self._round(x), _round_weights(kernel)
        offsets = (offsets / (step * steps)).round()
        _require(np.abs(offsets).max() < 2**30, "a bias beyond 32 bits")
        grid = _grid(torch.conv2d(x, weight, bias, stride, padding, dilation, groups))
        zeros = np.zeros(len(steps), np.int8)
        inputs = rounded, step, zero, weights, steps, zeros, *grid, offsets.astype(np.int32)
        return self.node("DequantizeLinear", self.node("QLinearConv", *inputs, **layout), *grid)

    def on_layer_norm(
        self, x: Tensor, shape: Sequence[int], weight: Any = None, bias: Any = None, eps: float = 1e-5
    ) -> str:
        _require(len(shape) < x.ndim, "normalising across rows")
        inputs = self.activation(x), self._weights_or(1, weight, shape), self._weights_or(0, bias, shape)
        return self.node("LayerNormalization", *inputs, axis=-len(shape), epsilon=float(eps))

    def on_batch_norm(
        self,
        x: Tensor,
        mean: Tensor,
        variance: Tensor,
        weight: Tensor | None,
        bias: Tensor | None,
        training: bool,
        momentum: Any,
        eps: float,
    ) -> str:
        _require(not training, "normalising across rows")
        defaults = (1, weight), (0, bias), (0, mean), (1, variance)
        inputs = [self._weights_or(default, each, x.shape[1:2]) for default, each in defaults]
        return self.node("BatchNormalization", self.activation(x), *inputs, epsilon=float(eps))

    def on_dropout(self, x: Tensor, p: float, training: bool, inplace: bool) -> str:
        _require(not training, "dropout")
        return self.activation(x)

    def on_flatten(self, x: Tensor, start_dim: int = 0, end_dim: int = -1) -> str:
        _require((start_dim % x.ndim, end_dim % x.ndim) == (1, x.ndim - 1), "flatten")
        return self.node("Flatten", self.activation(x))

    def on_unflatten(self, x: Tensor, dim: int, sizes: Sequence[int]) -> str:
        _require((x.ndim, dim) == (2, 1), "unflatten")
        return self.node("Reshape", self.activation(x), np.array([0, *sizes]))

    def on_movedim(self, x: Tensor, source: int, destination: int) -> str:
        order = list(range(x.ndim))
        order.insert(destination % x.ndim, order.pop(source))
        _require(order[0] == 0, "moving the rows' axis")
        return self.node("Transpose", self.activation(x), perm=order)

    def on_getitem(self, x: Tensor, index: Any) -> str:
        parts = index if isinstance(index, tuple) else (index,)
        bounds = [_bounds(part) for part in parts]
        _require(bounds[:1] == [(0, END)], "picking rows")
        dropped = [axis for axis, part in enumerate(parts) if type(part) is int]
        piece = self.node("Slice", self.activation(x), *np.array(bounds, np.int64).T)
        return self.node("Squeeze", piece, np.array(dropped, np.int64)) if dropped else piece

    def on_contiguous(self, x: Tensor, memory_format: Any = None) -> str:
        return self.activation(x)

    def _quantises(self, x: Tensor, weight: np.ndarray) -> bool:
        large = min(weight.shape[:2]) >= MIN_WIDTH and weight.size >= MIN_WEIGHTS
        return self.int8 and large and self.activation(x) not in self._unrounded

    def _round(self, x: Tensor) -> tuple[str, np.ndarray, np.ndarray]:
        if (name := self.activation(x)) not in self._rounded:
            grid = _grid(x)
            self._rounded[name] = self.node("QuantizeLinear", name, *grid), *grid
        return self._rounded[name]


def _require(condition: object, what: str) -> None:
    if not condition:
        raise Unsupported(what)


def _attributes(network: nn.Module) -> list[tuple[object, int]]:
    """What the modules hold, and what their containers hold, with each tensor's count of changes in place."""
    found: list[object] = []
    for module in network.modules():
        for value in vars(module).values():
            found.append(value)
            if isinstance(value, dict | list | set | deque):
                found.extend(value.values() if isinstance(value, dict) else value)
    return [(each, each._version if isinstance(each, Tensor) else 0) for each in found]


def _is_unchanged(network: nn.Module, before: list[tuple[object, int]]) -> bool:
    old, new = ([(id(each), version) for each, version in found] for found in (before, _attributes(network)))
    return old == new


def _bounds(part: object) -> tuple[int, int]:
    if type(part) is int:
        return part, part + 1 or END
    if not isinstance(part, slice) or part.step is not None:
        raise Unsupported("indexing")
    start, stop = 0 if part.start is None else part.start, END if part.stop is None else part.stop
    _require(isinstance(start, Integral) and isinstance(stop, Integral), "a bound that is computed")
    return start, stop


def _grid(activations: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Return the step and the zero point of 256 levels that cover `activations`, and zero exactly."""
    low, high = min(float(activations.min()), 0.0), max(float(activations.max()), 0.0)
    step = RANGE_MARGIN * max(high - low, 1e-3) / 255
    return np.array(step, np.float32), np.array(round(-RANGE_MARGIN * low / step), np.uint8)


def _round_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whole numbers, and the step of each output."""
    rows = weight.reshape(len(weight), -1)
    steps = np.maximum(np.abs(rows).max(axis=1), 1e-3) / MAX_WEIGHT
    return (rows / steps[:, None]).round().astype(np.int8).reshape(weight.shape), steps
