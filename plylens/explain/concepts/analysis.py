"""Concepts with their rules, prototypes, TCAV scores, atoms and probes, as data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import fisher_exact

from plylens.explain.concepts.activations.layers import Layers
from plylens.explain.concepts.activations.pooling import Pooling
from plylens.explain.concepts.clusters.finder import ConceptFinder
from plylens.explain.concepts.clusters.kmeans import find_prototypes
from plylens.explain.concepts.datasets.dataset import ConceptDataset
from plylens.explain.concepts.datasets.self_play import STAGE
from plylens.explain.concepts.dictionary import Atom, Atoms, find_atoms
from plylens.explain.concepts.interventions import Intervener, InterventionData, OwnConcept, Sides
from plylens.explain.concepts.probes.linear import FINAL, UNTRAINED, Probes, probe, untrained
from plylens.explain.concepts.probes.tcav import MIN_EXAMPLES, Tcav, TcavTarget, TcavTester
from plylens.explain.concepts.rules.entropy_mask import EntropyMask, entropy_mask
from plylens.explain.concepts.rules.learner import Rule, RuleLearner, contrast, matches
from plylens.explain.threads import one_blas_thread

TYPICAL_MOVES, PROBED_LAYERS, TESTED_COMPONENTS = 3, 8, 256
TESTED_ATOMS = 3  # the best described. Each costs four matches
MIN_GAIN = 0.1  # in F1, by which a concept's rule must beat one on the features that were set aside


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
    set_aside_f1: float | None
    """Of the best rule that uses only the features that were set aside."""
    mask: EntropyMask
    prototypes: list[int]
    """Rows of the dataset."""
    moves: dict[str, float]
    """The model's commonest choices here, with their shares."""
    value: float | None

    @property
    def obvious(self) -> bool:
        """Whether what was set aside still tells it apart, and about as well as any named feature does."""
        found = self.set_aside_f1
        return found is not None and found >= max(self.rule.f1 - MIN_GAIN, self.baseline_f1 + MIN_GAIN)


@dataclass(frozen=True)
class Lapse:
    """A blind spot: how often the network alone ignores a win or a threat, and where.

    Every figure is of the same held-out positions, so `share` lies between the rule's and `elsewhere`.
    """

    situation: str
    positions: int
    share: float
    rule: Rule
    """Its precision is the share of lapses where it holds."""
    elsewhere: float | None
    """Their share where it does not."""
    matched: int
    """The positions in which it holds."""
    p: float
    """Fisher's exact test that lapses are no commoner there."""


