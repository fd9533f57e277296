"""How well each named feature can be read off each layer, by a straight line."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from plylens.explain.concepts.activations.inputs import Inputs, evenly_spaced, some_rows
from plylens.explain.concepts.activations.layers import Layers
from plylens.explain.concepts.activations.pooling import pool
from plylens.explain.concepts.rules.learner import Features

UNTRAINED, FINAL = "untrained", "final"
MAX_ROWS, MAX_VALUES = 8192, 1024
PENALTIES = 1.0, 30.0, 1000.0


@dataclass(frozen=True)
class Probes:
    networks: list[str]
    """The untrained control, any snapshots, and last the network itself."""
    layers: list[str]
    features: list[str]
    scores: np.ndarray
    """[networks, layers, features]: the share of the feature's variance that is explained, held out."""

    def best(self, feature: str, network: str = FINAL) -> float:
        """The score of the layer that does best."""
        return float(self.scores[self.networks.index(network), :, self.features.index(feature)].max())


def probe(
    networks: Mapping[str, Layers],
    layers: Sequence[str],
    inputs: Inputs,
    features: Features,
    held_out: np.ndarray,
    rng: np.random.Generator,
) -> Probes | None:
    """Features that do not vary are left out. If none is left, there is nothing to probe."""
    rows = some_rows(len(inputs), MAX_ROWS, rng)
    testing = held_out[rows]
    names = [name for name, column in features.items() if _varies_in_both(column[rows], testing)]
    if not names:
        return None
    truth = StandardScaler().fit_transform(np.column_stack([features[name][rows] for name in names]))
    scores = np.zeros((len(networks), len(layers), len(names)))
    for index, network in enumerate(networks.values()):
        batches = Inputs(inputs, rows).batches(network.batch_size)
        parts = [network.read(batch, dict.fromkeys(layers, _summary)) for batch in batches]
        for depth, layer in enumerate(layers):
            seen = np.concatenate([part[layer] for part in parts], dtype=float)
            reader = make_pipeline(StandardScaler(), RidgeCV(PENALTIES)).fit(seen[~testing], truth[~testing])
            guesses = reader.predict(seen[testing]).reshape(-1, len(names))
            scores[index, depth] = r2_score(truth[testing], guesses, multioutput="raw_values")
    return Probes(list(networks), list(layers), names, scores.clip(0))


def untrained(model: nn.Module, seed: int) -> nn.Module:
    """Copy a model with fresh weights. Those of a part that cannot reset its own are shuffled."""
    control = deepcopy(model).cpu()
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(seed)
        for part in control.modules():
            for weights in part.parameters(recurse=False):
                weights.copy_(weights.flatten()[torch.randperm(weights.numel())].reshape(weights.shape))
            getattr(part, "reset_parameters", lambda: None)()
    return control


def _varies_in_both(column: np.ndarray, testing: np.ndarray) -> bool:
    return len(set(column[testing])) > 1 and len(set(column[~testing])) > 1


def _summary(activations: Tensor) -> np.ndarray:
    if activations[0].numel() <= MAX_VALUES or activations.ndim == 2:
        vectors = pool(activations, "none")
    else:
        vectors = np.hstack([pool(activations, "mean"), pool(activations, "max")])
    return evenly_spaced(vectors.T, MAX_VALUES).T.copy()
