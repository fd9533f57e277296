"""Runs keep to their time and memory, and never pass an untrained network off as trained."""

import errno
import json
import os
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import plylens
from plylens import PlylensError, load_agent, next_player, train, win
from plylens.envs.games.catalog import BUILT_IN
from plylens.training import clock
from plylens.training.hardware.detection import Hardware
from plylens.training.runs.sizes import Rehearsal
from tests import toy_games
from tests.training.actors import actor_of, config_of, searched_samples

SMALL = {"iterations": 2, "games": 8, "moves": 4}


def weights(folder):
    return (folder / "agent.safetensors").read_bytes()


def tug(length=10, limit=1000, moves=3):
    def legal(s, mask):
        mask[:] = True

    def step(s, move):
        s.stage += move if s.player == 0 else -move
        if s.ply + 1 == length:
            win(s, int(s.stage <= 0))
        next_player(s)

    def observe(s, player, out):
        out[0], out[1], out[2] = s.stage, s.ply, player

    return toy_games.toy(step, legal=legal, observe=observe, moves=moves, max_moves=limit)


@pytest.mark.parametrize("algo", ["alphazero", "ppo", "a2c"])
@pytest.mark.parametrize("name", BUILT_IN)
def test_the_built_in_games_keep_the_default_sizes(name, algo):
    game = plylens.load_game(name)
    assert (
        Rehearsal(game, plylens.build_network(game), config_of(game, algo=algo), Hardware()).fitted_sizes(0)
        == {}
    )


def test_a_wide_game_gets_trees_that_fit_and_its_run_resumes_with_them(tmp_path):
    game = plylens.load_game(tug, moves=5000)
    for iterations in (1, 2):
        train(game, tmp_path, iterations=iterations, moves=1)
    games = json.loads((tmp_path / "run.json").read_text())["settings"]["games"]
    assert games >= 8 and games * 33 * 5000 * 28 < 2**29


@pytest.mark.parametrize("algo", ["alphazero", "ppo", "a2c"])
def test_a_slow_network_keeps_to_the_budget_and_still_learns_several_times(tmp_path, monkeypatch, algo):
    """The clock moves only when the network is asked, by a millisecond a position."""
    now = [0.0]
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(clock, "KernelCompiler", SimpleNamespace(seconds=0))

    class Slow(torch.nn.Linear):
        def forward(self, observations):
            now[0] += len(observations) / 1000
            outputs = super().forward(observations.flatten(1))
            return outputs[:, :7], outputs[:, 7].tanh()

    seen = []
    train("connect_four", tmp_path, algo=algo, network=Slow(126, 8), seconds=30, on_iteration=seen.append)
    assert 30 <= now[0] <= 33 and len(seen) >= 5


def test_the_newest_network_stands_in_until_one_is_promoted(tmp_path):
    agent = train("tictactoe", tmp_path, promote=1.0, **SMALL)
    assert weights(tmp_path) != weights(tmp_path / "snapshots" / "000000")
    assert not torch.equal(agent.network.policy.weight, plylens.build_network("tictactoe").policy.weight)


def test_a_trained_start_stays_the_agent_until_it_is_beaten(tmp_path):
    train("tictactoe", tmp_path, promote=1.0, init="pretrained", **SMALL)
    assert weights(tmp_path) == weights(tmp_path / "snapshots" / "000000")


def test_a_run_that_dies_before_its_first_checkpoint_offers_no_agent(tmp_path):
    with pytest.raises(ZeroDivisionError):
        train("tictactoe", tmp_path, on_iteration=lambda _: 1 / 0, **SMALL)
    assert not list(tmp_path.rglob("agent.*"))
    with pytest.raises(PlylensError, match="not trained an agent yet"):
        load_agent("tictactoe", tmp_path)


@pytest.mark.parametrize("algo", ["alphazero", "ppo"])
def test_a_game_that_cannot_end_gives_no_agent(tmp_path, algo):
    game = plylens.load_game(tug, length=120, limit=100, compile=False)
    for _ in range(2):
        with pytest.raises(PlylensError, match=r"ended or paid anything within max_moves=100"):
            train(game, tmp_path, algo=algo, **SMALL)
    assert not list(tmp_path.rglob("agent.*"))


def test_sigterm_saves_the_iteration_and_then_ends_the_process(tmp_path):
    def scheduler(progress):
        if progress.iteration == 2:
            signal.raise_signal(signal.SIGTERM)
            signal.raise_signal(signal.SIGTERM)

    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        with pytest.raises(SystemExit) as stopped:
            train("tictactoe", tmp_path, on_iteration=scheduler, **SMALL | {"iterations": 9})
    finally:
        assert signal.signal(signal.SIGTERM, before) == signal.SIG_DFL
    assert stopped.value.code == 143
    assert json.loads((tmp_path / "run.json").read_text())["progress"]["iterations"] == 2


def test_a_later_sigterm_gives_the_iteration_up(tmp_path, monkeypatch):
    monkeypatch.setattr("plylens.training.runs.signals.ECHO_SECONDS", -1)
    with pytest.raises(SystemExit):
        train("tictactoe", tmp_path, on_iteration=lambda _: signal.raise_signal(signal.SIGTERM), **SMALL)
    assert not (tmp_path / "checkpoint.safetensors").exists()


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_training_needs_no_gradients_of_its_caller(tmp_path, mode):
    train("tictactoe", tmp_path / "plain", **SMALL)
    with mode():
        train("tictactoe", tmp_path / "inside", **SMALL)
    assert weights(tmp_path / "inside") == weights(tmp_path / "plain")


def test_a_viewer_that_holds_the_curve_open_does_not_end_the_run(tmp_path, monkeypatch):
    def replace(source, target, original=os.replace):
        if Path(target).name == "curve.png":
            raise PermissionError(errno.EACCES, "Access is denied")
        original(source, target)

    monkeypatch.setattr(os, "replace", replace)
    train("tictactoe", tmp_path, save_seconds=0, **SMALL)
    assert json.loads((tmp_path / "run.json").read_text())["progress"]["iterations"] == 2
    assert not (tmp_path / "curve.png").exists()


def test_no_owner_is_hidden_from_the_learner_if_so_asked(connect_four):
    actor = actor_of(connect_four, 256, masked_share=0)
    assert not searched_samples(actor, 20).observations[:, 2].any()
