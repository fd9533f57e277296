import numpy as np
import pytest

import plylens
from plylens import PlylensError, train
from plylens.envs.chance import sample
from plylens.envs.wrappers.opposed import EVERY_SEAT
from plylens.training.actors.league import League, OpponentSampler
from tests import truth
from tests.training.actors import actor_of, config_of


def league_of(game, **settings):
    return League(game, config_of(game, **settings))


def test_opponents_take_turns_and_past_goes_through_its_snapshots(tictactoe):
    league, rng = (
        league_of(tictactoe, opponents=["hard", "past", "self"], rotation="turn"),
        np.random.default_rng(0),
    )
    draw = OpponentSampler(league)
    drawn = np.concatenate([draw(4, rng), draw(4, rng), draw(4, rng)])
    assert league.names[drawn].tolist() == ["hard", "past", "self"] * 4
    assert len(set(drawn[1::3])) == 4


def test_opponents_are_drawn_by_weight(tictactoe):
    league = league_of(tictactoe, opponents=["hard", "past", "self"], weights=[1, 2, 5])
    names = league.names[OpponentSampler(league)(8000, np.random.default_rng(0))]
    assert np.unique(names, return_counts=True)[1] == pytest.approx([1000, 2000, 5000], abs=150)


def test_priority_goes_to_the_opponent_that_wins(tictactoe):
    actor = actor_of(tictactoe, 400, opponents=["blind", "optimal"], rotation="priority", opening_share=0)
    for _ in range(40):
        actor.advance(sample(tictactoe.legal(actor.positions), actor.rng))
    assert 0.85 < (actor.league.names[actor.opponents] == "optimal").mean() < 1


def test_the_learner_is_always_to_move_and_takes_every_seat(tictactoe):
    actor, seen = actor_of(tictactoe, 30, opponents=["self", "hard"]), set()
    for _ in range(20):
        assert ((actor.positions["player"] == actor.seats) | (actor.seats == EVERY_SEAT)).all()
        seen |= set(zip(actor.league.names[actor.opponents], actor.positions["player"], strict=True))
        actor.advance(sample(tictactoe.legal(actor.positions), actor.rng))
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
