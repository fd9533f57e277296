"""The libraries for deck codes and real games are optional."""

from collections.abc import Iterator
from contextlib import contextmanager

from plylens.errors import PlylensError


@contextmanager
def needing_extra(purpose: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise PlylensError(
            f'{purpose} needs {error.name}. In your copy of plylens, run: pip install ".[hearthstone]"'
        ) from error
