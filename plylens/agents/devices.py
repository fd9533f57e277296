"""Where a network runs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from plylens.errors import PlylensError, unknown

CPU = torch.device("cpu")


def choose_device(name: str | None) -> torch.device:
    """Check a device's name. The default is an NVIDIA GPU if there is one, and else the CPU."""
    present = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name is None:
        return torch.device("cuda") if present["cuda"] and _cuda_works() else CPU
    if (kind := str(name).strip().lower()) not in present:
        raise unknown("device", str(name), present, ", and pick among GPUs with CUDA_VISIBLE_DEVICES")
    if not present[kind]:
        raise PlylensError(f"torch {torch.__version__} finds no {kind} device here. Use the device cpu.")
    return torch.device(kind)


@cache
def _cuda_works() -> bool:
    """torch also lists a GPU that is full, or too old for its build."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        print(f"Using the CPU, since the GPU fails: {str(error).splitlines()[0]}", file=sys.stderr)
        return False
    return True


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
