import itertools
import json

import numpy as np
import pytest

import plylens
from plylens import match
from plylens.agents.matches.scoring import uncertainty
from plylens.training.evaluation.ratings import bradley_terry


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


def test_equals_score_a_half_among_three_players():
    result = match("pig:players=3,target=20", "random", "random", games=3000)
    assert (result.score, result.wins / 3000) == pytest.approx((1 / 2, 1 / 3), abs=0.025)


def test_an_illegal_move_is_a_counted_forfeit():
    result = match("tictactoe", "blind", "easy", games=200)
    assert result.losses >= result.forfeits[0] > 100
    assert result.forfeits[1] == 0


def test_the_seed_decides_the_match():
    a, b, c = (match("connect_four", "medium", "hard", seed=seed) for seed in (1, 1, 2))
    assert a == b != c


@pytest.mark.parametrize("games", [20, 100, 1000])
@pytest.mark.parametrize("odds", [(0.5, 0, 0.5), (0.1, 0.6, 0.3), (0.1, 0.1, 0.8)])
@pytest.mark.parametrize("decided_by_the_opening", [0, 0.5])
def test_the_interval_covers_the_true_score_about_95_times_in_100(games, odds, decided_by_the_opening):
    rng = np.random.default_rng(0)
    points = rng.choice([0, 0.5, 1], (2000, games // 2, 2), p=odds)
    points[rng.random(points.shape[:2]) < decided_by_the_opening] = 1, 0  # whoever has the good seat wins
    score = 0.5 + (1 - decided_by_the_opening) * (odds[2] - odds[0]) / 2
    low, high = np.transpose([uncertainty(each.ravel(), np.arange(games) // 2)[0] for each in points])
    assert 0.935 <= ((low <= score) & (score <= high)).mean() <= (0.965 if games == 1000 else 1)


def test_ratings_recover_planted_strengths_and_their_intervals_cover_them():
    planted, rng, covered = np.array([-300, -50, 50, 300]), np.random.default_rng(0), []
    for _ in range(300):
        estimates = {}
        for i, j in itertools.combinations(range(4), 2):
            points = rng.binomial(2, 1 / (1 + 10 ** ((planted[j] - planted[i]) / 400)), 400) / 2
            estimates[i, j] = points.mean(), uncertainty(points, np.arange(400) // 2)[1]
        elos, errors = bradley_terry(4, estimates, 400)
        covered.append(abs(elos - planted) < 1.96 * errors)
    assert 0.93 < np.mean(covered) < 0.99


def test_a_round_robin_ranks_the_papers_opponents(cli):
    agents = "medium", "blind", "optimal", "easy", "hard"
    result = json.loads(cli("match", "tictactoe", *agents, "--games", 600, "--json")[1])
    ranked = sorted(result["ratings"], key=lambda rating: rating["elo"])
    assert [rating["agent"] for rating in ranked] == ["blind", "easy", "medium", "hard", "optimal"]
    assert all(np.isfinite(rating["interval"]).all() for rating in ranked)
    assert result["scores"][2][1] == 1 - result["scores"][1][2] > 0.95
    assert cli("match", "tictactoe", *agents, "--games", 600)[1].splitlines()[1].startswith(" 1  optimal")
