import os
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import plylens
from benchmarks.connect_four import read_set
from plylens import PlylensError
from plylens.envs.games import tictactoe as tictactoe_rules
from tests import toy_games, truth

BOARDS = truth.unfinished_boards()


def evenly(moves):
    return [1 / len(moves) if cell in moves else 0 for cell in range(9)]


def completing(board, mark):
    return [cell for cell in range(9) if truth.lines_through(board, cell, mark)]


def medium(board):
    return completing(board, "O" if truth.mover(board) == "X" else "X") or truth.free(board)


def hard(board):
    return completing(board, truth.mover(board)) or medium(board)


def careful(board):
    after = {cell: truth.put(board, cell) for cell in truth.free(board)}
    safe = [cell for cell, b in after.items() if truth.won(b) or not completing(b, truth.mover(b))]
    return completing(board, truth.mover(board)) or safe or truth.free(board)


EXPECTED = {
    "blind": lambda board: range(9),
    "easy": truth.free,
    "medium": medium,
    "hard": hard,
    "optimal": truth.best_moves,
}


@pytest.mark.parametrize("name", EXPECTED)
def test_the_papers_opponents_give_their_exact_probabilities_in_every_position(tictactoe, name):
    analysis = plylens.load_agent(tictactoe, name).analyze(truth.as_positions(tictactoe, BOARDS))
    assert np.allclose(analysis.policy, [evenly(EXPECTED[name](board)) for board in BOARDS])


def test_hard_avoids_winning_replies_where_the_turn_cannot_be_handed_over():
    game = plylens.load_game(lambda: replace(tictactoe_rules.rules(), hand_over=None))
    analysis = plylens.load_agent(game, "hard").analyze(truth.as_positions(game, BOARDS))
    assert np.allclose(analysis.policy, [evenly(careful(board)) for board in BOARDS])


def siege():
    """The second player wins by storming an open gate. A bar stops that, but a wedge leaves a back door."""
    storm, back_door, wedge, bar = range(4)

    def legal(s, mask):
        mask[:] = True
        mask[back_door] = s.stage == wedge and s.player == 1

    def step(s, move):
        if s.player == 1 and (move == back_door or (move == storm and s.stage == 0)):
            plylens.win(s, 1)
        if move in (wedge, bar):
            s.stage = move
        plylens.next_player(s)

    def observe(s, player, out):
        out[0] = s.stage

    return toy_games.toy(
        step, legal=legal, observe=observe, moves=5, hand_over=plylens.next_player, max_moves=10
    )


@pytest.mark.parametrize("name", ["medium", "hard"])
def test_a_block_leaves_no_winning_reply_even_if_it_is_not_the_opponents_move(name):
    game = plylens.load_game(siege, compile=False)
    assert plylens.load_agent(game, name).analyze(game.start()).policy.tolist() == [[0, 0, 0, 1, 0]]


def test_optimal_knows_every_positions_value(tictactoe):
    analysis = plylens.load_agent(tictactoe, "optimal").analyze(truth.as_positions(tictactoe, BOARDS))
    assert analysis.value.tolist() == [truth.value(board) for board in BOARDS]


@pytest.mark.parametrize("depth", [1, 2, 3, 5])
def test_pruned_minimax_equals_the_full_tree_to_its_depth(connect_four, depth):
    def move_values(positions, depth):
        rows, moves = connect_four.legal(positions).nonzero()
        after, values = connect_four.step(positions[rows], moves), np.full((len(positions), 7), -np.inf)
        replies = move_values(after, depth - 1).max(axis=1) if depth > 1 else 0
        values[rows, moves] = np.where(after["over"], abs(after["returns"][:, 0]), -replies)
        return values

    positions = connect_four.wander(connect_four.start(100), np.arange(100) % 40, 0)
    expected = move_values(positions, depth)
    analysis = plylens.load_agent(connect_four, f"minimax:depth={depth}").analyze(positions)
    assert np.array_equal(analysis.policy > 0, expected == expected.max(axis=1, keepdims=True))
    assert np.array_equal(analysis.value, expected.max(axis=1))


def test_optimal_refuses_a_game_that_is_too_large(connect_four):
    with pytest.raises(PlylensError, match="too large for optimal"):
        plylens.load_agent(connect_four, "optimal").analyze(connect_four.start())


def test_scripted_opponents_play_their_moves_at_the_stated_rates(tictactoe):
    moves = plylens.load_agent(tictactoe, "easy").act(tictactoe.position("b2").repeat(8000), 0)
    assert np.allclose(np.bincount(moves) / 8000, evenly([0, 1, 2, 3, 5, 6, 7, 8]), atol=0.015)


@pytest.mark.skipif(
    "CONNECT_FOUR_SETS" not in os.environ, reason="CONNECT_FOUR_SETS names no folder of scored positions"
)
def test_optimal_agrees_with_a_solver_on_connect_four_endgames(connect_four):
    positions, results = read_set(connect_four, Path(os.environ["CONNECT_FOUR_SETS"]) / "end_easy.tsv")
    analysis = plylens.load_agent(connect_four, "optimal").analyze(positions)
    best = np.nanmax(results, axis=1)
    assert np.array_equal(analysis.value, best)
    assert np.array_equal(analysis.policy > 0, results == best[:, None])


@pytest.mark.parametrize("bot", ["pretrained", "uct"])
def test_the_lower_levels_rise_in_strength_from_near_random(connect_four, bot):
    ladder = ["random", *(f"{bot}:level={level}" for level in (1, 2, 3))]
    assert all(
        0.55 < plylens.match(connect_four, higher, lower, games=300).score < 0.97
        for lower, higher in pairwise(ladder)
    )
    with pytest.raises(PlylensError, match="level must be"):
        plylens.load_agent(connect_four, f"{bot}:level=6")


def test_a_weakened_agent_keeps_the_real_legal_moves_when_owners_are_hidden():
    game = plylens.load_game("othello")
    position = game.position("f5 d6 c3")
    hidden, legal = game.remove(position, game.pieces(position)), game.legal(position)
    policy = plylens.load_agent(game, "pretrained:level=2").analyze_masked(hidden, legal).policy
    assert np.array_equal(policy > 0, legal)


def test_an_agent_that_is_already_made_takes_no_options(tictactoe):
    with pytest.raises(PlylensError, match="takes no options"):
        plylens.load_agent(tictactoe, plylens.load_agent(tictactoe, "uct"), simulations=5)
