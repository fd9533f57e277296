"""Subset-LIME against its definition, planted answers, and the results of Heckel's paper."""

import itertools
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pytest
import torch

import plylens
from plylens import PlylensError, subset_lime
from plylens.envs.games import tictactoe as tictactoe_rules
from tests import truth

NAMES = [column + row for row in "123" for column in "abc"]
explain_move = partial(plylens.explain_move, method="subset-lime")


@pytest.mark.parametrize("decay", [0.5, 0.9, 1])
def test_it_follows_the_papers_three_steps(decay):
    scores = dict(
        zip(itertools.product([False, True], repeat=5), np.random.default_rng(0).random(32), strict=True)
    )
    totals = np.zeros(5)
    for kept, score in scores.items():
        totals[list(kept)] += score * decay ** kept.count(False)
    totals -= totals.min()
    found = subset_lime(lambda masks: [scores[tuple(mask)] for mask in masks], 5, decay=decay)
    assert np.allclose(found.shares, totals / totals.sum())
    assert (found.exact, found.subsets) == (True, 32)


def test_sampling_keeps_to_its_budget_and_approaches_the_exact_shares():
    asked = []

    def score(masks):
        asked.append(len(masks))
        return 0.6 * masks[:, :3].all(axis=1) + 0.3 * masks[:, 3] - 0.1 * masks[:, 4]

    exact, sampled = (subset_lime(score, 16, decay=0.5, budget=budget) for budget in (2**16, 20_000))
    assert asked == [2**16, 20_000]
    assert not sampled.exact
    assert np.allclose(sampled.shares, exact.shares, atol=0.01)


def test_signed_values_are_the_weighted_mean_with_a_piece_less_that_without():
    found = subset_lime(lambda masks: masks[:, 0] * masks[:, 1] - 0.2 * masks[:, 2], 4, decay=0.25)
    assert found.values == pytest.approx([0.8, 0.8, -0.2, 0])  # the other piece is kept 1 / 1.25 of the time


@pytest.mark.parametrize("budget", [64, 512])
def test_sampled_values_are_unbiased_and_their_intervals_cover_95_percent(budget):
    hidden = np.random.default_rng(0).normal(size=(12, 5))

    def score(masks):
        return np.maximum((masks - 0.5) @ hidden, 0).sum(axis=1) + masks[:, :3].all(axis=1)

    exact = subset_lime(score, 12).values
    runs = [subset_lime(score, 12, budget=budget, seed=seed) for seed in range(500)]
    misses, errors = np.array([run.values - exact for run in runs]), np.array([run.errors for run in runs])
    assert (np.abs(misses.mean(axis=0)) < 3.5 * misses.std(axis=0) / np.sqrt(len(runs))).all()
    assert 0.935 < (np.abs(misses) < 1.96 * errors).mean() < 0.965


def test_noise_is_not_reported_as_a_finding():
    rng = np.random.default_rng(0)
    found = subset_lime(lambda masks: rng.random((len(masks), 200)), 20, budget=256)
    assert found.informative.mean() < 0.05


def explain(game, board, cell=None, **options):
    position = truth.as_positions(game, [board])
    return explain_move(game, "hard", position, move=None if cell is None else NAMES[cell], **options)


def forced_moves(board):
    """List what the hard opponent, as O, would win or else block with: pairs of a cell and its line."""
    wins, blocks = (
        [(c, line) for c in range(9) for line in truth.lines_through(board, c, mark)] for mark in "OX"
    )
    return wins or blocks


SECOND = [board for board in truth.unfinished_boards() if truth.mover(board) == "O"]
ONE_LINE = [(board, *forced_moves(board)[0]) for board in SECOND if len(forced_moves(board)) == 1]


@pytest.mark.parametrize(
    ("options", "overall", "unambiguous", "tolerance"),
    [
        ({}, (0.93, 0.76), (1, 0.86), 0.005),
        ({"decay": 1, "draw_moves": True}, (0.76, 0.71), (0.89, 0.79), 0.015),
    ],
    ids=["as the paper states it", "as the paper ran it"],
)
def test_relevance_falls_on_the_hard_opponents_deciding_line(
    tictactoe, options, overall, unambiguous, tolerance
):
    results, clear = [], []
    for seed, (board, cell, line) in enumerate(ONE_LINE):
        others = explain(tictactoe, board, cell, seed=seed, **options).relevance
        on_line = [others.pop(NAMES[piece]) for piece in line]
        results.append((min(on_line) > max(others.values()) + 1e-9, sum(on_line)))
        clear.append(board[line[0]] == "X" or not truth.lines_through(board, cell, "X"))
    assert (len(clear), sum(clear)) == (1332, 916)
    assert np.mean(results, axis=0) == pytest.approx(overall, abs=tolerance)
    assert np.array(results)[clear].mean(axis=0) == pytest.approx(unambiguous, abs=tolerance)


def test_only_random_moves_are_uninformative(tictactoe):
    pairs = [(b, cell) for b in SECOND for cell in {c for c, _ in forced_moves(b)} or truth.free(b)]
    blank = [board for board, cell in pairs if not explain(tictactoe, board, cell).informative]
    assert (len(pairs), len(blank)) == (3608, 656)
    assert not any(map(forced_moves, blank))


