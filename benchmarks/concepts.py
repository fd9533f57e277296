"""The concepts of a Connect Four agent: agreement between seeds, how well rules fit, time and memory.

python benchmarks/concepts.py [--agent AGENT] [--seeds 3] [--positions 20000] [--no-set-aside]
"""

import json
import resource
import tempfile
import time
from itertools import combinations

import cyclopts
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, f1_score
from sklearn.preprocessing import scale

import plylens
from plylens.explain.concepts.activations.inputs import Inputs
from plylens.explain.concepts.activations.layers import Layers
from plylens.explain.concepts.probes.linear import untrained

TACTICS = "can win now", "must block"


def scores(report):
    concepts, material = report.concepts, report.material
    held_out, labels = material.held_out, report.finder.labels_[material.held_out]
    figures = {"layer": report.finder.layer_, "k": report.k, "stability": report.stability}
    if concepts:
        tested = report.interventions.values()
        figures |= {
            "f1": np.mean([each.rule.f1 for each in concepts]),
            "conditions": np.mean([len(each.rule.conditions) for each in concepts]),
            "mask_f1": np.mean([each.mask.rule.f1 for each in concepts]),
            "mask_conditions": np.mean([len(each.mask.rule.conditions) for each in concepts]),
            "stage_f1": np.mean([each.stage_f1 for each in concepts]),
            "baseline_f1": np.mean([each.baseline_f1 for each in concepts]),
            "untrained_f1": report.untrained_f1,
            "change_moves": sum(each.removed.changes_moves or each.added.changes_moves for each in tested),
            "change_the_value": sum(
                each.removed.changes_value or each.added.changes_value for each in tested
            ),
            "beat_the_stage": sum(each.rule.f1 >= each.stage_f1 + 0.15 for each in concepts),
        }
        for name in TACTICS:
            figures[name] = max(
                f1_score(material.features[name][held_out], labels == each) for each in range(report.k)
            )
    return figures


def ceilings(report):
    """The F1 of a linear classifier that is given the labels, on the layer where it does best."""
    material, held_out = report.material, report.material.held_out
    layers, best = Layers(material.model, material.inputs.read(slice(1))[0]), dict.fromkeys(TACTICS, 0.0)
    for layer in layers.hidden():
        seen = scale(
            layers.activations(Inputs(material.inputs), layer, lambda each: each.flatten(1).double().numpy())
        )
        for name in TACTICS:
            truth = material.features[name]
            classifier = LogisticRegression(solver="newton-cholesky").fit(seen[~held_out], truth[~held_out])
            best[name] = max(best[name], f1_score(truth[held_out], classifier.predict(seen[held_out])))
    return best


def show(name, figures):
    print(
        json.dumps(
            {"run": name} | {key: round(v, 2) if isinstance(v, float) else v for key, v in figures.items()}
        ),
        flush=True,
    )


def main(
    *,
    agent: str = "pretrained",
    seeds: int = 3,
    positions: int = 20_000,
    set_aside: bool = True,
    controls: bool = True,
):
    """Print one JSON line for each seed, one for their agreement, and one for each control."""
    game, reports = plylens.load_game("connect_four"), []
    aside = None if set_aside else ()
    for seed in range(seeds):
        began, cpu = time.perf_counter(), time.process_time()
        reports.append(plylens.find_concepts(game, agent, positions=positions, seed=seed, set_aside=aside))
        with tempfile.TemporaryDirectory() as folder:
            reports[-1].save(folder)
        cost = {
            "seconds": time.perf_counter() - began,
            "cpu_seconds": time.process_time() - cpu,
            "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
        }
        show(f"seed {seed}", scores(reports[-1]) | cost | vars(reports[-1].dictionary.recovery))
    if seeds > 1:
        labels = [report.finder.predict(reports[0].material.inputs) for report in reports]
        agreements = [round(adjusted_rand_score(*pair), 2) for pair in combinations(labels, 2)]
        show("between seeds", {"mean": float(np.mean(agreements)), "pairs": agreements})
    if controls:
        material = reports[0].material
        known = {
            "features": material.features,
            "symmetries": game.symmetries[0],
            "set_aside": list(material.set_aside),
        }
        show(
            "untrained, on the same positions",
            scores(plylens.find_model_concepts(untrained(material.model, 0), material.inputs, **known)),
        )
        show(
            "thesis",
            scores(plylens.find_concepts(game, agent, layer=reports[0].finder.layer_, preset="thesis")),
        )
        show("with labels", ceilings(reports[0]))


if __name__ == "__main__":
    cyclopts.run(main)
