"""Networks on a device other than the CPU."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import plylens
from plylens import PlylensError, load_agent, train
from plylens.agents.networks import devices, precision
from plylens.agents.networks.architectures import Architecture
from plylens.agents.networks.inference import NetworkEvaluator
from plylens.agents.networks.trials import Outcome, run_trial
from plylens.explain.concepts.activations.layers import Layers
from plylens.explain.interop import PolicyModule
from plylens.training.cluster.serialization import serialize
from plylens.training.hardware import detection, trial
from plylens.training.optimizers.learner import Learner
from plylens.training.train import _first_network
from tests import toy_games
from tests.training.actors import config_of

SMALL = {"iterations": 3, "games": 8, "moves": 3, "save_seconds": 0}


@pytest.mark.slow
def test_explaining_concepts_and_training_follow_the_network_and_a_run_moves_with_it(tmp_path):
    script = Path(__file__).with_name("elsewhere.py")
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "the trees on CPU threads" in done.stderr


@pytest.mark.parametrize(("device", "message"), [("gpu", "Choose from cpu, cuda, mps"), ("CUDA", "no cuda")])
def test_a_device_that_is_not_there_is_refused(tmp_path, monkeypatch, device, message):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(PlylensError, match=message):
        train("tictactoe", tmp_path, device=device)
    with pytest.raises(PlylensError, match=message):
        load_agent("tictactoe", f"pretrained:device={device}")
    assert not any(tmp_path.iterdir())


def test_running_out_of_memory_gives_advice_and_loses_nothing(tmp_path, monkeypatch):
    def run_out(*arguments):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    with pytest.raises(PlylensError, match="--device cpu"):
        train(
            "tictactoe",
            tmp_path / "a",
            on_iteration=lambda _: monkeypatch.setattr(Learner, "descend", run_out),
            **SMALL,
        )
    monkeypatch.undo()
    for name in "ab":
        train("tictactoe", tmp_path / name, **SMALL)
    assert len({(tmp_path / name / "agent.safetensors").read_bytes() for name in "ab"}) == 1


def test_the_tests_and_their_child_processes_see_no_gpu():
    code = "import os; print(os.environ['CUDA_VISIBLE_DEVICES'])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout.strip() == b"-1"


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_a_build_of_torch_without_cuda_is_named(monkeypatch, platform):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    with monkeypatch.context() as patch, pytest.raises(PlylensError, match="has no CUDA") as caught:
        patch.setattr(sys, "platform", platform)
        devices.choose_device("cuda")
    assert ("Windows" in str(caught.value)) == (platform == "win32")


def test_a_listed_gpu_that_fails_is_passed_over_without_being_touched_by_this_process(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", partial(pytest.fail, "CUDA was started"))
    monkeypatch.setattr(devices, "_works", devices._works.__wrapped__)
    assert devices.choose_device(None) == devices.CPU
    assert "Using the CPU" in capsys.readouterr().err
    assert devices._works(devices.CPU)


def test_a_trial_that_hangs_is_ended():
    assert run_trial(serialize(partial(time.sleep, 600)), 0.5) == ([], "the trial took over 0.5 s")


def test_a_script_without_a_main_guard_runs_once_and_its_network_is_tried(tmp_path):
    (script := tmp_path / "script.py").write_text("""
import os, torch, plylens
from plylens.training.hardware.trial import try_gpu
print("began")
HOME = os.getpid()
class Own(torch.nn.Linear):
    def forward(self, x):
        if os.getpid() != HOME:
            raise RuntimeError("an illegal memory access\\nand more")
        return super().forward(x.flatten(1)).split(9, dim=1)
