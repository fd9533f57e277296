import numpy as np
import pytest
import torch
from captum.attr import LayerGradientXActivation
from captum.concept import TCAV
from torch import nn

import plylens
from plylens import PlylensError, tcav
from plylens.explain.concepts.probes.tcav import holm
from tests import planted


def verdicts(found):
    return [int(np.sign(each.slope)) * each.significant for each in found.values()]


@pytest.mark.parametrize("k", [3, 4, 7])
def test_found_concepts_are_marked_only_if_they_drive_the_output(k):
    model, inputs, kinds = planted.clustered(k, rows=900, seed=k)
    report = plylens.find_model_concepts(model, inputs, layer="mix")
    found = report.tcav["the value"]
    by_kind = {kind: found[report.finder.labels_[kinds == kind][0] + 1] for kind in range(k)}
    assert verdicts(by_kind) == [1, -1] + [0] * (k - 2)
    assert (by_kind[0].score, by_kind[1].score) == (1, 0)


@pytest.mark.parametrize("components", [None, 10])
def test_ones_own_concepts_are_marked_only_if_they_drive_the_output(components):
    model, inputs, factors = planted.factored([2, 0, -1.5, 0, 0, 1.5])
    masks = {f"factor {number}": column for number, column in enumerate(factors.T)}
    examples = {name: inputs[mask][:300] for name, mask in masks.items()}
    for concepts in (masks, examples):
        found = tcav(model, "0", concepts, inputs, components=components)
        assert verdicts(found) == [1, 0, -1, 0, 0, 1]
    assert found["factor 2"].vector @ model[0].weight[:, 2].detach().numpy() > 0.9


@pytest.mark.parametrize("size", [12, 400])
def test_at_most_one_random_concept_in_twenty_is_significant(size):
    model, inputs, _ = planted.clustered(5, rows=1000)
    rng = np.random.default_rng(0)
    alone = [
        tcav(model, "mix", {"": rng.permutation(1000) < size}, inputs, seed=seed)[""] for seed in range(20)
    ]
    assert sum(each.significant for each in alone) <= 1


def test_scores_equal_captums_for_the_same_vectors(tmp_path):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(40, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 3))
    for weights in model.parameters():
        weights.data *= 4
    _, inputs, factors = planted.factored([1, 1], rows=300)
    ours = tcav(model, "1", {"a": factors[:, 0], "b": factors[:, 1]}, inputs, target=2)

    peer, scores = TCAV(model, ["1"], save_path=str(tmp_path)), {"0-1": {}}
    gradients = LayerGradientXActivation(model, model[1], multiply_by_inputs=False).attribute(
        torch.tensor(inputs), target=2
    )
    vectors = torch.tensor(np.array([[each.vector for each in ours.values()]])).float()
    concepts = [type("Concept", (), {"id": number})() for number in range(2)]
    peer._tcav_sub_computation(scores, "1", gradients, vectors, [[0, 1]], [concepts])
    assert scores["0-1"]["1"]["sign_count"].tolist() == pytest.approx([each.score for each in ours.values()])
    assert all(0 < each.score < 1 for each in ours.values())


def test_a_pooled_vector_is_a_step_at_every_place():
    model, images, colours, _ = planted.shapes()
    found = tcav(
        model, "0", {name: colours == number for number, name in enumerate("rgb")}, images, 1, pooling="max"
    )
    assert verdicts(found) == [0, 1, 0] and found["g"].vector.shape == (6,)


def test_holms_correction_on_a_worked_example():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize(
    ("concept", "target", "message"),
    [
        (np.arange(50) < 3, "value", "at least 6"),
        (np.arange(9) < 3, "value", "9 entries for 50"),
        (np.arange(50) < 20, 4, 'as "value"'),
    ],
)
def test_bad_concepts_and_targets_are_refused(concept, target, message):
    model, inputs, _ = planted.factored([1], rows=50)
    with pytest.raises(PlylensError, match=message):
        tcav(model, "0", {"mine": concept}, inputs, target)


def test_a_function_of_the_models_own_output_is_a_target():
    model, inputs, factors = planted.factored([2, 0, -1.5])
    concepts = {str(index): factor for index, factor in enumerate(factors.T)}
    plain, negated = (
        tcav(model, "0", concepts, inputs, target) for target in ("value", lambda out: -out.flatten())
    )
    assert verdicts(negated) == [-each for each in verdicts(plain)] != [0, 0, 0]
