"""A report on concepts as sentences, and as plain data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plylens.explain.concepts.descriptions import Rule
    from plylens.explain.concepts.report import Concept, ConceptReport, Lapse
    from plylens.explain.concepts.tcav import Tcav


def headline(report: ConceptReport) -> str:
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


def habits(concept: Concept) -> str:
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


def standing(report: ConceptReport, concept: Concept) -> str:
    share = f"{concept.share:.0%} of the {report.material.noun}"
    return f"Concept {concept.number} of {report.k}: {share}, stability {concept.stability:.2f}"


def report_text(report: ConceptReport) -> str:
    lines = [f"{report.material.title}: {headline(report)}"]
    for concept in report.concepts:
        details = [str(concept.rule), fit(concept)] if report.material.features else []
        details.append(habits(concept))
        details += [effect(target, found) for target, found in tests_of(report, concept).items()]
        lines += ["", standing(report, concept)]
        lines += [f"   {detail}" for detail in details if detail]
    for lapse in report.lapses:
        lines += ["", lapse_text(lapse)]
    return "\n".join(lines)


def tests_of(report: ConceptReport, concept: Concept) -> dict[str, Tcav]:
    return {target: found[concept.number] for target, found in report.tcav.items() if concept.number in found}


def report_data(report: ConceptReport) -> dict[str, Any]:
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


def _concept_data(report: ConceptReport, concept: Concept) -> dict[str, Any]:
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
    return {
        "rule": list(map(str, rule.conditions)),
        "f1": rule.f1,
        "precision": rule.precision,
        "recall": rule.recall,
    }
