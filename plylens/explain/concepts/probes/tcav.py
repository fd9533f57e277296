"""Testing with concept activation vectors (Kim et al., 2018): does an output follow a concept?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import stats
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.utils.data import Dataset

from plylens.errors import PlylensError, check_count
from plylens.explain.concepts.activations.inputs import Inputs, some_rows
from plylens.explain.concepts.activations.layers import BATCH_SIZE, Layers, Outputs
from plylens.explain.concepts.activations.pooling import (
    Pooling,
    check_pooling,
    pool,
    pool_gradient,
    pooled_size,
    principal,
    rows_that_fit,
)
from plylens.explain.threads import one_blas_thread

TcavTarget: TypeAlias = str | int | Callable[[Any], Tensor]
"""The word "value", the index of a logit, or a function from the model's outputs to one number a row."""

LEVEL = 0.05
NEGLIGIBLE = 1 / 3  # of a typical random concept's slope. With enough inputs, no slope is exactly zero
FOLDS, RANDOM_CONCEPTS = 8, 40
MIN_EXAMPLES, MAX_EXAMPLES = 6, 1024  # of a concept
MAX_BACKGROUND, MAX_TESTED = 4096, 2048  # inputs


@dataclass(frozen=True)
class Tcav:
    score: float
    """The share of inputs whose output rises along the concept's vector."""
    slope: float
    """How fast it rises on average, as a multiple of a typical random concept's rate."""
    p: float
    """For a slope that is negligible beside the random concepts', corrected for the number of tests."""
    vector: np.ndarray = field(repr=False, compare=False)
    """Of length 1, among the layer's pooled activations."""
    relative: bool = False
    """Whether the concepts partition the inputs, so that the median concept's slope was subtracted."""

    @property
    def significant(self) -> bool:
        return self.p < LEVEL


class _Vectors(NamedTuple):
    """A concept's vector from all examples, those from disjoint folds, and those of random concepts."""

    whole: np.ndarray
    folds: np.ndarray
    random: np.ndarray


def tcav(
    model: nn.Module,
    layer: str,
    concepts: Mapping[str, Any],
    inputs: Any,
    target: TcavTarget = "value",
    *,
    background: Any = None,
    pooling: Pooling = "none",
    components: int | None = None,
    batch_size: int = BATCH_SIZE,
    seed: int = 0,
) -> dict[str, Tcav]:
    """Test whether each concept raises or lowers `target` for `inputs`.

    A concept is a boolean array over `background`, which is `inputs` by default, or a set of examples of its
    own. With `components`, the vectors are found after PCA.
    """
    check_pooling(pooling)
    if components is not None:
        check_count("components", components, 1, 2**16)
    inputs = Inputs(inputs)
    layers = Layers(model, inputs.first(), batch_size)
    examples = [Inputs(each) for each in concepts.values() if _membership(each) is None]
    with one_blas_thread():
        background = Inputs(inputs if background is None else background)
        tester = TcavTester(layers, layer, pooling, components, background, seed, examples)
        return tester.test(concepts, inputs, {"": target})[""]


