"""Reasons from the search, against the geometry of the board and a solver of its own."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import plylens
from plylens import PlylensError, explain_move, explain_moves
from plylens.envs.games import tictactoe as noughts
from tests import toy_games, truth

BOARDS = truth.unfinished_boards()[::29]


@pytest.fixture(scope="module")
def four(connect_four):
    return plylens.load_agent(connect_four, "pretrained")


@pytest.fixture(scope="module")
def solved(tictactoe):
    found = explain_moves(tictactoe, "pretrained", truth.as_positions(tictactoe, BOARDS))
    return [
        (board, tictactoe.notation.move(each.move), each) for board, each in zip(BOARDS, found, strict=True)
    ]


def names(cells):
    return {f"{'abc'[cell % 3]}{cell // 3 + 1}" for cell in cells}


def test_a_proven_line_is_best_play_to_the_end(tictactoe, solved):
    for board, move, found in solved:
        result, plies = truth.outcome(board, move)
        assert found.reason.proven and found.reason.main.result == ("draw", "win", "loss")[result]
        assert found.reason.line[0] == found.move and len(found.reason.line) == plies
        for cell in map(tictactoe.notation.move, found.reason.line):
            assert cell in truth.best_moves(board)
            board = truth.put(board, cell)
        assert truth.won(board) == bool(result)


def test_the_pieces_of_a_win_or_a_block_are_its_line(solved):
    kinds = []
    for board, move, found in solved:
        own = truth.mover(board)
        wins, blocks = (truth.lines_through(board, move, mark) for mark in (own, "XO".replace(own, "")))
        if lines := wins or blocks:
            kinds.append(found.reason.kind)
            assert set(found.reason.pieces) in map(names, lines)
            assert {name for name, share in found.relevance.items() if share} == set(found.reason.pieces)
            assert ("wins at once" if wins else "blocks") in found.summary
    assert kinds.count("win") > 20 and kinds.count("block") > 20


def test_a_refutation_punishes_its_move(tictactoe, solved):
    refutations = [
        (board, best, *each) for board, best, found in solved for each in found.reason.refutations.items()
    ]
    assert len(refutations) > 100
    for board, best, move, line in refutations:
        cell, reply = (tictactoe.notation.move(name) for name in (move, line[0]))
        assert truth.outcome(board, cell)[0] < truth.outcome(board, best)[0]
        assert reply in truth.best_moves(truth.put(board, cell))


def test_a_double_threat_gives_both_lines_and_a_defence(four, cli):
    _, out, _ = cli("explain", "connect_four", "pretrained", "--moves", "444443673435", "--json")
    reason = json.loads(out)["reason"]
    assert "double threat" in reason["text"] and reason["proven"]
    assert {each["cell"]: sorted(each["pieces"]) for each in reason["threats"]} == {
        "c5": ["c2", "c3"],
        "e2": ["d3", "f1"],
    }
    assert sorted(reason["pieces"]) == ["c2", "c3", "d3", "f1"] and sorted(reason["line"]) == ["3", "3", "5"]


def test_a_block_names_the_threat_and_leaves_the_result_open(four):
    reason = explain_move(four.game, four, "4453621").reason
    assert reason.text.startswith("Column 7 blocks Red's threat to win at g1 with d1, e1 and f1.")
    assert not reason.proven and "estimated" in reason.text
    assert reason.refutations == {move: ["7"] for move in "123456"}


def test_a_forcing_move_names_the_reply(four):
    reason = explain_move(four.game, four, "4141", move="4").reason
    assert reason.kind == "threat" and reason.forces.move == "4" and sorted(reason.pieces) == ["d1", "d2"]


def test_a_bad_move_is_called_bad(four):
    reason = explain_move(four.game, four, "4453621", move="1").reason
    assert reason.text.startswith("Column 1 lets Red win at g1") and "Column 7 is better" in reason.text
    assert reason.proven and reason.line == ["1", "7"] and "7" not in reason.refutations


def test_a_line_that_gives_up_a_corner_says_so():
    game, moves = plylens.load_game("othello"), "d3 c3 b3 b2 b1"
    reason = explain_move(game, "pretrained", moves, versus="e3").reason
    assert reason.line[0] == "a1" and "White takes a corner" in reason.text


def test_any_game_gets_its_features_told_without_words_of_its_own():
    game = plylens.load_game(lambda: replace(plylens.load_game("othello").rules, changes={}))
    reason = explain_move(game, "uct", "d3 c3 b3 b2 b1", move="a1").reason
    told = [(each, words) for each in (reason.main, *reason.alternatives) for words in each.changes]
    assert told
    for variation, words in told:
        name, before, after = re.fullmatch(
            r"“(.+)” goes from (\S+) to (\S+) as White sees it", words
        ).groups()
        positions = game.history(" ".join(["d3 c3 b3 b2 b1", *variation.moves]))[0][5:]
        values = game.features(positions[positions["player"] == 1])[name]
        assert (values[0], values[-1]) == (float(before), float(after))


@pytest.mark.parametrize(
    "changes", [{"luck": ("a", "b")}, {"holds the centre": "up"}, {"holds the centre": ("{who}", "")}]
)
def test_words_for_changes_are_checked(changes):
    with pytest.raises(PlylensError, match="changes must"):
        plylens.load_game(lambda: replace(noughts.rules(), changes=changes))


def test_the_network_is_never_passed_off_as_its_search(four):
    positions = four.game.wander(four.game.start(120), 8, 0)
    differing = positions[four.act(positions) != four.alone.act(positions)][:8]
    explained = [each for each in explain_moves(four.game, four, differing) if not each.reason.pieces]
    assert explained
    for found in explained:
        assert not found.network.agrees and found.network.move != found.move
        assert "The network alone disagrees with the search" in str(found) and "simulations" not in str(found)
    assert explain_move(four.game, four.alone, "4453621").reason is None


def test_a_chosen_method_asks_the_search_after_the_reason(four):
    found = explain_move(four.game, four.searching(16), "4453621", method="shapley")
    assert str(found).startswith("Column 7 blocks") and found.network is None and found.subsets == 128


def test_chance_is_given_as_odds():
    game = plylens.load_game("pig", target=5)
    reason = explain_move(game, "uct", "").reason
    assert reason.main.odds == pytest.approx({"win": 2 / 6, "turn passing": 1 / 6}, abs=0.015)
    assert not reason.proven and reason.line == ["roll"] and "17% of the time" in reason.text


def test_a_reason_knows_nothing_that_the_mover_cannot_see():
    game = plylens.load_game("kuhn_poker")
    positions = game.position("bet").repeat(2)
    positions["cards"] = [[0, 1], [2, 1]]
    first, second = (explain_move(game, "uct", each, move="bet") for each in positions[:, None])
    assert first.to_dict() == second.to_dict() and "“call”" in first.summary
    assert first.reason.main.odds == pytest.approx({"win": 0.5, "loss": 0.5}, abs=0.02)


@pytest.mark.parametrize("name", ["extra_turn", "loop", "harvest", "three_way", "secret_choice", "wide"])
def test_unusual_games_get_reasons_whose_lines_can_be_played(name):
    game = plylens.load_game(getattr(toy_games, name), compile=False)
    found = explain_move(game, "uct:simulations=50")
    end = game.position(" ".join(found.reason.line))
    assert found.reason.line[0] == found.move and (end["over"][0] or not found.reason.proven)
    json.dumps(found.to_dict(), allow_nan=False)


def test_the_picture_shows_the_line_and_the_pieces(four, tmp_path):
    found = explain_move(four.game, four, "444443673435", versus="1")
    assert "3  .   .  [X] [X]" in str(found) and "4  .   .  (1)  O" in str(found)
    drawn = [
        [each.get_text() for each in axes.texts if each.get_weight() == "bold"]
        for axes in found.figure().axes
    ]
    assert sorted(drawn[0]) == ["1", "2", "3"] and len(drawn) == 2
    found.save(tmp_path / "why.html")
    assert "double threat" in (tmp_path / "why.html").read_text()
    assert np.isclose(sum(found.relevance.values()), 1)


def test_with_stakes_a_sure_win_is_no_better_than_its_return():
    game = plylens.load_game("kuhn_poker")
    position = game.position("pass")
    position["cards"] = [0, 2]
    reason = explain_move(game, "uct", position, move="bet").reason
    assert reason.main.value == pytest.approx(1 + reason.main.replies["call"]) and reason.main.value > 1.4
    assert "better" not in reason.text and reason.alternatives[0].value == 1


def test_a_proof_in_a_game_of_scores_gives_the_score():
    def step(s, move):
        s.returns[0], s.returns[1], s.over = 1 + move, -1 - move, True

    game = plylens.load_game(lambda: toy_games.toy(step, max_return=2), compile=False)
    text = explain_move(game, "uct:simulations=10", move=0).reason.text
    assert "0 wins at once for a return of +1. 1 is better: it wins at once for a return of +2." in text


def test_a_move_that_ends_a_game_of_three_is_proven():
    def step(s, move):
        plylens.win(s, 2 * move)

    game = plylens.load_game(lambda: toy_games.toy(step, players=3), compile=False)
    reason = explain_move(game, "uct:simulations=10").reason
    assert reason.proven and reason.kind == "win" and reason.alternatives[0].result == "loss"
