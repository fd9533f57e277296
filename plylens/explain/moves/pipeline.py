"""Running a method on each of a target's instances."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from plylens.agents.contract import Analysis
from plylens.errors import PlylensError
from plylens.explain.moves.faithfulness import RecordedScore
from plylens.explain.moves.log_odds import local_scorer, preferences
from plylens.explain.moves.methods.local_lime import LOCAL_BUDGET
from plylens.explain.moves.methods.masks import DEFAULT_BUDGET, ROUNDING, Attribution, check_sizes, mask_keys
from plylens.explain.moves.methods.minimal_sets import SET_BUDGET
from plylens.explain.moves.methods.registry import ANCHOR, Method
from plylens.explain.moves.query import Options, Query, make_query
from plylens.explain.moves.result import ExplanationData
from plylens.explain.targets.contract import ExplanationTarget
from plylens.explain.targets.regions import Grouping
from plylens.explain.threads import one_blas_thread
from plylens.progress import progress_bar

Result = TypeVar("Result", bound=ExplanationData)

MAX_SCORES = 2**20  # that instances which are explained together hold at once
MAX_INSTANCES = 2**10
SEARCH_DISCOUNT = 4  # a search is slow, so its default budget is smaller


def explain_instances(
    target: ExplanationTarget,
    method: Method,
    options: Options,
    rng: np.random.Generator,
    result: type[Result],
) -> list[Result]:
    instances, grouping = np.arange(len(target.present)), Grouping(target, options.regions)
    if not len(instances):
        return []
    if method.form == "sufficient" and target.kind == "network" and options.tolerance is None:
        method = ANCHOR
    sizes, budget = grouping.present.sum(axis=1), options.budget
    if budget is None:
        budget = SET_BUDGET if method.finds_sets else LOCAL_BUDGET if method.local else DEFAULT_BUDGET
        budget //= SEARCH_DISCOUNT if target.kind == "search" else 1
    check_sizes(int(sizes.max()), budget)

    whole = target.analyze(instances, np.zeros_like(target.present))
    query = make_query(target, grouping, options, whole, rng)
    if method.name == "sarfa" and query.of_value:
        raise PlylensError("SARFA explains a move, not a value.")
    scores, leads = query.score(whole, instances), query.lead(whole, instances)
    questions, explanations = what_is_asked(query, whole), {}
    with progress_bar(len(instances), "positions") as bar, one_blas_thread():
        for group in _groups(sizes, budget, method):
            if method.finds_sets:
                findings = [_find_set(method, query, group, budget, scores[group[0]], leads[group[0]])]
            else:
                findings = list(_attribute(method, query, group, budget))
            for instance, finding in zip(group.tolist(), findings, strict=True):
                explanations[instance] = result(
                    **questions[instance], method=method.name, title=method.title, form=method.form, **finding
                )
            bar.update(len(group))
    return [explanations[instance] for instance in instances.tolist()]


def what_is_asked(query: Query, whole: Analysis) -> list[dict[str, Any]]:
    """For each instance, the fields of an explanation that do not depend on the method."""
    target, instances = query.target, np.arange(len(query.moves))
    scores, leads = query.score(whole, instances), query.lead(whole, instances)
    names, forced = target.notation.names, target.legal.sum(axis=1) == 1
    return [
        {
            "agent": target.name,
            "explains": target.kind,
            "move": names[query.moves[instance]],
            "versus": None if query.foils is None else names[query.foils[instance]],
            "of_value": query.of_value,
            "score": float(scores[instance]),
            "preferred": bool(leads[instance] >= -ROUNDING),
            "forced": bool(forced[instance]),
            "regions": query.grouping.members,
            "source": (target, instance),
        }
        for instance in instances.tolist()
    ]


def _groups(sizes: np.ndarray, budget: int, method: Method) -> Iterator[np.ndarray]:
    """Instances with equally many pieces can share their masks, unless those depend on the scores."""
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        shared = method.built_in and not method.finds_sets and method.name != "sarfa"
        shared &= not method.local or 2**size <= budget
        count = max(1, min(MAX_INSTANCES, MAX_SCORES // min(2**size, budget))) if shared else 1
        yield from np.split(alike, range(count, len(alike), count))


def _attribute(method: Method, query: Query, instances: np.ndarray, budget: int) -> Iterator[dict[str, Any]]:
    present, rng = query.grouping.present[instances], np.random.default_rng(query.options.seed)
    scorer = local_scorer(query, instances) if method.local else query.scorer(instances, query.score)
    score, pieces = RecordedScore(scorer, rng), int(present[0].sum())
    if method.built_in:
        noise = score.noise(pieces) if query.target.noisy and 2**pieces <= budget else 0.0
        offered = {"decay": query.options.decay, "preferences": preferences(query, instances[:1])}
        found = method(score, pieces, budget=budget, seed=rng, noise=noise, **offered)
    else:
        found = _run_custom(method, score, pieces, budget, rng)
    relevance = np.abs(found.values) if method.form == "values" else found.shares
    faithfulness = score.attribution_faithfulness(found.values, exact=found.exact, local=method.local)

    order = np.argsort(-relevance.T.round(9), axis=1, kind="stable")
    names = query.grouping.names[present.nonzero()[1]].reshape(len(instances), pieces)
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
            "errors": dict(zip(ranked, errors, strict=True)) if method.built_in else None,
            "faithfulness": faithful,
            "informative": informative,
            "subsets": found.subsets,
            "exact": found.exact,
        }


def _run_custom(
    method: Method, score: RecordedScore, pieces: int, budget: int, rng: np.random.Generator
) -> Attribution:
    """Run a user's method on one instance. Its standard errors are not known, and are left at 0."""
    keys: list[Any] = []

    def checked_score(masks: Any) -> np.ndarray:
        if np.shape(masks)[1:] != (pieces,) or not np.isin(masks, (0, 1)).all():
            raise PlylensError(f"{method.name} must pass score boolean masks of shape [subsets, {pieces}].")
        keys.extend(mask_keys(masks := np.array(masks, np.bool_)).tolist())
        if len(keys) > budget:
            raise PlylensError(f"{method.name} scores more than {budget:,} subsets. Raise the budget.")
        return score(masks)[:, 0].copy() if len(masks) else np.zeros(0)

    values = np.asarray(method(checked_score, pieces, budget=budget, rng=rng) if pieces else ())
    if values.shape != (pieces,) or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise PlylensError(f"{method.name} must return one finite number for each of the {pieces} pieces.")
    return Attribution(1.0 * values[:, None], np.zeros((pieces, 1)), len(keys), len(set(keys)) == 2**pieces)