class TcavTester:
    """Finds concepts' vectors against a background of other inputs, and tests them."""

    def __init__(
        self,
        layers: Layers,
        layer: str,
        pooling: Pooling,
        components: int | None,
        background: Inputs,
        seed: int,
        examples: Sequence[Inputs] = (),
    ) -> None:
        """`examples` from elsewhere widen the space in which vectors are sought."""
        layers.check(layer)
        self._layers, self._layer, self._pooling, self._background = layers, layer, pooling, background
        self._rng = np.random.default_rng(seed)
        size = pooled_size(layers.shapes[layer], pooling)
        capacity = rows_that_fit(size * (1 + bool(examples)), MAX_BACKGROUND)
        self._rows = some_rows(len(background), capacity, self._rng)
        if len(self._rows) < 2 * MIN_EXAMPLES:
            raise PlylensError(f"TCAV needs at least {2 * MIN_EXAMPLES} inputs to draw random concepts from.")
        spanning = [
            Inputs(background, self._rows),
            *(each.sample(max(2, capacity // len(examples)), self._rng) for each in examples),
        ]
        pooled = partial(pool, pooling=pooling)
        vectors = np.concatenate([layers.activations(each, layer, pooled) for each in spanning])
        self._project = principal(vectors, components)
        self._points = self._project(vectors[: len(self._rows)])
        self._unit = float(self._points.std()) or 1.0  # so that the penalty does not depend on the scale
        self._random: dict[int, np.ndarray] = {}

    def test(
        self, concepts: Mapping[Any, Any], inputs: Inputs, targets: Mapping[str, TcavTarget]
    ) -> dict[str, dict[Any, Tcav]]:
        """Return results by target and concept. The p-values are corrected for all of them."""
        fitted = {name: self._fit(*self._sides(name, concept)) for name, concept in concepts.items()}
        gradients = self._gradients(inputs.sample(MAX_TESTED, self._rng), list(targets.values()))
        exclusive = _exclusive(concepts)
        results = [self._measure(fitted, each, exclusive) for each in gradients]
        p = iter(holm(np.array([each.p for found in results for each in found.values()])))
        return {
            target: {concept: replace(each, p=float(next(p))) for concept, each in found.items()}
            for target, found in zip(targets, results, strict=True)
        }

    def _measure(
        self, fitted: dict[Any, _Vectors], gradients: np.ndarray, exclusive: bool
    ) -> dict[Any, Tcav]:
        """Test each concept against one target's gradients. The p-values are not yet corrected."""
        mean = gradients.mean(axis=0)
        slopes = {concept: vectors.folds @ mean for concept, vectors in fitted.items()}
        # Where concepts divide the inputs, a step towards any is a step away from those that matter.
        shared = np.median([each.mean() for each in slopes.values()]) if exclusive else 0.0
        results = {}
        for concept, vectors in fitted.items():
            own = slopes[concept] - shared
            typical = float(np.median(np.abs(vectors.random @ mean)))
            results[concept] = Tcav(
                score=float((gradients @ vectors.whole > 0).mean()),
                slope=float(own.mean() / (typical or 1)),
                p=_p_value(own, typical),
                vector=vectors.whole @ self._project.components,
                relative=exclusive,
            )
        return results

    def _sides(self, name: Any, concept: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the points of a concept's examples, and of inputs without it."""
        if (members := _membership(concept)) is None:
            own, others = self._locate(Inputs(concept)), self._points
        elif len(members) != len(self._background):
            raise PlylensError(
                f"The mask of {name} has {len(members)} entries for {len(self._background)} inputs."
            )
        else:
            own, others = self._among(members), self._among(~members)
        if min(len(own), len(others)) < MIN_EXAMPLES:
            raise PlylensError(
                f"The concept {name} needs at least {MIN_EXAMPLES} inputs with it, and as many without."
            )
        count = min(len(own), len(others), MAX_EXAMPLES)
        return self._rng.permutation(own)[:count], self._rng.permutation(others)[:count]

    def _among(self, members: np.ndarray) -> np.ndarray:
        known = self._points[members[self._rows]]
        enough = len(known) >= min(members.sum(), MAX_EXAMPLES // 4)
        return known if enough else self._locate(Inputs(self._background, np.flatnonzero(members)))

    def _locate(self, inputs: Inputs) -> np.ndarray:
        some = inputs.sample(MAX_EXAMPLES, self._rng)
        return self._layers.activations(
            some, self._layer, lambda each: self._project(pool(each, self._pooling))
        )

    def _fit(self, own: np.ndarray, others: np.ndarray) -> _Vectors:
        """Folds that shared examples would agree even on a random concept, and make it look significant."""
        folds = min(FOLDS, len(own) // 2)
        size = min(len(own) // folds, len(self._points) // 2)
        if size not in self._random:
            draws = (self._rng.permutation(len(self._points))[: 2 * size] for _ in range(RANDOM_CONCEPTS))
            self._random[size] = np.array([self._normal(*np.split(self._points[rows], 2)) for rows in draws])
        parts = [self._normal(own[fold::folds], others[fold::folds]) for fold in range(folds)]
        return _Vectors(self._normal(own, others), np.array(parts), self._random[size])

    def _normal(self, own: np.ndarray, others: np.ndarray) -> np.ndarray:
        points = np.concatenate([own, others]) / self._unit
        labels = np.repeat([1, 0], [len(own), len(others)])
        normal = LogisticRegression(C=1 / len(points), max_iter=1000).fit(points, labels).coef_[0]
        return normal / (np.linalg.norm(normal) or 1)

    def _gradients(self, inputs: Inputs, targets: list[TcavTarget]) -> np.ndarray:
        """[targets, rows, dimensions]"""
        readers = [_reader(target) for target in targets]
        back = self._project.components.T
        parts = []
        for batch in inputs.batches(self._layers.batch_size):
            gradients = self._layers.gradients(batch, self._layer, readers)
            parts.append([pool_gradient(each, self._pooling) @ back for each in gradients])
        return np.concatenate(parts, axis=1)


def holm(p: np.ndarray) -> np.ndarray:
    """Correct p-values so that the chance of any false finding stays below the level."""
    order = np.argsort(p)
    return np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))[np.argsort(order)]


def _p_value(slopes: np.ndarray, typical: float) -> float:
    excess = abs(slopes.mean()) - NEGLIGIBLE * typical
    error = slopes.std(ddof=1) / len(slopes) ** 0.5
    return min(1.0, 2 * stats.t.sf(excess / max(error, 1e-30), len(slopes) - 1))


def _membership(concept: Any) -> np.ndarray | None:
    """Examples have rows of their own, so a flat array can only mark inputs."""
    return np.asarray(concept) != 0 if not isinstance(concept, Dataset) and np.ndim(concept) == 1 else None


def _exclusive(concepts: Mapping[Any, Any]) -> bool:
    memberships = [members for concept in concepts.values() if (members := _membership(concept)) is not None]
    return len(memberships) == len(concepts) > 2 and bool((np.sum(memberships, axis=0) == 1).all())


def _reader(target: TcavTarget) -> Callable[[Outputs], Tensor]:
    def read(outputs: Outputs) -> Tensor:
        if target == "value" and outputs.value is not None:
            return outputs.value
        count = 0 if outputs.logits is None else outputs.logits.shape[1]
        if outputs.logits is not None and isinstance(target, Integral) and 0 <= int(target) < count:
            return outputs.logits[:, int(target)]
        choices = [] if outputs.value is None else ['"value"']
        if count:
            choices.append(f"an index from 0 to {count - 1}")
        raise PlylensError(f"This model has no output {target!r}. Give the target as {' or '.join(choices)}.")

    return (lambda outputs: target(outputs.raw)) if callable(target) else read


def move_target(move: int) -> TcavTarget:
    """Only differences between a policy's logits mean anything."""

    def read(outputs: Any) -> Tensor:
        logits = Outputs(outputs).logits
        assert logits is not None
        return logits[:, move] - logits.mean(dim=1)

    return read
