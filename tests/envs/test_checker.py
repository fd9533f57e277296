"""Broken games, each made by one edit to a sound one's file."""

from pathlib import Path

import pytest

import plylens
from plylens import PlylensError

GAMES = Path(plylens.__file__).parent / "envs" / "games"


@pytest.fixture
def broken(tmp_path):
    def write(name, *edits):
        source = (GAMES / f"{name}.py").read_text()
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        (tmp_path / "mine.py").write_text(source)
        return tmp_path / "mine.py"

    return write


NO_SYMMETRIES = "symmetries=[", "symmetries=[] and ["  # or their check would speak first
FAULTS = {
    "taken cells stay legal": (
        "tictactoe",
        ("= s.board[cell] == 0", "= True"),
        "Wrong mask: .. is legal again",
        3,
    ),
    "a full board is no draw": (
        "tictactoe",
        ("    s.over = s.board.all()\n", ""),
        "Wrong mask: no move is legal",
        None,
    ),
    "moves are not mirrored": (
        "connect_four",
        ("Symmetry(mirror, mirror)", "Symmetry(mirror, lambda moves: moves)"),
        "Wrong symmetry.*observation",
        1,
    ),
    "gravity is mirrored": (
        "connect_four",
        ("array[..., ::-1]", "np.flip(array, -min(2, array.ndim))"),
        "Wrong symmetry",
        1,
    ),
    "one diagonal does not win": ("tictactoe", (", (2, 4, 6))", ")"), "Wrong symmetry.*s.returns", 5),
    "the opponent's card shows": (
        "kuhn_poker",
        ("out[s.cards[player]] = 1", "out[s.cards[1 - player]] = 1"),
        "Hidden information leaks.*observation",
        0,
    ),
    "resample keeps the truth": (
        "kuhn_poker",
        ("= (s.cards[player] + 1 + randint(rng, 2)) % 3", "= (s.cards[1 - player] + 1) % 3"),
        "still depends on what was hidden",
        0,
    ),
    "resample is missing": (
        "kuhn_poker",
        ("        resample=resample,\n", ""),
        "Undeclared hidden information",
        None,
    ),
    "an index is out of range": (
        "tictactoe",
        ("s.board[cell] = s.player + 1", "s.board[cell + (s.ply == 2)] = s.player + 1", *NO_SYMMETRIES),
        r"Index out of range.*mine.py, line \d+: s.board\[cell \+",
        3,
    ),
    "it never ends": (
        "pig",
        ("win(s, s.player)", "pass", "10 * target * players", "50"),
        "No end.*max_moves=50",
        None,
    ),
    "dice come from a counter": (
        "pig",
        ("randint(rng, 6)", "next(ROLLS) % 6", "ROLL, HOLD =", "ROLLS = iter(range(10**9))\nROLL, HOLD ="),
        "Not deterministic",
        None,
    ),
    "the stakes are too high": (
        "kuhn_poker",
        ("max_return=2", "max_return=1"),
        "Wrong returns.*max_return=1",
        2,
    ),
    "a stake is paid back on top of a win": (
        "tictactoe",
        (
            "    for a, b, c in",
            "    s.returns[0] = -0.5 * (s.ply == 0)\n    for a, b, c in",
        ),
        "changes by 1.5.*max_return=1",
        None,
    ),
    "a third player moves": (
        "tictactoe",
        ("    next_player(s)", "    s.player += 1", *NO_SYMMETRIES),
        "Wrong player",
        2,
    ),
    "observing changes the game": (
        "kuhn_poker",
        ("    out[s.cards[player]] = 1", "    s.history[2] += 1"),
        "Side effect.*s.history",
        0,
    ),
    "a narrow integer overflows": (
        "kuhn_poker",
        ("out[s.cards[player]] = 1", "out[s.cards[player]] = s.cards[player] * 100"),
        "Plain and compiled rules differ",
        0,
    ),
    "a rare position crashes": (
        "tictactoe",
        (
            "    next_player(s)",
            "    s.board[9 * (s.ply == 2 and s.board[0] == s.board[8] == s.board[5] - 1 == 1)] += 0\n"
            "    next_player(s)",
            *NO_SYMMETRIES,
        ),
        "Index out of range",
        3,
    ),
    "a board target is said to have no layout": (
        "othello",
        ('board.shape, "board"', "board.shape", "size: int = 8", "size: int = 4"),
        "Wrong symmetry.*player 0's target ownership",
        None,
    ),
    "a target is infinite": (
        "othello",
        ("/ cells", "+ np.inf", "size: int = 8", "size: int = 4"),
        "Wrong target: player 0's target score",
        None,
    ),
    "a target is written out of range": (
        "othello",
        ("out[0] = (", "out[1] = (", "size: int = 8", "size: int = 4"),
        r"Index out of range.*mine.py, line \d+: out\[1\]",
        None,
    ),
    "remove does nothing": ("tictactoe", ("    s.board[cell] = 0", "    pass"), "Wrong pieces", None),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_game_is_caught_with_its_cause_and_shortest_line(broken, fault):
    name, edits, cause, plies = FAULTS[fault]
    with pytest.raises(PlylensError, match=cause) as caught:
        plylens.check_game(broken(name, *edits), positions=150)
    _, line = str(caught.value).splitlines()
    moves = line.rpartition(": ")[2]
    assert plies is None or plies == (0 if moves.startswith("-") else len(moves.split()))


def test_code_that_numba_cannot_compile_is_pointed_at_and_runs_plain(broken, cli):
    path = broken(
        "tictactoe",
        "    s.over = s.board.all()",
        "    s.over = Counter(s.board)[0] == 0",
        "import numpy",
        "from collections import Counter\nimport numpy",
    )
    line = 1 + path.read_text().splitlines().index("    s.over = Counter(s.board)[0] == 0")
    for command in (("check", path, "--positions", 10), ("match", path, "random", "random")):
        status, _, errors = cli(*command)
        assert (status, len(errors.splitlines())) == (2, 3)
        assert f"mine.py, line {line}: s.over = Counter" in errors and "compile=False" in errors
    assert cli("match", f"{path}:compile=false", "random", "random", "--games", 2)[0] == 0


def test_a_bad_index_in_compiled_rules_is_an_error_and_not_a_corruption(broken):
    game = plylens.load_game(broken("tictactoe", "s.board[cell] = s.player + 1", "s.board[cell + 30] = 1"))
    with pytest.raises(PlylensError, match="out of bounds"):
        game.step(game.start(3), [0, 0, 0])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("def legal(", "def legal((", r"SyntaxError.*mine.py, line \d+"),
        ("LINES = (", "LINES = nothing, (", r"NameError.*mine.py, line 7"),
        ("def rules(", "def game(", "must define a function rules"),
        ("return Rules(", "return dict(", "must return plylens.Rules, not dict"),
        ('{"board":', '{"size":', "attribute 'size'"),
        ('{"board":', '{"player":', "already has the field 'player'"),
        ("(np.int8, 9)", "list", "needs a NumPy type"),
        ("def rules()", "def rules(size)", "needs the option size"),
        ("observation=(2, 3, 3)", "observation=18", "observation must be a shape"),
        ("moves=board.names", "moves=['a', 'A']", "2 moves are named 'a'"),
        ("moves=board.names", "moves=['a 1']", "without spaces"),
        ("def observe(s: State, player: int,", "def observe(s: State,", r"observe\(s, player, out\)"),
    ],
)
def test_a_malformed_file_is_refused_when_it_is_loaded(broken, old, new, cause):
    with pytest.raises(PlylensError, match=cause):
        plylens.load_game(broken("tictactoe", old, new))


def test_the_command_reports_an_error_in_rules_in_one_line(broken, cli):
    status, _, errors = cli("check", broken("tictactoe", "legal=legal", "legall=legal"))
    assert (status, errors.count("\n")) == (2, 1)
    assert "legall" in errors and "mine.py, line" in errors
