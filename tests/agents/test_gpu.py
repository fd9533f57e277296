"""The GPU's search. Without `pytest --gpu`, its kernels run in Numba's simulator and the rest is skipped."""

import json
import os
import traceback
from types import SimpleNamespace

import numba
import numpy as np
import pytest
import torch
from torch import nn

import plylens
from plylens import Gumbel, PlylensError, Puct, load_game
from plylens.agents.networks.inference import NetworkEvaluator
from plylens.agents.search.driver import Search
from plylens.training import train as loop
from plylens.training.config import Resources, requested, resolve
from plylens.training.hardware.detection import Hardware
from plylens.training.hardware.trial import try_gpu
from tests import toy_games

REAL = torch.cuda.is_available()
DEVICE = torch.device("cuda" if REAL else "cpu")
numba.config.ENABLE_CUDASIM = not REAL  # read when numba.cuda is first imported

from plylens.agents.search.cuda import search as gpu  # noqa: E402

# Hashes wrap around, also in the simulator.
pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore:overflow")]
needs_a_gpu = pytest.mark.skipif(not REAL, reason="needs an NVIDIA GPU, and --gpu")


class Exact(nn.Module):
    """Its weights are multiples of a power of two, so that no device rounds its sums."""

    def __init__(self, game):
        super().__init__()
        shape = np.prod(game.rules.observation), game.moves + game.players
        self.moves = game.moves
        self.weights = nn.Parameter(
            torch.tensor(np.random.default_rng(0).integers(-8, 9, shape) / 32).float()
        )

    def forward(self, observations):
        outputs = (4 * observations.flatten(1)).round() / 4 @ self.weights
        return outputs[:, : self.moves], outputs[:, self.moves :].clamp(-1, 1)


def both_searches(game, algorithm, simulations, rows):
    return [
        kind(game, NetworkEvaluator(game, Exact(game), device=device), algorithm, simulations, rows)
        for kind, device in ((Search, torch.device("cpu")), (gpu.GpuSearch, DEVICE))
    ]


@pytest.mark.parametrize("algorithm", [Gumbel(), Puct(noise=0.25), Puct()], ids=["gumbel", "noisy", "puct"])
@pytest.mark.parametrize("name", ["connect_four", "othello:size=4", "pig:target=20", "kuhn_poker"])
def test_both_searches_agree_from_one_move_to_the_next(name, algorithm):
    game = load_game(name)
    searches = both_searches(game, algorithm, 20, 6)
    for seed in (0, 1):
        positions = game.wander(game.start(6, seed), 5 * np.arange(6), seed)
        expected, found = (search.run(positions, np.random.default_rng(seed)) for search in searches)
        assert np.array_equal(found.visits, expected.visits)
        assert np.array_equal(found.variation, expected.variation)
        for field in ("move", "policy", "q", "returns"):
            np.testing.assert_allclose(getattr(found, field), getattr(expected, field), atol=1e-4)


class Optimist(Puct):
    """A user's policy, with a statistic of its own."""

    edge_statistics = ("highest",)

    def back_up(self, node, edges, value, returns):
        edge = edges[node.chosen]
        edge.highest = max(edge.highest, value)
        edge.total += (value + edge.highest) / 2


def test_both_searches_agree_under_a_users_policy(connect_four):
    searches = [
        *both_searches(connect_four, Optimist(0.5), 20, 2),
        both_searches(connect_four, Puct(0.5), 20, 2)[0],
    ]
    positions = np.concatenate([connect_four.start(), connect_four.position("4453")])
    expected, found, plain = (search.run(positions, np.random.default_rng(0)) for search in searches)
    assert np.array_equal(found.visits, expected.visits) and not np.array_equal(found.visits, plain.visits)
    np.testing.assert_allclose(found.q, expected.q, atol=1e-4)


