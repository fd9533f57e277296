"""The time by which budgets and deadlines go."""

import time

from plylens.envs.compiler.linking import KernelCompiler


def clock() -> float:
    """Seconds, which stand still while rules are compiled."""
    return time.monotonic() - KernelCompiler.seconds
