"""The libraries for deck codes and real games are optional."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from plylens.errors import PlylensError, install_hint


@contextmanager
def needing_extra(purpose: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "pkg_resources is deprecated")  # it is for their makers to fix
            yield
    except ImportError as error:
        raise PlylensError(f"{purpose} needs {error.name}. {install_hint('hearthstone')}") from error
