"""Sets of cells as the bits of an integer."""

from typing import Any

import numpy as np


def count(cells: Any) -> int:
    total, rest = 0, np.uint64(cells)
    while rest:
        rest &= rest - np.uint64(1)
        total += 1
    return total
