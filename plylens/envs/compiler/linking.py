"""Generating machine code once for each kernel.

Numba optimises every function together with all that it calls, and generates code for it, although only the
outermost is ever called from Python. A deep set of rules would be compiled over again at each level.
"""

import time
from types import SimpleNamespace
from typing import Any, ClassVar

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from tqdm import tqdm

from plylens.envs.compiler.interrupts import InterruptibleCompiler
from plylens.progress import progress_bar


class LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A function's code, which is only ever linked into that of its callers."""

    @property
    def codegen(self) -> Any:
        return self._codegen if is_recursive(self) else SimpleNamespace(set_env=lambda name, value: None)

    def _optimize_final_module(self) -> None:
        if is_recursive(self):
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if is_recursive(self):
            super()._finalize_final_module()
        self._finalized = True


class CalleeCompiler(InterruptibleCompiler):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(typing, target, LinkOnlyLibrary(target.codegen(), "callee"), *others)
        for bar in KernelCompiler.bars:
            bar.update()


class KernelCompiler(InterruptibleCompiler):
    bars: ClassVar[list[tqdm]] = []  # Numba's lock lets one thread compile at a time
    seconds = 0.0  # that this process has spent compiling

    def compile_extra(self, function: Any) -> Any:
        with progress_bar(None, "functions") as bar:
            bar.set_description("Compiling, only this once", refresh=False)
            self.bars.append(bar)
            began = time.monotonic()
            try:
                result = super().compile_extra(function)
            finally:
                self.bars.pop()
                KernelCompiler.seconds += time.monotonic() - began
        # The callees went without their Python environments, which `print` needs.
        for environment in result._find_referenced_environments():
            result.library.codegen.set_env(environment.env_name, environment)
        return result


def ignore_constants(dispatcher: Any) -> None:
    """Compile a function once for all whole numbers, and not again for each one that a caller spells out."""
    resolve = dispatcher.get_call_template

    def resolve_plainly(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        constants = types.IntegerLiteral, types.BooleanLiteral
        plain = (each.literal_type if isinstance(each, constants) else each for each in arguments)
        return resolve(tuple(plain), keywords)

    dispatcher.get_call_template = resolve_plainly


def is_recursive(library: Any) -> bool:
    """Such code calls itself through an address, so it needs machine code of its own."""
    return any("unresolved" in each.name for each in library._final_module.global_variables)
