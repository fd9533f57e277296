"""Auxiliary targets: what the built-in ones say, and which declarations are refused."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import plylens
from plylens import PlylensError, Target
from plylens.envs.games import tictactoe

HEX = Path(__file__).parents[2] / "examples" / "hex.py"


def written(game, name, moves, player):
    target, end = game.rules.targets[name], game.position(moves)
    assert end["over"]
    target.write(end[0], player, out := np.zeros(target.shape, np.float32))
    return out


def test_othello_ends_with_each_cells_owner_and_the_lead_in_discs():
    game, wipeout = plylens.load_game("othello"), "e6 f4 e3 f6 g5 d6 e7 f5 c5"  # Black has all 13 discs
    assert [written(game, "score", wipeout, player).item() for player in (0, 1)] == [13 / 64, -13 / 64]
    cells = np.array(game.rules.board.cells)[written(game, "ownership", wipeout, 1) == -1]
    assert set(cells) == {*wipeout.split(), "d4", "e4", "d5", "e5"}


def test_hex_ends_with_each_cells_owner():
    game = plylens.load_game(HEX, size=2, compile=False)
    assert written(game, "ownership", "a1 b1 a2", 0).tolist() == [[1, -1], [1, 0]]


def own_marks(s, player, out):
    out.flat = s.board == player + 1


def with_targets(targets):
    return plylens.load_game(lambda: replace(tictactoe.rules(), targets=targets), compile=False)


def test_the_checker_rearranges_a_target_by_its_layout():
    targets = {"moves": Target(own_marks, (9,), "moves"), "planes": Target(own_marks, (2, 3, 3), "board")}
    assert plylens.check_game(with_targets(targets), positions=30).games > 1


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ([Target(own_marks)], "give each Target a name"),
        ({"marks": own_marks}, "must be a plylens.Target"),
        ({"marks": Target(lambda s, out: None)}, r"write\(s, player, out\)"),
        ({"marks": Target(own_marks, 9)}, "must be a shape"),
        ({"marks": Target(own_marks, (0,))}, "marks target's size"),
        ({"marks": Target(own_marks, (9,), "cells")}, "layout of marks"),
        ({"marks": Target(own_marks, (9,), "board")}, r"end in \(3, 3\)"),
        ({"marks": Target(own_marks, (3, 3), "moves")}, r"end in \(9,\)"),
    ],
)
def test_a_malformed_target_is_refused_on_loading(targets, message):
    with pytest.raises(PlylensError, match=message):
        with_targets(targets)
