"""Letting Ctrl-C stop compiled code. Python runs its signal handlers only when it is asked to."""

from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils, ir, types
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.extending import intrinsic
from numba.core.ir_utils import build_definitions
from numba.core.untyped_passes import InlineClosureLikes

ROUNDS = 2**14  # of a loop between two checks, each of which takes the GIL


class InterruptibleCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        # Rules may allocate, and kernels are called from Python. The helpers between have only short loops.
        if self.state.flags.nrt or not self.state.flags.no_cpython_wrapper:
            pipeline.add_pass_after(CheckSignalsInLoops, InlineClosureLikes)
            pipeline.finalize()
        return [pipeline]


@register_pass(mutates_CFG=False, analysis_only=False)
class CheckSignalsInLoops(FunctionPass):  # type: ignore[misc]
    """Only in `while` loops. A `for` loop ends by itself, and a check would keep it from being vectorised."""

    _name = "check_signals_in_loops"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        headers = [blocks[label] for label in compute_cfg_from_blocks(blocks).loops()]
        for block in (endless := [each for each in headers if not any(each.find_exprs("iternext"))]):
            function, result = (block.scope.make_temp(block.loc) for _ in range(2))
            block.prepend(ir.Assign(ir.Expr.call(function, (), (), block.loc), result, block.loc))
            block.prepend(ir.Assign(ir.Global("count_round", count_round, block.loc), function, block.loc))
        state.func_ir._definitions = build_definitions(blocks)
        return bool(endless)


@intrinsic
def count_round(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = llvm.IntType(32)
        with builder.goto_entry_block():
            rounds = builder.alloca(number)
            builder.store(number(0), rounds)
        count = builder.add(builder.load(rounds), number(1))
        builder.store(count, rounds)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.and_(count, number(ROUNDS - 1)))):
            python = context.get_python_api(builder)
            check = cgutils.get_or_insert_function(
                builder.module, llvm.FunctionType(number, []), "PyErr_CheckSignals"
            )
            gil = python.gil_ensure()
            raised = cgutils.is_not_null(builder, builder.call(check, []))
            python.gil_release(gil)
            with builder.if_then(raised):
                context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), generate
