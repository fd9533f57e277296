"""Lloyd's algorithm from greedy k-means++ seeds, with all restarts side by side.

Choosing a layer and k takes thousands of small fits, on which scikit-learn's spends most of its time outside
the arithmetic.
"""

import math

import numpy as np

MAX_STEPS = 300
TOLERANCE = 1e-4  # the share of the inertia that a step must remove
MAX_VALUES = 2**21  # in the distances of the restarts that run together


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """[rows]: the index of each point's centre."""
    origin = centres.mean(axis=0)  # far from it, single precision would lose the differences
    centres = centres - origin
    return (np.square(centres).sum(axis=1) / 2 - (points - origin) @ centres.T).argmin(axis=1)


def k_means(points: np.ndarray, k: int, restarts: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Return the best restart's centres [k, dimensions], and the share of the variance that they leave."""
    origin = points.mean(axis=0)
    centred = (points - origin).astype(np.float32, copy=False)
    lengths = np.einsum("rd,rd->r", centred, centred)
    # With these two more rows, one product gives squared distances, and another both sums and counts.
    columns = np.vstack([centred.T, np.ones_like(lengths), lengths])
    together = max(1, MAX_VALUES // (k * len(points)))
    counts = [min(together, restarts - done) for done in range(0, restarts, together)]
    runs = [_descend(columns, _seeds(columns, k, count, rng)) for count in counts]
    centres, inertias = map(np.concatenate, zip(*runs, strict=True))
    return centres[inertias.argmin()] + origin, max(0.0, float(inertias.min() / (lengths.sum() or 1)))


def _distances(columns: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """[restarts, centres, rows], squared."""
    flat = centres.reshape(-1, centres.shape[2])
    lengths = np.square(flat).sum(axis=1, keepdims=True)
    return (np.hstack([-2 * flat, lengths, np.ones_like(lengths)]) @ columns).reshape(*centres.shape[:2], -1)


def _seeds(columns: np.ndarray, k: int, restarts: int, rng: np.random.Generator) -> np.ndarray:
    """[restarts, k, dimensions]: each is the best of a few points, drawn by distance from those before."""
    points, each, tries = columns[:-2].T, np.arange(restarts), 2 + int(math.log(k))
    chosen = [rng.integers(len(points), size=restarts)]
    closest = _distances(columns, points[chosen[0][:, None]])[:, 0]
    for _ in range(k - 1):
        totals = closest.clip(0).cumsum(axis=1)
        draws = rng.random((restarts, tries), np.float32) * totals[:, -1:]
        rows = np.array([total.searchsorted(draw) for total, draw in zip(totals, draws, strict=True)])
        after = np.minimum(_distances(columns, points[rows]), closest[:, None])
        best = after.sum(axis=2).argmin(axis=1)
        chosen.append(rows[each, best])
        closest = after[each, best]
    return points[np.transpose(chosen)]


def _descend(columns: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move `centres` until they settle, and return them with each restart's inertia."""
    inertias, moving = np.full(len(centres), np.inf), np.arange(len(centres))
    for _ in range(MAX_STEPS):
        distances = _distances(columns, centres[moving])
        least = distances.min(axis=1, keepdims=True)
        members = (distances == least).astype(np.float32).reshape(-1, columns.shape[1])
        totals = (members @ columns.T).reshape(len(moving), -1, len(columns))
        sums, counts = totals[..., :-2], totals[..., -2:-1]
        centres[moving] = np.where(counts > 0, sums / np.maximum(counts, 1), centres[moving])
        inertia = least.sum(axis=(1, 2))
        improved = inertias[moving] - inertia > TOLERANCE * np.abs(inertia)
        inertias[moving] = inertia
        if not len(moving := moving[improved]):
            break
    return centres, inertias
