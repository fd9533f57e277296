import json
import pickle
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

import plylens
from plylens import PlylensError
from plylens.agents.contract import spread_evenly
from plylens.explain.concepts.motifs.geometry import board_symmetries
from plylens.explain.concepts.motifs.motif import Cell, History
from plylens.explain.concepts.motifs.shapes import describe
from tests import truth

SIZE, CONTENTS = 5, {"X": "own", "O": "opponent", "_": "empty", "#": "edge"}


def cells(text):
    """Read "X0,1 #1,0" as an own piece to the right of the move, and the edge below it."""
    return frozenset(Cell(*map(int, word[1:].split(",")), CONTENTS[word[0]]) for word in text.split())


def shapes(motifs, avoid=False):
    return {frozenset(motif.cells) for motif in motifs if motif.avoid == avoid}


def legal(s, mask):
    for cell in range(SIZE**2):
        mask[cell] = s.board[cell] == 0


def step(s, cell):
    s.board[cell] = s.player + 1
    s.over = s.ply == SIZE**2 - 3
    plylens.next_player(s)


def observe(s, player, out):
    for cell in range(SIZE**2):
        out[cell] = 0 if s.board[cell] == 0 else 1 if s.board[cell] == player + 1 else 2


def owner(s, row, column):
    return s.board[SIZE * row + column] - 1


def remove(s, cell):
    s.board[cell] = 0


@cache
def filling(*, pieces=True, compile=True):
    """A game that nobody wins, with a flat observation, no `hand_over`, and moves that are only numbers."""
    board = plylens.Board(plylens.cell_names(SIZE, SIZE), owner)

    def mirror(array):
        return array.reshape(SIZE, SIZE)[:, ::-1].ravel()

    rules = plylens.Rules(
        state={"board": (np.int8, SIZE**2)},
        moves=SIZE**2,
        observation=(SIZE**2,),
        legal=legal,
        step=step,
        observe=observe,
        symmetries=[plylens.Symmetry(mirror, mirror)],
        board=board,
        pieces=board.pieces(remove) if pieces else None,
    )
    return plylens.load_game(lambda: rules, compile=compile)


class Planted(plylens.Agent):
    """Plays where `liked` fits, or else where `shunned` does not, mirrored too, and otherwise at random."""

    name = "planted"

    def __init__(self, game, liked, shunned=None):
        self.game, self.liked, self.shunned = game, liked, shunned

    def fits(self, positions, pattern):
        seen = self.game.observe(positions).reshape(-1, SIZE, SIZE)
        seen, codes = np.pad(seen, [(0, 0), (3, 3), (3, 3)], constant_values=3), "_XO#"
        code = {CONTENTS[symbol]: number for number, symbol in enumerate(codes)}
        images = [
            [seen[:, 3 + y :, 3 + flip * x :][:, :SIZE, :SIZE] == code[content] for y, x, content in pattern]
            for flip in (1, -1)
        ]
        return np.all(images, axis=1).any(axis=0).reshape(len(positions), -1)

    def analyze(self, positions, rng=None):
        moves = self.game.legal(positions)
        wishes = [self.fits(positions, self.liked)]
        wishes += [~self.fits(positions, self.shunned)] if self.shunned else []
        for wish in wishes:
            moves = np.where((moves & wish).any(axis=1, keepdims=True), moves & wish, moves)
        return spread_evenly(moves)


LIKED, SHUNNED = cells("X-1,-1 O0,-1 _1,0 #2,0"), cells("O-2,0 O-1,0")


@pytest.fixture(scope="module")
def planted():
    return plylens.find_motifs(filling(), Planted(filling(), LIKED, SHUNNED), positions=5000)


@pytest.fixture(scope="module")
def scripted(tictactoe):
    return plylens.find_motifs(tictactoe, "hard", against="medium")


def test_planted_motifs_are_found_exactly_with_their_empty_cell_and_their_edge(planted):
    assert shapes(planted.motifs) == {LIKED} and shapes(planted.motifs, avoid=True) == {SHUNNED}
    liked, shunned = planted.motifs
    assert liked.precision == 1 and liked.chance < 0.3 and liked.effect == pytest.approx(1 - liked.chance)
    assert shunned.precision > 0.97 and shunned.effect < -0.1


