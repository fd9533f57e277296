"""A report on concepts as sentences, as plain data and as CSV."""

from typing import Any

import numpy as np

from plylens.explain.concepts.analysis import MIN_GAIN, Concept, ConceptAnalysis, Lapse
from plylens.explain.concepts.datasets.self_play import SEAT, STAGE
from plylens.explain.concepts.probes.tcav import LEVEL, Tcav
from plylens.explain.concepts.rules.learner import Rule
from plylens.explain.reports.intervention_text import intervention_data, intervention_lines
from plylens.sheets import csv_text, escape_formula

PLAIN_NAMES = {SEAT: "the seat", STAGE: "the stage"}


def headline(report: ConceptAnalysis) -> str:
    finder = report.finder
    among = f"{len(report.material.inputs):,} {report.material.noun}"
    where = f"the layer {finder.layer_}"
    if finder.pooling_ != "none":
        where += f", {finder.pooling_}-pooled,"
    beyond = f" beyond {set_aside_text(report)}" if report.material.set_aside else ""
    if not report.k:
        return (
            f"No clear structure among {among}{beyond}. The best try, {finder.choice_.k} clusters in {where} "
            f"had a stability of {finder.choice_.stability:.2f} and a gap of {finder.choice_.gap:.2f}."
        )
    found = f"{report.k} concepts in {where} among {among}, with a stability of {report.stability:.2f}."
    if not beyond:
        return found
    if all(concept.obvious for concept in report.concepts):
        return f"{found} They show nothing{beyond}, which describe each of them about as well as any rule."
    return f"{found} Set aside first: {set_aside_text(report)}."


def set_aside_text(report: ConceptAnalysis) -> str:
    return " and ".join(PLAIN_NAMES.get(name, f'"{name}"') for name in report.material.set_aside)


def control(report: ConceptAnalysis) -> str:
    """How the rules compare with those for an untrained network."""
    if report.untrained_f1 is None:
        return ""
    f1 = float(np.mean([concept.rule.f1 for concept in report.concepts]))
    text = (
        f"Their rules have a mean F1 of {f1:.2f}. Those for an untrained network, clustered in the same way, "
        f"have {report.untrained_f1:.2f}"
    )
    learned = f1 >= report.untrained_f1 + MIN_GAIN
    return f"{text}." if learned else f"{text}, so a good fit here is no sign of learning."


def rule_text(rule: Rule) -> str:
    return str(rule).replace(">=", "≥").replace("<=", "≤") if rule.conditions else "No rule describes it"


def fit(concept: Concept) -> str:
    rule = concept.rule
    stage = "" if concept.stage_f1 is None else f", and the stage alone {concept.stage_f1:.2f}"
    if concept.set_aside_f1 is not None:
        stage = f", and what was set aside {concept.set_aside_f1:.2f}"
    obvious = " So it adds little to what was set aside." if concept.obvious else ""
    return (
        f"F1 {rule.f1:.2f}, with precision {rule.precision:.0%} and recall {rule.recall:.0%}. "
        f"Matching everything scores {concept.baseline_f1:.2f}{stage}.{obvious}"
    )


def choices(concept: Concept) -> str:
    moves = ", ".join(f"{name} ({share:.0%})" for name, share in concept.moves.items())
    sentences = [f"Typical choices: {moves}."] if moves else []
    if concept.value is not None:
        sentences.append(f"Mean value {concept.value:+.2f}.")
    return " ".join(sentences)


def effect(target: str, found: Tcav) -> str:
    """The slope is what is tested, so the TCAV score, which may disagree with it, is not printed."""
    p = "< 0.001" if found.p < 0.001 else f"= {found.p:.2g}"
    step = "Compared with the median concept, a small step" if found.relative else "A small step"
    if not found.significant:
        return f"{step} towards it has no clear effect on {target} (p {p})."
    verb = "raises" if found.slope > 0 else "lowers"
    rate = f"{abs(found.slope):.1f} times as fast as a random concept moves it"
    return f"{step} towards it {verb} {target}, {rate} (p {p})."


def lapse_text(lapse: Lapse) -> str:
    among = f'{lapse.positions:,} held-out "{lapse.situation}" positions'
    text = f"The network alone misses {lapse.share:.0%} of {among}"
    if lapse.elsewhere is None or lapse.p >= LEVEL:
        return f"{text}."
    where = f"{lapse.rule.precision:.0%} of the {lapse.matched:,} where {lapse.rule}"
    return f"{text}: {where}, and {lapse.elsewhere:.0%} of the other {lapse.positions - lapse.matched:,}."


def heading(report: ConceptAnalysis, concept: Concept) -> str:
    share = f"{concept.share:.0%} of the {report.material.noun}"
    return f"Concept {concept.number} of {report.k}: {share}, stability {concept.stability:.2f}"


def report_text(report: ConceptAnalysis) -> str:
    lines = [f"{report.material.title}: {headline(report)} {control(report)}".rstrip()]
    for concept in report.concepts:
        details = [str(concept.rule), fit(concept)] if report.material.features else []
        details.append(choices(concept))
        details += [effect(target, found) for target, found in tests_of(report, concept).items()]
        if tested := report.interventions.get(concept.number):
            details += intervention_lines(tested)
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


def report_data(report: ConceptAnalysis, motifs: dict[str, Any]) -> dict[str, Any]:
    return {
        "format": report.FORMAT,
        "k": report.k,
        "stability": report.stability,
        "layer": report.finder.layer_,
        "pooling": report.finder.pooling_,
        "inputs": len(report.material.inputs),
        "summary": headline(report),
        "set_aside": list(report.material.set_aside),
        "untrained_f1": report.untrained_f1,
        **motifs,
        "concepts": [_concept_data(report, concept) for concept in report.concepts],
        "lapses": [vars(lapse) | _rule_data(lapse.rule) for lapse in report.lapses],
    }


def _concept_data(report: ConceptAnalysis, concept: Concept) -> dict[str, Any]:
    tested = report.interventions.get(concept.number)
    return {
        "concept": concept.number,
        "share": concept.share,
        "stability": concept.stability,
        **_rule_data(concept.rule),
        "baseline_f1": concept.baseline_f1,
        "stage_f1": concept.stage_f1,
        "set_aside_f1": concept.set_aside_f1,
        "mask": _rule_data(concept.mask.rule),
        "prototypes": [report.material.name_of(row) for row in concept.prototypes],
        "moves": concept.moves,
        "value": concept.value,
        "tcav": {target: _tcav_data(found) for target, found in tests_of(report, concept).items()},
        "intervention": tested and intervention_data(tested),
    }


def _tcav_data(found: Tcav) -> dict[str, Any]:
    return {"score": found.score, "slope": found.slope, "p": found.p, "significant": found.significant}


def _rule_data(rule: Rule) -> dict[str, Any]:
    conditions = list(map(str, rule.conditions))
    return {"rule": conditions, "f1": rule.f1, "precision": rule.precision, "recall": rule.recall}
