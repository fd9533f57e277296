"""Finding concepts in an agent, or in a model of one's own. Further keywords go to `ConceptFinder`."""

import inspect
import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from torch import nn

from plylens.agents.loading import AgentLike, load_agent
from plylens.agents.networks.devices import memory_advice
from plylens.agents.networks.threads import in_background, torch_threads, usable_cores
from plylens.envs.loading import GameLike, load_game
from plylens.errors import PlylensError, unknown
from plylens.explain.concepts.activations.inputs import MIN_INPUTS
from plylens.explain.concepts.activations.layers import Layers
from plylens.explain.concepts.analysis import Concept, ConceptAnalysis
from plylens.explain.concepts.clusters.finder import FINDER, PRESETS, ConceptFinder, check_enough
from plylens.explain.concepts.clusters.selection import Legibility
from plylens.explain.concepts.datasets.dataset import (
    ConceptDataset,
    GameDataset,
    count_positions,
    model_dataset,
    observation_dataset,
)
from plylens.explain.concepts.datasets.self_play import SEAT, STAGE
from plylens.explain.concepts.dictionary import Atom
from plylens.explain.concepts.interventions import OwnConcept
from plylens.explain.concepts.motifs.motif import Motif
from plylens.explain.concepts.probes.tcav import TcavTarget, move_target
from plylens.explain.intervention import Intervention
from plylens.explain.motif_report import MotifReport, find_motifs_within
from plylens.explain.reports import concept_text
from plylens.explain.targets.networks import network_alone
from plylens.explain.threads import one_blas_thread
from plylens.files import FileType, check_folder, write_file
from plylens.progress import progress_bar
from plylens.sheets import Sheet

ProgressCallback: TypeAlias = Callable[[str, float], object]
"""Gets the current stage, and the share of all the work that is done."""

# A zip file that ends in our comment, or whose first entry is the first concept, compressed.
DATASETS = FileType("a NumPy archive", rb"PK(.*\0format \d+\Z|.{6}\x08.{21}concept_1\.npy)", (".npz",))
REPORT_FILES = {
    "report.html": FileType("a report", rb"\s*<!doctype html>.*<title>Concepts of .*\n\.plylens \{"),
    "concepts.json": FileType("a list of concepts", rb'\{\s*("format": \d+,\s*)?"k": \d+,\s*"stability":'),
    "held_out.csv": FileType("a table", rb"(moves|input),concept[,\r\n]"),
    "finder.safetensors": FINDER,
}


class ConceptReport(ConceptAnalysis):
    """What `find_concepts` and `find_model_concepts` find, and the ways to show and save it."""

    def __init__(
        self,
        dataset: ConceptDataset,
        finder: ConceptFinder,
        targets: Mapping[str, TcavTarget] | None,
        find_motifs: Callable[[], MotifReport] | None = None,
    ) -> None:
        super().__init__(dataset, finder, targets)
        self._find_motifs = find_motifs

    @cached_property
    def motif_report(self) -> MotifReport | None:
        """What `find_motifs` finds in the same agent. None if the inputs are not from its games."""
        return self._find_motifs() if self._find_motifs else None

    @property
    def motifs(self) -> list[Motif]:
        return self.motif_report.motifs if self.motif_report else []

    def __str__(self) -> str:
        clusters = concept_text.report_text(self)
        return f"{self.motif_report}\n\n{clusters}" if self.motif_report else clusters

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return concept_text.report_data(self, self.motif_report.to_dict() if self.motif_report else {})

    def intervene(self, concept: Concept | Atom | OwnConcept, *, games: int | None = None) -> Intervention:
        """Remove and add a cluster, an atom or a concept of one's own in the report's layer.

        An agent also plays four matches of `games`, by default as many as in the report.
        """
        with one_blas_thread():
            return Intervention.of(*self._subject(concept), games)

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
        from plylens.explain.reports.concept_page import concepts_page  # matplotlib is slow to import

        check_folder(folder, REPORT_FILES)
        self._work_out_parts()
        files = {
            "report.html": concepts_page(self, self.motif_report),
            "concepts.json": json.dumps(self.to_dict(), indent=2),
            "held_out.csv": concept_text.held_out_csv(self),
        }
        for name, text in files.items():
            write_file(Path(folder) / name, text.encode(), REPORT_FILES[name])
        self.finder.save(Path(folder) / "finder.safetensors")

    def _work_out_parts(self) -> None:
        """Motifs and clusters go side by side: they share nothing, and kernels and torch release the GIL."""

        def read(report: object, *parts: str) -> None:
            for part in parts:
                getattr(report, part)

        if not ((agent := self.material.agent) and agent.game.compiled):
            return
        with _half_the_cores(), one_blas_thread():
            motifs = in_background(lambda: read(self.motif_report, "puzzles", "blind_spots", "comparison"))
            try:
                read(self, "interventions", "atom_interventions", "tcav", "probes", "untrained_f1")
            except Exception:
                motifs.exception()  # a thread in a library's code could crash the interpreter as it exits
                raise
            motifs.result()

    def _repr_html_(self) -> str:
        from plylens.explain.reports.concept_page import concepts_page

        return concepts_page(self, self.motif_report, whole_page=False)


