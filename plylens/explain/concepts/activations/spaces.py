"""The spaces in which a model's inputs can be clustered: a layer, pooled and reduced by PCA."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize
from torch import Tensor

from plylens.explain.concepts.activations.inputs import Inputs
from plylens.explain.concepts.activations.layers import Layers
from plylens.explain.concepts.activations.pooling import (
    Pooling,
    Projection,
    pool,
    pooled_size,
    principal,
    rows_that_fit,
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

    def points(self, inputs: Inputs, space: Space) -> np.ndarray:
        batches = self.vectors(inputs, [Source(space.layer, space.pooling)])
        return np.concatenate([space.project(part) for (part,) in batches])

    def samples(
        self, inputs: Inputs, sources: list[Source], dimensions: int | None, rng: np.random.Generator
    ) -> Iterator[Sample]:
        """Fit each space on as many inputs as memory allows."""
        sizes = {each: pooled_size(self.layers.shapes[each.layer], each.pooling) for each in sources}
        together = rows_that_fit(sum(sizes.values()), ENOUGH_ROWS) >= min(len(inputs), ENOUGH_ROWS)
        groups = [sources] if together else [[each] for each in sources]
        for group in groups:
            some = inputs.sample(rows_that_fit(sum(sizes[each] for each in group), MAX_ROWS), rng)
            stores = [np.empty((len(some), sizes[each]), np.float32) for each in group]
            filled = 0
            for parts in self.vectors(some, group):
                for store, part, source in zip(stores, parts, group, strict=True):
                    store[filled : filled + len(part)] = _scaled(part, source.pooling)
                filled += len(parts[0])
            for source, vectors in zip(group, stores, strict=True):
                yield _fit(source, vectors, dimensions)

    def _symmetric_copies(self, batch: np.ndarray) -> list[np.ndarray]:
        if self.symmetries is None or len(self.symmetries) == 0:
            return [batch]
        flat = batch.reshape(len(batch), -1)
        return [flat[:, order].reshape(batch.shape) for order in self.symmetries]


def _fit(source: Source, vectors: np.ndarray, dimensions: int | None) -> Sample:
    space = Space(source.layer, source.pooling, principal(vectors, dimensions))
    components = space.projection(vectors)
    return Sample(space, _scaled(components, space.pooling), components.std(axis=0))


def _pool_each(poolings: list[Pooling], activations: Tensor) -> dict[Pooling, np.ndarray]:
    return {pooling: pool(activations, pooling) for pooling in poolings}


def _scaled(vectors: np.ndarray, pooling: Pooling) -> np.ndarray:
    return vectors if pooling == "none" else normalize(vectors)
