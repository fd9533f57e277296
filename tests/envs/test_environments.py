import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import plylens
from plylens.envs.games.catalog import BUILT_IN


def lowest_free_cell(positions, rng):
    return (positions["board"] == 0).argmax(axis=1)


@pytest.mark.filterwarnings("ignore::UserWarning")  # about dict observations and empty boards
@pytest.mark.parametrize("name", BUILT_IN)
def test_pettingzoo_accepts_the_environment(name):
    api_test(pettingzoo.make("aec", f"plylens/{name}-v1"), num_cycles=200)
    seed_test(lambda: pettingzoo.make("aec", f"plylens/{name}-v1"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["TicTacToe", "ConnectFour", "Othello", "Pig", "KuhnPoker", "Hearthstone"])
def test_gymnasium_accepts_the_environment(name):
    check_env(gymnasium.make(f"plylens/{name}-v1", opponent="hard").unwrapped)


@pytest.mark.parametrize(("moves", "reward"), [((3, 4, 5), 1), ((8, 7, 3), -1)])
def test_the_learner_is_paid_for_its_win_and_charged_for_the_opponents(moves, reward):
    env = plylens.gym_env("tictactoe", lowest_free_cell, seat=0)
    env.reset()
    assert [env.step(move)[1:3] for move in moves] == [(0, False), (0, False), (reward, True)]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(6)


def test_the_second_seat_sees_the_opponents_first_move():
    env = plylens.gym_env("tictactoe", lowest_free_cell, seat=1)
    observation, info = env.reset()
    assert observation.nonzero() == ([1], [0], [0])
    assert info["action_mask"].tolist() == env.action_masks().tolist() == [0] + [1] * 8


def test_an_illegal_move_forfeits_for_whoever_makes_it():
    env = plylens.gym_env("tictactoe", lambda positions, rng: [0], seat=0)
    for moves, reward, flagged in (((4, 4), -1, True), ((4, 5), 1, False)):
        env.reset()
        *_, (_, paid, terminated, _, info) = map(env.step, moves)
        assert (paid, terminated, info["illegal_move"]) == (reward, True, flagged)


def test_the_vector_environment_matches_gymnasiums_own_vectoriser():
    ours, theirs = (
        gymnasium.make_vec("plylens/TicTacToe-v1", 5, mode, opponent=lowest_free_cell, seat=1)
        for mode in ("vector_entry_point", "sync")
    )
    assert gymnasium.utils.env_checker.data_equivalence(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    for actions in np.random.default_rng(0).integers(9, size=(200, 5)):
        (*got, info), (*expected, expected_info) = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, got, expected))
        assert info.keys() == expected_info.keys()
        assert all(np.array_equal(info[key], expected_info[key]) for key in info)


def test_random_play_never_beats_the_optimal_opponent_from_either_seat():
    envs = gymnasium.make_vec("plylens/TicTacToe-v1", 64, opponent="optimal")
    rng, (_, info) = np.random.default_rng(0), envs.reset(seed=0)
    assert set(info["seat"]) == {0, 1}
    rewards = set()
    for _ in range(20):
        _, reward, *_, info = envs.step((info["action_mask"] * rng.random((64, 9))).argmax(axis=1))
        rewards |= set(reward)
    assert rewards == {-1, 0}


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_is_equal_and_independent(clone):
    aec, gym = (
        plylens.aec_env("connect_four", render_mode="ansi"),
        plylens.gym_env("connect_four", "hard", render_mode="ansi"),
    )
    for env in (aec, gym):
        env.reset(seed=0)
        env.step(3)
        twin, before = clone(env), env.render()
        assert twin.render() == before
        twin.step(2)
        assert env.render() == before != twin.render()
        env.step(2)
        assert env.render() == twin.render()


def test_the_picture_changes_where_the_move_was_made():
    env = plylens.aec_env("connect_four", render_mode="rgb_array")
    env.reset()
    before = env.render()
    env.step(0)
    rows, columns, _ = (env.render() != before).nonzero()
    assert (before.shape, before.dtype) == ((480, 480, 3), np.uint8)
    assert rows.min() > 360 and columns.max() < 160


@pytest.mark.parametrize(
    "imports",
    ["plylens, pettingzoo, gymnasium", "gymnasium, plylens, pettingzoo", "pettingzoo, gymnasium, plylens"],
)
def test_the_games_are_registered_whichever_is_imported_first(imports):
    check = "gymnasium.spec('plylens/Pig-v1'); pettingzoo.make('aec', 'plylens/pig-v1')"
    assert subprocess.run([sys.executable, "-W", "error", "-c", f"import {imports}; {check}"]).returncode == 0
