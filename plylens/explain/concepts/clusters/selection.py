"""Choosing the layer, the pooling and the number of concepts."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from sklearn.metrics import silhouette_score

from plylens.agents.networks.threads import usable_cores
from plylens.explain.concepts.activations.inputs import Inputs, evenly_spaced, some_rows
from plylens.explain.concepts.activations.spaces import ActivationReader, Sample
from plylens.explain.concepts.clusters.kmeans import Budget, Clusters, cluster, gap, stability
from plylens.explain.concepts.rules.learner import Features, RuleLearner, features_of

MAX_K, MIN_CLUSTER = 12, 5
# Every space is tried at each k on a small budget. The best few are measured again on the full one.
QUICK, FULL, FINALISTS = Budget(1500, 3, 2), Budget(8000, 16, 6), 10
MAX_THREADS = 4  # more would wait for the GIL
MAX_SILHOUETTE_ROWS, MAX_DESCRIBED_ROWS = 1000, 3000
# Activations often vary smoothly, and then no k is the true one. There, a prior favours a readable k.
PRIOR_K, K_PENALTY, CLEAR_GAP = 5, 0.08, 0.25
MIN_STABILITY, MIN_GAP, GAP_WEIGHT = 0.7, 0.03, 0.1


Scorer: TypeAlias = Callable[[Clusters], float]


class Legibility:
    """How much better a clustering's rules do than rules on what is set aside, as a mean F1 on a sample.

    Several clusterings are often about equally stable, and the one that can be put into words is of most use.
    """

    def __init__(self, inputs: Inputs, features: Features, set_aside: Features, rows: np.ndarray) -> None:
        """It looks only at `rows`, so that the others stay held out."""
        rows = evenly_spaced(rows, MAX_DESCRIBED_ROWS)
        testing = np.arange(len(rows)) % 2 == 1
        self._inputs = Inputs(inputs, rows)
        self._learn_rule, self._learn_baseline = (
            RuleLearner(features_of(each, rows), ~testing, testing, beam=3) for each in (features, set_aside)
        )

    def scorers(self, reader: ActivationReader, samples: Sequence[Sample]) -> list[Scorer]:
        spaces = [sample.space for sample in samples]
        return [self._scorer(points) for points in reader.points(self._inputs, spaces)]

    def _scorer(self, points: np.ndarray) -> Scorer:
        def scorer(clusters: Clusters) -> float:
            members = clusters.label(points) == np.arange(len(clusters.centres))[:, None]
            return float(
                np.mean([self._learn_rule(each).f1 - self._learn_baseline(each).f1 for each in members])
            )

        return scorer


@dataclass(frozen=True)
class Trial:
    """One way to cluster, and how it did."""

    layer: str
    pooling: str
    k: int
    stability: float
    gap: float
    spread: float
    """The share of the variance that is left inside the clusters: the height of the elbow curve."""
    legibility: float
    """See `Legibility`. It is 0 where inputs have no named features."""
    rows: int

    @property
    def merit(self) -> float:
        smoothness = 1 - min(max(self.gap / CLEAR_GAP, 0), 1)
        tightness = GAP_WEIGHT * math.log(max(self.gap, MIN_GAP / 3))  # the gap itself tends to grow with k
        return self.stability + tightness + self.legibility - K_PENALTY * smoothness * abs(self.k - PRIOR_K)

    @property
    def is_clear(self) -> bool:
        """The gap must also exceed what chance gives a sample of this size."""
        return self.stability >= MIN_STABILITY and self.gap >= MIN_GAP + self.rows**-0.5


def choose(
    samples: Sequence[Sample],
    scorers: Sequence[Scorer | None],
    k: int | None,
    rng: np.random.Generator,
    advance: Callable[[float], object],
) -> tuple[Sample, Trial, list[Trial]]:
    """Return the best space, its best trial, and all trials. `advance` is told the share that is done."""

    def measure(keys: list[tuple[int, int]], budget: Budget, before: float) -> dict[tuple[int, int], Trial]:
        """Each trial has its own generator, so that none depends on the threads."""
        threads, found = ThreadPoolExecutor(min(MAX_THREADS, usable_cores())), {}
        try:
            futures = [
                threads.submit(_try, samples[index], scorers[index], count, budget, own)
                for (index, count), own in zip(keys, rng.spawn(len(keys)), strict=True)
            ]
            for key, future in zip(keys, futures, strict=True):
                found[key] = future.result()
                advance(before + len(found) / len(keys) / 2)
        finally:
            threads.shutdown(cancel_futures=True)
        return found

    everything = [(index, count) for index, sample in enumerate(samples) for count in _counts(sample, k)]
    trials = measure(everything, QUICK, 0)
    allowed = [(index, count) for index, count in trials if k in (None, count)]
    finalists = sorted(allowed, key=lambda key: -trials[key].merit)[:FINALISTS]
    trials |= measure(finalists, FULL, 0.5)
    index, count = max(finalists, key=lambda key: (trials[key].is_clear, trials[key].merit))
    return samples[index], trials[index, count], list(trials.values())


def silhouettes(sample: Sample, k: int | None, rng: np.random.Generator) -> dict[int, float]:
    """They are measured after PCA, and so are higher than among the raw activations."""
    points = sample.points[some_rows(len(sample.points), MAX_SILHOUETTE_ROWS, rng)]
    scores = {}
    for count in _counts(sample, k):
        labels = cluster(points, count, FULL.restarts, rng).label(points)
        if 1 < len(set(labels)) < len(points):
            scores[count] = float(silhouette_score(points, labels))
    return scores


def _counts(sample: Sample, k: int | None) -> list[int]:
    distinct = len(np.unique(sample.points[: QUICK.rows], axis=0))
    most = max(2, min(MAX_K, len(sample.points) // MIN_CLUSTER, distinct))
    return sorted({*range(2, most + 1), k or 2})


def _try(sample: Sample, scorer: Scorer | None, k: int, budget: Budget, rng: np.random.Generator) -> Trial:
    points = sample.points[some_rows(len(sample.points), 2 * budget.rows, rng)]
    clusters = cluster(points, k, 2 * budget.restarts, rng)
    rows = min(len(points), budget.rows)
    null_samples = [sample.null_sample(rows, rng) for _ in range(max(1, budget.resamples // 4))]
    return Trial(
        layer=sample.space.layer,
        pooling=sample.space.pooling,
        k=k,
        stability=stability(points, clusters, budget, rng)[0],
        gap=gap(clusters, null_samples, budget.restarts, rng),
        spread=float(clusters.spread),
        legibility=scorer(clusters) if scorer else 0.0,
        rows=rows,
    )
