"""An agent knows its game by how it behaves."""

import json
import shutil
from pathlib import Path

import pytest

import plylens
from plylens import PlylensError, load_agent, train
from plylens.agents.catalog import pretrained_folders

NIM = """
import numpy as np
from plylens import Rules, next_player, randint, win

def rules(sticks=10, head_start=0):
    def start(s):
        s.taken = head_start

    def legal(s, mask):
        mask[: sticks - s.taken] = True

    def step(s, move):
        s.taken += move + 1
        if s.taken == sticks:
            win(s, s.player)
        next_player(s)

    def observe(s, player, out):
        out[s.taken] = 1

    parts = {"start": start, "legal": legal, "step": step, "observe": observe}
    return Rules(state={"taken": np.int32}, moves=3, observation=(11,), deal_options=["head_start"], **parts)
"""
SMALL = {"algo": "ppo", "iterations": 1, "games": 8}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nim")
    (folder / "nim.py").write_text(NIM)
    train(folder / "nim.py", folder / "run", **SMALL)
    return folder / "run"


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def edited(folder, old, new, name="nim.py"):
    assert old in NIM
    (folder / name).write_text(NIM.replace(old, new))
    return plylens.load_game(folder / name, compile=False)


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("win(s, s.player)", "win(s, 1 - s.player)", "returns"),
        ("mask[: sticks - s.taken] = True", "mask[: min(sticks - s.taken, 2)] = True", "legal moves"),
        ("out[s.taken] = 1", "out[sticks - s.taken] = 1", "observations"),
    ],
)
def test_edited_rules_refuse_their_old_agent_and_run_but_take_it_as_a_start(run, tmp_path, old, new, part):
    game, before = edited(tmp_path, old, new), (run / "agent.safetensors").read_bytes()
    for attempt in (
        lambda: load_agent(game, run),
        lambda: train(game, run, **SMALL | {"iterations": 2}),
    ):
        with pytest.raises(PlylensError, match=f"(?s)rules changed.*other {part}.*--init"):
            attempt()
    with pytest.raises(PlylensError, match="rules changed"):
        plylens.match(game, load_agent(edited(tmp_path, "", ""), run), "random")
    train(game, tmp_path / "next", init=run, **SMALL)
    assert (tmp_path / "next" / "snapshots" / "000000" / "agent.safetensors").read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("def rules", "# The last stick wins.\ndef rules", "nim.py"),
        ("", "", "renamed.py"),
        ("head_start=0)", "head_start=0, unused=1)", "nim.py"),
        ('{"taken": np.int32}', '{"scratch": np.int8, "taken": np.int64}', "nim.py"),
    ],
)
def test_an_edit_that_changes_no_behaviour_keeps_the_agent_and_the_run(run, tmp_path, old, new, name):
    game = edited(tmp_path, old, new, name)
    assert load_agent(game, run, simulations=0).act(game.start()).shape == (1,)
    train(game.reload(compile=True), run, **SMALL | {"iterations": 2})
    assert json.loads((run / "run.json").read_text())["progress"]["iterations"] == 2


def test_an_edited_notebook_cell_keeps_its_agent(tmp_path):
    def cell(name, source):
        exec(compile(source, name, "exec"), scope := {"__name__": "__main__"})
        return plylens.load_game(scope["rules"], compile=False)

    first, second = cell("cells/1234.py", NIM), cell("cells/5678.py", f"{NIM}\n# edited")
    agent = train(first, tmp_path, **SMALL)
    assert plylens.match(second, agent.alone, f"{tmp_path}:simulations=0", games=2).score == 0.5


def test_an_agent_plays_under_another_deal_but_not_under_other_rules_with_it(run, tmp_path):
    load_agent(edited(tmp_path, "", "").reload(head_start=3), run, simulations=0)
    with pytest.raises(PlylensError, match="rules changed"):
        load_agent(edited(tmp_path, "win(s, s.player)", "win(s, 0)").reload(head_start=3), run)


@pytest.mark.parametrize("name", pretrained_folders())
def test_the_built_in_games_behave_as_their_saved_agents_expect(name):
    assert json.loads((pretrained_folders()[name] / "agent.json").read_text())["behaviour"]
    load_agent(name, "pretrained", simulations=0)


def test_an_edited_copy_of_a_built_in_game_is_refused_its_pretrained_agent(tmp_path):
    source = (Path(plylens.__file__).parent / "envs" / "games" / "tictactoe.py").read_text()
    (tmp_path / "tictactoe.py").write_text(source.replace("win(s, s.player)", "win(s, 1 - s.player)"))
    with pytest.raises(PlylensError, match="rules changed"):
        load_agent(plylens.load_game(tmp_path / "tictactoe.py", compile=False), "pretrained")
