"""Shapley values against shap's, and against planted answers."""

import numpy as np
import pytest
import shap

from plylens import shapley


def tangled(pieces, seed=0):
    """A small random network, in which a few pieces weigh much more than the rest."""
    rng = np.random.default_rng(seed)
    hidden, output = rng.normal(size=(pieces, 6)) * rng.random((pieces, 1)) ** 2, rng.normal(size=6)
    return lambda masks: 1 / (1 + np.exp(-np.tanh((masks - 0.5) @ hidden) @ output))


@pytest.mark.parametrize("pieces", [1, 4, 9])
def test_exact_values_equal_shaps(pieces):
    score = tangled(pieces)
    theirs = shap.KernelExplainer(score, np.zeros((1, pieces))).shap_values(
        np.ones(pieces), l1_reg=0, silent=True
    )
    found = shapley(score, pieces)
    assert found.exact and np.allclose(found.values, theirs, atol=1e-6)


@pytest.mark.parametrize("budget", [8, 101, 512])
@pytest.mark.parametrize("pieces", [10, 15, 70])
def test_an_estimate_keeps_to_its_budget_and_adds_up_to_the_whole(pieces, budget):
    score, asked = tangled(pieces), []
    found = shapley(lambda masks: asked.append(masks) or score(masks), pieces, budget=budget)
    masks = np.concatenate(asked)
    assert budget / 2 < len(np.unique(masks, axis=0)) == len(masks) == found.subsets <= budget
    whole, nothing = score(np.array([[True] * pieces, [False] * pieces]))
    assert not found.exact and found.values.sum() == pytest.approx(whole - nothing, abs=1e-4)


def test_estimates_approach_the_exact_values_and_know_roughly_how_far_off_they_are():
    score = tangled(13)
    exact = shapley(score, 13, budget=2**13).values
    few, many = (shapley(score, 13, budget=budget) for budget in (256, 2048))
    missed = [np.linalg.norm(found.values - exact) for found in (few, many)]
    assert missed[1] < missed[0] / 3 < 0.03 * np.linalg.norm(exact)
    assert 1 / 3 < np.linalg.norm(few.errors) / missed[0] < 3


def test_three_pieces_that_only_work_together_share_the_credit_among_thirty():
    found = shapley(lambda masks: masks[:, [4, 11, 29]].all(axis=1), 30, budget=1024)
    assert np.allclose(found.values, np.isin(np.arange(30), [4, 11, 29]) / 3, atol=0.01)


def test_a_constant_score_is_uninformative():
    assert not shapley(lambda masks: np.full(len(masks), 0.3), 20, budget=64).informative
