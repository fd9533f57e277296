"""Linear concept erasure: setting aside the directions in which activations follow known features."""

import numpy as np
from scipy.linalg import orth

from plylens.explain.concepts.activations.pooling import Projection, principal

DEGREE = 3  # of the polynomial in each confound. A stage's activations lie along a curve
MIN_SHARE = 0.002  # of the variance, below which a direction does not follow the confounds


def principal_without(vectors: np.ndarray, dimensions: int | None, confounds: np.ndarray) -> Projection:
    """PCA at right angles to every direction in which the mean vector moves with `confounds` [rows, any].

    The components themselves leave those out, so a new input is projected without knowing its confounds.
    """
    centred = vectors - vectors.mean(axis=0)
    _, lengths, directions = np.linalg.svd(_basis(confounds).T.astype(vectors.dtype) @ centred, False)
    erased = directions[lengths**2 > MIN_SHARE * np.vdot(centred, centred)]
    found = principal(centred - centred @ erased.T @ erased, dimensions)
    return Projection(vectors.mean(axis=0), found.components - found.components @ erased.T @ erased)


def _basis(confounds: np.ndarray) -> np.ndarray:
    """[rows, any], orthonormal: a polynomial in each confound, and its product with each other confound."""
    scores = (confounds - confounds.mean(axis=0)) / np.where(
        np.ptp(confounds, axis=0), confounds.std(axis=0), 1
    )
    powers = np.hstack([scores**power for power in range(1, DEGREE + 1)])
    whose = np.tile(np.arange(scores.shape[1]), DEGREE)
    products = [powers[:, whose != index] * column[:, None] for index, column in enumerate(scores.T)]
    terms = np.hstack([powers, *products])
    return orth(terms - terms.mean(axis=0), 1e-6)
