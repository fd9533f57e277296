"""Sparse dictionary learning: each activation as a sum of a few atoms, and what each atom stands for."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from plylens.explain.concepts.activations.inputs import Inputs, some_rows
from plylens.explain.concepts.activations.layers import Edit, Layers
from plylens.explain.concepts.activations.pooling import (
    by_location,
    from_locations,
    pooled_size,
    rows_that_fit,
    unit,
)
from plylens.explain.concepts.datasets.dataset import ConceptDataset, Example
from plylens.explain.concepts.rules.learner import Rule, RuleLearner, features_of

ATOMS = 24
PENALTY = 0.1  # on the weights, where a typical activation has length 1
MAX_VECTORS = 4096  # that are learned from
STEPS, LEARNING_SWEEPS, SWEEPS = 40, 8, 30
MAX_ROWS, MAX_LOCATIONS, MIN_ROWS = 4096, 2**15, 32
STRONGEST = 0.1  # the share of inputs that count as having an atom


@dataclass(frozen=True)
class Dictionary:
    layer: str
    centre: np.ndarray
    scale: float
    atoms: np.ndarray
    """[atoms, channels]"""

    def weights(self, activations: Tensor) -> np.ndarray:
        """[rows, locations, atoms]"""
        locations = by_location(activations).float().cpu().numpy()
        flat = (locations.reshape(-1, locations.shape[2]) - self.centre) / self.scale
        return _lasso(self.atoms, flat, SWEEPS).reshape(*locations.shape[:2], -1)

    def rebuilt(self, share: float) -> Edit:
        """Replace activations with the centre, plus a `share` of their atoms."""

        def rebuild(activations: Tensor) -> Tensor:
            locations = self.centre + share * self.scale * self.weights(activations) @ self.atoms
            return from_locations(torch.from_numpy(locations).to(activations), activations.shape)

        return rebuild


@dataclass(frozen=True)
class Recovery:
    """What is left of the policy when a layer is replaced with its atoms."""

    same_move: float
    """The share of inputs that keep their best move or class."""
    share: float
    """Of the divergence from the policy that replacing the layer with its mean causes, the part undone."""


def learn_dictionary(layers: Layers, layer: str, inputs: Inputs, rng: np.random.Generator) -> Dictionary:
    sample = inputs.sample(rows_that_fit(pooled_size(layers.shapes[layer], "none"), MAX_VECTORS), rng)
    locations = layers.activations(sample, layer, lambda each: by_location(each).flatten(0, 1).numpy())
    locations = locations[some_rows(len(locations), MAX_VECTORS, rng)]
    centre = locations.mean(axis=0)
    scale = float(np.linalg.norm(locations - centre, axis=1).mean()) or 1.0
    vectors = (locations - centre) / scale
    # Seeds are drawn by their squared length, since a layer may be all but silent at most locations.
    keys = rng.exponential(size=len(vectors)) / np.maximum(np.square(vectors).sum(axis=1), 1e-12)
    atoms = unit(vectors[np.argsort(keys)[:ATOMS]])
    for _ in range(STEPS):  # the weights and the atoms in turn, as in Mairal et al. (2009), on one batch
        weights = _lasso(atoms, vectors, LEARNING_SWEEPS)
        overlaps, correlations = weights.T @ weights, weights.T @ vectors
        for atom, used in enumerate(overlaps.diagonal()):
            step = (correlations[atom] - overlaps[atom] @ atoms) / used if used else None
            atoms[atom] = unit(rng.choice(vectors) if step is None else atoms[atom] + step)
    return Dictionary(layer, centre, scale, atoms)


def _lasso(atoms: np.ndarray, vectors: np.ndarray, sweeps: int) -> np.ndarray:
    """[vectors, atoms]: weights that are not negative, by coordinate descent.

    scikit-learn solves it for one vector at a time, which is too slow for every location of every input.
    """
    overlaps, correlations = atoms @ atoms.T, atoms @ vectors.T - PENALTY
    weights = np.zeros_like(correlations)
    for atom in np.tile(np.flatnonzero(overlaps.diagonal()), sweeps):
        step = (correlations[atom] - overlaps[atom] @ weights) / overlaps[atom, atom]
        weights[atom] = np.maximum(weights[atom] + step, 0)
    return weights.T


def recovery(
    dictionary: Dictionary, layers: Layers, inputs: Inputs, legal: np.ndarray | None
) -> Recovery | None:
    """Return None for a model that has no policy."""
    policies = []
    for edits in ({}, *({dictionary.layer: dictionary.rebuilt(share)} for share in (1, 0))):
        if (found := layers.outputs(inputs, edits)[0]) is None:
            return None
        logits = torch.from_numpy(found).clamp(min=-1e9)
        if legal is not None:
            logits = logits.where(torch.tensor(legal), -1e9)
        policies.append(logits.log_softmax(dim=1))
    real, rebuilt, baseline = policies
    lost, at_stake = (float((real.exp() * (real - each)).sum()) for each in (rebuilt, baseline))
    same_move = float((real.argmax(dim=1) == rebuilt.argmax(dim=1)).float().mean())
    return Recovery(same_move, 1 - lost / at_stake if at_stake > 1e-9 else 0.0)


@dataclass(frozen=True)
class Atom:
    rule: Rule
    """For the inputs in which it is strongest."""
    baseline_f1: float
    where: dict[str, float]
    """In the very strongest: its weight in each cell, or how much of it goes with each piece."""
    example: Example
    direction: np.ndarray = field(repr=False, compare=False)
    """[channels]: its row of the dictionary."""
    strongest: np.ndarray = field(repr=False, compare=False)
    """Those rows of the dataset, among the ones that were read."""


@dataclass(frozen=True)
class Atoms:
    dictionary: Dictionary
    atoms: list[Atom]
    """The best described first."""
    recovery: Recovery | None
    rows: np.ndarray = field(repr=False, compare=False)
    """Those of the dataset that were read."""


def find_atoms(dataset: ConceptDataset, layers: Layers, layer: str, rng: np.random.Generator) -> Atoms:
    dictionary = learn_dictionary(layers, layer, dataset.inputs, rng)
    shape = layers.shapes[layer]
    locations = math.prod(shape) // pooled_size(shape, "mean")
    has_cells = len(shape) == 3 and locations > 1
    rows = some_rows(len(dataset.inputs), min(MAX_ROWS, max(MIN_ROWS, MAX_LOCATIONS // locations)), rng)
    inputs, held_out = Inputs(dataset.inputs, rows), dataset.held_out[rows]
    weights = layers.activations(inputs, layer, dictionary.weights)
    learn_rule = RuleLearner(features_of(dataset.features, rows), ~held_out, held_out)

    def lost_with_each_piece(atom: int, row: int, strength: float) -> dict[str, float]:
        if not (pieces := dataset.without_each_piece(row)):
            return {}
        names, ablated = pieces
        left = layers.activations(Inputs(ablated), layer, dictionary.weights).max(axis=1)
        return dict(zip(names, (strength - left[:, atom]).tolist(), strict=True))

    atoms = []
    for atom, strengths in enumerate(weights.max(axis=1).T):
        members = (strengths >= np.quantile(strengths, 1 - STRONGEST)) & (strengths > 0)
        if not members.any():
            continue
        top = int(strengths.argmax())
        row = int(rows[top])
        example = dataset.example(row)
        if has_cells:
            where, example = _in_cells(example, weights[top, :, atom].reshape(shape[1:]))
        else:
            where = lost_with_each_piece(atom, row, strengths[top])
            example = _on_pieces(example, where)
        rule, baseline = learn_rule(members), learn_rule.baseline(members)
        atoms.append(Atom(rule, baseline, where, example, dictionary.atoms[atom], rows[members]))
    atoms.sort(key=lambda each: each.baseline_f1 - each.rule.f1)

    legal = None if dataset.legal is None else dataset.legal[rows]
    recovered = recovery(dictionary, layers, inputs, legal) if dataset.knows_legal else None
    return Atoms(dictionary, atoms, recovered, rows)


def _in_cells(example: Example, heat: np.ndarray) -> tuple[dict[str, float], Example]:
    if example.board and example.board.shape == heat.shape:
        return dict(zip(example.board.names, heat.ravel().tolist(), strict=True)), replace(example, heat=heat)
    where = {f"row {row}, column {column}": float(weight) for (row, column), weight in np.ndenumerate(heat)}
    return where, example if example.image is None else replace(example, heat=heat)


def _on_pieces(example: Example, where: dict[str, float]) -> Example:
    if not (where and example.board):
        return example
    heat = [where.get(name, 0.0) for name in example.board.names]
    return replace(example, heat=np.reshape(heat, example.board.shape))
