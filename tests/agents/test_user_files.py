import json
import subprocess
import sys

import pytest
import torch

import plylens
from plylens import PlylensError
from plylens.agents.user_files import network_from_file
from plylens.specs import parse_spec
from plylens.training.cluster.serialization import serialize

AGENT = """
import numpy as np
import plylens

class Nth(plylens.Agent):
    def __init__(self, game, nth):
        self.game, self.name, self.nth = game, f"nth {nth}", nth

    def analyze(self, positions, rng=None):
        legal = self.game.legal(positions)
        moves = np.array([np.flatnonzero(row)[min(self.nth, row.sum() - 1)] for row in legal])
        return plylens.Analysis(moves, np.eye(self.game.moves)[moves])

def agent(game, nth=0):
    return Nth(game, nth)
"""
NETWORK = """
import torch
from sizes import INPUTS

class Own(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first, self.last = torch.nn.Linear(INPUTS, width), torch.nn.Linear(width, 10)

    def forward(self, observations):
        outputs = self.last(self.first(observations.flatten(1)).relu())
        return outputs[:, :9], outputs[:, 9].tanh()

def network(width=4):
    return Own(width)
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, tictactoe):
    """A run whose network always wants b3, beside the files of an agent and of that network."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "my nets").mkdir()
    (tmp_path / "my nets/sizes.py").write_text(f"INPUTS = {tictactoe.observe(tictactoe.start()).size}")
    (tmp_path / "my nets/net.py").write_text(NETWORK)
    (tmp_path / "mine.py").write_text(AGENT)
    network = network_from_file(tictactoe, "my nets/net.py:width=6")
    with torch.no_grad():
        network.last.bias[7] = 20
    plylens.save_network("runs/own", tictactoe, network)


RUN = "runs/own:network=~/my nets/net.py,width=6,simulations=0"


@pytest.mark.parametrize(("agent", "move"), [("mine.py", "a1"), ("./mine.py:nth=2", "c1"), (RUN, "b3")])
def test_a_file_can_be_analysed_explained_and_matched(cli, agent, move):
    for command in "analyze", "explain":
        status, output, errors = cli(command, "tictactoe", agent, "--moves", "b2 c3", "--json")
        assert (status, json.loads(output)["move"]) == (0, move), errors
    assert cli("match", "tictactoe", agent, "my nets/net.py:simulations=4", "--games", 2)[0] == 0


def test_a_run_opens_in_a_file_from_python(tictactoe, tmp_path):
    for network, options in ("my nets/net.py:width=6", {}), (tmp_path / "my nets/net.py", {"width": 6}):
        agent = plylens.load_agent(tictactoe, "runs/own", network=network, simulations=0, **options)
        assert agent.act(tictactoe.start()).tolist() == [7]


def test_a_folder_alone_runs_no_file_and_says_how_to_name_one(tictactoe):
    with pytest.raises(PlylensError, match=r"runs.own:network=FILE\.py"):
        plylens.load_agent(tictactoe, "runs/own")


def test_the_seed_decides_the_first_weights_and_leaves_torch_alone(tictactoe):
    before = torch.random.get_rng_state()
    first, again, other = (network_from_file(tictactoe, "my nets/net.py", s).last.weight for s in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(before, torch.random.get_rng_state())


def test_agents_from_files_travel_to_a_machine_without_the_files(tictactoe, tmp_path):
    agents = [plylens.load_agent(tictactoe, name) for name in ("mine.py", "mine.py:nth=2", RUN)]
    sent = serialize(agents)
    for file in tmp_path.rglob("*.py"):
        file.unlink()
    code = "import pickle, sys; print([int(a.act(a.game.start())[0]) for a in pickle.load(sys.stdin.buffer)])"
    done = subprocess.run([sys.executable, "-c", code], input=sent, capture_output=True)
    assert done.stdout.strip() == b"[0, 2, 7]", done.stderr


@pytest.mark.parametrize(
    ("source", "agent", "message"),
    [
        ("", "absent.py", "There is no file"),
        ("x = 1", "bad.py", "must define a function agent(game) or network(game)"),
        ("def agent(:", "bad.py", "bad.py, line 1"),
        ("def agent(game):\n    return 1 / 0", "bad.py", "bad.py, line 2: return 1 / 0"),
        ("def agent(game): pass", "bad.py", "must return a plylens.Agent, not None"),
        ("import plylens\nclass agent(plylens.Agent):\n def __init__(self): pass", "bad.py", "self.game"),
        ("def network(game): return 3", "bad.py", "must return a torch.nn.Module, not 3"),
        ("import torch\nnetwork = torch.nn.ReLU()", "bad.py", "must define a function network(game)"),
        ("", "mine.py:nth=deep", "must be a whole number"),
        ("", "my nets/net.py:simulation=3", "Did you mean simulations?"),
        ("", "runs/own:network=mine.py", "must define a function network(game)"),
        ("", "runs/own:network=3", "must name a .py file"),
        ("", "runs/own:network=my nets/net.py", "do not fit the network"),
    ],
)
def test_a_mistake_gets_one_line(cli, tmp_path, source, agent, message):
    (tmp_path / "bad.py").write_text(source)
    status, _, errors = cli("analyze", "tictactoe", agent)
    assert status == 2 and message in errors and errors.count("\n") == 1


@pytest.mark.parametrize(
    ("spec", "name", "options"),
    [
        (r"C:\runs\a:network=D:\my nets\n.py", r"C:\runs\a", {"network": r"D:\my nets\n.py"}),
        ("a/b:level=2,network=~/n.py:width=3", "a/b", {"level": 2, "network": "~/n.py", "width": 3}),
        ("a/mine.py:weights=out/w.pt", "a/mine.py", {"weights": "out/w.pt"}),
        ("a/b:network=big/snapshots/3", "a/b:network=big/snapshots/3", {}),
        ("a/b:lr=1/mine.py", "a/b:lr=1/mine.py", {}),
    ],
)
def test_paths_are_read_as_people_type_them(spec, name, options):
    assert parse_spec(spec) == (name, options)
