"""Training and matches on a real two-node cluster, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from threading import Thread

import pytest
import ray
from ray.cluster_utils import Cluster as Nodes

import plylens
from plylens import PlylensError, train
from plylens.training.actors import pools
from plylens.training.cluster.tasks import kept_to_this_machine
from plylens.training.config import Resources, requested, resolve

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ray")]

PATIENCE = 300  # seconds
SMALL = {"iterations": 5, "games": 32, "workers": 2, "moves": 6, "simulations": 8, "save_seconds": 0}
HELPER = "def next_total(total, move):\n    return total + move + 1\n"
GAME = """
import os, signal
import numpy as np
from plylens import Rules, next_player, win
from arithmetic import next_total

HOME = os.getpid()

def legal(s, mask):
    mask[:] = True

def step(s, move):
    s.total = next_total(s.total, move)
    if s.total >= 10:
        win(s, s.player)
    next_player(s)

def observe(s, player, out):
    out[min(s.total, 10)] = 1

def rules(trap=""):
    def trapped(s, move):
        if s.total == 7 and os.getpid() != HOME:
            if trap == "raise":
                raise ZeroDivisionError("seven")
            os.kill(os.getpid(), signal.SIGKILL)
        step(s, move)

    return Rules(state={"total": np.int64}, moves=2, observation=(11,), legal=legal,
                 step=trapped if trap else step, observe=observe)
