"""What each atom of a dictionary stands for, and where on the board it is active."""

import math
from dataclasses import dataclass, replace

import numpy as np

from plylens.explain.concepts.descriptions import Describer, Rule, features_of
from plylens.explain.concepts.dictionary import Dictionary, Recovery, learn_dictionary, recovery
from plylens.explain.concepts.inputs import Inputs, some_rows
from plylens.explain.concepts.layers import Layers
from plylens.explain.concepts.material import Exhibit, Material
from plylens.explain.concepts.pooling import pooled_size

MAX_ROWS, MAX_PLACES, MIN_ROWS = 4096, 2**15, 32
STRONGEST = 0.1  # the share of inputs that count as having an atom


@dataclass(frozen=True)
class Atom:
    rule: Rule
    """For the inputs in which it is strongest."""
    baseline_f1: float
    where: dict[str, float]
    """In the very strongest: its weight in each cell, or how much of it goes with each piece."""
    exhibit: Exhibit


@dataclass(frozen=True)
class Atoms:
    dictionary: Dictionary
    atoms: list[Atom]
    """The best described first."""
    recovery: Recovery | None


def find_atoms(material: Material, layers: Layers, layer: str, rng: np.random.Generator) -> Atoms:
    dictionary = learn_dictionary(layers, layer, material.inputs, rng)
    shape = layers.shapes[layer]
    places = math.prod(shape) // pooled_size(shape, "mean")
    has_cells = len(shape) == 3 and places > 1
    rows = some_rows(len(material.inputs), min(MAX_ROWS, max(MIN_ROWS, MAX_PLACES // places)), rng)
    inputs, held_out = Inputs(material.inputs, rows), material.held_out[rows]
    weights = layers.activations(inputs, layer, dictionary.weights)
    describe = Describer(features_of(material.features, rows), ~held_out, held_out)

    def lost_with_each_piece(atom: int, row: int, strength: float) -> dict[str, float]:
        if not (pieces := material.without_each_piece(row)):
            return {}
        names, thinned = pieces
        left = layers.activations(Inputs(thinned), layer, dictionary.weights).max(axis=1)
        return dict(zip(names, (strength - left[:, atom]).tolist(), strict=True))

    atoms = []
    for atom, strengths in enumerate(weights.max(axis=1).T):
        members = (strengths >= np.quantile(strengths, 1 - STRONGEST)) & (strengths > 0)
        if not members.any():
            continue
        top = int(strengths.argmax())
        row = int(rows[top])
        exhibit = material.exhibit(row)
        if has_cells:
            where, exhibit = _in_cells(exhibit, weights[top, :, atom].reshape(shape[1:]))
        else:
            where = lost_with_each_piece(atom, row, strengths[top])
            exhibit = _on_pieces(exhibit, where)
        atoms.append(Atom(describe(members), describe.baseline(members), where, exhibit))
    atoms.sort(key=lambda each: each.baseline_f1 - each.rule.f1)

    legal = None if material.legal is None else material.legal[rows]
    recovered = recovery(dictionary, layers, inputs, legal) if material.choosing else None
    return Atoms(dictionary, atoms, recovered)


def _in_cells(exhibit: Exhibit, heat: np.ndarray) -> tuple[dict[str, float], Exhibit]:
    if exhibit.board and exhibit.board.shape == heat.shape:
        return dict(zip(exhibit.board.names, heat.ravel().tolist(), strict=True)), replace(exhibit, heat=heat)
    where = {f"row {row}, column {column}": float(weight) for (row, column), weight in np.ndenumerate(heat)}
    return where, exhibit if exhibit.image is None else replace(exhibit, heat=heat)


def _on_pieces(exhibit: Exhibit, where: dict[str, float]) -> Exhibit:
    if not (where and exhibit.board):
        return exhibit
    heat = [where.get(name, 0.0) for name in exhibit.board.names]
    return replace(exhibit, heat=np.reshape(heat, exhibit.board.shape))
