import itertools
from pathlib import Path

import numpy as np
import pettingzoo
import pyspiel
import pytest

import plylens
from benchmarks.pig import Optimal
from plylens import PlylensError
from plylens.envs.chance import streams
from tests.training.actors import actor_of, searched_samples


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


def test_othello_has_the_published_move_counts():
    assert perft(plylens.load_game("othello"), 9) == [4, 12, 56, 244, 1396, 8200, 55092, 390216, 3005288]


def test_othello_agrees_with_openspiels_over_1000_games_with_passes_and_draws():
    game, rng = plylens.load_game("othello"), np.random.default_rng(0)
    states, positions = (
        [pyspiel.load_game("othello").new_initial_state() for _ in range(1000)],
        game.start(1000),
    )
    passes = 0
    while (rows := np.flatnonzero(~positions["over"])).size:
        live, legal, moves = [states[row] for row in rows], game.legal(positions[rows]), []
        assert positions["player"][rows].tolist() == [state.current_player() for state in live]
        expected = np.reshape([state.observation_tensor() for state in live], (-1, 3, 8, 8))
        seen = game.observe(positions[rows])
        assert np.array_equal(seen[:, :2], expected[:, 1:])
        assert np.array_equal(seen[:, 3].reshape(-1, 64), legal[:, :64])
        assert np.array_equal(seen[:, 4], game.observe(positions[rows], 1 - positions["player"][rows])[:, 3])
        for state, mask in zip(live, legal, strict=True):
            assert mask.nonzero()[0].tolist() == state.legal_actions()
            moves.append(rng.choice(state.legal_actions()))
            state.apply_action(moves[-1])
        positions[rows], passes = game.step(positions[rows], moves), passes + moves.count(64)
    assert all(state.is_terminal() for state in states)
    assert positions["returns"].tolist() == [state.returns() for state in states]
    assert passes > 100 and (positions["returns"] == 0).any()


class Transcript(plylens.Agent):
    name = "transcript"

    def __init__(self, game, moves):
        self.game, self.moves = game, np.array(moves)

    def act(self, positions, rng=None):
        return self.moves[positions["ply"]]


def random_othello_game(game, wanted):
    rng = np.random.default_rng(0)
    while True:
        position, moves = game.start(), []
        while not position["over"][0]:
            moves.append(rng.choice(game.legal(position)[0].nonzero()[0]))
            position = game.step(position, moves[-1:])
        if wanted(position, moves):
            return position, moves


def test_an_othello_game_that_ends_32_all_is_a_draw_in_the_arena_and_in_self_play():
    game = plylens.load_game("othello")
    end, moves = random_othello_game(
        game, lambda end, _: np.bitwise_count(end["discs"]).tolist() == [[32, 32]]
    )
    assert end["returns"].tolist() == [[0, 0]]
    assert plylens.match(game, Transcript(game, moves), Transcript(game, moves), games=2).draws == 2
    actor = actor_of(game, 1)
    actor.positions = game.position(" ".join(game.notation.names[move] for move in moves[:-1]))
    assert searched_samples(actor, 1, value=1.0).value.tolist() == [[0, 0]]


def test_after_a_forced_pass_the_same_player_moves_again_and_a_transcript_may_omit_it():
    game = plylens.load_game("othello")
    end, moves = random_othello_game(game, lambda _, moves: 64 in moves)
    names, passed = [game.notation.names[move] for move in moves], moves.index(64)
    before, after = (game.position(" ".join(names[:plies])) for plies in (passed - 1, passed + 1))
    assert before["player"] == after["player"]
    assert game.position("".join(names).replace("pass", "").upper()) == end


@pytest.mark.parametrize("size", [4, 6])
def test_small_othello_boards_turn_what_a_walk_over_the_cells_turns(size):
    def turned(grid, row, column, player):
        cells = []
        for down, across in set(itertools.product((-1, 0, 1), repeat=2)) - {(0, 0)}:
            ray = [(row + n * down, column + n * across) for n in range(1, size)]
            run = list(itertools.takewhile(lambda cell: grid.get(cell) == 1 - player, ray))
            cells += run if len(run) < len(ray) and grid.get(ray[len(run)]) == player else []
        return cells if grid[row, column] == plylens.EMPTY else []

    game = plylens.load_game("othello", size=size)
    for position in game.wander(game.start(100), np.arange(100) % size**2, 0)[:, None]:
        grid, player = dict(np.ndenumerate(game.owners(position)[0])), position["player"][0]
        for move, cell in enumerate(grid):
            flips = turned(grid, *cell, player)
            assert game.legal(position)[0, move] == bool(flips)
            if flips:
                after = game.owners(game.step(position, [move]))[0]
                assert dict(np.ndenumerate(after)) == grid | dict.fromkeys([cell, *flips], player)


