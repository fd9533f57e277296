"""Keeping BLAS to one thread.

NumPy, SciPy and torch each have a pool whose idle threads spin. Between small products and a network's calls,
they take each other's cores, and the work runs several times slower than on one.
"""

from contextlib import AbstractContextManager
from functools import cache
from sys import modules

from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager:
    return _pools("scipy.linalg" in modules).limit(limits=1)


@cache
def _pools(with_scipy: bool) -> ThreadpoolController:
    """Looking for the libraries takes milliseconds, so it is repeated only once SciPy has loaded its own."""
    return ThreadpoolController().select(internal_api="openblas")
