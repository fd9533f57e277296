"""The inputs that stand for a cluster."""

import kmedoids
import numpy as np
from scipy.spatial.distance import pdist, squareform

from plylens.explain.concepts.inputs import some_rows

PROTOTYPES = 4
MAX_ROWS = 1000  # k-medoids needs the distance between every pair


def find_prototypes(points: np.ndarray, members: np.ndarray, rng: np.random.Generator) -> list[int]:
    """Return the rows of the medoids inside a cluster, the one that stands for most first."""
    rows = np.flatnonzero(members)
    rows = rows[some_rows(len(rows), MAX_ROWS, rng)]
    if len(rows) <= PROTOTYPES:
        return rows.tolist()
    distances = squareform(pdist(points[rows]))
    first = some_rows(len(rows), PROTOTYPES, rng)
    found = kmedoids.fasterpam(distances, first, n_cpu=1)
    sizes = np.bincount(found.labels.astype(np.int64), minlength=len(found.medoids))
    return rows[found.medoids[np.argsort(-sizes, kind="stable")]].tolist()
