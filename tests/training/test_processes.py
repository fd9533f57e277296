"""Cores, forks and interrupts."""

import os
import signal
import subprocess
import sys
import textwrap
from dataclasses import replace

import numpy as np
import pytest
import torch

import plylens
from plylens import PlylensError
from plylens.agents.networks import threads
from plylens.training.optimizers.gradients import ShardedGradients
from plylens.training.optimizers.parallel import ParallelMap
from tests import toy_games


def run(source):
    """The time limit only keeps a hang from stopping the suite."""
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(source)], capture_output=True, timeout=240)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


@pytest.mark.parametrize(
    "settings",
    [
        {"algo": "ppo"},
        {"algo": "a2c"},
        {"simulations": 2},
        {"algo": "ppo", "architecture": "resnet", "width": 8},
    ],
)
def test_one_seed_gives_the_same_weights_on_any_number_of_cores(tmp_path, settings):
    def weights(count):
        with threads.torch_threads(count):
            plylens.train(
                "connect_four", tmp_path / str(count), iterations=2, moves=4, threads=count, **settings
            )
        return (tmp_path / str(count) / "agent.safetensors").read_bytes()

    assert weights(1) == weights(2) == weights(7)


class Remembering(torch.nn.Linear):
    def forward(self, observations):
        self.last = super().forward(observations.flatten(1)).repeat(1, 500).tanh()
        return self.last[:, :7] * self.last.mean(dim=1, keepdim=True), self.last[:, 7]


def test_shards_add_up_to_the_gradient_of_the_whole_batch(connect_four):
    def objective(network, batch):
        return {"loss": network(batch["observations"])[0].square().mean()}

    batch = {"observations": torch.randn(1001, 126, generator=torch.Generator().manual_seed(0))}
    gradients = ShardedGradients(connect_four, network := Remembering(126, 8), ParallelMap(3), 2**20)
    loss, expected = gradients(objective, batch)["loss"], objective(network, batch)["loss"]
    assert len(gradients._replicas) > 1 and torch.allclose(loss, expected)
    assert torch.allclose(network.weight.grad, torch.autograd.grad(expected, network.weight)[0], atol=1e-7)


def test_a_quota_limits_the_cores(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    monkeypatch.setattr(threads, "_allowed_cores", threads._allowed_cores.__wrapped__)
    with threads.torch_threads(8):
        assert threads.usable_cores() == 3


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_forked_child_plays_with_its_parents_network_and_lets_it_go():
    source = """
        import gc, multiprocessing, torch, plylens

        torch.set_num_threads(2)
        agents = [plylens.load_agent("connect_four", "pretrained:simulations=8")]

        def play(last):
            scores = [
                plylens.match("connect_four", each, "hard", games=400).score
                for each in (agents[0], agents[0].alone)
            ]
            if last:
                agents.clear()
                gc.collect()
            return scores

        here = play(False)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(play, [True]).get(100) == here)
    """
    assert run(source) == "True\n"


def endless():
    def step(s, move):
        while s.stage >= 0:
            s.stage = (s.stage + 1) % 7

    return toy_games.toy(step)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="no timers")
def test_ctrl_c_stops_an_endless_compiled_rule():
    source = """
        import signal, plylens
        from tests.training.test_processes import endless

        game = plylens.load_game(endless)
        game.step(game.start(0), [])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            game.step(game.start(), [0])
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run(source) == "stopped\n"


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_return_that_is_no_number_is_named_wherever_it_is_met(tmp_path, value):
    def step(s, move):
        s.over = s.ply == 3
        s.returns[0] = value if s.over else 0
        plylens.next_player(s)

    game = plylens.load_game(lambda: replace(toy_games.loop(), step=step), compile=np.isnan(value).item())
    for attempt in (
        lambda: plylens.match(game, "random", "random"),
        lambda: plylens.load_agent(game, "uct").analyze(game.start()),
        lambda: plylens.train(game, tmp_path, algo="ppo"),
        lambda: plylens.check_game(game),
    ):
        with pytest.raises(PlylensError, match=r"s\.returns to NaN or infinity"):
            attempt()
