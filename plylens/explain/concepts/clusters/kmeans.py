"""k-means, two measures of whether its clusters are real, and their k-medoids prototypes."""

from dataclasses import dataclass

import kmedoids
import numpy as np
from scipy.spatial.distance import pdist, squareform

from plylens.explain.concepts.activations.inputs import evenly_spaced, some_rows
from plylens.explain.concepts.clusters.lloyd import k_means, nearest

PROTOTYPES = 4
MAX_MEDOID_ROWS = 1000  # k-medoids needs the distance between every pair


@dataclass(frozen=True)
class Budget:
    rows: int
    resamples: int
    restarts: int


@dataclass(frozen=True)
class Clusters:
    centres: np.ndarray
    spread: float
    """The share of the variance that is left inside the clusters."""

    def label(self, points: np.ndarray) -> np.ndarray:
        return nearest(points, self.centres)


def cluster(points: np.ndarray, k: int, restarts: int, rng: np.random.Generator) -> Clusters:
    """The largest cluster comes first."""
    centres, spread = k_means(points, k, restarts, rng)
    order = np.argsort(-np.bincount(nearest(points, centres), minlength=k), kind="stable")
    return Clusters(centres[order], spread)


def stability(
    points: np.ndarray, clusters: Clusters, budget: Budget, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """Cluster resamples of the points, and see how well `clusters` come back.

    Return the mean adjusted Rand index, and for each cluster its mean Jaccard index with its closest match.
    """
    k = len(clusters.centres)
    compared = evenly_spaced(points, budget.rows)
    labels = clusters.label(compared)
    agreements, matches = [], np.zeros(k)
    for _ in range(budget.resamples):
        resample = points[rng.integers(len(points), size=min(len(points), budget.rows))]
        others = cluster(resample, k, budget.restarts, rng).label(compared)
        shared = np.bincount(labels * k + others, minlength=k * k).reshape(k, k)
        agreements.append(adjusted_rand_index(shared))
        unions = shared.sum(axis=0) + shared.sum(axis=1)[:, None] - shared
        matches += (shared / np.maximum(unions, 1)).max(axis=1)
    return float(np.mean(agreements)), matches / budget.resamples


def adjusted_rand_index(shared: np.ndarray) -> float:
    """From a contingency table. scikit-learn's takes longer to check its labels than we take to cluster."""
    both, first, second, total = (
        float(np.sum(each * (each - 1.0))) for each in (shared, shared.sum(0), shared.sum(1), shared.sum())
    )
    expected = first * second / total
    most = (first + second) / 2
    return (both - expected) / (most - expected) if most > expected else 1.0


def gap(clusters: Clusters, null_samples: list[np.ndarray], restarts: int, rng: np.random.Generator) -> float:
    """Tibshirani's statistic: the log of how much tighter clusters are than in unclustered `null_samples`."""
    spreads = [cluster(each, len(clusters.centres), restarts, rng).spread for each in null_samples]
    return float(np.log(np.maximum(spreads, 1e-9)).mean() - np.log(max(clusters.spread, 1e-9)))


def find_prototypes(points: np.ndarray, members: np.ndarray, rng: np.random.Generator) -> list[int]:
    """Return the rows of the medoids inside a cluster, the one that stands for most first."""
    rows = np.flatnonzero(members)
    rows = rows[some_rows(len(rows), MAX_MEDOID_ROWS, rng)]
    if len(rows) <= PROTOTYPES:
        return rows.tolist()
    distances = squareform(pdist(points[rows]))
    first = some_rows(len(rows), PROTOTYPES, rng)
    found = kmedoids.fasterpam(distances, first, n_cpu=1)
    sizes = np.bincount(found.labels.astype(np.int64), minlength=len(found.medoids))
    return rows[found.medoids[np.argsort(-sizes, kind="stable")]].tolist()
