"""The run folder: what it holds, what it refuses, and what it survives."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from importlib.metadata import version

import matplotlib.image
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import plylens
from plylens import PlylensError, load_agent, train
from plylens.training.runs.checkpoint import read_checkpoint

SMALL = {"iterations": 4, "games": 16, "moves": 6, "save_seconds": 0}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def weights(folder):
    return (folder / "agent.safetensors").read_bytes()


def metrics(folder):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [{name: value for name, value in line.items() if name != "seconds"} for line in lines]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    train("tictactoe", folder, **SMALL)
    return folder


def test_a_run_records_its_settings_versions_metrics_and_curve(whole):
    record = json.loads((whole / "run.json").read_text())
    assert (record["settings"]["seed"], record["settings"]["simulations"]) == (0, 32)
    assert record["versions"]["torch"] == version("torch")
    assert [(line["iteration"], line["samples"]) for line in metrics(whole)] == [
        (n, 96 * (n + 1)) for n in (1, 2, 3, 4)
    ]
    assert {"policy_loss", "value_loss", "against_random", "against_hard"} <= metrics(whole)[-1].keys()
    assert matplotlib.image.imread(whole / "curve.png").std() > 0.05


def test_old_snapshots_are_deleted_and_the_rest_are_agents(tmp_path):
    train("tictactoe", tmp_path, algo="a2c", iterations=18, games=4, save_seconds=0)
    assert sorted(path.name for path in (tmp_path / "snapshots").iterdir()) == [
        f"{n:06}" for n in range(0, 17, 4)
    ]
    load_agent("tictactoe", tmp_path / "snapshots" / "000016")


def test_a_finished_run_is_left_alone_and_other_settings_are_refused_by_name(whole):
    before = contents(whole)
    train("tictactoe", whole, **SMALL)
    for game, changes, cause in (
        ("tictactoe", {"seed": 1}, "seed 0, not 1"),
        ("tictactoe", {"algo": "ppo"}, "algo alphazero, not ppo"),
        ("tictactoe", {"iterations": None, "seconds": 99}, "budget of 4 iterations"),
        ("tictactoe", {"iterations": 3}, "can only be raised"),
        ("connect_four", {}, "another game"),
    ):
        with pytest.raises(PlylensError, match=cause):
            train(game, whole, **SMALL | changes)
    assert contents(whole) == before


def test_a_larger_budget_goes_on_from_a_finished_run(tmp_path):
    train("tictactoe", tmp_path, **SMALL | {"iterations": 1})
    first = metrics(tmp_path)
    train("tictactoe", tmp_path, **SMALL | {"iterations": 2})
    assert metrics(tmp_path)[:-1] == first


def test_a_longer_budget_gets_a_larger_network_but_a_raised_one_keeps_its_own(tmp_path):
    def size(name, seconds):
        settings = {"seconds": seconds, "games": 4, "moves": 2}
        network = train("connect_four", tmp_path / name, on_iteration=lambda _: True, **settings).network
        return sum(weights.numel() for weights in network.parameters())

    assert size("raised", 60) == size("raised", 3600) < size("long", 3600)


def test_a_folder_that_is_not_a_run_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for out in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(PlylensError, match="not a run"):
            train("tictactoe", out, **SMALL)
    assert contents(tmp_path) == {"notes.txt": b"mine"}


class Dropping(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.body = torch.nn.Sequential(
            torch.nn.Linear(18, 32), torch.nn.BatchNorm1d(32), torch.nn.Dropout(), torch.nn.Linear(32, 10)
        )

    def forward(self, observations):
        outputs = self.body(observations.flatten(1))
        return outputs[:, :9], outputs[:, 9].tanh()


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("tictactoe", {"opponents": ["self", "past", "hard"], "rotation": "priority", "games": 512}),
        ("tictactoe", {"promote": 0.55, "search": "puct"}),
        ("tictactoe", {"network": Dropping}),
        ("othello:size=4", {"algo": "a2c", "architecture": "resnet", "width": 8, "rotation": "turn"}),
        ("pig:target=20", {"algo": "ppo"}),
        ("gymnasium:CartPole-v1", {"algo": "ppo"}),
        ("openspiel:kuhn_poker", {"games": 2, "simulations": 4}),
    ],
)
def test_stopping_after_every_iteration_changes_nothing(tmp_path, game, settings):
    def run(name, on_iteration=None):
        own = {"network": settings["network"]()} if "network" in settings else {}
        train(
            game, tmp_path / name, on_iteration=on_iteration, **SMALL | {"save_seconds": 99} | settings | own
        )

    run("whole")
    for iterations in range(1, 5):
        run("parts", lambda progress: True)
        assert len(metrics(tmp_path / "parts")) == iterations
    assert weights(tmp_path / "parts") == weights(tmp_path / "whole")
    assert metrics(tmp_path / "parts") == metrics(tmp_path / "whole")


@pytest.mark.slow
def test_a_killed_run_ends_with_the_weights_of_an_uninterrupted_one(tmp_path):
    flags = ["tictactoe", "--iterations", "12", "--moves", "4", "--save-seconds", "0", "--out"]
    command, rng = [sys.executable, "-m", "plylens", "train", *flags], np.random.default_rng(0)
    subprocess.run([*command, tmp_path / "whole"], check=True)
    folder = tmp_path / "killed"
    for lines in (2, 5, 8):
        with subprocess.Popen([*command, folder]) as process:
            while (
                process.poll() is None
                and sum(path.read_text().count("\n") for path in folder.glob("*.jsonl")) < lines
            ):
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 0.3))
            process.kill()
        load_agent("tictactoe", folder)
    subprocess.run([*command, folder], check=True)
    assert (weights(folder), metrics(folder)) == (weights(tmp_path / "whole"), metrics(tmp_path / "whole"))


@pytest.mark.parametrize("good_writes", range(7, 22))
def test_a_disk_that_fills_at_any_write_loses_nothing(whole, tmp_path, monkeypatch, good_writes):
    writes = iter(range(good_writes))

    def fsync(descriptor):
        if next(writes, None) is None:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", fsync)
        train("tictactoe", tmp_path, **SMALL)
    load_agent("tictactoe", tmp_path)
    train("tictactoe", tmp_path, **SMALL)
    assert (weights(tmp_path), metrics(tmp_path)) == (weights(whole), metrics(whole))
    assert contents(tmp_path).keys() == contents(whole).keys()


def test_ctrl_c_saves_the_iteration_and_leaves_a_usable_agent(whole, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(
            "tictactoe",
            tmp_path,
            on_iteration=lambda _: signal.raise_signal(signal.SIGINT),
            **SMALL | {"save_seconds": 99},
        )
    assert json.loads((tmp_path / "run.json").read_text())["progress"]["iterations"] == 1
    load_agent("tictactoe", tmp_path)
    train("tictactoe", tmp_path, **SMALL)
    assert weights(tmp_path) == weights(whole)


def test_a_second_process_cannot_write_the_folder(tmp_path):
    def intrude(progress):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
        command = [sys.executable, "-m", "plylens", "train", "tictactoe", "--out", tmp_path, *flags]
        attempts.append(subprocess.run(command, capture_output=True, text=True))
        return True

    attempts = []
    train("tictactoe", tmp_path, on_iteration=intrude, **SMALL)
    assert attempts[0].returncode == 2 and "Another process" in attempts[0].stderr


@pytest.mark.parametrize("algo", ["alphazero", "ppo"])
def test_a_nan_loss_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path, algo):
    network = Dropping()

    def poison(progress):
        if progress.iteration == 2:
            network.body[0].weight.register_hook(lambda gradient: gradient * torch.nan)

    with pytest.raises(PlylensError, match="NaN"):
        train("tictactoe", tmp_path, network=network, on_iteration=poison, algo=algo, **SMALL)
    assert read_checkpoint(tmp_path / "checkpoint.safetensors")["trainer"]["counts"][0] == 2
    assert all(
        each.isfinite().all()
        for each in load_agent("tictactoe", tmp_path, network=Dropping()).network.parameters()
    )


def test_a_damaged_checkpoint_is_refused_and_left_as_it_is(tmp_path):
    train("tictactoe", tmp_path, on_iteration=lambda _: True, **SMALL)
    data = (tmp_path / "checkpoint.safetensors").read_bytes()
    (tmp_path / "checkpoint.safetensors").write_bytes(data[:-5] + bytes([data[-5] ^ 1]) + data[-4:])
    before = contents(tmp_path)
    with pytest.raises(PlylensError, match=r"damaged.*--init"):
        train("tictactoe", tmp_path, **SMALL)
    assert contents(tmp_path) == before


def test_a_checkpoint_counts_even_if_the_files_after_it_are_old_or_torn(whole, tmp_path):
    train("tictactoe", tmp_path, on_iteration=lambda progress: progress.iteration == 2, **SMALL)
    record = json.loads((tmp_path / "run.json").read_text())
    (tmp_path / "run.json").write_text(json.dumps(record | {"progress": {"iterations": 0, "seconds": 0}}))
    (tmp_path / "agent.safetensors").unlink()
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"iteration": 3, "sec')
    with pytest.raises(PlylensError, match="seed 0, not 1"):
        train("tictactoe", tmp_path, seed=1, **SMALL)
    seen = []
    train("tictactoe", tmp_path, on_iteration=lambda progress: seen.append(progress.iteration) or 7, **SMALL)
    assert (seen, weights(tmp_path), metrics(tmp_path)) == ([3, 4], weights(whole), metrics(whole))


def test_a_run_does_not_resume_against_a_replaced_opponent(tictactoe, tmp_path):
    settings = SMALL | {"opponents": [f"{tmp_path / 'rival'}:simulations=0"]}
    plylens.save_network(tmp_path / "rival", tictactoe, plylens.build_network(tictactoe))
    train(tictactoe, tmp_path / "run", on_iteration=lambda _: True, **settings)
    plylens.save_network(tmp_path / "rival", tictactoe, plylens.build_network(tictactoe, seed=1))
    with pytest.raises(PlylensError, match="other weights for its opponent"):
        train(tictactoe, tmp_path / "run", **settings)


def test_init_starts_another_algorithm_from_a_saved_agent(whole, tmp_path):
    train("tictactoe", tmp_path, algo="ppo", init=whole, **SMALL)
    assert weights(tmp_path / "snapshots" / "000000") == weights(whole) != weights(tmp_path)


def test_tensorboard_gets_the_metrics(tmp_path):
    train("tictactoe", tmp_path, tensorboard=True, **SMALL)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("value_loss")
    assert [event.value for event in events] == pytest.approx(
        [line["value_loss"] for line in metrics(tmp_path)]
    )


def test_training_leaves_global_random_state_and_threads_alone(tmp_path):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    plylens.train("tictactoe", tmp_path, **SMALL)
    assert torch.equal(torch.get_rng_state(), state) and torch.get_num_threads() == threads


def test_a_run_can_begin_from_the_pretrained_agent(tmp_path):
    agent = train("tictactoe", tmp_path, init="pretrained", learning_rate=1e-8, **SMALL)
    assert torch.allclose(
        agent.network.policy.weight, load_agent("tictactoe", "pretrained").network.policy.weight, atol=1e-5
    )


def test_ones_own_network_takes_no_width(tmp_path):
    with pytest.raises(PlylensError, match="its own shape"):
        train("tictactoe", tmp_path, network=plylens.build_network("tictactoe"), width=9)
