"""Answering an inquiry about each of a subject's cases, by the method that it names."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from plylens.explain.moves import smallest, subset_lime
from plylens.explain.moves.counterfactual import counterfactual
from plylens.explain.moves.explanation import Explanation
from plylens.explain.moves.faithfulness import Examiner
from plylens.explain.moves.inquiry import Inquiry, pose
from plylens.explain.moves.masks import ROUNDING, Attribution, check_sizes
from plylens.explain.moves.question import Question
from plylens.explain.moves.shapley import shapley
from plylens.explain.moves.sufficient import sufficient_set
from plylens.explain.targets.contract import Subject
from plylens.explain.targets.regions import Grouping
from plylens.explain.threads import one_blas_thread
from plylens.progress import progress_bar

MAX_SCORES = 2**20  # that cases which are explained together hold at once
MAX_CASES = 2**10
SEARCH_DISCOUNT = 4  # a search's answers are slow, so its default budget is smaller


def answer(subject: Subject, inquiry: Inquiry, rng: np.random.Generator) -> list[Explanation]:
    cases, grouping = np.arange(len(subject.present)), Grouping(subject, inquiry.regions)
    if not len(cases):
        return []
    by_sets, sizes = inquiry.method in ("sufficient", "counterfactual"), grouping.present.sum(axis=1)
    default = smallest.DEFAULT_BUDGET if by_sets else subset_lime.DEFAULT_BUDGET
    budget = (
        default // (SEARCH_DISCOUNT if subject.kind == "search" else 1)
        if inquiry.budget is None
        else inquiry.budget
    )
    check_sizes(int(sizes.max()), budget)

    whole = subject.ask(cases, np.zeros_like(subject.present))
    question = pose(subject, grouping, inquiry, whole, rng)
    scores, leads = question.score(whole, cases), question.lead(whole, cases)
    names, forced = subject.notation.names, subject.legal.sum(axis=1) == 1
    explanations = {}
    with progress_bar(len(cases), "positions") as bar, one_blas_thread():
        for group in _groups(sizes, budget, together=not by_sets):
            if by_sets:
                findings = [_find_set(question, inquiry, group, budget, scores[group[0]], leads[group[0]])]
            else:
                findings = list(_attribute(question, inquiry, group, budget))
            for case, finding in zip(group.tolist(), findings, strict=True):
                explanations[case] = Explanation(
                    agent=subject.name,
                    explains=subject.kind,
                    method=inquiry.method,
                    move=names[question.moves[case]],
                    versus=None if question.rivals is None else names[question.rivals[case]],
                    of_value=question.of_value,
                    score=float(scores[case]),
                    preferred=bool(leads[case] >= -ROUNDING),
                    forced=bool(forced[case]),
                    regions=grouping.members,
                    source=(subject, case),
                    **finding,
                )
            bar.update(len(group))
    return [explanations[case] for case in cases.tolist()]


def _groups(sizes: np.ndarray, budget: int, *, together: bool) -> Iterator[np.ndarray]:
    """Cases with equally many pieces can share their masks, and all the work on them."""
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        count = max(1, min(MAX_CASES, MAX_SCORES // min(2**size, budget))) if together else 1
        yield from np.split(alike, range(count, len(alike), count))


def _attribute(
    question: Question, inquiry: Inquiry, cases: np.ndarray, budget: int
) -> Iterator[dict[str, Any]]:
    present, rng = question.grouping.present[cases], np.random.default_rng(inquiry.seed)
    examiner, pieces = Examiner(question.scorer(cases, question.score), rng), int(present[0].sum())
    found: Attribution
    noise = examiner.noise(pieces) if question.subject.noisy and 2**pieces <= budget else 0.0
    if inquiry.method == "shapley":
        found = shapley(examiner, pieces, budget=budget, seed=rng, noise=noise)
        relevance, weight = found.values, np.abs(found.values)
    else:
        found = shared = subset_lime.subset_lime(
            examiner, pieces, decay=inquiry.decay, budget=budget, seed=rng, noise=noise
        )
        relevance = weight = shared.shares
    faithfulness = examiner.of_values(found.values, exact=found.exact)

    order = np.argsort(-weight.T.round(9), axis=1, kind="stable")
    names = question.grouping.names[present.nonzero()[1]].reshape(len(cases), pieces)
    columns = (
        np.take_along_axis(each, order, axis=1).tolist()
        for each in (names, relevance.T, found.values.T, found.errors.T)
    )
    for ranked, shares, values, errors, faithful, informative in zip(
        *columns, faithfulness.tolist(), found.informative.tolist(), strict=True
    ):
        yield {
            "relevance": dict(zip(ranked, shares, strict=True)),
            "values": dict(zip(ranked, values, strict=True)),
            "errors": dict(zip(ranked, errors, strict=True)),
            "faithfulness": faithful,
            "informative": informative,
            "subsets": found.subsets,
            "exact": found.exact,
        }


def _find_set(
    question: Question, inquiry: Inquiry, case: np.ndarray, budget: int, score: float, lead: float
) -> dict[str, Any]:
    """`case` holds one case."""
    subject, grouping, rng = question.subject, question.grouping, np.random.default_rng(inquiry.seed)
    names = grouping.names[grouping.present[case[0]]]
    sufficient, new_move = inquiry.method == "sufficient", None
    scorer = question.scorer(case, question.score if sufficient else question.lead)
    examiner = Examiner(lambda masks: scorer(masks)[:, 0], rng)
    if sufficient:
        found = sufficient_set(examiner, len(names), tolerance=inquiry.tolerance, budget=budget, seed=rng)
    else:
        found = counterfactual(examiner, len(names), budget=budget, whole=lead)
    members, faithfulness = np.any(found.sets, axis=0), 0.0
    if sufficient:
        faithfulness = examiner.of_sufficient_set(members, score)
        new_move = subject.notation.names[question.ask(case, found.sets)[0].move[0]]
    elif members.any():
        faithfulness = examiner.of_counterfactual(members, lead)
        after, _ = question.ask(case, ~found.sets)
        gives_way = lead >= -ROUNDING and not question.of_value and question.rivals is None
        policy = (question.others(after, case) if gives_way else after.policy)[0]
        new_move = subject.notation.names[policy.argmax()] if policy.any() else None
    pieces = names[members].tolist()
    return {
        "relevance": {name: 1 / len(pieces) for name in pieces} | dict.fromkeys(names[~members], 0.0),
        "pieces": pieces,
        "new_move": new_move,
        "faithfulness": faithfulness,
        "informative": bool(pieces),
        "subsets": found.subsets,
        "exact": found.exact and not subject.noisy,  # luck may have ruled a smaller set out, or this one in
    }
