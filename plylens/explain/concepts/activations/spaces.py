"""The spaces in which a model's inputs can be clustered: a layer, pooled and reduced by PCA."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import Tensor

from plylens.explain.concepts.activations.erasure import principal_without
from plylens.explain.concepts.activations.inputs import Inputs, some_rows
from plylens.explain.concepts.activations.layers import Layers
from plylens.explain.concepts.activations.pooling import (
    Pooling,
    Projection,
    pool,
    pooled_size,
    principal,
    rows_that_fit,
    unit,
)

MAX_ROWS = 2**14  # that PCA learns from
ENOUGH_ROWS = 2048  # to share one pass of the model between layers


class Source(NamedTuple):
    layer: str
    pooling: Pooling


@dataclass(frozen=True)
class Space:
    """Pooled vectors are scaled to length 1 before and after PCA: what is there counts, not how much."""

    layer: str
    pooling: Pooling
    projection: Projection

    def project(self, vectors: np.ndarray) -> np.ndarray:
        return _scaled(self.projection(_scaled(vectors, self.pooling)), self.pooling)


@dataclass(frozen=True)
class Sample:
    space: Space
    rows: np.ndarray
    points: np.ndarray
    deviations: np.ndarray
    """Of the principal components."""

    def null_sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """Points that are spread like these, but in one Gaussian lump."""
        draws = rng.standard_normal((rows, len(self.deviations)), np.float32) * self.deviations
        return _scaled(draws, self.space.pooling)


@dataclass(frozen=True)
class ActivationReader:
    """Reads pooled activations, as a mean over `symmetries` [count, entries] that rearrange a flat input."""

    layers: Layers
    symmetries: np.ndarray | None

    def vectors(self, inputs: Inputs, sources: Sequence[Source]) -> Iterator[list[np.ndarray]]:
        """For each batch, yield one array for each source."""
        poolings: dict[str, list[Pooling]] = {}
        for layer, pooling in sources:
            poolings.setdefault(layer, []).append(pooling)
        readers = {layer: partial(_pool_each, wanted) for layer, wanted in poolings.items()}
        for batch in inputs.batches(self.layers.batch_size):
            seen = [self.layers.read(each, readers) for each in self._symmetric_copies(batch)]
            yield [np.mean([each[layer][pooling] for each in seen], axis=0) for layer, pooling in sources]

    def points(self, inputs: Inputs, spaces: Sequence[Space]) -> list[np.ndarray]:
        """[rows, components] for each space, from one pass of the model."""
        batches = self.vectors(inputs, [Source(space.layer, space.pooling) for space in spaces])
        projected = [list(map(Space.project, spaces, parts)) for parts in batches]
        return [np.concatenate(each) for each in zip(*projected, strict=True)]

    def all_points(self, inputs: Inputs, sample: Sample) -> np.ndarray:
        """The points of the inputs that `sample` was drawn from. Only those that it lacks are read."""
        points = np.empty((len(inputs), sample.points.shape[1]), sample.points.dtype)
        points[sample.rows] = sample.points
        if len(rest := np.setdiff1d(np.arange(len(inputs)), sample.rows)):
            (points[rest],) = self.points(Inputs(inputs, rest), [sample.space])
        return points

    def samples(
        self,
        inputs: Inputs,
        sources: list[Source],
        dimensions: int | None,
        confounds: np.ndarray | None,
        rng: np.random.Generator,
    ) -> Iterator[Sample]:
        """Fit each space on as many inputs as memory allows, without what follows `confounds` [rows, any]."""
        sizes = {each: pooled_size(self.layers.shapes[each.layer], each.pooling) for each in sources}
        together = rows_that_fit(sum(sizes.values()), ENOUGH_ROWS) >= min(len(inputs), ENOUGH_ROWS)
        groups = [sources] if together else [[each] for each in sources]
        for group in groups:
            rows = some_rows(len(inputs), rows_that_fit(sum(sizes[each] for each in group), MAX_ROWS), rng)
            some = Inputs(inputs, rows)
            stores = [np.empty((len(some), sizes[each]), np.float32) for each in group]
            filled = 0
            for parts in self.vectors(some, group):
                for store, part, source in zip(stores, parts, group, strict=True):
                    store[filled : filled + len(part)] = _scaled(part, source.pooling)
                filled += len(parts[0])
            for source, vectors in zip(group, stores, strict=True):
                yield _fit(source, rows, vectors, dimensions, confounds)

    def _symmetric_copies(self, batch: np.ndarray) -> list[np.ndarray]:
        if self.symmetries is None or len(self.symmetries) == 0:
            return [batch]
        flat = batch.reshape(len(batch), -1)
        return [flat[:, order].reshape(batch.shape) for order in self.symmetries]


def _fit(
    source: Source,
    rows: np.ndarray,
    vectors: np.ndarray,
    dimensions: int | None,
    confounds: np.ndarray | None,
) -> Sample:
    if confounds is None:
        projection = principal(vectors, dimensions)
    else:
        projection = principal_without(vectors, dimensions, confounds[rows])
    space = Space(source.layer, source.pooling, projection)
    components = space.projection(vectors)
    return Sample(space, rows, _scaled(components, space.pooling), components.std(axis=0))


def _pool_each(poolings: list[Pooling], activations: Tensor) -> dict[Pooling, np.ndarray]:
    return {pooling: pool(activations, pooling) for pooling in poolings}


def _scaled(vectors: np.ndarray, pooling: Pooling) -> np.ndarray:
    return vectors if pooling == "none" else unit(vectors)
