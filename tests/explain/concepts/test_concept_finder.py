"""Clusters of activations, in networks whose concepts were planted."""

import copy
import tracemalloc

import numpy as np
import pytest
import sklearn.base
import torch
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils.estimator_checks import check_estimator
from torch import nn

from plylens import ConceptFinder, PlylensError, find_model_concepts
from plylens.explain.concepts.activations import pooling
from plylens.explain.concepts.activations.layers import Layers
from plylens.explain.concepts.clusters.kmeans import adjusted_rand_index, cluster
from tests import planted


@pytest.fixture(scope="module")
def fitted():
    model, inputs, kinds = planted.clustered(4)
    return ConceptFinder(model, "mix").fit(inputs), inputs, kinds


@pytest.mark.parametrize("k", [2, 3, 6, 9])
def test_the_defaults_find_the_layer_and_the_number_of_planted_concepts(k):
    model, inputs, kinds = planted.clustered(k, seed=k)
    finder = ConceptFinder(model).fit(inputs[:500])
    assert finder.k_ == k and finder.layer_ != "stir"
    assert adjusted_rand_score(kinds[500:], finder.predict(inputs[500:])) >= 0.9
    assert finder.stabilities_.min() > 0.9


def test_pooling_finds_a_concept_wherever_it_lies():
    model, images, colours, _ = planted.shapes()
    assert adjusted_rand_score(colours, ConceptFinder(model, "0").fit_predict(images)) == 1
    assert (
        adjusted_rand_score(colours, ConceptFinder(model, "0", pooling="none", k=3).fit_predict(images)) < 0.5
    )


@pytest.mark.parametrize("rows", [60, 1500])
@pytest.mark.slow
def test_one_elongated_cloud_has_no_clear_structure(rows, tmp_path):
    inputs = np.random.default_rng(rows).normal(size=(rows, 10)) / np.arange(1, 11)
    report = find_model_concepts(nn.Sequential(planted.linear(np.eye(10)), nn.Linear(10, 1)), inputs)
    assert report.k == 0 and "No clear structure" in str(report)
    assert set(report.finder.predict(inputs)) == {-1}
    report.save(tmp_path)
    assert ConceptFinder.load(tmp_path / "finder.safetensors", report.finder.model).k_ == 0


def test_the_thesis_preset_is_pca_then_k_means():
    model, inputs, _ = planted.clustered(5)
    report = find_model_concepts(model, inputs, layer="mix", preset="thesis")
    reduced = PCA(20).fit_transform(model[:4](torch.tensor(inputs)).detach())
    assert (
        adjusted_rand_score(report.finder.labels_, KMeans(5, n_init=10, random_state=0).fit_predict(reduced))
        == 1
    )
    assert np.allclose(abs(report.finder.points_[:, :4]), abs(reduced[:, :4]), atol=1e-3)
    assert max(report.finder.silhouettes_, key=report.finder.silhouettes_.get) == 5


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_finder_passes_scikit_learns_estimator_checks():
    """The checks vary the number of columns, and hash the parameters, so the model has no weights."""
    results = check_estimator(ConceptFinder(nn.Sequential(nn.Identity(), nn.Tanh()), "0", k=3))
    assert sum(each["status"] == "passed" for each in results) > 40


@pytest.mark.parametrize("k", [2, 5, 12])
def test_k_means_and_the_rand_index_agree_with_scikit_learns(k):
    rng = np.random.default_rng(k)
    points = (1000 + rng.normal(size=(900, 6)) + 2 * rng.normal(size=(9, 6)).repeat(100, 0)).astype(
        np.float32
    )
    ours, theirs = cluster(points, k, 10, rng), KMeans(k, n_init=10, random_state=0).fit(points)
    labels = ours.label(points)
    inertia = np.square(points - ours.centres[labels]).sum()
    assert inertia < 1.01 * theirs.inertia_
    assert ours.spread == pytest.approx(inertia / (len(points) * points.var(axis=0).sum()), rel=0.01)
    truth = np.arange(900) // 100
    assert adjusted_rand_index(contingency_matrix(truth, labels)) == pytest.approx(
        adjusted_rand_score(truth, labels)
    )


