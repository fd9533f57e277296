import math
from functools import partial
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

import plylens
from examples import paper_learner
from plylens import load_agent, load_game, match, train
from plylens.agents.networks.inference import NetworkEvaluator
from plylens.training.actors.actor import Horizon
from tests import toy_games, truth
from tests.training.actors import actor_of


def experience(game, value=0.0, *, games, moves, **settings):
    """Play with even policies and a constant value."""
    network = plylens.build_network(game)
    for weights in network.parameters():
        weights.data.zero_()
    network.value.bias.data.fill_(math.atanh(value))
    actor = actor_of(game, games, algo="ppo", **settings)
    job = partial(actor.config.algo.collect, NetworkEvaluator(game, network).outputs)
    return SimpleNamespace(**actor.play(job, Horizon(moves)).samples)


def test_advantages_follow_the_mover_through_an_extra_turn():
    found = experience(load_game(toy_games.extra_turn, compile=False), games=64, moves=2, opponents="self")
    moves, advantages = found.moves.reshape(2, 64), found.advantage.reshape(2, 64)
    again = moves[0] == 1
    assert np.array_equal(advantages[1, again], 2 * moves[1, again] - 1)
    assert np.allclose(advantages[0, again], 0.8 * advantages[1, again])
    assert not advantages[0, ~again].any()


@pytest.mark.parametrize("opponent", ["self", "optimal"])
def test_the_losers_last_move_is_charged_the_loss(tictactoe, opponent):
    found = experience(tictactoe, games=64, moves=30, opponents=opponent, opening_share=0)
    marks, advantages = (
        found.observations.sum(axis=(1, 2, 3)).reshape(30, 64),
        found.advantage.reshape(30, 64),
    )
    last = np.diff(marks, axis=0) < 0
    if opponent == "optimal":
        assert set(advantages[:-1][last]) == {-1, 0}
    else:  # the winner moved last, and the loser just before
        won = last[1:] & (advantages[1:-1] == 1)
        assert won.sum() > 100 and np.allclose(advantages[:-2][won], -0.8)


def test_a_cut_off_game_is_worth_what_the_network_says_and_not_a_draw():
    found = experience(load_game(toy_games.loop, compile=False), 0.6, games=2, moves=45, opponents="self")
    assert np.allclose(found.value, 0.6)


@pytest.mark.slow
def test_default_ppo_cannot_be_beaten_at_tictactoe_and_its_network_serves_search_and_explanation(tmp_path):
    agent = train("tictactoe", tmp_path, algo="ppo")
    assert truth.strength(load_agent("tictactoe", tmp_path, simulations=0))[1] == 0
    found = plylens.explain_move("tictactoe", agent, "a1 b2 b1")
    assert agent.simulations == 200 and found.move == "c1"


def test_a2c_learns_to_block_from_an_opponent_that_takes_its_wins(tictactoe, tmp_path):
    train(tictactoe, tmp_path, algo="a2c", opponents=["hard"], iterations=150)
    threats = [b for b in truth.unfinished_boards() if b.count(".") == 6 and len(truth.best_moves(b)) == 1]
    threats = [board for board in threats if truth.lines_through(board, truth.best_moves(board)[0], "X")]
    moves = load_agent(tictactoe, tmp_path, simulations=0).act(truth.as_positions(tictactoe, threats))
    assert (
        np.mean([[move] == truth.best_moves(board) for move, board in zip(moves, threats, strict=True)]) > 0.9
    )


@pytest.mark.slow
def test_ppo_learns_a_game_that_cannot_be_searched(tmp_path):
    game = load_game("gymnasium:CartPole-v1")
    agent = train(game, tmp_path, algo="ppo", iterations=12)
    assert agent.simulations == 0
    assert match(game, tmp_path, "random", games=5).mean_return > 100
    assert plylens.explain_move(game, agent).relevance.keys() == {
        f"observation[{index}]" for index in range(4)
    }


@pytest.mark.parametrize(
    "name", ["pig:players=3,target=20", "kuhn_poker", "othello:size=4", "openspiel:liars_dice"]
)
def test_ppo_beats_random_at_other_kinds_of_game(name, tmp_path):
    game = load_game(name)
    train(game, tmp_path, algo="ppo", iterations=12, opponents=["self", "past", "random"])
    assert match(game, f"{tmp_path}:simulations=0", "random", games=1500).mean_return > 0.1


def test_maskable_ppo_learns_in_our_environment_unchanged():
    env = gymnasium.make("plylens/TicTacToe-v1", opponent="random")
    model = MaskablePPO("MlpPolicy", env, learning_rate=3e-3, n_steps=512, batch_size=128, n_epochs=4, seed=0)
    model.learn(8192)
    assert np.mean([episode["r"] for episode in model.ep_info_buffer]) > 0.3  # random play averages 0


def test_the_papers_learner_has_its_shape_and_its_targets():
    network = paper_learner.new_network()
    assert [tuple(weights.shape) for weights in network.parameters()][::2] == [
        (512, 18),
        *[(512, 512)] * 3,
        (9, 512),
    ]
    network[-2].weight.data.zero_()
    network[-2].bias.data[4] = 9  # it plays the centre twice, and forfeits
    _, moves, targets, illegal = paper_learner.play(network, paper_learner.tables("easy", 1, 0))
    assert (moves.tolist(), targets.tolist(), illegal.tolist()) == ([4, 4], pytest.approx([0.05, 0]), [1])
