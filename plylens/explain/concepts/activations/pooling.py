"""From a layer's activations to one vector an input, and to its principal components."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from sklearn.decomposition import PCA
from torch import Tensor

from plylens.errors import unknown

Pooling: TypeAlias = Literal["none", "mean", "max"]

MAX_SAMPLE_VALUES = 2**26  # that are held at once to learn from. The other inputs only stream past


def check_pooling(pooling: str) -> None:
    if pooling not in get_args(Pooling):
        raise unknown("pooling", str(pooling), get_args(Pooling))


def is_spatial(shape: tuple[int, ...]) -> bool:
    return pooled_size(shape, "mean") < math.prod(shape)


def by_location(activations: Tensor) -> Tensor:
    """View activations as [rows, locations, channels].

    One input's may be [channels], [tokens, channels], or [channels, height, width] and the like.
    """
    if activations.ndim <= 3:
        return activations if activations.ndim == 3 else activations.reshape(len(activations), 1, -1)
    return activations.flatten(2).mT


def from_locations(locations: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Undo `by_location`."""
    return (locations.mT if len(shape) > 3 else locations).reshape(shape)


def pool(activations: Tensor, pooling: Pooling) -> np.ndarray:
    if pooling == "none":
        return activations.reshape(len(activations), -1).numpy()
    locations = by_location(activations)
    return (locations.mean(dim=1) if pooling == "mean" else locations.amax(dim=1)).numpy()


def pool_gradient(gradient: Tensor, pooling: Pooling) -> np.ndarray:
    """To step along a pooled direction is to add it at every location, which moves mean and maximum alike."""
    return pool(gradient, pooling) if pooling == "none" else by_location(gradient).sum(dim=1).numpy()


def pooled_size(shape: tuple[int, ...], pooling: Pooling) -> int:
    if pooling == "none" or len(shape) < 2:
        return math.prod(shape)
    return shape[-1] if len(shape) == 2 else shape[0]


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to length 1. Zeros stay zeros."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def rows_that_fit(values: int, most: int) -> int:
    return max(2, min(most, MAX_SAMPLE_VALUES // values))


@dataclass(frozen=True)
class Projection:
    centre: np.ndarray
    components: np.ndarray
    """[dimensions, values], orthonormal. So a direction `w` maps back as `w @ components`."""

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.centre) @ self.components.T


def principal(vectors: np.ndarray, dimensions: int | None) -> Projection:
    """With None, keep every dimension that the vectors span, and so all their distances."""
    if dimensions is None and vectors.shape[1] <= len(vectors):
        return Projection(vectors.mean(axis=0), np.eye(vectors.shape[1], dtype=vectors.dtype))
    with np.errstate(invalid="ignore"):  # a dead layer has no variance to share out
        pca = PCA(min(dimensions or len(vectors), *vectors.shape), random_state=0).fit(vectors)
    return Projection(pca.mean_, np.ascontiguousarray(pca.components_))
