"""A report on concepts as sentences, as plain data and as CSV."""

from typing import Any

import numpy as np

from plylens.explain.concepts.analysis import Concept, ConceptAnalysis, Lapse
from plylens.explain.concepts.probes.tcav import Tcav
from plylens.explain.concepts.rules.learner import Rule
from plylens.sheets import csv_text, escape_formula


def headline(report: ConceptAnalysis) -> str:
    finder = report.finder
    among = f"{len(report.material.inputs):,} {report.material.noun}"
    where = f"the layer {finder.layer_}"
    if finder.pooling_ != "none":
        where += f", {finder.pooling_}-pooled,"
    if not report.k:
        return (
            f"No clear structure among {among}. The best try, {finder.choice_.k} clusters in {where} "
            f"had a stability of {finder.choice_.stability:.2f} and a gap of {finder.choice_.gap:.2f}."
        )
    return f"{report.k} concepts in {where} among {among}, with a stability of {report.stability:.2f}."


def rule_text(rule: Rule) -> str:
    return str(rule).replace(">=", "≥").replace("<=", "≤") if rule.conditions else "No rule describes it"


def fit(concept: Concept) -> str:
    rule = concept.rule
    stage = "" if concept.stage_f1 is None else f", and the stage alone {concept.stage_f1:.2f}"
    return (
        f"F1 {rule.f1:.2f}, with precision {rule.precision:.0%} and recall {rule.recall:.0%}. "
        f"Matching everything scores {concept.baseline_f1:.2f}{stage}."
    )


def choices(concept: Concept) -> str:
    moves = ", ".join(f"{name} ({share:.0%})" for name, share in concept.moves.items())
    sentences = [f"Typical choices: {moves}."] if moves else []
    if concept.value is not None:
        sentences.append(f"Mean value {concept.value:+.2f}.")
    return " ".join(sentences)


def effect(target: str, found: Tcav) -> str:
    verb = ("raises" if found.slope > 0 else "lowers") if found.significant else "has no clear effect on"
    p = "< 0.001" if found.p < 0.001 else f"= {found.p:.2g}"
    return f"Beside the other concepts, it {verb} {target} (TCAV {found.score:.2f}, p {p})."


def lapse_text(lapse: Lapse) -> str:
    rule = lapse.rule
    among = f'{lapse.positions:,} "{lapse.situation}" positions'
    text = f"The network alone misses {lapse.share:.0%} of {among}."
    if lapse.elsewhere is None or rule.precision <= lapse.elsewhere:
        return text
    return f"{text} That is {rule.precision:.0%} where {rule}, and {lapse.elsewhere:.0%} elsewhere."


def heading(report: ConceptAnalysis, concept: Concept) -> str:
    share = f"{concept.share:.0%} of the {report.material.noun}"
    return f"Concept {concept.number} of {report.k}: {share}, stability {concept.stability:.2f}"


def report_text(report: ConceptAnalysis) -> str:
    lines = [f"{report.material.title}: {headline(report)}"]
    for concept in report.concepts:
        details = [str(concept.rule), fit(concept)] if report.material.features else []
        details.append(choices(concept))
        details += [effect(target, found) for target, found in tests_of(report, concept).items()]
        lines += ["", heading(report, concept)]
        lines += [f"   {detail}" for detail in details if detail]
    for lapse in report.lapses:
        lines += ["", lapse_text(lapse)]
    return "\n".join(lines)


def tests_of(report: ConceptAnalysis, concept: Concept) -> dict[str, Tcav]:
    return {target: found[concept.number] for target, found in report.tcav.items() if concept.number in found}


def held_out_csv(report: ConceptAnalysis) -> str:
    dataset = report.material
    rows = np.flatnonzero(dataset.held_out)
    names = [escape_formula(dataset.name_of(row)) for row in rows.tolist()]
    columns = [
        [int(each) if each.is_integer() else each for each in column[rows].tolist()]
        for column in dataset.features.values()
    ]
    header = [dataset.heading, "concept", *(escape_formula(str(name)) for name in dataset.features)]
    return csv_text([header, *zip(names, report.finder.labels_[rows] + 1, *columns, strict=True)])


def report_data(report: ConceptAnalysis) -> dict[str, Any]:
    return {
        "format": report.FORMAT,
        "k": report.k,
        "stability": report.stability,
        "layer": report.finder.layer_,
        "pooling": report.finder.pooling_,
        "inputs": len(report.material.inputs),
        "summary": headline(report),
        "concepts": [_concept_data(report, concept) for concept in report.concepts],
        "lapses": [vars(lapse) | _rule_data(lapse.rule) for lapse in report.lapses],
    }


def _concept_data(report: ConceptAnalysis, concept: Concept) -> dict[str, Any]:
    return {
        "concept": concept.number,
        "share": concept.share,
        "stability": concept.stability,
        **_rule_data(concept.rule),
        "baseline_f1": concept.baseline_f1,
        "stage_f1": concept.stage_f1,
        "mask": _rule_data(concept.mask.rule),
        "prototypes": [report.material.name_of(row) for row in concept.prototypes],
        "moves": concept.moves,
        "value": concept.value,
        "tcav": {target: _tcav_data(found) for target, found in tests_of(report, concept).items()},
    }


def _tcav_data(found: Tcav) -> dict[str, Any]:
    return {"score": found.score, "slope": found.slope, "p": found.p, "significant": found.significant}


def _rule_data(rule: Rule) -> dict[str, Any]:
    conditions = list(map(str, rule.conditions))
    return {"rule": conditions, "f1": rule.f1, "precision": rule.precision, "recall": rule.recall}
