"""One suite for every game that ships."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plylens
from plylens.envs.chance import streams
from plylens.envs.checker.inspectors import CompiledInspector, PlainInspector
from plylens.envs.games.catalog import BUILT_IN

HEX = str(Path(__file__).parents[2] / "examples" / "hex.py")
every_game = pytest.mark.parametrize(
    "name", [*BUILT_IN, "othello:size=6", "pig:players=3,target=20", HEX], ids=lambda n: Path(n).name
)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=20)
seeds, choices = st.integers(0, 2**32), st.lists(st.integers(0, 99), min_size=8, max_size=70)
load = cache(plylens.load_game)


@every_game
def test_the_checker_passes_it(name):
    assert plylens.check_game(load(name), positions=100).truncated == 0


@every_game
@seeded
@given(seeds, choices)
def test_any_line_keeps_the_contract_plain_and_compiled(name, seed, choices):
    plain = load(name, compile=False)
    for inspector in (PlainInspector(plain), CompiledInspector(plain, load(name))):
        line = inspector.start(seed)
        for choice in choices:
            if line.legal:
                line = inspector.extend(line, line.legal[choice % len(line.legal)])
        assert line.position["returns"].sum() == pytest.approx(0)
        assert line.position["over"] == (not line.legal)


@every_game
@seeded
@given(seeds, st.integers(0, 60))
def test_rows_of_a_batch_are_independent_and_moves_read_back(name, seed, plies):
    game, dice = load(name), streams(seed, 5)
    alone = [game.wander(game.start(1, rng), plies, rng) for rng in dice.copy()[:, None]]
    together = game.wander(game.start(5, dice), plies, dice)
    assert np.array_equal(together, np.concatenate(alone))
    assert np.array_equal(game.observe(together), np.concatenate([game.observe(each) for each in alone]))
    moves = game.legal(together).nonzero()[1].tolist()
    assert game.notation.parse(", ".join(game.notation.names[move].upper() for move in moves)) == moves
