"""Search policies that users write."""

import os
import runpy
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import torch
from scipy.optimize import minimize

import plylens
from plylens import NetworkAgent, PlylensError, Puct, SearchPolicy, load_game
from plylens.agents.search.agent import SearchAgent
from plylens.agents.search.policies.gumbel import halving_visits
from plylens.envs.compiler.linking import KernelCompiler
from tests import toy_games, truth

ROOT = Path(__file__).parents[3]
Regularised = runpy.run_path(str(ROOT / "examples" / "own_search.py"))["Regularised"]


@dataclass(frozen=True)
class Stride(SearchPolicy):
    """Takes every `step`th edge in turn."""

    step: int = 1
    scale: float = 1.0

    def select(self, node, edges, context, rng):
        return node.visits * self.step % len(edges)


def visits(game, policy, simulations):
    return SearchAgent(game, "uniform", policy, simulations).analyze(game.start(), 0).visits[0].tolist()


def test_the_example_finds_the_best_moves_of_tictactoe_with_an_untrained_network(tictactoe):
    torch.manual_seed(0)
    network, boards = plylens.build_network(tictactoe), truth.unfinished_boards()[::5]

    def share_of_best_moves(simulations):
        agent = NetworkAgent(tictactoe, network, simulations, algorithm=Regularised(proofs=False))
        moves = agent.act(truth.as_positions(tictactoe, boards), 0)
        return np.mean([move in truth.best_moves(board) for move, board in zip(moves, boards, strict=True)])

    assert share_of_best_moves(0) < 0.8 and share_of_best_moves(400) > 0.99


def test_the_examples_policy_target_is_what_a_general_optimiser_finds(tictactoe):
    prior = np.array([1, 2, 3, 4, 5]) / 15

    def evaluate(seen):
        return np.tile(np.log([1, 1, 1, 1, 1, 2, 3, 4, 5]), (len(seen), 1)), np.zeros((len(seen), 2))

    agent = SearchAgent(tictactoe, evaluate, Regularised(exploration=4, proofs=False), 99)
    analysis = agent.analyze(tictactoe.position("a1 b1 c1 a2"), 0)
    q, weight = analysis.q[0, 4:].astype(float), 4 * 10 / (5 + 99)
    best = minimize(
        lambda policy: weight * prior @ np.log(prior / policy) - q @ policy,
        prior,
        bounds=[(1e-6, 1)] * 5,
        constraints={"type": "eq", "fun": lambda policy: policy.sum() - 1},
        tol=1e-10,
    )
    assert np.abs(best.x - prior).max() > 0.1
    assert analysis.policy[0, 4:] == pytest.approx(best.x, abs=1e-3)


@pytest.mark.parametrize("name", ["tictactoe", "tictactoe:compile=false", "openspiel:tic_tac_toe"])
def test_a_policy_serves_compiled_plain_and_foreign_games(name):
    assert visits(load_game(name), Stride(3), 12) == [4, 0, 0] * 3


def test_other_settings_need_no_compiling(tictactoe):
    assert visits(tictactoe, Stride(3, scale=0.5), 9) == [3, 0, 0] * 3
    seconds = KernelCompiler.seconds
    assert visits(tictactoe, Stride(1, scale=2), 18) == [2] * 9
    assert KernelCompiler.seconds == seconds


def test_a_subclass_keeps_the_methods_that_it_does_not_replace(tictactoe):
    @dataclass(frozen=True)
    class Last(Puct):
        def recommend(self, root, edges, context, target):
            target[-1] = 7
            return len(edges) - 1

    last, plain = (
        SearchAgent(tictactoe, "rollouts", kind(2.0), 50).analyze(tictactoe.start(), 0)
        for kind in (Last, Puct)
    )
    assert np.array_equal(last.visits, plain.visits)
    assert (last.move[0], last.policy[0].tolist()) == (8, [0] * 8 + [1])


def test_a_backup_may_keep_statistics_and_change_what_the_nodes_above_get():
    class Maximum(Stride):
        edge_statistics = ("highest",)

        def back_up(self, node, edges, value, returns):
            edge = edges[node.chosen]
            edge.highest = max(edge.highest, value)
            edge.total, returns[0] = edge.highest * edge.visits, node.earned + edge.highest + 100

    game = load_game(toy_games.harvest, compile=False)
    analysis = SearchAgent(game, "uniform", Maximum(), 100).analyze(game.start(), 0)
    # The best plans earn 8 after move 0 and 10 after move 1, and each of three nodes on the way adds 100.
    assert analysis.q[0].tolist() == [308, 310]


def test_root_noise_reaches_the_policy(tictactoe):
    class Led(SearchPolicy):
        noise = 1.0

        def select(self, node, edges, context, rng):
            return context.noise.argmax() if context.at_root else 0

        def root_noise(self, legal, rng):
            return legal * (np.arange(9) == 5)

    assert visits(tictactoe, Led(), 4) == [0, 0, 0, 0, 0, 4, 0, 0, 0]


