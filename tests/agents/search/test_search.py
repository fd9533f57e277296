"""Search on games that break naive implementations."""

import tracemalloc

import numpy as np
import pytest
import torch

import plylens
from plylens import Gumbel, NetworkAgent, PlylensError, Puct, load_game
from plylens.agents.search.agent import SearchAgent
from plylens.agents.search.driver import Search
from plylens.agents.search.policies import Uct
from tests import toy_games, truth
from tests.training.actors import actor_of, flat, searched_samples

every_algorithm = pytest.mark.parametrize(
    "algorithm", [Puct(), Gumbel(noise=0), Uct()], ids=lambda a: type(a).__name__
)


def toy(name, **options):
    """The toys run uncompiled, which takes the same search and spares a compilation for each."""
    return load_game(getattr(toy_games, name), compile=False, **options)


def searcher(game, algorithm, simulations=300):
    return SearchAgent(game, "rollouts" if isinstance(algorithm, Uct) else flat(game), algorithm, simulations)


class Fixed(torch.nn.Module):
    def __init__(self, logits, value=0.0):
        super().__init__()
        self.logits, self.value = torch.tensor(logits), value

    def forward(self, observations):
        return self.logits.expand(len(observations), -1), torch.full((len(observations),), self.value)


@every_algorithm
def test_search_plays_tictactoe_all_but_perfectly(tictactoe, algorithm):
    boards = truth.unfinished_boards()[::5]
    moves = searcher(tictactoe, algorithm, 2000).act(truth.as_positions(tictactoe, boards), 0)
    assert (
        np.mean([move in truth.best_moves(board) for move, board in zip(moves, boards, strict=True)]) > 0.99
    )


@every_algorithm
def test_an_extra_turn_that_wins_beats_a_draw(algorithm):
    game = toy("extra_turn")
    analysis = searcher(game, algorithm).analyze(game.start(), 0)
    assert analysis.move == [1] and analysis.value > 0.8
    assert analysis.variation[0, :3].tolist() == [1, 1, -1]


@pytest.mark.parametrize("algorithm", [Puct(), Gumbel()], ids=lambda a: type(a).__name__)
@pytest.mark.parametrize("probing", [True, False])
def test_proofs_solve_every_tictactoe_position_and_then_stop(tictactoe, algorithm, probing):
    boards = truth.unfinished_boards()[::3]
    agent = SearchAgent(tictactoe, flat(tictactoe) if probing else "uniform", algorithm, 20_000)
    analysis = agent.analyze(truth.as_positions(tictactoe, boards[1:]), 0)
    solved = analysis.visits.sum(axis=1) < 20_000
    assert solved.mean() > 0.9
    for row in np.flatnonzero(solved):
        board = boards[1 + row]
        assert analysis.value[row] == pytest.approx(truth.value(board), abs=1e-6)
        assert {analysis.move[row], *analysis.policy[row].nonzero()[0]} <= set(truth.best_moves(board))


def test_a_proof_overrules_a_network_that_is_sure_of_a_losing_move(connect_four):
    network, position = Fixed([0.0] * 6 + [30.0]), connect_four.position("17273")
    proving, plain = (NetworkAgent(connect_four, network, 4, Puct(proofs=on)) for on in (True, False))
    assert plain.act(position) == [6]
    assert proving.analyze(position).policy[0, 6] == 0


def test_under_chance_a_winning_move_is_tried_though_the_network_rules_it_out():
    game = plylens.load_game("pig", target=2)  # holding banks the points, and any roll but a 1 wins
    position = game.start()
    position["at_stake"] = 1

    def loves_holding(seen):
        return np.tile([0.0, 30.0], (len(seen), 1)), np.tile([-0.5, 0.5], (len(seen), 1))

    visits = [
        SearchAgent(game, loves_holding, Puct(proofs=each), 50).analyze(position, 0).visits[0, 0]
        for each in (True, False)
    ]
    assert visits[0] > 5 > visits[1]


def test_a_lost_position_is_played_as_the_network_prefers(connect_four):
    agent = NetworkAgent(connect_four, Fixed([0.0, 0, 0, 0, 0, 2, 0]), 50)
    analysis = agent.analyze(connect_four.position("33445"))  # threats in columns 2 and 6
    assert (analysis.move[0], analysis.value[0]) == (5, -1)


