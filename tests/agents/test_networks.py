import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import plylens
from plylens import NetworkAgent, PlylensError, build_network, load_agent, save_network
from plylens.agents.networks.architectures import Architecture, choose_architecture
from plylens.agents.networks.inference import NetworkEvaluator
from plylens.agents.networks.onnx_runtime import RuntimeEvaluator
from plylens.envs.games import tictactoe as tictactoe_rules
from plylens.explain.interop import PolicyModule


class Own(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            nn.Flatten(), nn.Linear(18, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Linear(32, 10)
        )

    def forward(self, observations):
        outputs = self.body(observations)
        return outputs[:, :9], outputs[:, 9].tanh()


def policy(agent):
    return agent.analyze(agent.game.position("b2 a1")).policy


@pytest.mark.parametrize(("shape", "kind"), [((40,), "mlp"), ((2, 3, 3), "mlp"), ((3, 9, 9), "resnet")])
def test_the_network_follows_the_shape_of_the_observation(shape, kind):
    game = plylens.load_game(
        lambda: replace(
            tictactoe_rules.rules(), observation=shape, symmetries=(), observe=lambda s, player, out: None
        )
    )
    logits, values = build_network(game)(torch.zeros(5, *shape))
    assert (choose_architecture(game).kind, logits.shape, values.shape) == (kind, (5, 9), (5, 2))


@pytest.mark.parametrize("kind", ["mlp", "resnet"])
def test_a_saved_agent_plays_as_it_did(tictactoe, tmp_path, kind):
    network = build_network(tictactoe, Architecture(kind, 8, 1), seed=7)
    save_network(tmp_path, tictactoe, network)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["agent.json", "agent.safetensors"]
    assert np.array_equal(
        policy(load_agent(tictactoe, f"{tmp_path}:simulations=0")),
        policy(NetworkAgent(tictactoe, network, 0)),
    )


def test_a_users_own_module_trains_and_opens_only_when_it_is_passed_in(tictactoe, tmp_path):
    untrained = policy(NetworkAgent(tictactoe, network := Own(), 0))
    plylens.train(tictactoe, tmp_path, network=network, iterations=1, games=8)
    trained = policy(NetworkAgent(tictactoe, network, 0))
    assert not np.array_equal(trained, untrained)
    assert np.array_equal(policy(load_agent(tictactoe, tmp_path, network=Own(), simulations=0)), trained)
    with pytest.raises(PlylensError, match="your own module Own"):
        load_agent(tictactoe, tmp_path)


def test_asking_a_float64_module_in_training_mode_leaves_it_unchanged(tictactoe):
    network = Own().double().train()
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    plylens.explain_move(tictactoe, NetworkAgent(tictactoe, network, 0), "a1 b2 c3")
    assert network.training
    assert all(torch.equal(tensor, before[name]) for name, tensor in network.state_dict().items())


class Shifting(Own):
    def __init__(self, in_place):
        super().__init__()
        self.in_place = in_place

    def forward(self, observations):
        return super().forward((observations if self.in_place else observations.clone()).sub_(0.5).sin())


@pytest.mark.parametrize("algo", ["ppo", "alphazero"])
def test_a_network_that_changes_its_input_learns_as_one_that_copies_it(tictactoe, tmp_path, algo):
    for in_place in (False, True):
        torch.manual_seed(0)
        folder = tmp_path / str(in_place)
        plylens.train(
            tictactoe, folder, network=Shifting(in_place), algo=algo, iterations=2, games=8, moves=4
        )
    assert len({path.read_bytes() for path in tmp_path.glob("*/agent.safetensors")}) == 1


def test_a_network_cannot_change_its_callers_observations(tictactoe):
    agent, observations = NetworkAgent(tictactoe, Shifting(True), 0), tictactoe.observe(tictactoe.start(2))
    agent.evaluate(observations)
    agent.evaluate.predict(torch.from_numpy(observations))
    RuntimeEvaluator(tictactoe, agent.network, observations, int8=True, threads=1)(observations)
    PolicyModule(agent)(torch.from_numpy(observations).requires_grad_())[0, 0].backward()
    assert not observations.any()


def test_the_batch_size_is_never_exceeded(tictactoe):
    network, sizes = Own(), []
    network.register_forward_pre_hook(lambda module, inputs: sizes.append(len(inputs[0])))
    NetworkEvaluator(tictactoe, network, batch_size=64)(tictactoe.observe(tictactoe.start(150)))
    assert sizes == [64, 64, 22]


def test_outputs_of_the_wrong_shape_are_named(tictactoe):
    network = Own()
    network.forward = lambda observations: (torch.zeros(1, 7), torch.zeros(1))
    with pytest.raises(PlylensError, match=r"logits \[1, 9\].*not \[1, 7\]"):
        policy(NetworkAgent(tictactoe, network, 0))


def flip_a_bit(data):
    return data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]


def with_json(**changes):
    return lambda data: json.dumps(json.loads(data) | changes).encode()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("agent.safetensors", lambda data: data[:-10], "agent.safetensors is damaged"),
        ("agent.safetensors", lambda data: b"", "agent.safetensors is damaged"),
        ("agent.safetensors", flip_a_bit, "checksum"),
        ("agent.json", lambda data: data[:40], "agent.json is damaged"),
        ("agent.json", lambda data: b"[]", "agent.json is damaged"),
        ("agent.json", with_json(game=3), "agent.json is damaged"),
        ("agent.json", with_json(format=2), "format 2.*Upgrade"),
        ("agent.json", with_json(network={"kind": "mlp", "width": 10**9, "blocks": 2}), "width must be"),
        ("agent.json", with_json(network={"kind": "mlp", "width": 5, "blocks": 2}), "do not fit"),
    ],
)
def test_a_damaged_agent_is_refused(tictactoe, tmp_path, name, damage, message):
    save_network(tmp_path, tictactoe, build_network(tictactoe))
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(PlylensError, match=message):
        load_agent(tictactoe, tmp_path)


def test_an_agent_is_refused_by_a_later_version_of_its_game(tictactoe, tmp_path):
    def later():
        return replace(tictactoe_rules.rules(), version=2)

    later.__name__ = "tictactoe"
    save_network(tmp_path, tictactoe, build_network(tictactoe))
    with pytest.raises(PlylensError, match=r"tictactoe with version 1, not .*\b2\b"):
        load_agent(later, tmp_path)