SCRIPT = """
import pickle, sys
import plylens
from plylens.agents.search.agent import SearchAgent
from plylens.envs.compiler.linking import KernelCompiler

game, policy = plylens.load_game("tictactoe"), pickle.load(sys.stdin.buffer)
print(SearchAgent(game, "uniform", policy, 1).act(game.start())[0], KernelCompiler.seconds > 0)
"""
POLICY = """
from dataclasses import dataclass
import plylens

def choice(edges):
    return {} + plylens.is_lost(edges[0], 1.0)

@dataclass(frozen=True)
class Own(plylens.SearchPolicy):
    offset: int

    def select(self, node, edges, context, rng):
        return choice(edges) + self.offset
"""


def test_a_policy_pickled_by_value_is_cached_on_disk_until_it_is_edited(tmp_path):
    def play_elsewhere(choice, offset):
        (tmp_path / "own.py").write_text(POLICY.format(choice))
        policy = runpy.run_path(str(tmp_path / "own.py"))["Own"](offset)
        environment = os.environ | {"PLYLENS_CACHE": str(tmp_path)}
        command = [sys.executable, "-c", SCRIPT]
        return subprocess.check_output(
            command, input=cloudpickle.dumps(policy), env=environment, cwd=ROOT
        ).split()

    assert play_elsewhere(2, 0) == [b"2", b"True"]
    assert play_elsewhere(2, 1) == [b"3", b"False"]
    assert play_elsewhere(5, 1) == [b"6", b"True"]


class Idle(SearchPolicy):
    pass


class Terse(SearchPolicy):
    def select(self, node, edges):
        return 0


class Uncompilable(SearchPolicy):
    def select(self, node, edges, context, rng):
        return vars(edges)


class Misspelt(SearchPolicy):
    def select(self, node, edges, context, rng):
        return node.vists


class Importing(SearchPolicy):
    def select(self, node, edges, context, rng):
        import random

        return random.randrange(2)


class Silent(SearchPolicy):
    def select(self, node, edges, context, rng):
        pass


@dataclass(frozen=True)
class Faulty(SearchPolicy):
    chosen: float = 0
    read: int = 0
    credited: int = 0
    played: int = 0
    weight: float = 1

    def select(self, node, edges, context, rng):
        return self.chosen + 0 * edges[self.read].move

    def back_up(self, node, edges, value, returns):
        edges[self.credited].total += value

    def recommend(self, root, edges, context, target):
        target[0] = self.weight
        return self.played


@pytest.mark.parametrize("compile", [True, False])
@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (Puct, "Expected a search policy"),
        (Idle(), r"Idle needs a method select\(self, node, edges, context, rng\)"),
        (Terse(), "Terse needs a method select"),
        (Uncompilable(), r"cannot compile Uncompilable at test_policies.py, line \d+: return vars"),
        (Misspelt(), r"cannot compile Misspelt\s+No field 'vists'"),
        (Importing(), r"cannot compile Importing\s+.*IMPORT_NAME"),
        (Silent(), "cannot compile Silent"),
        (Faulty(chosen=9), "Faulty.select failed.*index into edges"),
        (Faulty(chosen=-1), "Faulty.select failed.*index into edges"),
        (Faulty(chosen=0.5), "Faulty.select failed.*index into edges"),
        (Faulty(read=9), "Faulty.select failed with IndexError"),
        (Faulty(credited=9), "Faulty.back_up failed with IndexError"),
        (Faulty(played=9), "Faulty.recommend failed.*index into edges"),
        (Faulty(weight=0), "policy target of Faulty"),
        (Faulty(weight=-1), "policy target of Faulty"),
        (Faulty(weight=np.nan), "policy target of Faulty"),
    ],
)
def test_a_mistake_in_a_policy_is_named_in_a_few_lines(policy, message, compile):
    with pytest.raises(PlylensError, match=message) as raised:
        visits(load_game("tictactoe", compile=compile), policy, 4)
    assert len(str(raised.value).splitlines()) <= 3


def test_a_mistake_in_the_rules_is_not_laid_on_the_policy():
    def step(s, move):
        s.stage += 1 // (s.stage + 1)

    game = load_game(lambda: toy_games.toy(step, max_moves=4))
    position = game.start()
    position["stage"] = -1
    with pytest.raises(PlylensError, match=r"The rules of .* raised ZeroDivisionError"):
        SearchAgent(game, "uniform", Stride(), 4).analyze(position)


@pytest.mark.slow
def test_sequential_halving_follows_the_schedule_of_mctx():
    from mctx._src.seq_halving import get_sequence_of_considered_visits

    for candidates in range(1, 40):
        for simulations in (1, 5, 16, 33, 200):
            ours = [halving_visits(candidates, simulations, done) for done in range(simulations)]
            assert ours == list(get_sequence_of_considered_visits(candidates, simulations))