def test_a_root_that_the_last_simulation_solves_gets_its_best_moves_value():
    def step(s, move):  # move 0 draws at once, and move 1 lets the opponent win
        if s.ply == 1:
            plylens.win(s, 1)
        s.over |= move == 0
        plylens.next_player(s)

    game = load_game(lambda: toy_games.toy(step), compile=False)
    analysis = NetworkAgent(game, Fixed([0.0, 9.0]), 1).analyze(game.start())
    assert (analysis.move[0], analysis.value[0], analysis.q[0].tolist()) == (0, 0, [0, -1])


def test_forced_and_decided_positions_cost_no_evaluation(connect_four):
    asked = []
    search = Search(connect_four, exact_evaluator(asked), Puct(), 100, 1)
    found = search.run(connect_four.position("172736"), np.random.default_rng(0))
    assert (found.move[0], found.returns[0].tolist(), asked) == (3, [1, -1], [])


def test_training_targets_follow_the_mover_through_an_extra_turn():
    game = toy("extra_turn")
    samples = searched_samples(actor_of(game, 8), 2, simulations=32)
    assert (samples.value[:, 0] > 0.5).all() and (samples.value[:, 1] < -0.5).all()
    assert (samples.policy[:, 1] > 0.9).all()


@every_algorithm
def test_search_ends_in_a_loop(algorithm):
    game = toy("loop")
    assert searcher(game, algorithm, 100).analyze(game.start(), 0).visits.sum() == 100


def test_search_reaches_the_end_of_a_5000_move_chain():
    game = load_game(toy_games.chain)
    assert searcher(game, Uct(), 5200).analyze(game.start(), 0).value == pytest.approx(1)


def test_a_cut_off_game_restarts_and_is_not_scored_as_a_draw():
    game = toy("loop")
    actor = actor_of(game, 1)
    assert np.allclose(searched_samples(actor, 45, value=0.6).value, 0.6)
    assert actor.games_finished == 2
    assert plylens.match(game, "random", "random", games=4).truncated == 4


@every_algorithm
@pytest.mark.parametrize(
    ("name", "options"), [("coin", {}), ("coin", {"tossed": "later"}), ("secret_choice", {})]
)
def test_search_takes_a_sure_gain_over_a_guess(algorithm, name, options):
    game = toy(name, **options)
    analysis = searcher(game, algorithm, 400).analyze(game.start(4, 0), 0)
    assert analysis.move.tolist() == [0] * 4
    assert analysis.q[:, 0] == pytest.approx(0.4, abs=1e-4)
    assert analysis.q[:, 1].mean() < 0.2


@pytest.mark.parametrize("name", ["large_deck", "matching_pennies"])
def test_search_refuses_other_games_with_undeclared_secrets(name):
    with pytest.raises(PlylensError, match="no `resample`"):
        plylens.load_agent(toy(name), "uct")


def test_search_refuses_a_game_that_hides_a_coin_without_saying_so():
    with pytest.raises(PlylensError, match="no `resample`"):
        plylens.load_agent(toy("coin", tossed="undeclared"), "uct")


@pytest.mark.parametrize("agent", ["uct:simulations=50", "hard", "network"])
def test_the_opponents_card_never_changes_the_analysis(agent):
    game = load_game("kuhn_poker")
    agent = (
        NetworkAgent(game, plylens.build_network(game), 50)
        if agent == "network"
        else plylens.load_agent(game, agent)
    )
    deals = game.start(2)
    deals["cards"] = [[1, 0], [1, 2]]
    first, second = (vars(agent.analyze(deal, 5)) for deal in deals[:, None])
    np.testing.assert_equal(first, second)


@every_algorithm
def test_rewards_along_the_way_are_counted_from_the_position_on(algorithm):
    game = toy("harvest")
    agent, position, moves = searcher(game, algorithm, 600), game.start(), []
    for _ in range(4):
        analysis = agent.analyze(position, 0)
        moves += analysis.move.tolist()
        position = game.step(position, analysis.move)
    assert (moves, position["returns"][0, 0]) == ([1, 1, 1, 0], 10)
    assert analysis.q.tolist() == [[4, 3]]


@every_algorithm
def test_each_of_three_players_follows_their_own_interest(algorithm):
    game = toy("three_way")
    analysis = searcher(game, algorithm, 1000).analyze(game.start(), 0)
    assert analysis.variation[0, :3].tolist() == [1, 1, 1]
    assert analysis.q[0, 1] == pytest.approx(-0.3, abs=0.15)