def _find_set(
    method: Method, query: Query, instance: np.ndarray, budget: int, whole: float, lead: float
) -> dict[str, Any]:
    """`instance` is an array of one. `whole` and `lead` are its score and its lead with all pieces."""
    target, grouping, rng = query.target, query.grouping, np.random.default_rng(query.options.seed)
    names = grouping.names[grouping.present[instance[0]]]
    new_move, tolerance = None, query.options.tolerance or 0.0
    scorer = query.scorer(instance, query.score if method.form == "sufficient" else query.lead)
    score = RecordedScore(lambda masks: scorer(masks)[:, 0], rng)
    if method.form == "anchor":
        local = local_scorer(query, instance)
        found = method(
            lambda masks: local(masks)[:, 0], len(names), budget=budget, seed=rng, lead=score, whole=lead
        )
    else:
        found = method(score, len(names), budget=budget, seed=rng, tolerance=tolerance, whole=lead)
    members, faithfulness = np.any(found.sets, axis=0), 0.0
    if method.form != "counterfactual":
        faithfulness = score.precision(members, lead) if method.local else score.sufficiency(members, whole)
        new_move = target.notation.names[query.analyze(instance, found.sets)[0].move[0]]
    elif members.any():
        faithfulness = score.robustness(members, lead)
        after, _ = query.analyze(instance, ~found.sets)
        gives_way = lead >= -ROUNDING and not query.of_value and query.foils is None
        policy = (query.others(after, instance) if gives_way else after.policy)[0]
        new_move = target.notation.names[policy.argmax()] if policy.any() else None
    pieces = names[members].tolist()
    return {
        "relevance": {name: 1 / len(pieces) for name in pieces} | dict.fromkeys(names[~members], 0.0),
        "pieces": pieces,
        "new_move": new_move,
        "faithfulness": faithfulness,
        "informative": bool(pieces),
        "subsets": found.subsets,
        "exact": found.exact and not target.noisy,  # luck may have ruled a smaller set out, or this one in
    }
