"""Device buffers for NumPy arrays. torch owns their memory, and kernels see them with their records."""

from typing import Any

import numpy as np
import torch
from numba import cuda


class DeviceBuffers:
    """Arrays that begin at the same address share one buffer. On the CPU, buffers serve Numba's simulator."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._buffers: dict[int, tuple[np.ndarray, torch.Tensor]] = {}

    def for_kernels(self, value: Any) -> Any:
        """Replace the arrays in a named tuple with their buffers."""
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(self.for_kernels, value))
        if not isinstance(value, np.ndarray):
            return value
        memory = self._memory(value)
        if memory.is_cpu:
            return np.ndarray(value.shape, value.dtype, memory.numpy())
        layout = {"shape": value.shape, "typestr": value.dtype, "data": (memory.data_ptr(), False)}
        return cuda.from_cuda_array_interface(layout | {"version": 2}, owner=memory)

    def for_torch(self, array: np.ndarray) -> torch.Tensor:
        return self._memory(array).view(torch.from_numpy(array).dtype).view(array.shape)

    def send(self, *arrays: np.ndarray) -> None:
        for array in arrays:
            self._memory(array)[: array.nbytes].copy_(_bytes_of(array))

    def fetch(self, array: np.ndarray) -> np.ndarray:
        host = np.empty_like(array)
        _bytes_of(host).copy_(self._memory(array)[: array.nbytes])
        return host

    def _memory(self, array: np.ndarray) -> torch.Tensor:
        if (address := array.ctypes.data) not in self._buffers:
            # The array is kept so that its address stays its own.
            size = max(1, array.nbytes)
            self._buffers[address] = array, torch.zeros(size, dtype=torch.uint8, device=self._device)
        return self._buffers[address][1]


def _bytes_of(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array.reshape(-1).view(np.uint8))