"""


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    """The driver's node has no cores, so all play happens on the other."""
    with kept_to_this_machine(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TQDM_PATCH_PRINT", "0")
        patch.setenv("RAY_AUTH_TOKEN", os.urandom(32).hex())
        nodes = Nodes(initialize_head=True, head_node_args=node(0) | {"include_dashboard": False})
        nodes.add_node(**node(1))
        ray.init(nodes.address, log_to_driver=False)
        try:
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


def node(cores):
    return {"num_cpus": cores, "num_gpus": 0, "object_store_memory": 100 * 2**20}


def outcome(folder):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    counts = [(line["iteration"], line["games"], line["samples"]) for line in lines]
    return counts, (folder / "agent.safetensors").read_bytes()


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    train("tictactoe", folder, **SMALL)
    return outcome(folder)


@pytest.fixture
def game_file(tmp_path):
    (tmp_path / "arithmetic.py").write_text(HELPER)
    (tmp_path / "race.py").write_text(GAME)
    return tmp_path / "race.py"


def test_a_cluster_trains_the_same_weights_as_one_process(nodes, alone, tmp_path):
    train("tictactoe", tmp_path, ray=nodes.address, **SMALL)
    assert outcome(tmp_path) == alone


def test_a_users_algorithm_and_head_do_too(nodes, tmp_path):
    algo = f"{Path(__file__).parents[2] / 'examples' / 'own_algorithm.py'}"
    settings = {"algo": algo, "heads": "ownership", "iterations": 3, "games": 8, "workers": 2}
    for folder, address in (("here", None), ("there", nodes.address)):
        train("othello:size=4", tmp_path / folder, ray=address, **settings)
    assert outcome(tmp_path / "here") == outcome(tmp_path / "there")


@pytest.mark.parametrize(
    ("game", "settings"),
    [("tictactoe", {"opponents": ["self", "past", "hard"]}), ("pettingzoo:classic/tictactoe-v3", {})],
)
def test_an_actor_critic_does_too(nodes, tmp_path, game, settings):
    for folder, address in (("here", None), ("there", nodes.address)):
        train(game, tmp_path / folder, algo="ppo", iterations=3, games=8, workers=2, ray=address, **settings)
    assert outcome(tmp_path / "here") == outcome(tmp_path / "there")


def test_killing_a_worker_and_then_its_node_in_mid_task_changes_nothing(nodes, alone, tmp_path, monkeypatch):
    trap, victim, play = tmp_path / "trap", tmp_path / "victim", pools._play_elsewhere

    def play_then_hang(*arguments):
        played = play(*arguments)
        if trap.exists():
            trap.write_text(str(os.getpid()))
            trap.rename(victim)
            time.sleep(PATIENCE)
        return played

    def catch():
        deadline = time.monotonic() + PATIENCE
        while not victim.exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        pid = int(victim.read_text())
        victim.unlink()
        return pid

    def watch(progress):
        if progress.iteration in (1, 3):
            trap.touch()

    monkeypatch.setattr(pools, "_play_elsewhere", play_then_hang)
    settings = SMALL | {"ray": nodes.address, "on_iteration": watch}
    driver = Thread(target=train, args=("tictactoe", tmp_path / "run"), kwargs=settings, daemon=True)
    driver.start()
    os.kill(catch(), signal.SIGKILL)
    catch()
    nodes.remove_node(*nodes.worker_nodes, allow_graceful=False)
    nodes.add_node(**node(1), wait=False)
    driver.join(PATIENCE)
    assert outcome(tmp_path / "run") == alone


def test_a_run_whose_driver_is_killed_goes_on(nodes, alone, tmp_path):
    script = f"""
import os, signal, torch, plylens
torch.set_num_threads(1)
die = lambda progress: progress.iteration == 3 and os.kill(os.getpid(), signal.SIGKILL)
plylens.train("tictactoe", {str(tmp_path)!r}, ray={nodes.address!r}, on_iteration=die, **{SMALL})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert json.loads((tmp_path / "run.json").read_text())["progress"]["iterations"] == 2
    train("tictactoe", tmp_path, ray=nodes.address, **SMALL)
    assert outcome(tmp_path) == alone


def test_a_game_reaches_workers_that_cannot_read_its_files(nodes, game_file):
    game = plylens.load_game(game_file)
    for file in game_file.parent.glob("*.py"):
        file.unlink()
    result = plylens.match(game, "optimal", "optimal", games=64, openings=0, ray=nodes.address)
    assert (result.wins, result.draws, result.losses) == (32, 0, 32)  # whoever begins wins the race to 10


def test_a_match_on_a_cluster_equals_one_at_home_if_no_agent_draws_lots(nodes):
    here, there = (
        plylens.match("tictactoe", "pretrained:simulations=0", "pretrained:simulations=8", openings=3, ray=at)
        for at in (None, nodes.address)
    )
    assert here == there and here.distinct_games > 50


def test_an_error_in_the_rules_is_reported_from_the_worker(nodes, game_file):
    with pytest.raises(PlylensError, match=r"ZeroDivisionError\('seven'\)"):
        plylens.match(f"{game_file}:trap=raise,compile=false", "random", "random", ray=nodes.address)


def test_rules_that_kill_every_worker_end_in_a_message(nodes, game_file, monkeypatch):
    monkeypatch.setattr("plylens.training.cluster.tasks.MAX_RETRIES", 1)
    with pytest.raises(PlylensError, match="Ray gave up"):
        plylens.match(f"{game_file}:trap=die,compile=false", "random", "random", games=16, ray=nodes.address)


def test_a_local_cluster_listens_on_loopback_alone_and_has_no_api_server(tmp_path):
    script = """
import ray, psutil
from plylens.training.cluster.tasks import open_cluster
with open_cluster("local") as cluster:
    print(*cluster.map(pow, [(2, 3), (3, 2)]))
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    print(*{each.laddr.ip.removeprefix("::ffff:") for one in family for each in one.net_connections()})
    print(any("dashboard.py" in " ".join(one.cmdline()) for one in family[1:]))
"""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    done = subprocess.run(
        [sys.executable, "-c", script], env=clean | {"HOME": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-3:] == ["8 9", "127.0.0.1", "False"], done.stderr


def test_an_address_where_nobody_listens_is_refused_at_once(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        command = ["train", "tictactoe", "--out", tmp_path, "--ray", f"127.0.0.1:{unused.getsockname()[1]}"]
        done = subprocess.run([sys.executable, "-m", "plylens", *command], capture_output=True, text=True)
    assert done.returncode == 2 and "Cannot join the Ray cluster" in done.stderr
    assert not any(tmp_path.iterdir())


def test_every_core_of_a_cluster_gets_games(connect_four):
    configs = [resolve(requested(), connect_four, Resources(cluster_cores=cores)) for cores in (1, 8, 100)]
    assert [(each.workers, each.algo.games) for each in configs] == [(2, 512), (8, 512), (100, 6400)]