def find_concepts(
    game: GameLike,
    agent: AgentLike,
    *,
    positions: int | None = None,
    observations: Sheet | None = None,
    move: str | None = None,
    against: AgentLike | None = None,
    set_aside: Sequence[str] | None = None,
    preset: str | None = None,
    device: str | None = None,
    on_progress: ProgressCallback | None = None,
    **settings: Any,
) -> ConceptReport:
    """Find the motifs and concepts of an agent's network, in up to `positions` from its own games.

    `observations` from elsewhere take the place of those games. TCAV is for the value, and for
    `move` as well if it is given. Clusters do not follow the features in `set_aside`, which for games
    are the seat and the stage, unless there is a `preset`. `against` is an agent whose motifs to compare.
    """
    game = load_game(game)
    agent = load_agent(game, agent, device=device)
    agent = network_alone(agent, "to look into. Name `pretrained` or a run's folder")
    if positions is not None and observations is not None:
        raise PlylensError("Give a number of positions or a table of observations, not both.")
    if against is not None and observations is not None:
        raise PlylensError("Agents are compared in their own games, so `against` takes no table.")
    rival = None if against is None else load_agent(game, against, device=device)
    count = count_positions(game, positions)
    targets: dict[str, TcavTarget] = {"the value": "value"}
    if move is not None:
        targets[f"the move {move}"] = move_target(game.notation.move(move))
    symmetries = game.symmetries[0] if game.rules.symmetries else None
    finder = _finder(agent.network, {"symmetries": symmetries}, preset, settings)
    if finder.layer is not None:  # before any game is played
        Layers(agent.network, game.observe(game.start(1, 0))[0]).check(finder.layer)
    rng = np.random.default_rng(finder.seed)
    with _reporting(on_progress) as report_progress, _half_the_cores():
        if observations is not None:
            dataset = observation_dataset(agent, observations, rng)
            return _analyze(dataset, finder, targets, set_aside or (), report_progress)
        if set_aside is None:
            set_aside = () if preset else (SEAT, STAGE)
        report_progress("Playing games", 0)
        unhooked = network_alone(agent, "")  # a copy, since clusters put hooks on the layers
        motifs = partial(find_motifs_within, game, unhooked, positions, against=rival, seed=finder.seed)
        return _analyze(GameDataset(agent, count, rng), finder, targets, set_aside, report_progress, motifs)


def find_model_concepts(
    model: nn.Module,
    inputs: Any,
    *,
    features: Any = None,
    names: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    targets: Mapping[str, TcavTarget] | None = None,
    snapshots: Mapping[str, nn.Module] | None = None,
    set_aside: Sequence[str] = (),
    preset: str | None = None,
    on_progress: ProgressCallback | None = None,
    **settings: Any,
) -> ConceptReport:
    """Find and describe the concepts of any torch module, in an array, a table or a torch Dataset.

    `features` maps names to one number for each input. `names` are the inputs', and `classes` the outputs'.
    `targets` are for TCAV, and `snapshots` are earlier states of the model to probe. Clusters do not follow
    the features in `set_aside`.
    """
    finder = _finder(model, {}, preset, settings)
    rng = np.random.default_rng(finder.seed)
    dataset = model_dataset(model, inputs, features, names, rng, outputs=classes, snapshots=snapshots or {})
    with _reporting(on_progress) as report_progress:
        return _analyze(dataset, finder, targets, set_aside, report_progress)


def _finder(
    model: nn.Module, defaults: dict[str, Any], preset: str | None, settings: Mapping[str, Any]
) -> ConceptFinder:
    known = list(inspect.signature(ConceptFinder).parameters)[1:]
    for name in settings.keys() - known:
        raise unknown("option", name, known)
    if preset is not None and preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    finder = ConceptFinder(model, **defaults | PRESETS.get(preset or "", {}) | dict(settings))
    finder.check_settings()
    return finder


def _analyze(
    dataset: ConceptDataset,
    finder: ConceptFinder,
    targets: Mapping[str, TcavTarget] | None,
    set_aside: Sequence[str],
    report_progress: ProgressCallback,
    find_motifs: Callable[[], MotifReport] | None = None,
) -> ConceptReport:
    check_enough(len(dataset.inputs), max(MIN_INPUTS, 2 * (finder.k or 0)))
    for name in [set_aside] if isinstance(set_aside, str) else set_aside:
        if name not in dataset.features:
            raise unknown("feature", name, dataset.features)
        dataset.set_aside[name] = dataset.features[name]
    report_progress("Reading the layers", 0.1)
    learning = np.flatnonzero(~dataset.held_out)
    legible = dataset.features and len(learning)
    legibility = (
        Legibility(dataset.inputs, dataset.features, dataset.set_aside, learning) if legible else None
    )
    finder.fit(
        dataset.inputs,
        confounds=dataset.confounds,
        legibility=legibility,
        on_progress=lambda share: report_progress("Comparing clusterings", 0.2 + 0.65 * share),
    )
    report_progress("Describing the concepts", 0.9)
    return ConceptReport(dataset, finder, targets, find_motifs)


def _half_the_cores() -> AbstractContextManager:
    """With a thread on every core, torch's small calls wait for any core that is busy with something else."""
    return torch_threads(max(1, usable_cores() // 2))


@contextmanager
def _reporting(callback: ProgressCallback | None) -> Iterator[ProgressCallback]:
    with progress_bar(100, "%") as bar, memory_advice():

        def show(stage: str, share: float) -> None:
            bar.set_description(stage, refresh=False)
            bar.update(round(100 * share) - bar.n)

        yield callback or show
