"""A user's torch module, Stable-Baselines3 policy or function, as a `Model`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from plylens.agents.networks.inference import RULED_OUT
from plylens.errors import PlylensError, check_count
from plylens.explain.targets.arrays import Model


def as_model(source: Any, example: np.ndarray, batch_size: int) -> Model:
    """Outputs that are a probability distribution for `example` are taken as such, and others as logits."""
    check_count("batch_size", batch_size, 1, 2**20)
    call = _caller(source)
    first, _ = _split(call(example), len(example))
    probabilities = first.shape[1] > 1 and (first >= 0).all() and np.allclose(first.sum(axis=1), 1, atol=1e-2)

    def model(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        batches = np.split(inputs, range(batch_size, len(inputs), batch_size))
        outputs, values = zip(*(_split(call(batch), len(batch)) for batch in batches), strict=True)
        joined = np.concatenate(outputs)
        logits = np.maximum(np.log(np.maximum(joined, 1e-300)) if probabilities else joined, RULED_OUT)
        value = None if values[0] is None else np.concatenate(values)
        if not (np.isfinite(logits).all() and (value is None or np.isfinite(value).all())):
            raise PlylensError("The model returned NaN or infinity.")
        return logits, value

    return model


def as_inputs(inputs: Any) -> np.ndarray:
    array = np.array(inputs.numpy(force=True) if isinstance(inputs, torch.Tensor) else inputs)
    if array.dtype.kind not in "biuf" or array.ndim < 2 or array.size == 0:
        raise PlylensError("inputs must be an array of numbers with one row an input. For one, pass x[None].")
    if not np.isfinite(array).all():
        raise PlylensError("inputs contain NaN or infinity.")
    return array


def is_network(source: Any) -> bool:
    return isinstance(_policy_of(source), nn.Module)


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Switch off dropout and batch statistics, and afterwards put each part back in its own mode."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def _policy_of(source: Any) -> Any:
    """A Stable-Baselines3 algorithm keeps its network in `policy`."""
    return source.policy if hasattr(getattr(source, "policy", None), "obs_to_tensor") else source


def _caller(source: Any) -> Callable[[np.ndarray], Any]:
    source = _policy_of(source)
    if not callable(source):
        raise PlylensError(
            f"Cannot call a {type(source).__name__}. Give a module, a Stable-Baselines3 model or a function."
        )
    if not isinstance(source, nn.Module):
        return lambda inputs: source(inputs.copy())  # which it may change in place
    forward = partial(_stable_baselines if hasattr(source, "obs_to_tensor") else call_module, source)

    def call(inputs: np.ndarray) -> Any:
        with evaluating(source), torch.no_grad():
            return forward(inputs)

    return call


def call_module(module: nn.Module, inputs: np.ndarray) -> Any:
    tensor = torch.tensor(inputs)  # a copy, which the module may change in place
    weights = next(module.parameters(), torch.zeros(0))
    looks_up = not tensor.is_floating_point() and any(isinstance(m, nn.Embedding) for m in module.modules())
    return module(tensor.to(weights.device) if looks_up else tensor.to(weights))


def _stable_baselines(policy: Any, inputs: np.ndarray) -> Any:
    if not hasattr(policy.action_space, "n") or policy.action_space.shape:
        raise PlylensError(f"Only Discrete actions can be explained, not {policy.action_space}.")
    observations, _ = policy.obs_to_tensor(inputs.copy())
    if not hasattr(policy, "get_distribution"):
        quantiles = not hasattr(policy, "q_net")
        q = policy.quantile_net(observations).mean(dim=1) if quantiles else policy.q_net(observations)
        return q, q.amax(dim=1)
    return policy.get_distribution(observations).distribution.logits, policy.predict_values(observations)


def heads(outputs: Any) -> tuple[Any, Any]:
    """Take a model's outputs apart into the first and the value, which may be None."""
    if isinstance(outputs, Mapping):
        if not (keys := [key for key in ("logits", "policy") if key in outputs]):
            raise PlylensError(
                f"The model's outputs need a key 'logits' or 'policy', but have {list(outputs)}."
            )
        outputs = outputs[keys[0]], outputs.get("value")
    listed = isinstance(outputs, list) and any(isinstance(part, torch.Tensor) for part in outputs)
    parts = outputs if isinstance(outputs, tuple) or listed else (outputs,)
    if len(parts) not in (1, 2):
        raise PlylensError(f"The model must return logits, or logits and values, not {len(parts)} things.")
    return parts[0], parts[-1] if len(parts) == 2 else None


def _split(outputs: Any, rows: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the outputs for the moves, and the value. A lone number is a value, with one move beside it."""
    parts = heads(outputs)
    first, value = (None if part is None else _array(part, rows) for part in parts)
    assert first is not None
    if value is not None and value.shape[1] > first.shape[1] == 1:
        raise PlylensError("The model seems to return its value first. Return the logits, then the value.")
    if value is None and first.shape[1] == 1:
        if not isinstance(parts[0], torch.Tensor) and np.asarray(parts[0]).dtype.kind in "iu":
            raise PlylensError(
                "The model returns whole numbers, which look like moves. Give the model itself or its "
                "predict_proba, or return floats if they are values."
            )
        return np.zeros((rows, 1)), first[:, 0]
    return first, None if value is None else value[:, 0]


def _array(output: Any, rows: int) -> np.ndarray:
    try:
        array = np.asarray(
            output.detach().cpu().double() if isinstance(output, torch.Tensor) else output, float
        )
    except (TypeError, ValueError):
        raise PlylensError(f"The model returned a {type(output).__name__} that is not an array.") from None
    if array.ndim not in (1, 2) or len(array) != rows:
        raise PlylensError(
            f"For {rows} inputs the model returned shape {array.shape}, not [{rows}, outputs]."
        )
    return array.reshape(rows, -1)
