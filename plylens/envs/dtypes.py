"""NumPy records whose fields read as attributes, compiled or not."""

from typing import Any, TypeAlias

import numpy as np

Record: TypeAlias = Any
"""One element of an array of records. It is a view: assigning to a field changes the array."""


def record(**fields: Any) -> np.dtype:
    """Build a record type. A field is a NumPy type, or a pair of a type and a shape."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))
