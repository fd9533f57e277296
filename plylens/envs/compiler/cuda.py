"""The same kernels for an NVIDIA GPU, or for Numba's simulator of one."""

from types import FunctionType
from typing import Any

from numba import cuda

from plylens.envs.compiler.specialise import Compiler


class CudaCompiler(Compiler):
    def _jit(self, copy: FunctionType, source: Any, *, entry: bool) -> Any:
        return cuda.jit(copy, device=not entry)
