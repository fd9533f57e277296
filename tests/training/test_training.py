from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import plylens
from plylens import PlylensError, train
from plylens.training import trainer as trainers
from plylens.training.actors.returns import lambda_returns
from plylens.training.hardware.detection import Hardware
from plylens.training.optimizers.muon import orthogonalise
from plylens.training.replay import Replay
from tests import toy_games, truth
from tests.training.actors import actor_of, config_of, searched_samples

SMALL = {"iterations": 2, "games": 16, "simulations": 4}


def test_default_training_solves_tictactoe(tictactoe, tmp_path):
    train(tictactoe, tmp_path)
    optimal, lines_lost = truth.strength(plylens.load_agent(tictactoe, tmp_path, simulations=0))
    assert optimal >= 0.98
    assert lines_lost == 0


def test_puct_self_play_learns_too(tictactoe, tmp_path):
    untrained, _ = truth.strength(plylens.NetworkAgent(tictactoe, plylens.build_network(tictactoe), 0))
    train(tictactoe, tmp_path, search="puct", iterations=6)
    assert untrained < 0.7 < 0.9 < truth.strength(plylens.load_agent(tictactoe, tmp_path, simulations=0))[0]


def test_a_dice_game_for_three_trains_saves_loads_and_plays(tmp_path):
    game = "pig:players=3,target=20"
    train(game, tmp_path, iterations=6, games=128)
    assert plylens.match(game, f"{tmp_path}:simulations=0", "random", games=600).wins > 270  # a third is even
    with pytest.raises(
        PlylensError, match="trained for pig:target=20,players=3, not pig:target=100,players=2"
    ):
        plylens.load_agent("pig", tmp_path)


def test_a_poker_agent_learns_to_call_with_the_king_and_fold_the_jack(tmp_path):
    game = plylens.load_game("kuhn_poker")
    train(game, tmp_path, iterations=4, games=256)
    facing_a_bet = game.position("bet").repeat(2)
    facing_a_bet["cards"] = [[1, 0], [1, 2]]
    assert plylens.load_agent(game, tmp_path, simulations=0).act(facing_a_bet).tolist() == [0, 1]


def test_a_lone_player_learns_to_wait_for_rewards(tmp_path):
    game = plylens.load_game(toy_games.harvest, compile=False)
    train(game, tmp_path, iterations=4)
    assert plylens.match(game, f"{tmp_path}:simulations=0", "random", games=1).mean_return == 10


def test_returns_beyond_the_declared_range_stop_training(tmp_path):
    game = plylens.load_game(lambda: replace(toy_games.harvest(), max_return=1), compile=False)
    with pytest.raises(PlylensError, match="beyond its max_return"):
        train(game, tmp_path, iterations=1)


def test_one_seed_gives_the_same_weights_on_two_threads(tmp_path):
    torch.set_num_threads(2)
    try:
        for name, seed in (("a", 1), ("b", 1), ("c", 2)):
            train("tictactoe", tmp_path / name, **SMALL | {"games": 512}, seed=seed)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    a, b, c = ((tmp_path / name / "agent.safetensors").read_bytes() for name in "abc")
    assert a == b != c


@pytest.mark.parametrize(("score", "promoted"), [(0.54, False), (0.55, True)])
def test_the_best_network_is_replaced_only_at_the_promotion_score(tictactoe, monkeypatch, score, promoted):
    monkeypatch.setattr(
        trainers,
        "play_match",
        lambda *agents, **options: SimpleNamespace(score=score, mean_return=0, rival_return=0),
    )
    network, settings = plylens.build_network(tictactoe), config_of(tictactoe, **SMALL, promote=0.55)
    trainer = trainers.new_trainer(tictactoe, network, settings, Hardware())
    trainer.iterate(0, np.inf)
    assert torch.equal(trainer.best.policy.weight, network.policy.weight) == promoted


def test_training_with_promotion_ends_stronger_than_it_began(tictactoe, tmp_path):
    train(tictactoe, tmp_path, iterations=5, promote=0.55)
    assert truth.strength(plylens.load_agent(tictactoe, tmp_path, simulations=0))[0] > 0.8


def test_value_targets_run_back_from_a_result_but_not_across_a_cut_off(tictactoe):
    before, after = tictactoe.start(12).reshape(2, 3, 2)
    after["over"][1, 0], after["returns"][1, 0], after["ply"][1, 1] = True, (1, -1), 1000
    values = np.array([0.0, 0.5, -1.0])[:, None, None] * np.ones((3, 2, 1)) * [1, -1]
    returns = lambda_returns(
        tictactoe, before, after, values, np.full_like(values, 0.3), trace=0.7, discount=0.5
    )
    assert np.allclose(returns[..., 0], [[0.425, 0.1275], [1, 0.15], [0.15, 0.15]])


def test_self_play_opens_in_many_ways(connect_four):
    plies = (
        searched_samples(actor_of(connect_four, 64), 100).observations.sum(axis=(1, 2, 3)).reshape(100, 64)
    )
    assert {0, 1, 2, 3, 4, 8} <= set(plies[1:][np.diff(plies, axis=0) != 1])


def test_replay_turns_the_policy_with_the_board(tictactoe):
    position, replay = tictactoe.position("a1 c2 b1"), Replay(tictactoe, config_of(tictactoe).algo)
    seen = {"observations": tictactoe.observe(position), "legal": tictactoe.legal(position)}
    replay.add(seen | {"policy": np.eye(9, dtype=np.float32)[[2]], "moves": np.array([2])})
    drawn = replay.draw(100, np.random.default_rng(0))
    batch = SimpleNamespace(**{name: each.numpy() for name, each in drawn.items()})
    assert np.array_equal(batch.moves, batch.policy.argmax(axis=1))
    marks = batch.observations.reshape(-1, 2, 9)
    assert len(np.unique(marks, axis=0)) == 8
    assert np.array_equal(batch.legal, marks.sum(axis=1) == 0)
    assert {tuple(row.nonzero()[0]) for row in marks[:, 1] + batch.policy} <= set(truth.LINES)


def test_a_small_share_of_connect_four_samples_hides_owners(connect_four):
    observations = searched_samples(actor_of(connect_four, 256), 30).observations
    assert 0.02 < observations[:, 2].any(axis=(1, 2)).mean() < 0.06


def test_muon_keeps_the_singular_vectors_and_levels_the_values():
    matrix = torch.randn(48, 20, generator=torch.Generator().manual_seed(0)) * torch.linspace(0.2, 1, 20)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrix) - left @ right, ord=2) < 0.35
