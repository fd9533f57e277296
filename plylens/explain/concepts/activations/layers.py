"""Reading, differentiating and replacing what any torch module computes at a layer."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from copy import copy
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from plylens.agents.networks.devices import differentiable
from plylens.envs.validation.structure import MAX_PLAYERS
from plylens.errors import PlylensError, check_count, unknown
from plylens.explain.concepts.activations.inputs import Inputs
from plylens.explain.targets.models import call_module, evaluating, heads

Edit: TypeAlias = Callable[[Tensor], Tensor | None]
"""Sees a layer's output, and may return another in its place."""

BATCH_SIZE = 1024
MAX_BATCH_VALUES = 2**23  # in any one layer
MAX_HIDDEN = 32
TRIAL_ROWS = 3  # seldom the length of another axis


class _Call(NamedTuple):
    module: str
    number: int
    """From 1, among the module's calls."""
    shape: tuple[int, ...]
    passed_through: bool = False
    """The next call returns this very output, as a container does with its last part's."""


class Layers:
    """A module, run in batches. Its weights, buffers and mode stay as they were.

    A layer is a submodule's name. One that is called several times is `name:1`, `name:2` and so on.
    """

    def __init__(self, model: nn.Module, example: np.ndarray, batch_size: int = BATCH_SIZE) -> None:
        if not isinstance(model, nn.Module):
            raise PlylensError(f"Concepts need the layers of a torch module, not a {type(model).__name__}.")
        check_count("batch_size", batch_size, 1, 2**20)
        self.model, self._modules = model, dict(model.named_modules())
        self._convolves_lines = any(isinstance(each, nn.Conv1d) for each in model.modules())
        self._trial, calls = self._trace(np.repeat(example[None], min(TRIAL_ROWS, batch_size), axis=0))
        if not calls:
            raise PlylensError(
                "The model has no layers: no submodule returns a tensor with one row an input."
            )
        again = {call.module for call in calls if call.number > 1}
        named = {
            f"{call.module}:{call.number}" if call.module in again else call.module: call for call in calls
        }
        self._names = {(call.module, call.number): name for name, call in named.items()}
        self._repeats = {name for name, call in named.items() if call.passed_through}
        self.shapes = {name: call.shape for name, call in named.items()}
        """Of one input's activations, for each layer in the order in which they finish."""
        widest = max(1, *map(math.prod, self.shapes.values()))
        self.batch_size = max(1, min(batch_size, MAX_BATCH_VALUES // widest))

    def hidden(self, most: int = MAX_HIDDEN) -> list[str]:
        """The layers that are worth a look: after the first weights, before the heads, and not too many."""
        names = list(self.shapes)
        learned = [next(self._modules[name].parameters(), None) is not None for name, _ in self._names]
        outputs = {math.prod(each.shape[1:]) for each in _tensors(self._trial).values()}
        inner = names[learned.index(True) if any(learned) else 0 :]
        while inner and math.prod(self.shapes[inner[-1]]) in outputs:
            head = inner.pop()
            inner = [name for name in inner if not name.startswith(f"{head}.")] or inner
        inner = inner or names[:-1] or names
        inner = [name for name in inner if name not in self._repeats or name == inner[-1]]
        depths = sorted(name.count(".") for name in inner)
        deepest = max(depths[0], depths[most] - 1) if len(inner) > most else depths[-1]
        shallow = [name for name in inner if name.count(".") <= deepest]
        return shallow[:: -math.ceil(len(shallow) / most)][::-1]

    def check(self, layer: str) -> None:
        if layer in self.shapes:
            return
        if calls := [each for (name, _), each in self._names.items() if name == layer]:
            raise PlylensError(f"The layer {layer} is called {len(calls)} times. Name {' or '.join(calls)}.")
        raise unknown("layer", str(layer), self.shapes, most=len(self.shapes))

    def run(self, batch: np.ndarray, edits: Mapping[str, Edit], *, grad: bool = False) -> "Outputs":
        for layer in edits:
            self.check(layer)

        def edit(name: str, call: int, output: Tensor) -> Tensor | None:
            layer = self._names.get((name, call), "")
            return edits[layer](output) if layer in edits else None

        watched = {name for (name, _), layer in self._names.items() if layer in edits}
        return Outputs(self._run(batch, list(watched), edit, grad=grad))

    def read(self, batch: np.ndarray, readers: Mapping[str, Callable[[Tensor], Any]]) -> dict[str, Any]:
        """Return what each layer's reader makes of its activations."""
        seen = {}

        def keep(layer: str, output: Tensor) -> None:
            if not output.isfinite().all():
                raise PlylensError(f"The layer {layer} holds NaN or infinity. Check the inputs and weights.")
            kept = output.to("cpu", torch.float32, copy=True)  # the next layer may work in place
            seen[layer] = readers[layer](kept)

        self.run(batch, {layer: partial(keep, layer) for layer in readers})
        return seen

    def activations(self, inputs: Inputs, layer: str, reader: Callable[[Tensor], np.ndarray]) -> np.ndarray:
        batches = inputs.batches(self.batch_size)
        return np.concatenate([self.read(batch, {layer: reader})[layer] for batch in batches])

    def outputs(
        self, inputs: Inputs, edits: Mapping[str, Edit]
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Return the logits [rows, outputs] and the values [rows], or None for what the model lacks."""
        logits, values = [], []
        for batch in inputs.batches(self.batch_size):
            outputs = self.run(batch, edits)
            if outputs.logits is not None:
                logits.append(outputs.logits.float().numpy(force=True))
            if outputs.value is not None:
                values.append(outputs.value.float().numpy(force=True))
        return np.concatenate(logits) if logits else None, np.concatenate(values) if values else None

    def gradients(
        self, batch: np.ndarray, layer: str, targets: Sequence[Callable[["Outputs"], Tensor]]
    ) -> list[Tensor]:
        """Return the gradient of each target [rows] with respect to the layer's activations."""
        leaves: list[Tensor] = []
        found = []

        def cut(output: Tensor) -> Tensor:
            leaves.append(output.detach().clone().requires_grad_())
            return leaves[0].clone()  # the next layer may work in place

        with torch.inference_mode(False), torch.enable_grad():
            outputs = self.run(batch, {layer: cut}, grad=True)
            for target in targets:
                total = target(outputs).sum() + 0 * leaves[0].sum()  # even if it does not depend on the layer
                found.append(torch.autograd.grad(total, leaves, retain_graph=True)[0].float().cpu())
        return found

    def _trace(self, batch: np.ndarray) -> tuple[Any, list[_Call]]:
        """Return the model's output, and the calls that gave one row an input, in the order they finish."""
        calls: list[_Call] = []
        latest: Tensor | None = None
        version = 0

        def note(module: str, number: int, output: Tensor) -> None:
            nonlocal latest, version
            if output.shape[:1] != (len(batch),):
                return
            if output is latest and output._version == version:
                calls[-1] = calls[-1]._replace(passed_through=True)
            calls.append(_Call(module, number, tuple(output.shape[1:])))
            latest, version = output, output._version

        with torch.inference_mode(False):
            return self._run(batch, [name for name in self._modules if name], note), calls

    def _run(
        self,
        batch: np.ndarray,
        names: list[str],
        edit: Callable[[str, int, Tensor], Tensor | None],
        *,
        grad: bool = False,
    ) -> Any:
        calls = Counter[str]()

        def with_width(edit: Edit, output: Tensor) -> Tensor | None:
            """[rows, channels, length] gets a width of 1, which tells it from [rows, tokens, channels]."""
            if not (self._convolves_lines and output.ndim == 3):
                return edit(output)
            new = edit(output.unsqueeze(3))
            return None if new is None else new.squeeze(3)

        def hook_of(name: str) -> Callable[[nn.Module, Any, Any], Any]:
            def hook(module: nn.Module, arguments: Any, output: Any) -> Any:
                calls[name] += 1
                return _edit_first_tensor(output, partial(with_width, partial(edit, name, calls[name])))

            return hook

        with ExitStack() as stack, evaluating(self.model), torch.set_grad_enabled(grad):
            # Attention's fast path passes nested tensors around, and skips the hooks of its parts.
            stack.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
            torch.backends.mha.set_fastpath_enabled(False)
            for name in names:
                stack.enter_context(self._modules[name].register_forward_hook(hook_of(name)))
            stack.enter_context(differentiable(self.model))
            return call_module(self.model, batch)


class Outputs:
    """What a model returned, with its logits and its value if they can be told. A lone number is a value."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw
        self.logits: Tensor | None = None
        self.value: Tensor | None = None
        with suppress(PlylensError):
            first, second = (
                each.reshape(len(each), -1) if isinstance(each, Tensor) else None for each in heads(raw)
            )
            if first is not None and first.shape[1] == 1:
                self.value = first[:, 0]
            elif first is not None:
                self.logits = first
                if second is not None and second.shape[1] <= MAX_PLAYERS:  # a wider one is an embedding
                    self.value = second[:, 0]


def _tensors(output: Any) -> dict[Any, Tensor]:
    if isinstance(output, Tensor):
        return {None: output}
    if isinstance(output, (tuple, list)):
        output = dict(enumerate(output))
    if not isinstance(output, dict):
        return {}
    return {key: part for key, part in output.items() if isinstance(part, Tensor)}


def _edit_first_tensor(output: Any, edit: Edit) -> Any:
    """Of a tuple or a dict, the first tensor stands for the layer."""
    if not (tensors := _tensors(output)):
        return None
    key, tensor = next(iter(tensors.items()))
    new = edit(tensor)
    if new is None or key is None:
        return new
    edited = list(output) if isinstance(output, tuple) else copy(output)
    edited[key] = new
    return getattr(output, "_make", tuple)(edited) if isinstance(output, tuple) else edited
