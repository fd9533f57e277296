"""Sufficient sets and counterfactuals, against planted answers and the lines that decide a game."""

import itertools

import numpy as np
import pytest

import plylens
from plylens import counterfactual, explain_move, explain_moves, sufficient_set
from tests import truth
from tests.explain.moves.methods.test_subset_lime import NAMES, ONE_LINE

LINES = [
    [(row + step * up, column + step * right) for step in range(4)]
    for row, column, (up, right) in itertools.product(range(6), range(7), [(0, 1), (1, 0), (1, 1), (-1, 1)])
    if 0 <= row + 3 * up < 6 and column + 3 * right < 7
]


def members(found):
    return np.flatnonzero(found.sets.any(axis=0)).tolist()


@pytest.mark.parametrize(("planted", "exact"), [([], True), ([3, 17], True), ([0, 5, 6, 20, 33, 39], False)])
def test_a_planted_set_is_found_within_the_budget_and_says_how(planted, exact):
    asked = []
    found = sufficient_set(
        lambda masks: asked.append(len(masks)) or masks[:, planted].all(axis=1), 40, budget=2000
    )
    assert (members(found), found.exact) == (planted, exact)
    assert found.subsets == sum(asked) <= 2000


def test_a_tolerance_lets_minor_pieces_go():
    def score(masks):
        return masks @ [0.6, 0.02, 0.35, 0.03]

    assert members(sufficient_set(score, 4)) == [0, 1, 2, 3]
    assert members(sufficient_set(score, 4, tolerance=0.1)) == [0, 2]


def test_a_counterfactual_is_grown_where_removing_everything_would_not_do():
    weights = np.array([1.0] * 5 + [0.01] * 20 + [-1] * 5)
    found = counterfactual(lambda masks: 4.5 - ~masks @ weights, 30, budget=1500)
    assert (members(found), found.exact) == ([0, 1, 2, 3, 4], False)
    found = counterfactual(lambda masks: np.ones(len(masks)), 8)
    assert (len(found.sets), found.exact) == (0, True)


def test_the_sufficient_set_is_the_line_in_all_916_clear_tictactoe_positions(tictactoe):
    clear = [
        (b, line) for b, cell, line in ONE_LINE if b[line[0]] == "X" or not truth.lines_through(b, cell, "X")
    ]
    positions = truth.as_positions(tictactoe, [board for board, _ in clear])
    found = explain_moves(tictactoe, "hard", positions, method="sufficient")
    assert len(found) == 916 and all(each.exact for each in found)
    assert [each.pieces for each in found] == [[NAMES[cell] for cell in line] for _, line in clear]


def deciding_lines(owners, mover):
    """List the cells of each line that the mover can complete now, or else must block. Row 0 is the top."""
    grid, found = owners[::-1], {0: [], 1: []}
    for line in LINES:
        stones = [(row, column) for row, column in line if grid[row, column] >= 0]
        if len(stones) == 3 and len(colours := {grid[stone] for stone in stones}) == 1:
            ((row, column),) = set(line) - set(stones)
            if row == 0 or grid[row - 1, column] >= 0:
                found[colours.pop()].append({f"{'abcdefg'[column]}{row + 1}" for row, column in stones})
    return found[mover], found[1 - mover]


def one_line_positions(game, count, seed):
    """Positions of 5 to 35 stones with a choice of moves, and with one line to complete or block."""
    rng, chosen = np.random.default_rng(seed), []
    careful = plylens.load_agent(game, "medium")
    positions, ends = game.start(8 * count), rng.integers(5, 36, 8 * count)
    while len(positions):
        for row in np.flatnonzero((positions["ply"] >= ends) & (game.legal(positions).sum(axis=1) > 1)):
            wins, blocks = deciding_lines(game.owners(positions[row : row + 1])[0], positions["player"][row])
            if len(wins + blocks) == 1:
                chosen.append((positions[row : row + 1], (wins + blocks)[0]))
                ends[row] = 99
        positions = game.step(positions, careful.act(positions, rng))
        going = ~positions["over"] & (positions["ply"] <= 35) & (ends < 99)
        positions, ends = positions[going], ends[going]
    chosen = [chosen[index] for index in np.linspace(0, len(chosen) - 1, count).astype(int)]
    return np.concatenate([position for position, _ in chosen]), [line for _, line in chosen]


def test_the_sufficient_set_is_the_line_on_crowded_connect_four_boards(connect_four):
    positions, lines = one_line_positions(connect_four, 100, seed=0)
    found = explain_moves(connect_four, "hard", positions, method="sufficient")
    assert positions["ply"].max() == 35
    assert [set(each.pieces) for each in found] == lines
    assert all(each.exact and each.faithfulness == 1 for each in found)


def test_without_its_own_line_the_hard_opponent_blocks():
    found = explain_move("connect_four", "hard", "172737", method="counterfactual")
    assert (found.move, found.new_move, found.exact) == ("4", "7", True)
    assert len(found.pieces) == 1 and found.pieces[0] in ("a1", "b1", "c1")


def test_a_counterfactual_for_another_move_says_what_it_would_take():
    found = explain_move("connect_four", "hard", "172737", move="7", method="counterfactual")
    assert (
        found.summary == f"Without {found.pieces[0]}, it would play column 7." and found.pieces[0][1] == "1"
    )