def test_more_trees_than_one_block_of_threads_are_all_searched(tictactoe):
    rows = gpu.BLOCK + 3
    search = both_searches(tictactoe, Gumbel(), 2, rows)[1]
    assert (
        search.run(tictactoe.start(rows), np.random.default_rng(0)).visits.sum(axis=1).tolist() == [2] * rows
    )


def test_a_broken_network_is_named(tictactoe):
    search = both_searches(tictactoe, Gumbel(), 4, 2)[1]
    search.evaluator.network.weights.data.fill_(torch.nan)
    with pytest.raises(PlylensError, match="NaN"):
        search.run(tictactoe.start(2), np.random.default_rng(0))


@pytest.fixture
def trial(monkeypatch):
    monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", str(int(not REAL)))
    return lambda game, network: try_gpu(game, network, DEVICE, policy=plylens.Gumbel())


def test_the_default_network_and_its_search_pass_their_trial(tictactoe, trial):
    assert trial(tictactoe, plylens.build_network(tictactoe)) == (["arrived", "network", "trees"], None)


class Faulty(Exact):
    """It goes wrong only when the search on the GPU calls it."""

    def __init__(self, game, fault):
        super().__init__(game)
        self.fault = fault

    def forward(self, observations):
        logits, values = super().forward(observations)
        in_search = any(frame.name == "_take_step" for frame in traceback.extract_stack())
        return self.fault(logits) if in_search else logits, values


@pytest.mark.parametrize(
    ("fault", "failure"),
    [(lambda _: os.kill(os.getpid(), 9), "crashed"), (lambda logits: -9 * logits, "searches differ")],
    ids=["dies", "differs"],
)
def test_a_search_that_fails_its_trial_leaves_the_network_and_this_process_unharmed(
    tictactoe, trial, fault, failure
):
    outcome = trial(tictactoe, Faulty(tictactoe, fault))
    assert outcome.passed == ["arrived", "network"] and failure in outcome.failure


def test_defaults_grow_with_the_gpus_memory(connect_four):
    configs = [resolve(requested(), connect_four, Resources(gpu_bytes=size * 2**30)) for size in (0, 6, 80)]
    assert [(each.algo.games, each.algo.batch_size) for each in configs] == [
        (512, 1024),
        (1024, 1024),
        (8192, 8192),
    ]


def test_a_run_moves_from_the_gpu_to_the_cpu_and_back(tmp_path, monkeypatch):
    if not REAL:  # torch reads many more properties of a real one
        stand_in = SimpleNamespace(total_memory=2**33, major=8)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: stand_in)
    for iterations, on_gpu in enumerate((True, False, True), start=1):
        hardware = Hardware(DEVICE, trees_on_gpu=True) if on_gpu else Hardware()
        monkeypatch.setattr(loop, "detect_hardware", lambda *_, hardware=hardware: hardware)
        plylens.train("connect_four", tmp_path, iterations=iterations, games=4, moves=2, simulations=4)
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert (last["iteration"], last["samples"]) == (3, 32)
    assert plylens.load_agent("connect_four", tmp_path).network.architecture.width == 256


@needs_a_gpu
def test_a_gpu_is_used_by_default_and_its_agent_plays_on_the_cpu(tmp_path):
    plylens.train("connect_four", tmp_path, iterations=8)
    assert json.loads((tmp_path / "run.json").read_text())["means"]["gpu_bytes"] > 0
    assert plylens.match("connect_four", f"{tmp_path}:simulations=0", "random").score > 0.9


@needs_a_gpu
def test_the_step_is_captured_in_a_graph(connect_four):
    assert isinstance(both_searches(connect_four, Gumbel(), 4, 2)[1]._step.__self__, torch.cuda.CUDAGraph)


@needs_a_gpu
def test_rules_that_allocate_keep_their_trees_on_the_cpu(trial):
    def step(s, move):
        s.over = np.ones(3).sum() > move

    game = load_game(lambda: toy_games.toy(step))
    assert trial(game, plylens.build_network(game)).passed == ["arrived", "network"]
