"""Where stakes vary, agents are ranked and trained by their mean return."""

import json

import numpy as np
import pytest

import plylens
from plylens.agents.contract import SamplingAgent
from plylens.agents.matches.scoring import return_uncertainty
from plylens.cli import reports
from plylens.training.hardware.detection import Hardware
from plylens.training.trainer import new_trainer
from tests import toy_games
from tests.training.actors import actor_of, config_of

# The chance of a bet with the jack, queen and king, after each history. Kuhn (1950), with alpha = 0.
NASH = {(): (0, 0, 0), (0,): (1 / 3, 0, 1), (1,): (0, 1 / 3, 1), (0, 1): (0, 1 / 3, 1)}


class Table(SamplingAgent):
    def __init__(self, name, bets):
        self.game, self.name, self.bets = plylens.load_game("kuhn_poker"), name, bets

    def analyze(self, positions, rng=None):
        bets = np.array([self.bets[tuple(s.history[: s.ply])][s.cards[s.player]] for s in positions])
        return plylens.Analysis((bets > 0.5).astype(int), np.column_stack([1 - bets, bets]))


def always(name, bet):
    return Table(name, dict.fromkeys(NASH, (bet,) * 3))


def test_the_equilibrium_wins_chips_though_it_loses_most_hands():
    result = plylens.match("kuhn_poker", Table("nash", NASH), always("bettor", 1), games=20_000)
    low, high = result.return_interval
    assert result.stakes_vary and result.score < 0.5 and 0 < low < 1 / 9 < high
    assert result.rival_return == pytest.approx(-result.mean_return)


def test_a_round_robin_of_poker_is_ranked_by_chips():
    agents = always("coin", 0.5), Table("nash", NASH), always("bettor", 1)
    result = plylens.tournament("kuhn_poker", *agents, games=10_000)
    coin, nash, bettor = result.ratings
    assert coin.return_interval[1] < 0 < nash.return_interval[0] and coin.interval[1] < nash.interval[0]
    assert (nash.elo > bettor.elo) == (nash.mean_return > bettor.mean_return)
    assert result.returns[2][0] == pytest.approx(3 / 8, abs=0.04)
    heading, *_, last = reports.tournament(result, openings_chosen=False).text.splitlines()
    assert "Mean return" in heading and last.startswith(" 3  coin")


@pytest.mark.parametrize("game", ["tictactoe", "pig:players=3,target=20"])
def test_a_game_that_is_only_won_or_lost_keeps_its_score(game):
    assert not plylens.match(game, "blind", "random").stakes_vary


@pytest.mark.parametrize("games", [20, 200, 2000])
def test_the_interval_covers_the_true_mean_return(games):
    returns = np.random.default_rng(0).choice([-2, -1, 1, 5], (1000, games), p=[0.2, 0.4, 0.3, 0.1])
    low, high = np.transpose([return_uncertainty(each, np.arange(games) // 2, 5)[0] for each in returns])
    assert 0.93 <= ((low <= 0) & (high >= 0)).mean() <= (0.97 if games == 2000 else 1)


def lottery():
    """Each player may gamble, which wins 1 nine times in ten, and otherwise loses 30."""

    def step(s, move, rng):
        gain = move * (1 if plylens.randint(rng, 10) else -30)
        s.returns[s.player] += gain
        s.returns[1 - s.player] -= gain
        s.over = s.ply == 1
        plylens.next_player(s)

    return toy_games.toy(step, max_return=31)


def test_stakes_vary_where_ties_pay_differently():
    def step(s, move):
        s.returns += move
        s.over = s.ply == 1
        plylens.next_player(s)

    shared_pot = plylens.load_game(lambda: toy_games.toy(step, max_return=2), compile=False)
    assert plylens.match(shared_pot, "random", "random").stakes_vary


def constant(game, move):
    network = plylens.build_network(game)
    network.policy.bias.data[move] = 100
    return network


def test_priority_goes_to_the_opponent_that_takes_the_most_and_not_the_most_often(tmp_path):
    game = plylens.load_game(lottery)
    names = [f"{tmp_path / name}:simulations=0" for name in ("careful", "gambler")]
    for move, name in enumerate(("careful", "gambler")):
        plylens.save_network(tmp_path / name, game, constant(game, move))
    actor = actor_of(game, 400, algo="ppo", opponents=names, rotation="priority", opening_share=0)
    for _ in range(20):
        actor.advance(np.zeros(400, int))
    assert (actor.league.names[actor.opponents] == names[0]).mean() > 0.7


@pytest.mark.parametrize(("challenger", "promoted"), [(0, True), (1, False)])
def test_promotion_goes_by_the_return(challenger, promoted):
    game = plylens.load_game(lottery)
    config = config_of(game, promote=0.55, games=2, simulations=2)
    trainer = new_trainer(game, constant(game, challenger), config, Hardware())
    trainer.best = constant(game, 1 - challenger)
    trainer._challenge(0.55, np.inf)
    assert (trainer.best.policy.bias.argmax() == challenger) == promoted


def test_a_poker_run_records_returns_with_their_intervals(tmp_path):
    plylens.train("kuhn_poker", tmp_path, algo="ppo", iterations=5)
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert (
        last["return_against_random_low"] < last["return_against_random"] < last["return_against_random_high"]
    )
