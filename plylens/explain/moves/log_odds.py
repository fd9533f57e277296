"""The score of the local methods: a move's log-odds, over the game's symmetries.

A trained network is so sure of its move that the probability hardly shows what a piece adds.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from plylens.agents.contract import Analysis
from plylens.explain.moves.methods.masks import MaskScore, leave_one_out
from plylens.explain.moves.query import Query

TINY, SMOOTHING = 1e-30, 0.01  # added to a network's probabilities, and to those that may be exactly zero
MIN_SIMILARITY = 0.5  # the cosine between the effects that a symmetric view shows and the real one's


def log_odds(query: Query, found: Analysis, instances: np.ndarray) -> np.ndarray:
    """Against its foil, or else the other moves of the real position. A value is left as it is."""
    if query.of_value:
        return query.score(found, instances)
    rows, policy = np.arange(len(instances)), _policy(query, found, instances)
    own = policy[rows, query.moves[instances]]
    policy[rows, query.moves[instances]] = 0
    rest = policy.sum(axis=1) if query.foils is None else policy[rows, query.foils[instances]]
    return np.log(own + TINY) - np.log(rest + TINY)


def _policy(query: Query, found: Analysis, instances: np.ndarray) -> np.ndarray:
    """A cell that a removal has emptied offers a move that the agent never had."""
    legal = query.target.legal[instances]
    policy = np.where(legal, found.policy, 0).astype(np.float64)
    if query.target.has_logits:
        return policy
    policy /= np.maximum(policy.sum(axis=1, keepdims=True), TINY)
    return policy + SMOOTHING * legal / legal.sum(axis=1, keepdims=True)


def local_scorer(query: Query, instances: np.ndarray) -> MaskScore:
    """Score [subsets, instances] by the log of the mean odds, over the views that resemble the real one.

    A network errs in a different way under each symmetry. But one that has not learned a symmetry would
    bring in pieces that it never looks at in the real position.
    """
    scorers = [
        replace(query, target=view).scorer(instances, partial(log_odds, query))
        for view in query.target.under_symmetries()
    ]
    pieces = int(query.grouping.present[instances[0]].sum())
    if len(scorers) == 1 or not pieces:
        return scorers[0]
    probes = np.array([each(leave_one_out(pieces)) for each in scorers])
    effects = probes[:, :1] - probes[:, 1:]
    sizes = np.linalg.norm(effects, axis=1)
    alike = (effects * effects[0]).sum(axis=1) > MIN_SIMILARITY * sizes * sizes[0]
    alike[0] = True

    def score(masks: np.ndarray) -> np.ndarray:
        views = np.flatnonzero(alike.any(axis=1))
        scores, used = np.array([scorers[view](masks) for view in views]), alike[views, None]
        if query.of_value:
            return scores.mean(axis=0, where=used)
        return np.logaddexp.reduce(np.where(used, scores, -np.inf), axis=0) - np.log(alike.sum(axis=0))

    return score


def preferences(query: Query, instance: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From masks to Q values, or else logits, [subsets, moves]: the explained move's, then its rivals'."""
    move, legal = query.moves[instance[0]], query.target.legal[instance[0]]
    rivals = np.flatnonzero(legal) if query.foils is None else query.foils[instance]
    columns = np.append(move, rivals[rivals != move])

    def read(masks: np.ndarray) -> np.ndarray:
        found, rows = query.analyze(instance, masks)
        if found.q is None:
            return np.log(_policy(query, found, rows) + TINY)[:, columns]
        # A move that the search passed over counts as the worst that it tried, and as no better than even.
        worst = np.nanmin(found.q, axis=1, keepdims=True, initial=0)
        return np.where(np.isnan(found.q), worst, found.q)[:, columns].astype(float)

    return read
