"""Reviews of whole games, against a solver."""

import json
import re

import numpy as np
import pytest

import plylens
from plylens import PlylensError, review_game
from tests import truth

GAME = "b2 b1 a1 c3 c1 a3 b3 a2 c2"


def test_a_review_finds_the_solvers_mistakes_and_the_better_move():
    review = review_game("tictactoe", "optimal", GAME)
    assert [(move.number, move.move, move.lost) for move in review.mistakes] == [(2, "b1", 1), (5, "c1", 1)]
    assert [move.value for move in review.moves] == [0, -1, 1, -1, 0, 0, 0, 0, 0]
    assert [move.win_chance for move in review.moves[:3]] == [0.5, 0, 1]
    first = review.mistakes[0]
    assert first.best in ("a1", "c1", "a3", "c3") and (first.why.move, first.why.versus) == (first.best, "b1")
    assert json.loads(json.dumps(review.to_dict(), allow_nan=False))["mistakes"] == [2, 5]


@pytest.mark.parametrize("agent", ["pretrained", "pretrained:simulations=0", "uct:simulations=20"])
def test_every_grade_in_random_games_is_the_solvers(tictactoe, agent):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(8):
        boards, cells = ["." * 9], []
        while truth.free(boards[-1]) and not truth.won(boards[-1]):
            cells.append(rng.choice(truth.free(boards[-1])))
            boards.append(truth.put(boards[-1], cells[-1]))
        review = review_game(tictactoe, agent, " ".join(tictactoe.notation.names[cell] for cell in cells))
        for move, board, cell in zip(review.moves, boards, cells, strict=False):
            before, (after, plies) = truth.value(board), truth.outcome(board, cell)
            lengths = [
                n
                for result, n in (truth.outcome(board, each) for each in truth.free(board))
                if result == before
            ]
            is_best = before == 0 or plies == (min if before > 0 else max)(lengths)
            fault = "missed win" if before > 0 else "blunder"
            assert move.grade == (fault if after < before else "best" if is_best else "good")
            seen.add(move.grade)
    assert seen == {"best", "good", "blunder", "missed win"}


def test_a_mistake_comes_with_the_better_line_and_the_refutation(tmp_path):
    review = review_game("connect_four", "pretrained", "44536217")
    blunder, missed = review.moves[5:7]
    assert (blunder.grade, blunder.best, missed.grade, missed.best) == ("blunder", "7", "missed win", "7")
    assert blunder.why.reason.line[0] == "7" and blunder.why.reason.refutations["2"] == ["7"]
    assert "Yellow played column 2, a blunder" in str(review) and "simulations" not in str(review)
    review.save(tmp_path / "review.html")
    assert "Review of Connect Four" in (tmp_path / "review.html").read_text()


def test_accuracy_is_whole_for_best_play_and_falls_with_a_blunder():
    assert review_game("tictactoe", "optimal", "b2 a1 c3 c1 b1 b3").accuracy == [100, 100]
    first, second = review_game("tictactoe", "optimal", "b2 b1 a1 c3").accuracy
    assert first == 100 and second < 50


def test_a_review_blames_no_one_for_the_dice():
    reviews = [review_game("pig:target=20", "uct:simulations=2000", "roll", seed=seed) for seed in range(12)]
    assert np.ptp([review.moves[0].value for review in reviews]) < 0.25
    assert reviews[0].accuracy == [None, None]
    with pytest.raises(PlylensError, match="does not judge"):
        review_game("tictactoe", "hard", "b2")


def test_a_game_with_stakes_is_reviewed_in_returns():
    review = review_game("kuhn_poker", "uct", "bet bet")
    assert review.moves[1].win_chance is None and "expected return" in str(review) and "call" in str(review)


def test_passing_over_lethal_is_a_missed_win_however_far_ahead_one_is():
    game, rng = plylens.load_game("hearthstone"), np.random.default_rng(0)
    agent, moves = plylens.load_agent(game, "greedy"), []
    while not game.features(position := game.position(" ".join(moves)))["lethal on board"][0]:
        moves.append(game.notation.names[agent.act(position, rng)[0]])
    last = review_game(game, "pretrained:simulations=64", " ".join([*moves, "end"])).moves[-1]
    assert last.grade == "missed win" and game.position(" ".join(moves + last.why.reason.line))["over"][0]
    assert not re.search(r"card\d|[ef]\d", last.why.reason.text)


def test_a_win_that_is_only_estimated_is_not_called_missed():
    last = review_game("connect_four", "pretrained", "1616747264774353556334344").moves[-1]
    assert last.grade in ("best", "good")  # columns 4 and 6 both win in 17 plies