def test_kuhn_poker_pays_what_openspiels_pays_in_every_deal_and_line():
    game, lines = plylens.load_game("kuhn_poker"), [(0, 0), (1, 0), (1, 1), (0, 1, 0), (0, 1, 1)]
    for cards, line in itertools.product(itertools.permutations(range(3), 2), lines):
        state, position = pyspiel.load_game("kuhn_poker").new_initial_state(), game.start()
        position["cards"] = cards
        for action in (*cards, *line):
            state.apply_action(action)
        for move in line:
            position = game.step(position, [move])
        assert (position["over"][0], position["returns"][0].tolist()) == (True, state.returns())
    deals = np.unique(game.start(6000, 0)["cards"], axis=0, return_counts=True)[1]
    assert deals == pytest.approx([1000] * 6, abs=100)


def test_optimal_pig_wins_as_often_as_published_when_it_starts():
    game, rng = plylens.load_game("pig"), np.random.default_rng(0)
    optimal, positions, results = Optimal(game), game.start(40_000), []
    assert optimal.wins[0, 0, 0] == pytest.approx(0.5306, abs=1e-4)  # Neller and Presser, 2004
    while len(positions):
        positions = game.step(positions, optimal.act(positions), rng)
        results += positions["returns"][positions["over"], 0].tolist()
        positions = positions[~positions["over"]]
    assert np.mean(np.array(results) > 0) == pytest.approx(0.5306, abs=0.0075)


def test_hex_agrees_with_openspiels_and_names_its_features():
    game, rng = plylens.load_game(Path(__file__).parents[2] / "examples" / "hex.py"), np.random.default_rng(0)
    for _ in range(50):
        state, position = pyspiel.load_game("hex", {"board_size": 7}).new_initial_state(), game.start()
        while not state.is_terminal():
            move = rng.choice(state.legal_actions())
            state.apply_action(move)
            position = game.step(position, [move])
        assert position["returns"][0].tolist() == state.returns()
    features = game.features(game.position("d4 a1 d3 b1 e2 g7"))
    assert features == {"own reach": 3, "opponent's reach": 2, "holds the centre": 1}


def test_connect_four_counts_cells_from_the_bottom_left(connect_four):
    assert plylens.position_text(connect_four, connect_four.position("1127")).splitlines()[-4:] == [
        "2 O . . . . . .",
        "1 X X . . . . O",
        "  1 2 3 4 5 6 7",
        "Red (X) to move",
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
    def roll(rngs, out):
        for index in range(len(out)):
            out[index] = plylens.randint(rngs[0], 6)

    plain, compiled = np.zeros((2, 36_000), np.int64)
    roll(streams(1, 1), plain)
    tictactoe.kernel(roll)(streams(1, 1), compiled)
    assert np.array_equal(plain, compiled)
    pairs = np.bincount(6 * plain[::2] + plain[1::2])
    assert ((pairs - 500) ** 2 / 500).sum() < 66.6  # chi-squared, 35 degrees of freedom, p = 0.001


def test_a_move_after_the_end_is_refused_and_costs_nothing(tictactoe):
    after, illegal = tictactoe.step_or_forfeit(tictactoe.position("a1 a2 b1 b2 c1"), [8])
    assert illegal.all() and after["returns"].tolist() == [[1, -1]]


@pytest.mark.parametrize(
    "slip",
    [
        lambda game, p: p[0],
        lambda game, p: "a1 b2",
        lambda game, p: game.observe(p),
        lambda game, p: plylens.load_game("pig").start(),
    ],
    ids=["record", "moves", "observation", "another game"],
)
def test_anything_but_a_batch_of_its_own_positions_is_refused(tictactoe, slip):
    wrong = slip(tictactoe, tictactoe.position("a1 b2"))
    for call in (tictactoe.legal, tictactoe.observe, plylens.load_agent(tictactoe, "hard").act):
        with pytest.raises(PlylensError, match=r"game\.position\(moves\)"):
            call(wrong)
