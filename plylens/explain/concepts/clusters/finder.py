"""The thesis' pipeline as a scikit-learn estimator: activations, PCA, k-means."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import safetensors.numpy
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_limits
from torch import nn

from plylens.agents.networks.storage import checksum
from plylens.errors import MAX_SEED, PlylensError, check_count, check_format
from plylens.explain.concepts.activations.inputs import MIN_INPUTS, Inputs, some_rows
from plylens.explain.concepts.activations.layers import BATCH_SIZE, Layers
from plylens.explain.concepts.activations.pooling import (
    Pooling,
    Projection,
    check_pooling,
    is_spatial,
    pooled_size,
)
from plylens.explain.concepts.activations.spaces import ActivationReader, Sample, Source, Space
from plylens.explain.concepts.clusters.kmeans import Clusters, cluster, stability
from plylens.explain.concepts.clusters.selection import FULL, Legibility, choose, silhouettes
from plylens.files import FileType, user_path, write_file

FORMAT = 1
# The suffix does not count, since a network's weights have the same.
FINDER = FileType("a concept finder", rb'.{8}\{"__metadata__":\{"concepts":')
NO_CONCEPT = -1
MAX_K = 100
SHALLOW = 3  # the first third is skipped: its clusters are stable, but reflect low-level features
DIMENSIONS, INPUTS_A_DIMENSION, MIN_DIMENSIONS = 20, 16, 4  # with few inputs, the later components are noise
MAX_ROWS, RESTARTS = 50_000, 30  # of the final k-means
PRESETS: dict[str, dict[str, Any]] = {
    "thesis": {"pooling": "none", "components": 20, "k": 5, "symmetries": None}
}


class NotFitted(PlylensError, NotFittedError):  # type: ignore[misc]
    pass


class ConceptFinder(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Clusters a model's activations. Whichever of `layer`, `pooling` and `k` is None is chosen by `fit`.

    `components` is the number that PCA keeps, or None for no reduction. Activations are averaged over
    `symmetries` [count, entries], each of which lists a flat input's entries in another order.
    """

    def __init__(
        self,
        model: nn.Module,
        layer: str | None = None,
        *,
        pooling: Pooling | None = None,
        k: int | None = None,
        components: int | Literal["auto"] | None = "auto",
        symmetries: np.ndarray | None = None,
        batch_size: int = BATCH_SIZE,
        seed: int = 0,
    ) -> None:
        self.model, self.layer, self.pooling, self.k, self.components = model, layer, pooling, k, components
        self.symmetries, self.batch_size, self.seed = symmetries, batch_size, seed

    def fit(
        self,
        inputs: Any,
        y: None = None,
        *,
        confounds: np.ndarray | None = None,
        legibility: Legibility | None = None,
        on_progress: Callable[[float], object] = lambda share: None,
    ) -> Self:
        """Learn from the distinct inputs. If `k` was left open and nothing convinces, `k_` is 0.

        The directions in which activations follow `confounds` [rows, any] are set aside first.
        """
        self.check_settings()
        rng = np.random.default_rng(self.seed)
        inputs = Inputs(inputs)
        firsts, inverse = inputs.distinct()
        if confounds is not None:
            confounds = _checked_confounds(confounds, len(inputs))[firsts]
        distinct = Inputs(inputs, firsts)
        check_enough(len(distinct), 2 * self.k if self.k else MIN_INPUTS)
        reader = self._reader(distinct)
        samples = self._samples(reader, distinct, confounds, rng)
        scorers = legibility.scorers(reader, samples) if legibility else [None] * len(samples)
        with threadpool_limits(1):  # small fits gain nothing from threads, and their sums would vary
            sample, self.choice_, self.trials_ = choose(samples, scorers, self.k, rng, on_progress)
            self.silhouettes_ = silhouettes(sample, self.k, rng)
        points = reader.all_points(distinct, sample)
        with threadpool_limits(1):
            clusters = cluster(points[some_rows(len(points), MAX_ROWS, rng)], self.choice_.k, RESTARTS, rng)
            self.stability_, self.stabilities_ = stability(points, clusters, FULL, rng)
        accepted = self.k or self.choice_.is_clear
        self._set_fitted(sample.space, clusters.centres if accepted else clusters.centres[:0])
        self.n_features_in_ = len(inputs.first())
        self.points_ = points[inverse]
        self.labels_ = self._label(self.points_)
        return self

    def labels_in(self, model: nn.Module, inputs: Inputs, confounds: np.ndarray | None) -> np.ndarray:
        """[rows]: cluster a control of the same architecture in the same way: layer, pooling and k."""
        rng = np.random.default_rng(self.seed)
        reader = ActivationReader(Layers(model, inputs.first(), self.batch_size), self.symmetries)
        source, dimensions = Source(self.layer_, self.pooling_), len(self.space_.projection.components)
        (sample,) = reader.samples(inputs, [source], dimensions, confounds, rng)
        with threadpool_limits(1):
            clusters = cluster(sample.points, self.k_, RESTARTS, rng)
        return clusters.label(reader.all_points(inputs, sample))

    def transform(self, inputs: Any) -> np.ndarray:
        """[rows, components]: where the inputs lie in the space that was clustered."""
        self._check_fitted()
        inputs = Inputs(inputs)
        return self._fitting_reader(inputs).points(inputs, [self.space_])[0]

    def predict(self, inputs: Any) -> np.ndarray:
        """[rows]: each input's concept, from 0, or -1 if no clear structure was found."""
        return self._label(self.transform(inputs))

    def save(self, path: str | Path) -> None:
        """Save what `predict` needs, apart from the model, as one safetensors file."""
        self._check_fitted()
        arrays = vars(self.space_.projection) | {"centres": self.centres_}
        if self.symmetries is not None:
            arrays["symmetries"] = self.symmetries
        facts = {
            "format": FORMAT,
            "layer": self.layer_,
            "pooling": self.pooling_,
            "model": checksum(self.model.state_dict()),
        }
        tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_file(path, safetensors.numpy.save(tensors, {"concepts": json.dumps(facts)}), FINDER)

    @classmethod
    def load(cls, path: str | Path, model: nn.Module) -> Self:
        """Open a saved finder for the very model that it was fitted on."""
        try:
            with safetensors.safe_open(user_path(path), framework="np") as file:
                facts = json.loads((file.metadata() or {})["concepts"])  # first: a foreign file may be huge
                arrays = file.get_tensors()
            if facts["format"] == FORMAT:
                projection = Projection(arrays["centre"], arrays["components"])
                space = Space(facts["layer"], facts["pooling"], projection)
                centres, weights = arrays["centres"], facts["model"]
        except (safetensors.SafetensorError, ValueError, LookupError, TypeError) as error:
            raise PlylensError(f"{path} is damaged, or is not a saved concept finder ({error!r}).") from error
        check_format(path, facts["format"], FORMAT)
        if weights != checksum(model.state_dict()):
            raise PlylensError(f"{path} was fitted on a model with other weights.")
        k = len(centres) or None
        finder = cls(model, space.layer, pooling=space.pooling, k=k, symmetries=arrays.get("symmetries"))
        finder._set_fitted(space, centres)
        return finder

    def check_settings(self) -> None:
        check_count("seed", self.seed, 0, MAX_SEED)
        if self.k is not None:
            check_count("k", self.k, 2, MAX_K)
        if self.components not in ("auto", None):
            check_count("components", self.components, 1, 2**16)
        if self.pooling is not None:
            check_pooling(self.pooling)

    def _reader(self, inputs: Inputs) -> ActivationReader:
        return ActivationReader(Layers(self.model, inputs.first(), self.batch_size), self.symmetries)

    def _fitting_reader(self, inputs: Inputs) -> ActivationReader:
        """Inputs of another size are welcome if the model takes them, and its layer keeps its own size."""
        size = len(inputs.first())
        if size == getattr(self, "n_features_in_", size):
            return self._reader(inputs)
        with suppress(RuntimeError):
            reader = self._reader(inputs)
            if pooled_size(reader.layers.shapes[self.layer_], self.pooling_) == len(
                self.space_.projection.centre
            ):
                return reader
        raise PlylensError(
            f"X has {size} features, but ConceptFinder is expecting {self.n_features_in_} features as input."
        )

    def _samples(
        self, reader: ActivationReader, inputs: Inputs, confounds: np.ndarray | None, rng: np.random.Generator
    ) -> list[Sample]:
        """One for each candidate space in which the inputs differ enough to be clustered."""
        fitting = min(DIMENSIONS, max(MIN_DIMENSIONS, len(inputs) // INPUTS_A_DIMENSION))
        dimensions = fitting if self.components == "auto" else self.components
        samples = reader.samples(inputs, self._candidates(reader.layers), dimensions, confounds, rng)
        if varied := [each for each in samples if len(np.unique(each.points, axis=0)) >= (self.k or 2)]:
            return varied
        if self.k:
            raise PlylensError(f"There are fewer than {self.k} different activations.")
        raise PlylensError("The activations are the same for every input, so there is nothing to cluster.")

    def _candidates(self, layers: Layers) -> list[Source]:
        if self.layer is not None:
            layers.check(self.layer)
        hidden = layers.hidden()
        names = hidden[len(hidden) // SHALLOW :] if self.layer is None else [self.layer]
        poolings: list[Pooling] = [self.pooling] if self.pooling else ["mean", "max"]
        flat: list[Pooling] = ["none"]
        return [
            Source(name, each)
            for name in names
            for each in (poolings if is_spatial(layers.shapes[name]) else flat)
        ]

    def _check_fitted(self) -> None:
        if not hasattr(self, "space_"):
            raise NotFitted("This finder has not been fitted. Call fit first.")

    def _set_fitted(self, space: Space, centres: np.ndarray) -> None:
        self.space_, self.centres_ = space, centres
        self.layer_, self.pooling_, self.k_ = space.layer, space.pooling, len(centres)

    def _label(self, points: np.ndarray) -> np.ndarray:
        return Clusters(self.centres_, 0).label(points) if self.k_ else np.full(len(points), NO_CONCEPT)


def check_enough(distinct: int, needed: int) -> None:
    if distinct < needed:
        found = "is only 1 sample" if distinct == 1 else f"are only {distinct}"
        raise PlylensError(f"Concepts need at least {needed} distinct inputs, but there {found}.")


def _checked_confounds(confounds: Any, rows: int) -> np.ndarray:
    table = np.asarray(confounds)
    if table.dtype.kind not in "biuf" or table.shape[:1] != (rows,) or not np.isfinite(table).all():
        raise PlylensError(f"confounds must be finite numbers, with a row for each of the {rows} inputs.")
    return table.reshape(rows, -1).astype(float)