@pytest.mark.parametrize("simulations", [0, 20])
def test_huge_logits_on_illegal_moves_leave_a_finite_legal_policy(tictactoe, simulations):
    agent = NetworkAgent(tictactoe, Fixed([1e4, 1e4, -torch.inf, 0, 0, 0, 0, 0, 0]), simulations)
    policy = agent.analyze(tictactoe.position("a1 b1")).policy[0]
    assert policy[:2].tolist() == [0, 0] and policy.sum() == pytest.approx(1)


@pytest.mark.parametrize("network", [Fixed([torch.nan] * 9), Fixed([0.0] * 9, torch.nan)])
def test_a_network_that_returns_nan_is_named(tictactoe, network):
    with pytest.raises(PlylensError, match="NaN"):
        NetworkAgent(tictactoe, network).analyze(tictactoe.start())


def test_three_legal_moves_of_8000_are_searched_and_learned(tmp_path):
    game = toy("sparse")
    search, rng = Search(game, flat(game), Gumbel(proofs=False), 1, 1), np.random.default_rng(0)
    assert {search.run(game.start(), rng).visits.argmax() for _ in range(30)} == {3, 700, 7999}  # fresh noise
    network = plylens.train(game, tmp_path, iterations=4, games=8).network
    assert all(weights.isfinite().all() for weights in network.parameters())
    positions = np.concatenate([game.start(), game.position("700 3")])
    assert NetworkAgent(game, network, 0).act(positions).tolist() == [700, 7999]


def test_trees_grow_when_there_are_more_legal_moves_than_expected():
    game = toy("wide")
    analysis = searcher(game, Uct(), 400).analyze(game.start(), 0)
    assert (analysis.move[0], analysis.visits.sum()) == (123, 400)


@pytest.mark.slow
def test_memory_stays_flat_over_10000_searches(tictactoe):
    agent, position, rng = searcher(tictactoe, Puct(), 2), tictactoe.start(), np.random.default_rng(0)
    agent.analyze(position, rng)
    tracemalloc.start()
    sizes = []
    for _ in range(2):
        for _ in range(5000):
            agent.analyze(position, rng)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 50_000


@pytest.mark.parametrize("algorithm", [Puct(noise=0.25), Gumbel()])
def test_root_noise_keeps_its_effect_when_a_search_is_reused(connect_four, algorithm):
    search, rng = Search(connect_four, flat(connect_four), algorithm, 32, 1), np.random.default_rng(0)
    assert len({search.run(connect_four.start(), rng).visits.tobytes() for _ in range(20)}) > 15


def exact_evaluator(asked):
    weights = np.random.default_rng(0).integers(-8, 8, (126, 9)) / 64

    def evaluate(observations):
        asked.append(len(observations))
        outputs = observations.reshape(-1, 126) @ weights
        return outputs[:, :7], np.tanh(outputs[:, 7:])

    return evaluate


def test_neither_the_cache_nor_the_other_rows_change_a_result(connect_four):
    positions = connect_four.wander(connect_four.start(40), np.arange(40) // 2, 0)
    rng = np.random.default_rng(0)
    cached, uncached = [], []
    together = Search(connect_four, exact_evaluator(cached), Puct(), 200, 40).run(positions, rng)
    alone = Search(connect_four, exact_evaluator(uncached), Puct(), 200, 1, cache=False)
    assert np.array_equal(
        together.visits, [alone.run(position, rng).visits[0] for position in positions[:, None]]
    )
    assert sum(cached) < 0.95 * sum(uncached)


def test_plain_and_compiled_rules_give_the_same_search():
    first, second = (
        plylens.load_agent(game, "uct:simulations=30").analyze(game.position("roll roll", 3), 1)
        for game in (load_game("pig:target=20"), load_game("pig:target=20", compile=False))
    )
    np.testing.assert_equal(vars(first), vars(second))


@pytest.mark.parametrize("simulations", [1, 5, 12, 14, 30])
def test_uct_favours_none_of_equal_moves_and_weighs_only_those_it_tried(simulations):
    def legal(s, mask):
        mask[:] = True

    def step(s, move):
        s.over = True

    game = load_game(lambda: toy_games.toy(step, legal=legal, moves=12))
    analysis = searcher(game, Uct(), simulations).analyze(game.start(6000), 0)
    assert np.bincount(analysis.move, minlength=12) / 6000 == pytest.approx(1 / 12, abs=0.015)
    assert analysis.policy.mean(axis=0) == pytest.approx(1 / 12, abs=0.015)
    assert np.array_equal(analysis.policy > 0, analysis.visits > 0)