def test_breaking_a_motif_changes_its_move_and_breaking_other_pieces_does_not(planted):
    liked, shunned = (motif.ablation for motif in planted.motifs)
    assert liked.intact > 0.8 and liked.control > 0.8 and liked.broken < 0.15 and liked.ratio > 10
    assert shunned.broken > 3 * max(shunned.intact, shunned.control)


def test_an_uncompiled_game_with_no_pieces_has_motifs_but_no_ablations():
    game = filling(pieces=False, compile=False)
    (motif,) = plylens.find_motifs(game, Planted(game, cells("X-1,-1 O0,-1")), positions=800).motifs
    assert frozenset(motif.cells) == cells("X-1,-1 O0,-1") and motif.ablation is None


def test_examples_replay_and_a_match_names_the_mirrored_cells(planted):
    game, liked = planted.game, planted.motifs[0]
    for example in liked.examples:
        position = game.position(example.moves, example.seed)
        assert Planted(game, LIKED).fits(position, LIKED)[0, game.notation.move(example.move)]
    matches = plylens.match_motifs(game, pickle.loads(pickle.dumps(planted.motifs)), "13 18")
    assert {(each.motif, each.move, each.cell) for each in matches} == {
        (liked, "17", "c4"),
        (liked, "19", "e4"),
    }
    assert {"d3": "own", "d4": "opponent", "c5": "empty"} in [each.cells for each in matches]


def test_wins_and_blocks_form_two_named_families_that_match_their_features(scripted):
    win, block = sorted(scripted.families[:2], key=lambda family: family.name, reverse=True)
    assert (win.name, win.feature, block.name) == ("win", "can win now", "block") and win.f1 > 0.9
    assert {cells("X-2,0 X-1,0"), cells("X-1,0 X1,0"), cells("X-2,-2 X-1,-1")} <= shapes(win.motifs)
    assert win.score.precision > 0.95


def test_every_puzzle_is_solved_by_just_the_moves_that_minimax_allows(tictactoe, scripted):
    puzzles = [puzzle for motif in scripted.motifs for puzzle in scripted.puzzles[motif.number]]
    assert len(puzzles) > 10
    for puzzle in puzzles:
        owners = tictactoe.owners(tictactoe.position(puzzle.moves, puzzle.seed)).ravel()
        best = truth.best_moves("".join("XO."[owner] for owner in owners))
        assert set(puzzle.solutions) == {tictactoe.notation.names[cell] for cell in best}
    for each in scripted.puzzles.values():
        assert [puzzle.difficulty for puzzle in each] == sorted(puzzle.difficulty for puzzle in each)


def test_an_agent_that_only_blocks_lacks_the_wins_of_one_that_takes_them_too(scripted):
    followed = Counter((each.motif.name, each.followed) for each in scripted.comparison.differences)
    assert followed["win", (True, False)] > followed["win", (True, True)]  # some wins are blocks too
    assert followed["block", (True, True)] and not followed["block", (True, False)]
    assert "hard has" in str(scripted) and "motifs that medium lacks" in str(scripted)


class NoDiagonals(torch.nn.Module):
    """Completes and blocks the rows and columns of tic-tac-toe."""

    def forward(self, observations):
        pairs = sum((observations.sum(axis, keepdim=True) == 2).float() for axis in (2, 3))
        return (12 * pairs[:, 0] + 6 * pairs[:, 1]).flatten(1), 0 * pairs[:, :1, 0, 0]


def test_search_overrules_a_network_on_the_diagonals_that_it_does_not_know(tictactoe):
    report = plylens.find_motifs(tictactoe, plylens.NetworkAgent(tictactoe, NoDiagonals()))
    worst = report.blind_spots[0]
    assert all(cell.down and cell.right for cell in worst.motif.cells) and worst.overruled > 0.3
    assert not any(cells("X-2,0 X-1,0") == frozenset(each.motif.cells) for each in report.blind_spots)
    assert cells("X-2,0 X-1,0") in shapes(report.motifs)


