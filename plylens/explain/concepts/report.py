"""Concepts with all that can be said about them."""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from torch import Tensor

from plylens.explain.concepts.atoms import Atoms, find_atoms
from plylens.explain.concepts.descriptions import Describer, Rule, contrast, matches
from plylens.explain.concepts.finder import FINDER, ConceptFinder
from plylens.explain.concepts.layers import Layers, Outputs
from plylens.explain.concepts.masks import Mask, find_mask
from plylens.explain.concepts.material import Material
from plylens.explain.concepts.positions import STAGE
from plylens.explain.concepts.probes import FINAL, UNTRAINED, Probes, probe, untrained
from plylens.explain.concepts.prototypes import find_prototypes
from plylens.explain.concepts.tcav import MIN_EXAMPLES, Target, Tcav, Tester
from plylens.explain.reports import concept_words
from plylens.explain.threads import one_blas_thread
from plylens.files import FileType, check_folder, write_file
from plylens.sheets import csv_text, escape_formula

TYPICAL_MOVES, PROBED_LAYERS, TESTED_COMPONENTS = 3, 8, 256
# A zip file that ends in our comment, or whose first entry is the first concept, compressed.
DATASETS = FileType("a NumPy archive", rb"PK(.*\0format \d+\Z|.{6}\x08.{21}concept_1\.npy)", (".npz",))
REPORT_FILES = {
    "report.html": FileType("a report", rb"\s*<!doctype html>.*<title>Concepts of .*\n\.plylens \{"),
    "concepts.json": FileType("a list of concepts", rb'\{\s*("format": \d+,\s*)?"k": \d+,\s*"stability":'),
    "held_out.csv": FileType("a table", rb"(moves|input),concept[,\r\n]"),
    "finder.safetensors": FINDER,
}


@dataclass(frozen=True)
class Concept:
    """A cluster. Every F1 is measured on held-out inputs."""

    number: int
    """From 1, by size. The finder's labels count from 0."""
    share: float
    stability: float
    """How well it comes back when resampled inputs are clustered: a mean Jaccard index."""
    rule: Rule
    baseline_f1: float
    """Of matching everything."""
    stage_f1: float | None
    """Of the best rule that uses only the stage of the game."""
    mask: Mask
    prototypes: list[int]
    """Rows of the material."""
    moves: dict[str, float]
    """The model's commonest choices here, with their shares."""
    value: float | None


@dataclass(frozen=True)
class Lapse:
    """How often the network alone ignores a win or a threat, and where."""

    situation: str
    positions: int
    share: float
    rule: Rule
    """Its precision is the share of lapses where it holds."""
    elsewhere: float | None
    """Their share where it does not."""