class ConceptAnalysis:
    """A fitted finder's concepts. The costlier parts wait until they are read."""

    FORMAT = 1
    """Of the files that it saves."""

    def __init__(
        self, dataset: ConceptDataset, finder: ConceptFinder, targets: Mapping[str, TcavTarget] | None
    ) -> None:
        self.material, self.finder, self._targets = dataset, finder, targets
        self.k, self.stability = finder.k_, finder.stability_
        self._layers = Layers(dataset.model, dataset.inputs.first(), finder.batch_size)
        features, held_out, rng = dataset.features, dataset.held_out, self._rng()
        learn_rule = RuleLearner(features, ~held_out, held_out)
        by_stage = RuleLearner({STAGE: features[STAGE]}, ~held_out, held_out) if STAGE in features else None
        aside = RuleLearner(dataset.set_aside, ~held_out, held_out) if dataset.set_aside else None
        self._interveners: dict[Pooling, Intervener] = {}
        self._choices, values = dataset.decisions(self._layers, np.arange(len(held_out)))
        self.concepts: list[Concept] = []
        for label in range(self.k):
            members = finder.labels_ == label
            concept = Concept(
                number=label + 1,
                share=float(members.mean()),
                stability=float(finder.stabilities_[label]),
                rule=learn_rule(members),
                baseline_f1=learn_rule.baseline(members),
                stage_f1=by_stage(members).f1 if by_stage else None,
                set_aside_f1=aside(members).f1 if aside else None,
                mask=entropy_mask(features, members, held_out),
                prototypes=find_prototypes(finder.points_, members, rng),
                moves={self._output_name(move): share for move, share in self._typical(members).items()},
                value=None if values is None else float(values[members].mean()),
            )
            self.concepts.append(concept)

    @cached_property
    def tcav(self) -> dict[str, dict[int, Tcav]]:
        """By target and concept number. The default target is the value, or else each concept's top class."""
        finder, inputs = self.finder, self.material.inputs
        clusters = {concept.number: finder.labels_ == concept.number - 1 for concept in self.concepts}
        members = {n: rows for n, rows in clusters.items() if min(rows.sum(), (~rows).sum()) >= MIN_EXAMPLES}
        targets = (
            self._default_targets(members.values()) if members and self._targets is None else self._targets
        )
        if not (members and targets):
            return {}
        layer, pooling = finder.layer_, finder.pooling_
        with one_blas_thread():
            tester = TcavTester(self._layers, layer, pooling, TESTED_COMPONENTS, inputs, finder.seed)
            return tester.test(members, inputs, targets)

    @cached_property
    def interventions(self) -> dict[int, InterventionData]:
        """By concept number. Those with too few inputs are left out."""
        return self._interventions(self.concepts)

    @cached_property
    def atom_interventions(self) -> dict[int, InterventionData]:
        """For the first few of `dictionary.atoms`, counted from 1."""
        return self._interventions(self.dictionary.atoms[:TESTED_ATOMS])

    @cached_property
    def untrained_f1(self) -> float | None:
        """The mean F1 of the rules for an untrained network's clusters, in the same layer and number."""
        dataset, finder = self.material, self.finder
        if not (self.k and dataset.features):
            return None
        with one_blas_thread():
            labels = finder.labels_in(
                untrained(dataset.model, finder.seed), dataset.inputs, dataset.confounds
            )
        learn_rule = RuleLearner(dataset.features, ~dataset.held_out, dataset.held_out)
        return float(np.mean([learn_rule(labels == label).f1 for label in np.unique(labels)]))

    @cached_property
    def dictionary(self) -> Atoms:
        with one_blas_thread():
            return find_atoms(self.material, self._layers, self.finder.layer_, self._rng())

    @cached_property
    def probes(self) -> Probes | None:
        dataset, example = self.material, self.material.inputs.first()
        if not dataset.features:
            return None
        earlier = {UNTRAINED: untrained(dataset.model, self.finder.seed), **dataset.earlier_networks()}
        networks = {name: Layers(each, example, self.finder.batch_size) for name, each in earlier.items()}
        networks[FINAL] = self._layers
        layers = self._layers.hidden(PROBED_LAYERS)
        with one_blas_thread():
            return probe(networks, layers, dataset.inputs, dataset.features, dataset.held_out, self._rng())

    @cached_property
    def lapses(self) -> list[Lapse]:
        urgent, held_out = self.material.urgent, self.material.held_out
        return [self._lapse(situation, moves) for situation, moves in urgent.items() if moves[held_out].any()]

    def dataset(self, number: int) -> np.ndarray:
        """A concept's inputs, as `tcav` takes them."""
        return self.material.inputs.read(np.flatnonzero(self.finder.labels_ == number - 1))

    def _default_targets(self, members: Iterable[np.ndarray]) -> Mapping[str, TcavTarget]:
        if self.concepts[0].value is not None:
            return {"the value": "value"}
        tops = [next(iter(typical)) for typical in map(self._typical, members) if typical]
        return {self._output_name(top): top for top in tops}

    def _lapse(self, situation: str, moves: np.ndarray) -> Lapse:
        features, held_out = self.material.features, self.material.held_out
        arises = np.any(moves, axis=1)
        missed = arises & ~moves[np.arange(len(moves)), self._choices]
        tested = arises & held_out
        learn_rule = RuleLearner(features, arises & ~held_out, tested)
        rule = learn_rule(missed, contrast)
        holds = matches(rule.conditions, features, len(tested))
        inside, rest = missed[tested & holds], missed[tested & ~holds]
        table = [[each.sum(), (~each).sum()] for each in (inside, rest)]
        return Lapse(
            situation=situation,
            positions=int(tested.sum()),
            share=float(missed[tested].mean()),
            rule=rule,
            elsewhere=float(rest.mean()) if len(rest) else None,
            matched=len(inside),
            p=float(fisher_exact(table, alternative="greater").pvalue),
        )

    def _interventions(self, concepts: Sequence[Concept | Atom]) -> dict[int, InterventionData]:
        found = {}
        with one_blas_thread():
            for number, concept in enumerate(concepts, start=1):
                intervener, sides, direction = self._subject(concept)
                if intervener.can_test(sides):
                    found[number] = intervener.test(sides, direction)
        return found

    def _subject(self, concept: Concept | Atom | OwnConcept) -> tuple[Intervener, Sides, np.ndarray | None]:
        """Return who tests a concept, the inputs with and without it, and its direction if it has one."""
        if isinstance(concept, Atom):
            rows = np.arange(len(self.material.inputs))
            present, read = np.isin(rows, concept.strongest), np.isin(rows, self.dictionary.rows)
            return self._intervener("max"), Sides(present, read & ~present), concept.direction
        intervener = self._intervener(self.finder.pooling_)
        own = self.finder.labels_ == concept.number - 1 if isinstance(concept, Concept) else concept
        return intervener, *intervener.resolve(own)

    def _intervener(self, pooling: Pooling) -> Intervener:
        if pooling not in self._interveners:
            layer, seed = self.finder.layer_, self.finder.seed
            self._interveners[pooling] = Intervener(self.material, self._layers, layer, pooling, seed)
        return self._interveners[pooling]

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
