"""Absurd sizes are refused by name, before any work is done."""

import json
import math
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import plylens
from plylens import PlylensError, TrainSettings
from plylens.agents.networks import storage
from plylens.files import read_typed_text
from plylens.gui.saved_games import read_game
from tests.test_formats import KEPT

HEX = shlex.quote(str(Path(__file__).parents[1] / "examples" / "hex.py"))
HUGE = 10**12


@pytest.mark.parametrize("value", [0, -1, "nan", HUGE])
@pytest.mark.parametrize(
    ("command", "name"),
    [
        (f"analyze {HEX}:size={{}} random", "size"),
        ("analyze othello:size={} random", "size"),
        ("analyze pig:target={} random", "target"),
        ("analyze tictactoe minimax:depth={}", "depth"),
        ("analyze tictactoe pretrained:level={}", "level"),
        ("match tictactoe hard hard --games={}", "games"),
        ("check tictactoe --positions={}", "positions"),
        ("explain tictactoe hard --moves b2 --budget={}", "budget"),
        ("concepts tictactoe pretrained --out out --positions={}", "positions"),
        *(
            (f"train tictactoe --out out --{name}={{}}", name)
            for name in ("games", "simulations", "moves", "iterations", "seconds", "width", "workers")
        ),
    ],
)
def test_a_command_refuses_an_absurd_number_by_name(cli, tmp_path, monkeypatch, command, name, value):
    monkeypatch.chdir(tmp_path)
    status, output, errors = cli(*shlex.split(command.format(value)))
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert name in errors and str(value) in errors and not any(tmp_path.iterdir())


@pytest.mark.parametrize("value", [-1, math.nan, math.inf, 10**400], ids=["negative", "nan", "inf", "long"])
@pytest.mark.parametrize("name", ["budget", "decay", "tolerance"])
def test_an_explanation_refuses_an_absurd_number_whatever_its_method(tictactoe, name, value):
    with pytest.raises(PlylensError, match=f"{name} must be"):
        plylens.explain_move(tictactoe, "hard", "b2", method="shapley", **{name: value})


@pytest.mark.parametrize("name", ["simulations", "moves"])
def test_sizes_that_are_absurd_only_together_are_refused(name):
    TrainSettings(games=8192, **{name: 4000})
    with pytest.raises(PlylensError, match=f"games times {name}"):
        TrainSettings(games=65_536, **{name: 4000})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"observation": (3, 100_000, 100_000)}, "observation's size"),
        ({"observation": (-3, -3)}, "observation's size"),
        ({"moves": HUGE}, "moves must be"),
        ({"moves": range(HUGE)}, "moves must be"),
        ({"moves": 0}, "moves must be"),
        ({"players": 1000}, "players must be"),
        ({"max_moves": HUGE}, "max_moves must be"),
        ({"max_return": math.nan}, "max_return must be"),
        ({"state": {"board": (np.int8, (30_000, 30_000))}}, "state's size"),
        ({"state": {"board": (np.int8, (100_000, 100_000))}}, "at most 64 MB"),
    ],
)
def test_absurd_rules_are_refused(tictactoe, change, cause):
    with pytest.raises(PlylensError, match=cause):
        plylens.load_game(lambda: replace(tictactoe.rules, **change))


@pytest.mark.parametrize(
    ("rows", "columns", "cause"), [(3, 27, "columns"), (HUGE, 3, "rows"), (0, 3, "rows")]
)
def test_a_grid_that_cannot_be_named_is_refused(rows, columns, cause):
    with pytest.raises(PlylensError, match=cause):
        plylens.cell_names(rows, columns)


@pytest.fixture
def giant(tmp_path, monkeypatch):
    """Make a sparse file of 5 GB in the working folder."""
    monkeypatch.chdir(shutil.copytree(KEPT / "ppo_run_1", tmp_path / "run"))

    def make(name):
        with Path(name).open("wb") as file:
            file.truncate(5 * 2**30)
        return Path(name)

    yield make
    shutil.rmtree(tmp_path / "run", ignore_errors=True)


@pytest.mark.parametrize(
    ("name", "command", "cause"),
    [
        ("big", "analyze tictactoe hard --positions big", "is over the limit of 32 MB"),
        ("big", "train tictactoe --out out --config big", "is over the limit of 32 MB"),
        ("big", "analyze hearthstone:first=big random", "is over the limit of 32 MB"),
        ("big", "concepts tictactoe pretrained --out out --table big", "is over the limit of 1024 MB"),
        ("agent.json", "analyze tictactoe .", "is over the limit of 32 MB"),
        ("agent.safetensors", "analyze tictactoe .", "is damaged"),
        ("run.json", "train tictactoe --out .", "is over the limit of 32 MB"),
    ],
)
def test_a_command_refuses_a_giant_file(cli, giant, name, command, cause):
    giant(name)
    status, _, errors = cli(*command.split())
    assert status == 2 and errors.startswith(f"plylens: {name} {cause}")


def test_a_saved_game_is_refused_for_its_size_its_moves_or_its_lines(giant):
    with pytest.raises(PlylensError, match="limit of 32 MB"):
        read_game(path := giant("game.plylens"))
    record = json.loads((KEPT / "game_1.plylens").read_text())
    for lines, cause in ((["roll," * 100_001], "number of moves"), ([""] * 100_001, "number of lines")):
        path.write_text(json.dumps(record | {"lines": lines}))
        with pytest.raises(PlylensError, match=cause):
            read_game(path)


@pytest.mark.skipif(not Path("/dev/zero").exists(), reason="there is no endless file")
def test_a_stream_without_end_is_refused():
    with pytest.raises(PlylensError, match="over the limit"):
        read_typed_text("/dev/zero")


def test_too_many_positions_are_refused_before_one_is_read(tictactoe, tmp_path):
    (path := tmp_path / "positions.txt").write_text("zz\n" + "-\n" * 1_000_000)
    with pytest.raises(PlylensError, match="limit of 1,000,000 lines"):
        plylens.read_positions(tictactoe, path)


def test_a_network_far_larger_than_its_weights_is_never_built(tictactoe, tmp_path, monkeypatch):
    path = shutil.copytree(KEPT / "agent_1", tmp_path / "agent") / "agent.json"
    network = {"kind": "mlp", "width": 4096, "blocks": 40}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"network": network}))
    monkeypatch.setattr(storage, "new_network", lambda *_: pytest.fail("8 GB would be taken"))
    with pytest.raises(PlylensError, match="do not fit"):
        plylens.load_agent(tictactoe, path.parent)