def confounded(faint):
    """A seat and a curved stage that drown a kind of the given size."""
    rng = np.random.default_rng(0)
    seat, stage, kind = rng.integers(2, size=800), rng.uniform(-1, 1, 800), rng.integers(3, size=800)
    inputs = np.c_[9 * seat, 9 * stage, 9 * stage**2, 5 * seat * stage, faint * np.eye(3)[kind]]
    inputs = np.pad(inputs, ((0, 0), (0, 3))) + 0.1 * rng.normal(size=(800, 10))
    model = nn.Sequential(planted.linear(np.linalg.qr(rng.normal(size=(10, 10)))[0]), nn.Linear(10, 1))
    return model, inputs, {"seat": seat, "stage": stage, "kind": kind}


def test_a_faint_concept_appears_once_louder_ones_are_set_aside(tmp_path):
    model, inputs, features = confounded(1)
    assert adjusted_rand_score(features["kind"], ConceptFinder(model, k=3).fit_predict(inputs)) < 0.05
    report = find_model_concepts(model, inputs, features=features, set_aside=["seat", "stage"])
    assert not any(concept.obvious for concept in report.concepts)
    report.finder.save(tmp_path / "finder")
    labels = ConceptFinder.load(tmp_path / "finder", model).predict(inputs)
    assert adjusted_rand_score(features["kind"], labels) > 0.99


def test_the_report_says_so_when_there_is_nothing_else():
    model, inputs, features = confounded(0)
    report = find_model_concepts(model, inputs, features=features, set_aside=["seat", "stage"])
    assert 'No clear structure among 800 inputs beyond "seat" and "stage"' in str(report)


def test_a_saved_finder_labels_alike_and_refuses_another_model_or_file(fitted, tmp_path):
    finder, inputs, _ = fitted
    finder.save(path := tmp_path / "finder.safetensors")
    assert np.array_equal(ConceptFinder.load(path, finder.model).predict(inputs), finder.labels_)
    with pytest.raises(PlylensError, match="other weights"):
        ConceptFinder.load(path, planted.clustered(4, seed=1)[0])
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(PlylensError, match="damaged"):
        ConceptFinder.load(path, finder.model)


def test_one_seed_gives_one_result_from_any_container_and_leaves_global_state(fitted):
    finder, inputs, _ = fitted
    before = np.random.get_state()[1].copy(), torch.get_rng_state()
    twice = torch.tensor(np.concatenate([inputs, inputs[:50]]))
    again = sklearn.base.clone(finder).fit(torch.utils.data.TensorDataset(twice, twice[:, 0]))
    assert np.array_equal(before[0], np.random.get_state()[1])
    assert torch.equal(before[1], torch.get_rng_state())
    assert np.array_equal(again.labels_, np.r_[finder.labels_, finder.labels_[:50]])
    assert again.trials_ == finder.trials_


def test_a_model_in_training_mode_is_left_as_it_was_and_gets_small_batches_of_its_own_type():
    inputs, sizes = planted.clustered(3, rows=200)[1], set()
    model = nn.Sequential(nn.Linear(15, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 2)).double()
    before = copy.deepcopy(model.state_dict())
    with model.register_forward_pre_hook(lambda _, given: sizes.add((len(given[0]), given[0].dtype))):
        report = find_model_concepts(model, inputs, layer="1", k=2, batch_size=64)
        states = np.random.get_state()[1:3], torch.get_rng_state()
        assert report.tcav and report.dictionary.atoms and report.probes
    assert str(states[0]) == str(np.random.get_state()[1:3]) and torch.equal(states[1], torch.get_rng_state())
    assert max(sizes) == (64, torch.float64)
    assert all(each.training and not each._forward_hooks for each in model.modules())
    assert all(torch.equal(before[name], weights) for name, weights in model.state_dict().items())
    assert all(weights.grad is None for weights in model.parameters())


class Awkward(nn.Module):
    """Works in place, calls one module twice, and passes tuples and dicts around."""

    class Pair(nn.Module):
        def forward(self, x):
            return 2 * x, "extra"

    def __init__(self):
        super().__init__()
        self.first = planted.linear([[1, 0], [0, -1]])
        self.relu = nn.ReLU(inplace=True)
        self.pair = self.Pair()

    def forward(self, x):
        x = self.relu(self.pair(self.relu(self.first(x)))[0] - 1)
        return {"logits": x, "value": 3 * x.sum(dim=1)}