class ConceptReport:
    """Made by `find_concepts` and `find_model_concepts`. The costlier parts wait until they are read."""

    FORMAT = 1
    """Of the files that it saves."""

    def __init__(
        self, material: Material, finder: ConceptFinder, targets: Mapping[str, Target] | None
    ) -> None:
        self.material, self.finder, self._targets = material, finder, targets
        self.k, self.stability = finder.k_, finder.stability_
        self._layers = Layers(material.model, material.inputs.first(), finder.batch_size)
        features, held_out, rng = material.features, material.held_out, self._rng()
        describe = Describer(features, ~held_out, held_out)
        by_stage = Describer({STAGE: features[STAGE]}, ~held_out, held_out) if STAGE in features else None
        self._choices, values = self._decisions()
        self.concepts: list[Concept] = []
        for label in range(self.k):
            members = finder.labels_ == label
            concept = Concept(
                number=label + 1,
                share=float(members.mean()),
                stability=float(finder.stabilities_[label]),
                rule=describe(members),
                baseline_f1=describe.baseline(members),
                stage_f1=by_stage(members).f1 if by_stage else None,
                mask=find_mask(features, members, held_out),
                prototypes=find_prototypes(finder.points_, members, rng),
                moves={self._output_name(move): share for move, share in self._typical(members).items()},
                value=None if values is None else float(values[members].mean()),
            )
            self.concepts.append(concept)

    @cached_property
    def tcav(self) -> dict[str, dict[int, Tcav]]:
        """By target and concept number. The default target is the value, or else each concept's top class."""
        finder, inputs = self.finder, self.material.inputs
        masks = {}
        for concept in self.concepts:
            mask = finder.labels_ == concept.number - 1
            if min(mask.sum(), (~mask).sum()) >= MIN_EXAMPLES:
                masks[concept.number] = mask
        if not masks:
            return {}
        targets = self._default_targets(masks.values()) if self._targets is None else self._targets
        if not targets:
            return {}
        layer, pooling = finder.layer_, finder.pooling_
        with one_blas_thread():
            tester = Tester(self._layers, layer, pooling, TESTED_COMPONENTS, inputs, finder.seed)
            return tester.test(masks, inputs, targets)

    @cached_property
    def dictionary(self) -> Atoms:
        with one_blas_thread():
            return find_atoms(self.material, self._layers, self.finder.layer_, self._rng())

    @cached_property
    def probes(self) -> Probes | None:
        material, example = self.material, self.material.inputs.first()
        if not material.features:
            return None
        earlier = {UNTRAINED: untrained(material.model, self.finder.seed), **material.earlier_networks()}
        networks = {name: Layers(each, example, self.finder.batch_size) for name, each in earlier.items()}
        networks[FINAL] = self._layers
        layers = self._layers.hidden(PROBED_LAYERS)
        with one_blas_thread():
            return probe(networks, layers, material.inputs, material.features, material.held_out, self._rng())

    @cached_property
    def lapses(self) -> list[Lapse]:
        urgent = self.material.urgent
        return [self._lapse(situation, moves) for situation, moves in urgent.items() if moves.any()]

    def __str__(self) -> str:
        return concept_words.report_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return concept_words.report_data(self)

    def dataset(self, number: int) -> np.ndarray:
        """A concept's inputs, as `tcav` takes them."""
        return self.material.inputs.read(np.flatnonzero(self.finder.labels_ == number - 1))

    def export(self, path: str | Path) -> None:
        """Save all datasets as one .npz file, under the names concept_1, concept_2 and so on."""
        with ZipFile(data := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.comment = f"format {self.FORMAT}".encode()
            for concept in self.concepts:  # one at a time, which `np.savez` cannot do
                with archive.open(f"concept_{concept.number}.npy", "w", force_zip64=True) as file:
                    np.save(file, self.dataset(concept.number))
        write_file(path, data.getvalue(), DATASETS)

    def save(self, folder: str | Path) -> None:
        """Write report.html, concepts.json, held_out.csv and finder.safetensors."""
        from plylens.explain.reports.pages import concepts_page  # matplotlib is slow to import

        check_folder(folder, REPORT_FILES)
        files = {
            "report.html": concepts_page(self),
            "concepts.json": json.dumps(self.to_dict(), indent=2),
            "held_out.csv": self._table(),
        }
        for name, text in files.items():
            write_file(Path(folder) / name, text.encode(), REPORT_FILES[name])
        self.finder.save(Path(folder) / "finder.safetensors")

    def _repr_html_(self) -> str:
        from plylens.explain.reports.pages import concepts_page

        return concepts_page(self, whole_page=False)

    def _default_targets(self, masks: Iterable[np.ndarray]) -> Mapping[str, Target]:
        if self.concepts[0].value is not None:
            return {"the value": "value"}
        tops = [next(iter(typical)) for typical in map(self._typical, masks) if typical]
        return {self._output_name(top): top for top in tops}

    def _lapse(self, situation: str, moves: np.ndarray) -> Lapse:
        features, held_out = self.material.features, self.material.held_out
        arises = np.any(moves, axis=1)
        missed = arises & ~moves[np.arange(len(moves)), self._choices]
        tested = arises & held_out
        describe = Describer(features, arises & ~held_out, tested)
        rule = describe(missed, contrast)
        rest = tested & ~matches(rule.conditions, features, len(tested))
        elsewhere = float(missed[rest].mean()) if rest.any() else None
        return Lapse(situation, int(arises.sum()), float(missed[arises].mean()), rule, elsewhere)

    def _table(self) -> str:
        material = self.material
        rows = np.flatnonzero(material.held_out)
        names = [escape_formula(material.name_of(row)) for row in rows.tolist()]
        columns = [
            [int(each) if each.is_integer() else each for each in column[rows].tolist()]
            for column in material.features.values()
        ]
        header = [material.heading, "concept", *(escape_formula(str(name)) for name in material.features)]
        return csv_text([header, *zip(names, self.finder.labels_[rows] + 1, *columns, strict=True)])

    def _decisions(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The model's best move or class, and its value, for each input."""
        material, size = self.material, self._layers.batch_size
        choices, values = [], []
        for number, batch in enumerate(material.inputs.batches(size)):
            outputs = self._layers.run(batch, {})
            if (logits := outputs.logits) is not None and material.choosing:
                rows = slice(number * size, (number + 1) * size)
                legal = True if material.legal is None else material.legal[rows]
                choices.append(np.where(legal, logits.float().numpy(force=True), -np.inf).argmax(axis=1))
            if (value := outputs.value) is not None:
                values.append(material.value_unit * value.float().numpy(force=True))
        return np.concatenate(choices) if choices else None, np.concatenate(values) if values else None

    def _typical(self, members: np.ndarray) -> dict[int, float]:
        counts = np.zeros(0) if self._choices is None else np.bincount(self._choices[members])
        ranked = np.argsort(-counts, kind="stable")[:TYPICAL_MOVES].tolist()
        return {move: float(counts[move] / counts.sum()) for move in ranked if counts[move]}

    def _output_name(self, index: int) -> str:
        names = self.material.outputs
        return str(names[index]) if names is not None and index < len(names) else f"output {index}"

    def _rng(self) -> np.random.Generator:
        """A fresh one for each part, so that no part depends on which others were read."""
        return np.random.default_rng(self.finder.seed)


def move_target(move: int) -> Target:
    """Only differences between a policy's logits mean anything."""

    def read(outputs: Any) -> Tensor:
        logits = Outputs(outputs).logits
        assert logits is not None
        return logits[:, move] - logits.mean(dim=1)

    return read
