"""The lengths of proofs, and a value for every move."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import plylens
from plylens.agents.search.agent import SearchAgent
from plylens.agents.search.proofs import prove
from tests import toy_games, truth
from tests.training.actors import flat

BOARDS = truth.unfinished_boards()[::3]


def test_every_tictactoe_move_is_proven_with_its_true_length(tictactoe):
    positions = truth.as_positions(tictactoe, BOARDS)
    q, plies, _ = prove(tictactoe, positions, tictactoe.legal(positions), 10**6)
    for row, board in enumerate(BOARDS):
        for cell in truth.free(board):
            assert (q[row, cell], plies[row, cell]) == truth.outcome(board, cell)


@pytest.mark.parametrize("steps", [3, 40, 300])
def test_a_proof_that_runs_out_of_steps_claims_nothing_false(tictactoe, steps):
    positions = truth.as_positions(tictactoe, BOARDS)
    q, plies, depth = prove(tictactoe, positions, tictactoe.legal(positions), steps)
    assert 0 < np.count_nonzero(plies) < tictactoe.legal(positions).sum()
    for row, board in enumerate(BOARDS):
        for cell in truth.free(board):
            result, length = truth.outcome(board, cell)
            assert (
                (q[row, cell], plies[row, cell]) == (result, length)
                if plies[row, cell]
                else length > depth[row]
            )


def test_the_winner_takes_the_shortest_way_and_the_loser_the_longest(tictactoe):
    boards = [board for board in BOARDS if truth.value(board)]
    agent = SearchAgent(tictactoe, flat(tictactoe), plylens.Puct(), 2000)
    found = agent.analyze(truth.as_positions(tictactoe, boards))
    for row, (board, move) in enumerate(zip(boards, found.move, strict=True)):
        result, plies = max(
            (truth.outcome(board, cell) for cell in truth.free(board)), key=lambda it: (it[0], -it[0] * it[1])
        )
        assert truth.outcome(board, move) == (result, plies) == (found.q[row, move], found.plies[row, move])
        assert np.count_nonzero(found.variation[row] >= 0) == plies and found.policy[row].argmax() == move


@pytest.mark.skipif("CONNECT_FOUR_SETS" not in os.environ, reason="needs the scored Connect Four positions")
def test_the_lengths_of_connect_four_proofs_agree_with_a_solver(connect_four):
    text = (Path(os.environ["CONNECT_FOUR_SETS"]) / "middle_easy.tsv").read_text()
    lines = [line.split("\t") for line in text.splitlines()[:150]]
    found = plylens.analyze(
        connect_four, "uct:simulations=8", [moves for moves, *_ in lines], every_move=True
    )
    assert np.count_nonzero(found.plies) > 500
    for row, move in np.argwhere(found.plies):
        spare = 22 - (len(lines[row][0]) + found.plies[row, move] + 1) // 2  # the winner's stones, and one
        assert int(lines[row][1 + move]) == found.q[row, move] * spare


def test_the_expected_line_has_the_loser_block_a_threat(cli):
    _, out, _ = cli("analyze", "connect_four", "pretrained", "--moves", "444443673435", "--json")
    found = json.loads(out)
    assert found["variation"] in (["3", "3", "5"], ["3", "5", "3"])
    assert found["outcomes"]["3"] == {"result": "win", "plies": 3}
    assert "wins in 3" in cli("analyze", "connect_four", "pretrained", "--moves", "444443673435")[1]


@pytest.mark.parametrize("agent", ["pretrained:simulations=8", "pretrained:simulations=0", "minimax:depth=2"])
def test_every_legal_move_can_be_given_a_value(connect_four, agent):
    found = plylens.analyze(connect_four, agent, ["444444", "44553"], every_move=True)
    assert np.array_equal(~np.isnan(found.q), connect_four.legal(connect_four.batch(["444444", "44553"])))
    assert (found.q[1] == -1).all() and (found.plies[1] == 2).all()  # an open three cannot be stopped


def test_under_chance_every_move_gets_a_search_of_its_own():
    game = plylens.load_game(toy_games.coin, compile=False)
    found = plylens.analyze(game, "uct:simulations=400", every_move=True)
    assert found.q[0] == pytest.approx([0.4, 0], abs=0.15) and not found.plies.any()


def test_an_agent_without_values_cannot_value_moves():
    with pytest.raises(plylens.PlylensError, match="does not judge"):
        plylens.analyze("tictactoe", "hard", every_move=True)
