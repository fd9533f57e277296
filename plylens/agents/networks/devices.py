"""Where a network runs."""

import pickle
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

import torch

from plylens.agents.networks.trials import run_trial
from plylens.errors import PlylensError, unknown

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
TRIAL_SECONDS = 120
WITHOUT_CUDA = (
    "This build of torch has no CUDA: install one that does, from https://pytorch.org/get-started/."
)
WINDOWS_BUILDS = "On Windows, PyPI's torch never has it."
_CUDNN_SWITCH = threading.RLock()  # it is one for the whole process


def choose_device(name: str | None) -> torch.device:
    """Check a device's name. The default is an NVIDIA GPU if one works, and else the CPU."""
    if name is None:
        return CUDA if torch.cuda.is_available() and _works(CUDA) else CPU
    backends = {"cpu": torch.cpu, "cuda": torch.cuda, "mps": torch.backends.mps}
    if (kind := str(name).strip().lower()) not in backends:
        raise unknown("device", str(name), backends, ", and pick among GPUs with CUDA_VISIBLE_DEVICES")
    if not backends[kind].is_available():
        advice = ["Use the device cpu."]
        if kind == "cuda" and not torch.backends.cuda.is_built() and sys.platform != "darwin":
            advice += [WITHOUT_CUDA, WINDOWS_BUILDS] if sys.platform == "win32" else [WITHOUT_CUDA]
        raise PlylensError(f"torch {torch.__version__} finds no {kind} device here. {' '.join(advice)}")
    return torch.device(kind)


@cache
def _works(device: torch.device) -> bool:
    """torch also lists a GPU that is full, faulty, or too old for its build."""
    passed, failure = run_trial(pickle.dumps(partial(_try_layers, device)), TRIAL_SECONDS)
    if not passed:
        print(f"Using the CPU, since the GPU fails: {failure}", file=sys.stderr)
    return bool(passed)


def _try_layers(device: torch.device) -> Iterator[str]:
    """Convolutions and products each come from a library of their own, cuDNN and cuBLAS."""
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Conv2d(8, 8, 3), torch.nn.ReLU(), torch.nn.Linear(6, 8))
    inputs = torch.randn(8, 8, 8, 8)
    expected = layers(inputs)
    found = layers.to(device)(inputs.to(device))
    found.sum().backward()
    if not torch.allclose(found.cpu(), expected, atol=0.02):
        raise PlylensError("its answers differ from the CPU's")
    yield "layers"


@contextmanager
def differentiable(module: torch.nn.Module) -> Iterator[None]:
    """Let gradients flow back through a forward pass that is made in this block.

    cuDNN refuses that for a recurrent layer in evaluation mode, so such a module gets torch's own kernels.
    """
    if not (torch.is_grad_enabled() and any(_is_recurrent(m) and not m.training for m in module.modules())):
        yield
        return
    with _CUDNN_SWITCH:
        enabled, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
        try:
            yield
        finally:
            torch.backends.cudnn.enabled = enabled


def _is_recurrent(module: torch.nn.Module) -> bool:
    scripted = getattr(module, "original_name", None)
    return isinstance(module, torch.nn.RNNBase) or scripted in ("RNN", "LSTM", "GRU")


def device_of(module: torch.nn.Module) -> torch.device:
    return next((weights.device for weights in module.parameters()), CPU)


@contextmanager
def moved(module: torch.nn.Module, device: torch.device) -> Iterator[None]:
    """Put a module on a device, and back afterwards."""
    home = device_of(module)
    try:
        module.to(device)
        yield
    finally:
        module.to(home)


@contextmanager
def memory_advice(advice: str = "Free some of it, or use the device cpu.") -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if "out of memory" not in str(error):  # on mps it has no class of its own
            raise
        raise PlylensError(f"The GPU ran out of memory. {advice}") from error
