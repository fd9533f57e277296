import numpy as np
import pettingzoo
import pytest

import plylens
from plylens import PlylensError


def children(game, positions):
    rows, moves = game.legal(positions).nonzero()
    return game.step(positions.take(rows), moves)


def perft(game, depth):
    """Count move sequences of each length up to `depth`."""
    positions, counts = game.start(), []
    for _ in range(depth - 1):
        positions = children(game, positions)
        counts.append(len(positions))
    return [*counts, int(game.legal(positions).sum())]


def test_connect_four_has_the_published_move_counts(connect_four):
    assert perft(connect_four, 9) == [7, 49, 343, 2401, 16807, 117649, 823536, 5673234, 39394572]


def test_tictactoe_has_the_published_numbers_of_positions_and_games(tictactoe):
    layers = [tictactoe.start()]
    while len(layers[-1]):
        layers.append(children(tictactoe, layers[-1]))
    everything = np.concatenate(layers)
    assert everything["over"].sum() == 255_168
    assert len(set(map(bytes, everything["board"]))) == 5_478
    assert len(set(map(bytes, everything["board"][~everything["over"]]))) == 4_520


@pytest.mark.parametrize("name", ["tictactoe", "connect_four"])
def test_environment_agrees_with_pettingzoos_own_over_1000_games(name):
    ours, theirs = pettingzoo.make("aec", f"plylens/{name}-v1"), pettingzoo.make("aec", f"classic/{name}-v3")
    rng = np.random.default_rng(0)
    for _ in range(1000):
        ours.reset()
        theirs.reset()
        for agent in ours.agent_iter():
            assert ours.possible_agents.index(agent) == theirs.possible_agents.index(theirs.agent_selection)
            (seen, *outcome, _), (expected, *expected_outcome, _) = ours.last(), theirs.last()
            assert outcome == expected_outcome
            assert np.array_equal(np.moveaxis(seen["observation"][:2], 0, -1), expected["observation"])
            move = None
            if not outcome[1]:
                assert np.array_equal(seen["action_mask"], expected["action_mask"])
                move = rng.choice(seen["action_mask"].nonzero()[0])
            ours.step(move)
            theirs.step(move)
        assert not theirs.agents


def test_connect_four_counts_cells_from_the_bottom_left(connect_four):
    assert plylens.position_text(connect_four, connect_four.position("1127")).splitlines()[-3:] == [
        "2 O . . . . . .",
        "1 X X . . . . O",
        "X to move",
    ]


def remove(game, position, *names):
    return game.remove(position, np.isin(game.rules.pieces.names, names)[None])


def test_a_removed_mark_leaves_a_playable_cell_and_the_same_mover(tictactoe):
    position = remove(tictactoe, tictactoe.position("a1 b2 c3"), "a1")
    assert tictactoe.legal(position)[0].tolist() == [1, 1, 1, 1, 0, 1, 1, 1, 0]
    assert position["player"] == 1


def test_a_removed_stone_keeps_its_place_but_counts_for_nobody(connect_four):
    position = remove(connect_four, connect_four.position("112233"), "b1")
    assert connect_four.observe(position)[0, :, 5, 1].tolist() == [0, 0, 1]
    assert not connect_four.step(position, [3])["over"]
    assert connect_four.owners(connect_four.step(position, [1]))[0, 3:, 1].tolist() == [0, 1, plylens.NOBODY]


@pytest.mark.parametrize("move", [4, -1, 9])
def test_an_illegal_move_is_refused_and_changes_nothing(tictactoe, move):
    position = tictactoe.position("b2")
    with pytest.raises(PlylensError, match="illegal"):
        tictactoe.step(position, [move])
    assert position == tictactoe.position("b2")


def test_random_numbers_are_uniform_and_the_same_compiled_or_not(tictactoe):
    from plylens.envs.chance import streams

    def roll(rngs, out):
        for index in range(len(out)):
            out[index] = plylens.randint(rngs[0], 6)

    plain, compiled = np.zeros((2, 36_000), np.int64)
    roll(streams(1, 1), plain)
    tictactoe.kernel(roll)(streams(1, 1), compiled)
    assert np.array_equal(plain, compiled)
    pairs = np.bincount(6 * plain[::2] + plain[1::2])
    assert ((pairs - 500) ** 2 / 500).sum() < 66.6  # chi-squared, 35 degrees of freedom, p = 0.001
