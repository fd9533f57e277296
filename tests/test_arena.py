import numpy as np
import pytest

import plylens
from plylens import match
from plylens.training.arena import confidence_interval


class LowestMove(plylens.Agent):
    name, deterministic = "lowest", True

    def __init__(self, game):
        self.game = game

    def analyze(self, positions, rng=None):
        moves = self.game.legal(positions).argmax(axis=1)
        return plylens.Analysis(moves, np.eye(self.game.moves)[moves])


def test_both_seats_are_played(tictactoe):
    result = match(tictactoe, LowestMove(tictactoe), LowestMove(tictactoe), games=10, openings=0)
    assert (result.wins, result.draws, result.losses, result.distinct_games) == (5, 0, 5, 2)


def test_deterministic_agents_get_paired_and_varied_openings(connect_four):
    result = match(connect_four, LowestMove(connect_four), LowestMove(connect_four), games=40)
    assert (result.openings, result.score) == (2, 0.5)
    assert result.distinct_games > 24


def test_perfect_players_start_from_the_empty_board_and_always_draw():
    result = match("tictactoe", "optimal", "optimal")
    assert (result.openings, result.draws) == (0, 100)


def test_random_play_draws_as_often_as_theory_says():
    assert match("tictactoe", "random", "random", games=20_000).draws / 20_000 == pytest.approx(
        8 / 63, abs=0.007
    )


def test_an_illegal_move_is_a_counted_forfeit():
    result = match("tictactoe", "blind", "easy", games=200)
    assert result.losses >= result.forfeits[0] > 100
    assert result.forfeits[1] == 0


def test_the_seed_decides_the_match():
    a, b, c = (match("connect_four", "medium", "hard", seed=seed) for seed in (1, 1, 2))
    assert a == b != c


@pytest.mark.parametrize("games", [20, 200])
@pytest.mark.parametrize("odds", [(0.5, 0, 0.5), (0.1, 0.6, 0.3), (0.02, 0.03, 0.95)])
def test_the_interval_covers_the_true_score(games, odds):
    points = np.random.default_rng(0).choice([0, 0.5, 1], (2000, games), p=odds)
    low, high = np.transpose([confidence_interval(row, np.arange(games) // 2) for row in points])
    score = odds[1] / 2 + odds[2]
    assert ((low <= score) & (score <= high)).mean() >= 0.93
    assert games < 200 or np.mean(high - low) < 1.5 * 3.92 * points.mean(axis=1).std()
