"""Explaining models that know nothing of plylens, and handing ours to other libraries."""

import numpy as np
import pytest
import torch
from stable_baselines3 import DQN, PPO
from torch import nn

import plylens
from plylens import PlylensError, explain_model

every_method = pytest.mark.parametrize("method", ["subset-lime", "shapley", "sufficient", "counterfactual"])


class Normalised(nn.Module):
    def __init__(self, wrap=lambda logits, value: logits):
        super().__init__()
        torch.manual_seed(0)
        self.wrap, self.sizes = wrap, []
        self.twice, self.norm, self.head = nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Linear(8, 4)

    def forward(self, inputs):
        self.sizes.append(len(inputs))
        outputs = self.head(self.norm(self.twice(self.twice(inputs.relu_()).relu_())))
        return self.wrap(outputs[:, :3], outputs[:, 3])


@pytest.mark.parametrize("method", ["subset-lime", "shapley"])
@pytest.mark.parametrize("effects", [[0.01, 0.02, 0.03, 0], np.linspace(-0.1, 0.1, 20)])
def test_small_effects_and_many_effects_are_all_recovered(method, effects):
    (found,) = explain_model(lambda x: x @ effects, np.ones((1, len(effects))), method=method, budget=1024)
    assert [found.values[f"observation[{i}]"] for i in range(len(effects))] == pytest.approx(
        effects, abs=5e-4
    )


@every_method
def test_a_float64_module_in_training_mode_is_asked_in_small_batches_and_left_as_it_was(method):
    model, inputs = Normalised().double().train(), np.linspace(-1, 2, 8, dtype=np.float32)[None]
    model.twice.eval()
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    states = torch.get_rng_state(), np.random.get_state()[1].copy()
    first, second = (explain_model(model, inputs, method=method, batch_size=64, budget=200) for _ in range(2))
    assert first == second and max(model.sizes) <= 64 and inputs[0, 0] == -1
    assert (model.training, model.norm.training, model.twice.training) == (True, True, False)
    assert all(torch.equal(tensor, before[name]) for name, tensor in model.state_dict().items())
    assert torch.equal(torch.get_rng_state(), states[0]) and np.array_equal(
        np.random.get_state()[1], states[1]
    )


@pytest.mark.parametrize(
    "wrap",
    [
        lambda logits, value: (logits, value),
        lambda logits, value: [logits, value],
        lambda logits, value: {"value": value, "logits": logits},
        lambda logits, value: logits.softmax(dim=1),
    ],
    ids=["tuple", "list", "dict", "probabilities"],
)
def test_outputs_mean_the_same_however_they_are_wrapped(wrap):
    (plain,), (wrapped,) = (
        explain_model(model, torch.ones(1, 8)) for model in (Normalised(), Normalised(wrap))
    )
    assert wrapped.values == pytest.approx(plain.values, abs=1e-6) and plain.informative


def test_named_pieces_a_baseline_and_a_mask_are_honoured():
    def model(x):
        return np.stack([x[:, 0] * x[:, 1], x[:, 2] + x[:, 3], 99 + x[:, 0]], axis=1)

    pieces = {"pair": np.s_[:2], "third": 2}
    options = {
        "pieces": pieces,
        "baseline": 1,
        "legal": [True, True, False],
        "moves": ["go", "stay", "barred"],
    }
    (found,) = explain_model(model, [[3, 3, 1, 4]], method="shapley", **options)
    assert found.move == "go" and found.values == pytest.approx({"pair": np.tanh(2)})


@pytest.mark.parametrize("planes_last", [False, True])
def test_a_board_is_split_into_its_occupied_cells(planes_last):
    board = np.zeros((1, 3, 6, 7), np.int8)
    board[0, 0, 5, 1] = board[0, 1, 4, 1] = board[0, 2] = 1  # the last plane tells whose turn it is
    axis = 3 if planes_last else 1

    def model(boards):
        planes = np.moveaxis(boards, axis, 1)
        return 1.0 * planes[:, 1, 4, 1] * planes[:, 2].min(axis=(1, 2))

    (found,) = explain_model(model, np.moveaxis(board, 1, axis))
    assert found.values == pytest.approx({"b5": 1, "b6": 0}) and "O+1.0" in str(found)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_stable_baselines_policy_is_explained_by_the_inputs_that_it_reads(algorithm):
    model = algorithm("MlpPolicy", "CartPole-v1", seed=0)
    for layer in model.policy.modules():
        if isinstance(layer, nn.Linear) and layer.in_features == 4:
            layer.weight.data[:, [0, 1, 3]] = 0
    observation = np.ones((1, 4), np.float32)
    for options in ({}, {"value": True}):
        (found,) = explain_model(model, observation, method="shapley", **options)
        assert found.move == str(model.predict(observation[0], deterministic=True)[0])
        assert [name for name, value in found.values.items() if value] == ["observation[2]"]


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (lambda x: {"q": x}, {}, "'logits' or 'policy'"),
        (lambda x: (x, x, x), {}, "not 3 things"),
        (lambda x: x * np.nan, {}, "NaN"),
        (lambda x: x[0], {}, "returned shape"),
        (lambda x: x, {"value": True}, "no value to explain"),
        (lambda x: x, {"pieces": {"a": 9}}, "not an index"),
        (lambda x: x, {"pieces": {"a": 0, "b": [0, 1]}}, "'b' overlaps 'a'"),
        (lambda x: x, {"baseline": [1, 2]}, "baseline has shape"),
        (lambda x: x, {"moves": ["one"]}, "1 names"),
        (lambda x: x, {"legal": [0, 1, 2]}, "True or False"),
        (lambda x: x, {"pieces": {"a": [(0,), (1,)]}}, "ambiguous"),
        (lambda x: (x[:, 0], x), {}, "value first"),
        (lambda x: x.argmax(axis=1), {}, "predict_proba"),
        ("model.pt", {}, "Cannot call a str"),
    ],
)
def test_a_mistake_names_its_cause(model, options, cause):
    with pytest.raises(PlylensError, match=cause):
        explain_model(model, np.ones((1, 3)), **options)


def test_other_libraries_find_the_cell_that_a_planted_network_reads(tictactoe):
    from examples.other_libraries import attributions

    class Planted(nn.Module):
        def forward(self, observations):
            return observations[:, 1, 0, 0, None] * torch.eye(9)[4] * 3, torch.zeros(len(observations))

    found = attributions(plylens.NetworkAgent(tictactoe, Planted(), 0), "a1")
    assert len(found) == 5
    assert all(max(scores, key=lambda name: abs(scores[name])) == "plane 1 a1" for scores in found.values())
