"""The HTML report on concepts, and its figures."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plylens.envs.render.figure import GRID, INK, draw_board
from plylens.explain.concepts.analysis import ConceptAnalysis
from plylens.explain.concepts.clusters.finder import ConceptFinder
from plylens.explain.concepts.datasets.dataset import Example
from plylens.explain.concepts.motifs.analysis import MotifAnalysis
from plylens.explain.concepts.probes.linear import Probes
from plylens.explain.reports import concept_text, intervention_text
from plylens.explain.reports.figures import HEAT
from plylens.explain.reports.motif_page import motif_context
from plylens.explain.reports.pages import TEMPLATES

CHOSEN = "#d55e00"
MAX_FEATURES = 40  # that a figure names


def concepts_page(report: ConceptAnalysis, motifs: MotifAnalysis | None, *, whole_page: bool = True) -> str:
    figures = {each.__name__: each for each in (example_figure, curves, mask_figure, probe_figure)}
    context = figures | (motif_context(motifs) if motifs else {"motifs": None})
    template = TEMPLATES.get_template("concepts.html")
    return template.render(
        report=report, text=concept_text, edits=intervention_text, whole_page=whole_page, **context
    )


def example_figure(example: Example) -> Figure:
    figure = Figure(figsize=(2, 2))
    axes = figure.add_axes((0, 0, 1, 1))
    heat = example.heat
    if heat is not None:
        heat = heat.clip(0) / (heat.max() if heat.max() > 0 else 1)
    if example.board and example.owners is not None:
        fills = {} if heat is None else dict(zip(example.board.names, HEAT(heat.ravel()), strict=True))
        draw_board(axes, example.board, example.owners, fills, {}, text_scale=0.65)
    elif example.image is not None:
        extent = axes.imshow(example.image, cmap="gray").get_extent()
        if heat is not None:  # the picture fades where the atom is absent
            overlay = np.dstack([np.ones((*heat.shape, 3)), 0.85 * (1 - heat)])
            axes.imshow(overlay, extent=extent, interpolation="bilinear")
        axes.set_axis_off()
    return figure


def curves(finder: ConceptFinder) -> Figure:
    """The chosen layer is in colour, and the others that were tried in grey."""
    figure = Figure(figsize=(9, 2.5), layout="constrained")
    *panels, last = figure.subplots(1, 4)
    chosen = finder.layer_, finder.pooling_
    spaces = {(trial.layer, trial.pooling) for trial in finder.trials_}
    for space in sorted(spaces, key=lambda space: (space == chosen, space)):
        trials = [each for each in finder.trials_ if (each.layer, each.pooling) == space]
        colour, width = (CHOSEN, 2) if space == chosen else (GRID, 0.6)
        for axes, measure in zip(panels, ("stability", "gap", "spread"), strict=True):
            heights = [getattr(each, measure) for each in trials]
            axes.plot([each.k for each in trials], heights, color=colour, linewidth=width)
    last.plot(list(finder.silhouettes_), list(finder.silhouettes_.values()), color=CHOSEN, linewidth=2)
    titles = "Stability", "Gap", "Variance left (elbow)", "Silhouette"
    for axes, title in zip([*panels, last], titles, strict=True):
        axes.axvline(finder.choice_.k, color=INK, linestyle=":", linewidth=1)
        axes.set(title=title, xlabel="k")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def mask_figure(report: ConceptAnalysis) -> Figure:
    names = list(report.material.features)
    masks = [concept.mask for concept in report.concepts]
    entropies = np.array([[mask.entropies.get(name, 0) for mask in masks] for name in names])
    named = len(names) <= MAX_FEATURES
    figure = Figure(figsize=(7, 1 + 0.21 * min(len(names), MAX_FEATURES)), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(entropies, cmap=HEAT, vmin=0, aspect="auto", interpolation="nearest")
    figure.colorbar(image, label="entropy in bits", shrink=0.7)
    for column, mask in enumerate(masks):
        for condition in mask.rule.conditions:
            label = f"{condition.number:g}" if named else "-"
            axes.text(column, names.index(condition.feature), label, ha="center", va="center", size=8)
    axes.set_xticks(range(report.k), [str(concept.number) for concept in report.concepts])
    axes.set(xlabel="concept", ylabel="" if named else "feature")
    if named:
        _name_rows(axes, names)
    return figure


def probe_figure(probes: Probes) -> Figure:
    """Of many features, show those that training changed most."""
    best = probes.scores.max(axis=1)
    rows = np.argsort(best[0] - best[-1], kind="stable")[:MAX_FEATURES]
    figure = Figure(figsize=(9, 1.7 + 0.21 * len(rows)), layout="constrained")
    widths = [len(probes.networks) + 1, len(probes.layers) + 1]
    panels = figure.subplots(1, 2, sharey=True, width_ratios=widths)
    tables = (
        ("When: the best layer", probes.networks, best),
        ("Where: in the end", probes.layers, probes.scores[-1]),
    )
    for axes, (title, columns, scores) in zip(panels, tables, strict=True):
        axes.imshow(scores.T[rows], cmap=HEAT, vmin=0, vmax=1, aspect="auto")
        axes.set_xticks(range(len(columns)), columns, rotation=35, ha="right", size=8, parse_math=False)
        axes.set_title(title)
        for (row, column), score in np.ndenumerate(scores.T[rows]):
            axes.text(column, row, f"{100 * score:.0f}", ha="center", va="center", size=8)
    _name_rows(panels[0], [probes.features[row] for row in rows])
    return figure


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    labels = [textwrap.shorten(name, 44) for name in names]
    axes.set_yticks(range(len(names)), labels, size=9, parse_math=False)
