"""Networks in ONNX Runtime, against the same networks in torch."""

import copy
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

import plylens
from plylens.agents.networks import onnx_runtime as runtime
from plylens.agents.networks.architectures import Architecture, random_observations
from plylens.agents.networks.inference import NetworkEvaluator, is_roughly
from plylens.agents.networks.onnx_graph import record_graph
from plylens.agents.networks.onnx_runtime import RuntimeEvaluator
from tests import generated_networks


class Own(nn.Module):
    def __init__(self, twist=None):
        super().__init__()
        self.twist = twist or nn.Identity()
        self.body = nn.Sequential(
            nn.Conv2d(2, 4, (2, 3), stride=(2, 1), bias=False),
            nn.BatchNorm2d(4),
            nn.Sigmoid(),
            nn.Flatten(),
            nn.Dropout(),
            nn.Linear(60, 8),
        )

    def forward(self, observations):
        outputs = self.twist(self.body(observations[:, :2]) * 2)
        return outputs[:, :-1], outputs[:, -1].tanh()


def scrambled(network):
    generator = torch.Generator().manual_seed(0)
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point() and "running_var" not in name:
            tensor += 0.05 * torch.randn(tensor.shape, generator=generator)
    return network


def relative_errors(game, network, **options):
    """Return the errors of the logits and the values, and whether torch was spared."""
    examples = random_observations(game)
    unseen = game.observe(game.wander(game.start(200), np.arange(200) % 25, 1))
    fast = RuntimeEvaluator(game, network, examples, threads=1, **options)
    calls = []
    fast.network.register_forward_hook(lambda *call: calls.append(call))
    pairs = zip(fast(unseen), NetworkEvaluator(game, network)(unseen), strict=True)
    return [np.linalg.norm(ours - exact) / np.linalg.norm(exact) for ours, exact in pairs], not calls


@pytest.mark.parametrize("shape", [("mlp", 128, 2), ("resnet", 32, 1)])
@pytest.mark.parametrize(("int8", "low", "high"), [(False, 0, 1e-5), (True, 1e-4, 0.1)])
def test_the_default_networks_give_torchs_answers(connect_four, shape, int8, low, high):
    network = scrambled(plylens.build_network(connect_four, Architecture(*shape)))
    errors, spared = relative_errors(connect_four, network, int8=int8)
    assert spared and all(low <= error < high for error in errors)


def change_through_a_view(outputs):
    outputs[:, :3].relu_()
    return outputs


@pytest.mark.parametrize(
    ("twist", "translated"),
    [
        (None, True),
        (torch.sin, False),
        (lambda outputs: outputs if len(outputs) > 300 else outputs * -1, False),
        (lambda outputs: outputs.add(outputs, alpha=3), False),
        (change_through_a_view, False),
    ],
)
def test_a_users_module_is_translated_faithfully_or_left_to_torch(connect_four, twist, translated):
    errors, spared = relative_errors(connect_four, scrambled(Own(twist)))
    assert spared == translated and max(errors) < 1e-5


class Twisted(nn.Module):
    """`twist(self, x)` turns [rows, 8] into [rows, 8]."""

    def __init__(self, twist):
        super().__init__()
        self.twist, self.calls, self.seen = twist, 0, []
        self.first, self.norm = nn.Linear(126, 8), nn.LayerNorm(8, bias=False)
        self.plain_norm = nn.BatchNorm1d(8, affine=False)
        self.matrix = nn.Parameter(torch.eye(8))
        self.register_buffer("mask", torch.tensor([-torch.inf] + [0.0] * 7))
        self.register_buffer("count", torch.zeros(()))

    def forward(self, observations):
        outputs = self.twist(self, self.first(observations.mul_(2).flatten(start_dim=1)))
        return outputs[:, :7], outputs[:, 7].tanh()


def counts_in_python(self, x):
    self.calls += 1
    return x * (self.calls < 20)


def counts_in_a_list(self, x):
    self.seen.append(0)
    return x * (len(self.seen) < 20)


def counts_in_a_buffer(self, x):
    return x + (self.count.add_(1) - 20).relu()


def catches_errors(self, x):
    try:
        return x * (x.shape[0] != 77)
    except Exception:
        return x