# The paper gives neither its boards nor its random draws. These boards and seeds reproduce its figures.
TABLE_1 = [
    (3, "block", 66.6667, 33.3333, ".....O.XX", 0),
    (3, "block", 50.0000, 50.0000, ".....O.XX", 1),
    (7, "win", 44.7368, 44.7368, "..OXOXXOX", 3682),
    (5, "block", 42.8571, 42.8571, "...O.XXOX", 20),
    (7, "win", 39.1304, 36.9565, "..OXOXXOX", 791),
    (5, "win", 41.6667, 33.3333, "....OXOXX", 7246),
    (5, "block", 33.3333, 33.3333, "...O.XXOX", 45),
    (7, "block", 25.8621, 24.1379, "..OOXXXOX", 191),
    (7, "block", 26.1905, 21.4286, "..OOXXXOX", 1462),
    (7, "block", 19.2308, 19.2308, "..OOXXXOX", 3572),
]


@pytest.mark.parametrize(("pieces", "kind", "first", "second", "board", "seed"), TABLE_1)
def test_each_row_of_table_1_is_reproduced(tictactoe, pieces, kind, first, second, board, seed):
    ((_, line),) = forced_moves(board)
    relevance = explain(tictactoe, board, decay=1, draw_moves=True, seed=seed).relevance
    assert (len(relevance), board[line[0]]) == (pieces, "O" if kind == "win" else "X")
    assert sorted(100 * relevance[NAMES[cell]] for cell in line) == pytest.approx([second, first], abs=2e-4)


def test_row_2_of_table_1_needs_no_luck(tictactoe):
    assert explain(tictactoe, ".....O.XX").relevance == pytest.approx({"b3": 0.5, "c3": 0.5, "c2": 0})


def test_figure_8_is_reproduced(tictactoe):
    found = explain(tictactoe, ".X.O..XXO", decay=1, draw_moves=True, seed=81)  # in the paper, O moves first
    assert found.move == "b2"
    assert found.relevance == pytest.approx({"b1": 1 / 3, "b3": 1 / 3, "a2": 1 / 6, "c3": 1 / 6, "a3": 0})


@pytest.mark.parametrize("agent", ["hard", "minimax:depth=2", "uct:simulations=1000"])
def test_a_connect_four_win_rests_on_its_three_stones(agent):
    found = [explain_move("connect_four", agent, "172736", seed=seed) for seed in range(5)]  # UCT is noisy
    totals = {stone: sum(each.relevance[stone] for each in found) for stone in found[0].relevance}
    assert {each.move for each in found} == {"4"}
    assert set(sorted(totals, key=totals.get)[-3:]) == {"a1", "b1", "c1"}


def test_a_crowded_board_is_sampled_repeatably_without_touching_global_randomness(connect_four):
    moves, state = "1111112222223777777", np.random.get_state()[1].copy()
    first, second = (
        explain_move(connect_four, "uct:simulations=10", moves, budget=64, seed=3) for _ in range(2)
    )
    assert (first.exact, first.subsets, len(first.relevance)) == (False, 64, 19)
    assert first.relevance == second.relevance
    assert np.array_equal(np.random.get_state()[1], state)


def test_a_network_is_explained_by_the_stone_that_it_looks_at(connect_four):
    class Planted(torch.nn.Module):
        def forward(self, observations):
            logits = torch.zeros(len(observations), 7)
            logits[:, 6] = 5 * observations[:, 1, 5, 1]  # the opponent owns b1
            return logits, torch.zeros(len(observations))

    found = explain_move(connect_four, plylens.NetworkAgent(connect_four, Planted(), 0), "1234")
    assert (found.move, found.relevance) == ("7", pytest.approx({"b1": 1, "a1": 0, "c1": 0, "d1": 0}))


@pytest.mark.parametrize(("moves", "relevance"), [("", {}), ("b2", {"b2": 0})])
def test_an_empty_board_and_a_lone_piece_are_marked_uninformative(moves, relevance):
    found = explain_move("tictactoe", "hard", moves)
    assert (found.relevance, found.informative) == (relevance, False)


def test_a_subset_that_leaves_no_move_scores_nothing():
    def needs_a_mark(s, mask):
        mask[:] = (s.board == 0) & (s.board[0] != 0 or s.ply == 0)

    game = plylens.load_game(lambda: replace(tictactoe_rules.rules(), legal=needs_a_mark), compile=False)
    found = explain_move(game, "minimax:depth=1", "a1 b2 c3")
    assert next(iter(found.relevance)) == "a1" and sum(found.relevance.values()) == pytest.approx(1)


def test_a_network_in_a_game_without_pieces_is_explained_by_its_observation():
    class Planted(torch.nn.Module):
        def forward(self, observations):
            return observations[:, 1, 5, 1, None] * torch.arange(7.0), torch.zeros(len(observations))

    game = plylens.load_game("pettingzoo:classic/connect_four-v3")
    found = explain_move(game, plylens.NetworkAgent(game, Planted(), 0), "0 1 2 3")
    assert (found.move, found.relevance["b6"], len(found.relevance)) == ("6", 1, 4)
    with pytest.raises(PlylensError, match="only a trained network"):
        explain_move(game, "hard", "0 1")


def test_the_terminal_board_shows_shares_and_the_move():
    lines = str(explain_move("tictactoe", "hard", "a1 c2 b1")).splitlines()
    assert lines[3:5] == ["1 X 50%   X 50%   *", "2 .       .       O  0%"]


def test_the_heat_map_is_saved_as_png_or_svg(tmp_path):
    found = explain_move("tictactoe", "hard", "a1 c2 b1")
    found.save(tmp_path / "why.png")
    found.save(tmp_path / "why.SVG")
    pixels = matplotlib.image.imread(tmp_path / "why.png")
    hot = pixels[..., 0] - pixels[..., 2] > 0.7
    assert hot[:400, :500].mean() > 0.3 and not hot[450:, :700].any()
    assert ElementTree.parse(tmp_path / "why.SVG").getroot().tag.endswith("svg")
    with pytest.raises(PlylensError, match=r"\.html, \.png or \.svg"):
        found.save(tmp_path / "why.txt")