@pytest.mark.parametrize(
    ("layer", "activation", "gradient"),
    [
        ("first", [2, -3], [6, 0]),
        ("relu:1", [2, 0], [6, 0]),
        ("pair", [4, 0], [3, 0]),
        ("relu:2", [3, 0], [3, 3]),
    ],
)
def test_awkward_layers_give_the_right_activations_and_gradients(layer, activation, gradient):
    batch = np.array([[2.0, 3.0]])
    layers = Layers(Awkward().requires_grad_(False), batch[0])
    assert layers.read(batch, {layer: torch.Tensor.tolist})[layer] == [activation]
    with torch.inference_mode():
        assert layers.gradients(batch, layer, [lambda outputs: outputs.value])[0].tolist() == [gradient]


@pytest.mark.parametrize(
    ("settings", "inputs", "message"),
    [
        (
            {"layer": "frist"},
            np.eye(30, 2) + np.arange(30)[:, None],
            "Did you mean first.*first, relu:1, pair, relu:2",
        ),
        ({"layer": "relu"}, np.arange(60.0).reshape(30, 2), "called 2 times. Name relu:1 or relu:2"),
        ({}, np.ones((500, 2)), "at least 20 distinct inputs, but there is only 1"),
        ({"k": 30}, np.arange(60.0).reshape(30, 2), "at least 60 distinct"),
        ({"layer": "relu:2"}, np.arange(60.0).reshape(30, 2) * [-1, 1], "same for every input"),
        ({"features": {}}, np.r_[np.arange(60.0).reshape(30, 2), [[np.nan, 0]]], "NaN"),
        ({}, [["a", "b"]], "must be numbers"),
        ({"set_aside": ["x9"]}, np.arange(60.0).reshape(30, 2), "Unknown feature 'x9'"),
        ({"k": 0}, None, "k must be"),
        ({"pooling": "sum"}, None, "Unknown pooling"),
        ({"layers": "first"}, None, "Did you mean layer"),
        ({"features": {"age": [1, 2]}}, np.eye(30, 2), "one finite number for each of the 30"),
    ],
)
def test_bad_requests_are_refused_by_name(settings, inputs, message):
    with pytest.raises(PlylensError, match=message):
        find_model_concepts(Awkward(), inputs, **settings)


class ActivationReader(nn.Module):
    """A padded transformer with a squeezed score."""

    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(9, 8), nn.Linear(8, 1)
        self.body = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 1)

    def forward(self, words):
        return self.head(self.body(self.words(words), src_key_padding_mask=words == 0)[:, 0]).squeeze(-1)


def test_tokens_and_lines_are_pooled_over_their_places_and_a_head_is_no_candidate():
    words = np.pad(np.random.default_rng(0).integers(1, 9, (40, 4)), ((0, 0), (0, 1)))
    assert "head" not in Layers(ActivationReader(), words[0]).hidden()
    lines = nn.Sequential(nn.Unflatten(1, (1, 5)), nn.Conv1d(1, 7, 1), nn.Flatten(), nn.Linear(35, 1))
    for model, layer, channels in ((ActivationReader(), "body", 8), (lines, "1", 7)):
        report = find_model_concepts(model, words, layer=layer, k=2, features={})
        assert report.tcav["the value"][1].vector.shape == (channels,) and report.dictionary.atoms


def test_a_layer_of_100352_values_streams_through_bounded_memory(monkeypatch):
    monkeypatch.setattr(pooling, "MAX_SAMPLE_VALUES", 30 * 100_352)
    monkeypatch.setattr("plylens.explain.concepts.activations.layers.MAX_BATCH_VALUES", 10 * 100_352)
    inputs = np.random.default_rng(0).normal(size=(300, 3)) / 9 + np.eye(3)[np.arange(300) % 3]
    kinds = np.arange(300) % 3
    model = nn.Sequential(
        nn.Linear(3, 100_352), nn.Unflatten(1, (512, 14, 14)), nn.Flatten(), nn.Linear(100_352, 1)
    )
    tracemalloc.start()
    finder = ConceptFinder(model, "1", pooling="none", k=3).fit(inputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert adjusted_rand_score(kinds, finder.labels_) == 1
    assert peak < 300 * 100_352 * 4 * 0.6
