"""Finer concepts: each activation as a sum of a few atoms, with weights that are never negative."""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from plylens.explain.concepts.inputs import Inputs, some_rows
from plylens.explain.concepts.layers import Edit, Layers
from plylens.explain.concepts.pooling import by_place, pooled_size, rows_that_fit

ATOMS = 24
PENALTY = 0.1  # on the weights, where a typical activation has length 1
MAX_PLACES = 4096  # activations that are learned from
STEPS, BATCH, SWEEPS = 100, 128, 30


@dataclass(frozen=True)
class Dictionary:
    layer: str
    centre: np.ndarray
    scale: float
    atoms: np.ndarray
    """[atoms, channels]"""

    def weights(self, activations: Tensor) -> np.ndarray:
        """[rows, places, atoms]: the lasso's, by coordinate descent.

        scikit-learn solves it for one vector at a time, which is too slow for every place of every input.
        """
        places = by_place(activations).float().cpu().numpy()
        flat = (places.reshape(-1, places.shape[2]) - self.centre) / self.scale
        overlaps, pulls = self.atoms @ self.atoms.T, self.atoms @ flat.T - PENALTY
        weights = np.zeros_like(pulls)
        for atom in np.tile(np.flatnonzero(overlaps.diagonal()), SWEEPS):
            step = (pulls[atom] - overlaps[atom] @ weights) / overlaps[atom, atom]
            weights[atom] = np.maximum(weights[atom] + step, 0)
        return weights.T.reshape(*places.shape[:2], -1)

    def rebuilt(self, share: float) -> Edit:
        """Replace activations with the centre, plus a `share` of their atoms."""

        def rebuild(activations: Tensor) -> Tensor:
            places = self.centre + share * self.scale * self.weights(activations) @ self.atoms
            new = torch.from_numpy(places).to(activations)
            return (new.mT if activations.ndim > 3 else new).reshape(activations.shape)

        return rebuild


@dataclass(frozen=True)
class Recovery:
    """What is left of the policy when a layer is replaced with its atoms."""

    same_move: float
    """The share of inputs that keep their best move or class."""
    share: float
    """Of the divergence from the policy that replacing the layer with its mean causes, the part undone."""


def learn_dictionary(layers: Layers, layer: str, inputs: Inputs, rng: np.random.Generator) -> Dictionary:
    sample = inputs.sample(rows_that_fit(pooled_size(layers.shapes[layer], "none"), MAX_PLACES), rng)
    places = layers.activations(sample, layer, lambda each: by_place(each).flatten(0, 1).numpy())
    places = places[some_rows(len(places), MAX_PLACES, rng)]
    centre = places.mean(axis=0)
    scale = float(np.linalg.norm(places - centre, axis=1).mean()) or 1.0
    learner = MiniBatchDictionaryLearning(
        min(ATOMS, len(places)), alpha=PENALTY, fit_algorithm="cd", positive_code=True, random_state=0
    )
    state = np.random.get_state()  # its inner lasso draws from the global generator, and uses nothing of it
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for _ in range(STEPS):
            learner.partial_fit((places[rng.integers(len(places), size=BATCH)] - centre) / scale)
    np.random.set_state(state)
    return Dictionary(layer, centre, scale, learner.components_)


def recovery(
    dictionary: Dictionary, layers: Layers, inputs: Inputs, legal: np.ndarray | None
) -> Recovery | None:
    """Return None for a model that has no policy."""
    policies = []
    for edits in ({}, *({dictionary.layer: dictionary.rebuilt(share)} for share in (1, 0))):
        outputs = [layers.run(batch, edits).logits for batch in inputs.batches(layers.batch_size)]
        if outputs[0] is None:
            return None
        logits = torch.cat([each.float().cpu() for each in outputs if each is not None]).clamp(min=-1e9)
        if legal is not None:
            logits = logits.where(torch.tensor(legal), -1e9)
        policies.append(logits.log_softmax(dim=1))
    real, rebuilt, blank = policies
    lost, at_stake = (float((real.exp() * (real - each)).sum()) for each in (rebuilt, blank))
    same_move = float((real.argmax(dim=1) == rebuilt.argmax(dim=1)).float().mean())
    return Recovery(same_move, 1 - lost / at_stake if at_stake > 1e-9 else 0.0)
