import numpy as np
import pytest

import plylens
from plylens import PlylensError, TrainSettings, train
from plylens.envs.chance import sample
from plylens.envs.wrappers.opposed import EVERY_SEAT
from plylens.training.actors.league import Draw, League
from plylens.training.recipe import resolve
from tests import truth
from tests.practice import practice_of


def league_of(game, **settings):
    return League(game, resolve(TrainSettings(**settings), game))


def test_opponents_take_turns_and_past_goes_through_its_snapshots(tictactoe):
    league, rng = (
        league_of(tictactoe, opponents=["hard", "past", "self"], rotation="turn"),
        np.random.default_rng(0),
    )
    draw = Draw(league)
    slots = np.concatenate([draw(4, rng), draw(4, rng), draw(4, rng)])
    assert league.names[slots].tolist() == ["hard", "past", "self"] * 4
    assert len(set(slots[1::3])) == 4


def test_opponents_are_drawn_by_weight(tictactoe):
    league = league_of(tictactoe, opponents=["hard", "past", "self"], weights=[1, 2, 5])
    names = league.names[Draw(league)(8000, np.random.default_rng(0))]
    assert np.unique(names, return_counts=True)[1] == pytest.approx([1000, 2000, 5000], abs=150)


def test_priority_goes_to_the_opponent_that_wins(tictactoe):
    practice = practice_of(
        tictactoe, 400, opponents=["blind", "optimal"], rotation="priority", opening_share=0
    )
    for _ in range(40):
        practice.advance(sample(tictactoe.legal(practice.positions), practice.rng))
    assert 0.85 < (practice.league.names[practice.slots] == "optimal").mean() < 1


def test_the_learner_is_always_to_move_and_takes_every_seat(tictactoe):
    practice, seen = practice_of(tictactoe, 30, opponents=["self", "hard"]), set()
    for _ in range(20):
        assert ((practice.positions["player"] == practice.seats) | (practice.seats == EVERY_SEAT)).all()
        seen |= set(zip(practice.league.names[practice.slots], practice.positions["player"], strict=True))
        practice.advance(sample(tictactoe.legal(practice.positions), practice.rng))
    assert seen == {("self", 0), ("self", 1), ("hard", 0), ("hard", 1)}


def test_snapshots_stay_few_and_spread_over_the_run(tictactoe):
    league, network = league_of(tictactoe), plylens.build_network(tictactoe)
    for iteration in range(101):
        league.remember(iteration, network)
        assert len(league.snapshots) <= 8
    assert list(league.snapshots) == [0, 16, 32, 48, 64, 80, 96]


def test_alphazero_learns_against_scripted_saved_and_past_opponents(tictactoe, tmp_path):
    plylens.save_network(tmp_path / "rival", tictactoe, plylens.build_network(tictactoe))
    opponents = ["blind", "hard", "past", f"{tmp_path / 'rival'}:simulations=4"]
    train(tictactoe, tmp_path / "run", opponents=opponents, iterations=6, games=256)
    assert truth.strength(plylens.load_agent(tictactoe, tmp_path / "run", simulations=0))[0] > 0.85


def test_an_unknown_opponent_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(PlylensError, match="Unknown agent 'hardd'"):
        train("tictactoe", tmp_path / "run", opponents=["self", "hardd"])
    assert not (tmp_path / "run").exists()
