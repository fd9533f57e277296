"""Networks in ONNX Runtime, against the same networks in torch."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

import plylens
from plylens.agents.inference import NetworkEvaluator
from plylens.agents.networks import Architecture, random_observations
from plylens.agents.runtime import RuntimeEvaluator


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
import plylens.agents.runtime
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True).stderr == b"1\n"