TRANSLATED = {
    "layer norm without bias": lambda self, x: self.norm(x),
    "layer norm without weights": lambda self, x: nn.functional.layer_norm(x, (8,), eps=1),
    "batch norm without weights": lambda self, x: self.plain_norm(x),
    "computed weights": lambda self, x: nn.functional.linear(x, self.matrix.tanh() * 2, self.matrix[0]),
    "minus infinity": lambda self, x: x + self.mask,
}
LEFT_TO_TORCH = {
    "first row": lambda self, x: x - x[0],
    "first rows": lambda self, x: x[:1000],
    "rows as weights": lambda self, x: x + nn.functional.linear(x, x)[:, :1],
    "rows as columns": lambda self, x: x + (x[:, :1] * x[:, 0])[:, -1:],
    "rows moved": lambda self, x: x.movedim(0, 1)[:, :1000].movedim(0, 1),
    "float64": lambda self, x: x + self.matrix[0].double(),
    "python counter": counts_in_python,
    "list counter": counts_in_a_list,
    "buffer counter": counts_in_a_buffer,
    "caught error": catches_errors,
    "mode": lambda self, x: x * (2 if torch.is_inference_mode_enabled() else 2.02),
}


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("name", TRANSLATED | LEFT_TO_TORCH)
def test_unusual_layers_give_torchs_answers_in_batches_of_any_size(connect_four, name, int8):
    network, examples = Twisted((TRANSLATED | LEFT_TO_TORCH)[name]), random_observations(connect_four)
    fast = RuntimeEvaluator(connect_four, network, examples, int8=int8, threads=1)
    assert (fast._session is not None) == (name in TRANSLATED)
    for rows in (1, 8, 77):
        expected = NetworkEvaluator(connect_four, network)(examples[-rows:])
        for ours, exact in zip(fast(examples[-rows:]), expected, strict=True):
            np.testing.assert_allclose(ours, exact, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_generated_networks_give_torchs_answers_and_most_are_translated(connect_four):
    assert sum(generated_networks.check(connect_four, seed) for seed in range(60)) > 30


def test_a_graph_that_the_runtime_refuses_is_left_to_torch(connect_four, monkeypatch, capfd):
    monkeypatch.setattr(runtime, "record_graph", lambda *_, **__: b"no graph")
    errors, spared = relative_errors(connect_four, scrambled(Own()))
    assert not spared and max(errors) == 0 and capfd.readouterr() == ("", "")


def test_an_agent_compares_its_graph_with_torch_beyond_the_first_position(connect_four, monkeypatch):
    network = Twisted(lambda self, x: x)
    network.first.weight.data[:, 84:] = 0
    other = copy.deepcopy(network)
    other.first.weight.data[:, :84] *= 2  # the same on an empty board
    monkeypatch.setattr(runtime, "record_graph", lambda _, *rest, int8: record_graph(other, *rest, int8=int8))
    assert plylens.NetworkAgent(connect_four, network, 8)._fast[0]._session is None


@pytest.mark.parametrize("name", ["tictactoe", "connect_four", "othello"])
def test_pretrained_agents_search_in_onnx_runtime(name):
    with torch.inference_mode():
        assert plylens.load_agent(name, "pretrained")._fast[0]._session is not None


def test_8_bits_tell_1001_chips_from_1002(connect_four):
    class Chips(nn.Module):
        def __init__(self):
            super().__init__()
            self.hidden, self.head = nn.Linear(126, 64), nn.Linear(64, 8)

        def forward(self, observations):
            outputs = self.head(self.hidden(observations.flatten(1) * 0.001))
            return outputs[:, :7], outputs[:, 7].tanh()

    examples = np.random.default_rng(0).integers(2000, size=(64, 3, 6, 7)).astype(np.float32)
    fast = RuntimeEvaluator(connect_four, Chips(), examples, int8=True, threads=1)
    logits, _ = fast(np.stack([np.full((3, 6, 7), chips, np.float32) for chips in range(1000, 1005)]))
    assert len(np.unique(logits, axis=0)) == 5


def test_masked_logits_do_not_excuse_errors_in_the_others():
    exact = np.array([-1e9, -np.inf, 1.0, 2.0])
    assert is_roughly(exact * 1.1, exact, 0.2)
    assert not is_roughly(np.array([-1e9, -np.inf, 2.0, 1.0]), exact, 0.2)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_is_left_to_torch(connect_four):
    errors, spared = relative_errors(connect_four, scrambled(Own(torch.jit.script(nn.ReLU()))))
    assert not spared and max(errors) < 1e-5


def test_8_bits_are_given_up_where_one_large_input_would_erase_the_others(connect_four):
    class Unscaled(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("count", 1000 * torch.eye(126)[0])
            self.hidden, self.head = nn.Linear(126, 64), nn.Linear(64, 8)
            self.hidden.weight.data[:, 0] = 0

        def forward(self, observations):
            outputs = self.head(self.hidden(observations.flatten(1) + self.count))
            return outputs[:, :7], outputs[:, 7].tanh()

    errors, spared = relative_errors(connect_four, Unscaled(), int8=True)
    assert spared and max(errors) < 1e-4


def test_a_searching_agent_survives_pickling(connect_four):
    agent = plylens.NetworkAgent(connect_four, scrambled(Own()), 30)
    first, second = (
        each.analyze(connect_four.start()) for each in (agent, pickle.loads(pickle.dumps(agent)))
    )
    assert np.array_equal(first.q, second.q, equal_nan=True)


def test_onnx_runtime_is_told_to_keep_its_telemetry_off_before_it_loads():
    """The import is stopped, so that nothing is sent even if this test fails."""
    code = """
import os, sys
class Stop:
    def find_spec(self, name, *rest):
        if name == "onnxruntime":
            sys.exit(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.meta_path.insert(0, Stop())
import plylens.agents.networks.onnx_runtime
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True).stderr == b"1\n"