def test_an_untrained_network_has_no_motif_and_a_run_shows_when_each_was_learned(tictactoe, tmp_path):
    torch.manual_seed(0)
    fresh, trained = plylens.build_network(tictactoe), plylens.load_agent(tictactoe, "pretrained").network
    blank = plylens.find_motifs(tictactoe, plylens.NetworkAgent(tictactoe, fresh))
    assert blank.motifs == [] and "No motif" in str(blank) and blank.history is None

    fresh = plylens.load_agent(tictactoe, "pretrained").network
    for weights in fresh.parameters():
        weights.data.zero_()
    for name, network in {"": trained, "snapshots/000000": fresh, "snapshots/000007": trained}.items():
        plylens.save_network(tmp_path / name, tictactoe, network)
    report = plylens.find_motifs(tictactoe, tmp_path)
    assert report.history.iterations == (0, 7) and report.motifs
    for motif in report.motifs:
        assert report.history.motifs[motif.number] == pytest.approx((motif.chance, motif.precision))
        assert report.history.learned(motif) == 7
    assert History((0,), {1: (0.0,)}, {}).learned(report.motifs[0]) is None


def test_symmetries_are_read_off_the_games(tictactoe, connect_four):
    assert [each.tolist() for each in board_symmetries(connect_four)] == [[[1, 0], [0, 1]], [[1, 0], [0, -1]]]
    assert len(board_symmetries(tictactoe)) == 8
    turn = plylens.grid_symmetry(3, turns=1)  # alone, it generates the other turns
    assert len(board_symmetries(plylens.load_game(lambda: replace(tictactoe.rules, symmetries=[turn])))) == 4


@pytest.mark.parametrize(
    ("pattern", "tiling", "words"),
    [
        ("#-1,0 #0,1", "square", "in a corner"),
        ("#-2,0 #0,2 _-1,1", "square", "diagonally beside an empty corner"),
        ("#-2,0 #0,2 _1,-1", "square", "near a corner, with room around it"),
        ("O-1,-2 O-1,-1 O-1,1", "square", "beside a line of three of the opponent's"),
        ("O0,0 #1,0", "square", "to take a piece, on the edge"),
        ("X-1,0 O-1,1 X0,1", "hexagonal", "to save a bridge that is entered"),
        ("X-1,0 O-1,1 X0,1", "square", "near two of its own and one of the opponent's"),
    ],
)
def test_a_shape_is_described_by_its_geometry(pattern, tiling, words):
    assert describe(sorted(cells(pattern)), tiling) == words


def test_the_json_and_the_page_hold_each_motif_and_names_stay_text(scripted, tmp_path):
    data = json.loads(json.dumps(scripted.to_dict(), allow_nan=False))
    first = data["motifs"][0]
    assert first["cells"] == [list(cell) for cell in scripted.motifs[0].cells]
    assert first["support"] > 0 and first["precision"] > first["effect"] > 0
    copy = pickle.loads(pickle.dumps(scripted))
    copy.title = "<script>"
    copy.save(tmp_path / "motifs.html")
    page = (tmp_path / "motifs.html").read_text()
    assert page.count("<svg") >= len(scripted.motifs) and "Solution" in page and "<script>" not in page


def test_the_concepts_command_leads_with_the_motifs(cli, tmp_path):
    arguments = "--layer", "blocks.1", "--k", 2, "--positions", 2000, "--against", "random", "--out", tmp_path
    status, output, _ = cli("concepts", "tictactoe", "pretrained", *arguments)
    assert status == 0 and output.index("Win: it plays") < output.index("random lacks") < output.index(
        "Concept 1"
    )
    page, data = (tmp_path / "report.html").read_text(), json.loads((tmp_path / "concepts.json").read_text())
    assert page.index("Win: it plays") < page.index("Why this layer")
    assert {"win", "block"} <= {motif["name"] for motif in data["motifs"]}
    assert data["comparison"]["agents"] == ["pretrained", "random"]


def test_bad_input_is_named(tictactoe, scripted):
    with pytest.raises(PlylensError, match="positions must be a whole number"):
        plylens.find_motifs(tictactoe, "hard", positions=3)
    with pytest.raises(PlylensError, match="Unknown agent 'hrad'"):
        plylens.find_motifs(tictactoe, "hard", against="hrad")
    with pytest.raises(PlylensError, match="one position, not 2"):
        scripted.match(tictactoe.start(2))
    assert scripted.match("a1 a2 b1 b2 c1") == []  # the game is over