print(*try_gpu(plylens.load_game("tictactoe"), Own(18, 10), torch.device("cpu"), policy=None))
""")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.stdout == "began\n['arrived'] an illegal memory access\n", done.stderr


@pytest.fixture
def detect(monkeypatch, tictactoe, tmp_path):
    """Detect a GPU whose trial passes so many stages. Return the hardware, and what was tried."""
    monkeypatch.setattr(detection, "choose_device", lambda _: devices.CUDA)
    monkeypatch.setattr(detection, "find_spec", lambda _: True)

    def run(stages, own=None, folder=tmp_path / "new", game=tictactoe, **settings):
        tried = []

        def try_gpu(game, network, device, trees):
            tried.extend([network, trees])
            return Outcome([trial.ARRIVED, trial.NETWORK, trial.TREES][:stages], "a fault")

        monkeypatch.setattr(detection, "try_gpu", try_gpu)
        config = config_of(game, **settings)
        network = partial(_first_network, game, config, folder, own)
        return detection.detect_hardware(game, config, None, network), *tried

    return run


@pytest.mark.parametrize(("stages", "device"), [(0, "cuda"), (1, "cpu"), (2, "cuda"), (3, "cuda")])
def test_what_fails_its_trial_stays_on_the_cpu(detect, capsys, stages, device):
    found, *_ = detect(stages)
    assert (found.device.type, found.trees_on_gpu) == (device, stages == 3)
    assert ("a fault" in capsys.readouterr().err) == (stages < 3)


def test_a_gpu_that_was_asked_for_and_fails_is_an_error(detect):
    with pytest.raises(PlylensError, match="fails on the GPU: a fault"):
        detect(1, device="cuda")


def test_only_alphazero_on_a_compiled_game_tries_trees(detect, capsys):
    assert not detect(2, algo="ppo")[2] and not capsys.readouterr().err
    assert not detect(2, game=plylens.load_game(toy_games.extra_turn, compile=False))[2]
    assert "not compiled" in capsys.readouterr().err


def test_the_network_that_is_tried_is_the_runs_own(detect, connect_four, tmp_path, monkeypatch):
    with monkeypatch.context() as on_the_cpu:
        on_the_cpu.setattr(detection, "choose_device", lambda _: devices.CPU)
        plylens.train(connect_four, tmp_path, algo="ppo", width=9, games=2, iterations=1)
    cases = {}, {"algo": "ppo"}, {"width": 7}, {"init": str(tmp_path)}, {"folder": tmp_path}
    widths = [detect(3, game=connect_four, **case)[1].architecture.width for case in cases]
    assert widths == [256, 128, 7, 9, 128]  # the last began without a GPU
    assert detect(3, own := nn.Linear(1, 1))[1] is own


@pytest.mark.parametrize("kind", ["mlp", "resnet"])
def test_in_bfloat16_a_network_still_counts_single_chips(tictactoe, monkeypatch, kind):
    monkeypatch.setattr(precision, "_has_bfloat16", lambda _: True)
    network = plylens.build_network(tictactoe, Architecture(kind, 16, 1))
    first = network.stem[1 if kind == "mlp" else 0].weight.data
    planes = first.view(16, 2, 9) if kind == "mlp" else first
    planes.mul_(64).round_().div_(64)
    planes[:, 1] = -planes[:, 0]  # it reads by how many chips the mover leads
    observations = np.full((3, 2, 3, 3), 1000, np.float32)
    observations[:, 0] += np.arange(3).reshape(3, 1, 1)
    playing = precision.playing_evaluator(tictactoe, network)
    playing.network.load_state_dict(network.state_dict())
    found, exact = playing(observations)[0], NetworkEvaluator(tictactoe, network)(observations)[0]
    assert 0 < np.abs(found - exact).max() < 0.1 * np.abs(exact[1] - exact[2]).max()


class Recurrent(nn.Module):
    """It refuses what cuDNN refuses."""

    def __init__(self):
        super().__init__()
        self.first, self.memory, self.head = nn.Linear(9, 9), nn.GRU(9, 8, batch_first=True), nn.Linear(8, 10)

    def forward(self, observations):
        states, _ = self.memory(self.first(observations.flatten(2)))
        if states.requires_grad and torch.backends.cudnn.enabled and not self.memory.training:
            raise RuntimeError("cudnn RNN backward can only be called in training mode")
        return self.head(states[:, -1]).tanh().split(9, dim=1)


def test_gradients_pass_through_a_recurrent_layer_in_evaluation_mode(tictactoe, tmp_path):
    agent = train(tictactoe, tmp_path, network=Recurrent(), algo="ppo", **SMALL)
    observations = tictactoe.observe(tictactoe.position("b2"))
    inputs = torch.tensor(observations, requires_grad=True)
    PolicyModule(agent)(inputs)[0, 0].backward()
    layers = Layers(agent.network, observations[0])
    (gradients,) = layers.gradients(observations, "first", [lambda outputs: outputs.value])
    assert inputs.grad.any() and gradients.any() and torch.backends.cudnn.enabled
