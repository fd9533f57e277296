"""The thesis' description of a cluster: the steadiest features, at their commonest values."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import entropy

from plylens.explain.concepts.activations.inputs import evenly_spaced
from plylens.explain.concepts.rules.learner import Condition, Features, Rule, features_of, score_rule

COVERAGE = 0.8
MAX_ROWS = 2**14


@dataclass(frozen=True)
class EntropyMask:
    entropies: dict[str, float]
    """Of each feature inside the cluster, in bits."""
    rule: Rule
    """It leaves out the features that are the same in all inputs, which say nothing."""


def entropy_mask(features: Features, members: np.ndarray, held_out: np.ndarray) -> EntropyMask:
    """Add features in order of rising entropy, for as long as 80% of the cluster still matches them all."""
    rows = evenly_spaced(np.flatnonzero(members & ~held_out), MAX_ROWS)
    inside = features_of(features, rows) if len(rows) else {}
    tallies = {name: np.unique(column, return_counts=True) for name, column in inside.items()}
    entropies = {name: float(entropy(counts, base=2)) for name, (_, counts) in tallies.items()}
    matched, conditions = np.ones(len(rows), np.bool_), []
    for name in sorted(entropies, key=entropies.__getitem__):
        values, counts = tallies[name]
        condition = Condition(name, "=", float(values[counts.argmax()]))
        matched &= condition.holds(inside)
        if matched.mean() < COVERAGE:
            break
        if not condition.holds(features).all():
            conditions.append(condition)
    return EntropyMask(entropies, score_rule(conditions, features, members, held_out))
