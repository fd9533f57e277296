"""The agents that ship in the package."""

import os
from pathlib import Path

import pytest

import plylens
from benchmarks.connect_four import error_rate, read_set
from plylens import PlylensError, load_agent
from tests import truth

FOLDER = Path(plylens.__file__).parent / "agents" / "pretrained"


@pytest.mark.parametrize("name", ["tictactoe", "connect_four", "othello"])
def test_each_is_small_and_beats_uct(name):
    assert sum(path.stat().st_size for path in (FOLDER / name).iterdir()) < 5_000_000
    result = plylens.match(name, "pretrained:simulations=50", "uct:simulations=100", games=20)
    assert result.losses == 0 if name == "tictactoe" else result.score >= 0.9


def test_othello_is_not_wiped_out_early():
    """Good play keeps few discs, and self-play seldom punishes keeping too few."""
    result = plylens.match("othello", "pretrained:simulations=100", "uct:simulations=300", games=30)
    assert result.losses <= 2


def test_the_tictactoe_network_cannot_be_beaten(tictactoe):
    assert truth.strength(load_agent(tictactoe, "Pretrained:simulations=0"))[1] == 0


@pytest.mark.skipif("CONNECT_FOUR_SETS" not in os.environ, reason="needs the scored Connect Four positions")
def test_connect_four_is_at_the_level_of_alphazero_jl(connect_four):
    positions, results = read_set(connect_four, Path(os.environ["CONNECT_FOUR_SETS"]) / "begin_hard.tsv")
    agent = load_agent(connect_four, "pretrained:simulations=600")
    assert error_rate(agent, positions[::3], results[::3]) <= 7.5


@pytest.mark.parametrize(
    ("game", "cause"),
    [("pig", "no pretrained agent for pig.*only for connect_four"), ("othello:size=6", "for othello:size=8")],
)
def test_a_game_without_one_is_told_so(game, cause):
    with pytest.raises(PlylensError, match=cause):
        load_agent(game, "pretrained")
