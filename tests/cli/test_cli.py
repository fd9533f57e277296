import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plylens
from plylens.specs import parse_spec


@pytest.fixture(scope="module")
def run_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "café run"
    plylens.train("tictactoe", folder, iterations=1, games=8)
    return folder


def objects(result):
    status, output, errors = result
    assert (status, errors) == (0, "")
    return [json.loads(line) for line in output.splitlines()]


def test_games_lists_each_game(cli):
    assert {"tictactoe": 9, "connect_four": 7}.items() <= {
        g["name"]: g["moves"] for g in objects(cli("games", "--json"))
    }.items()


def test_train_leaves_an_agent_that_the_other_commands_take(cli, tmp_path):
    objects(cli("train", "tictactoe", "--out", tmp_path, "--seconds", 0.1, "--games", 8, "--json"))
    (result,) = objects(cli("match", "tictactoe", tmp_path, "random", "--games", 6, "--json"))
    assert result["wins"] + result["draws"] + result["losses"] == 6
    assert result["interval"][0] <= result["score"] <= result["interval"][1]


@pytest.mark.parametrize("agent", ["hard", "optimal", "minimax:depth=2", "uct:simulations=200", "{run}"])
def test_analyze_finds_a_win_in_one(cli, run_folder, agent):
    (result,) = objects(
        cli("analyze", "tictactoe", agent.format(run=run_folder), "--moves", "A1,a2 b1 B2", "--json")
    )
    assert result["move"] == "c1"
    assert result["policy"].keys() == {"c1", "c2", "a3", "b3", "c3"}
    assert sum(result["policy"].values()) == pytest.approx(1)
    assert result["value"] is None if agent == "hard" else result["value"] > 0.8


def test_explain_gives_one_line_and_one_picture_a_position(cli, tmp_path):
    (tmp_path / "lines.txt").write_bytes(b"\xef\xbb\xbf# openings\r\n-\r\n\r\n 1 7 2 7 3 6 \r\n,,\r\n")
    command = (
        "explain",
        "connect_four",
        "hard",
        "--positions",
        tmp_path / "lines.txt",
        "--image",
        tmp_path / "why.png",
    )
    start, win = objects(cli(*command, "--json"))
    assert (start["relevance"], win["move"]) == ({}, "4")
    assert [win["relevance"][cell] for cell in ("a1", "b1", "c1")] == pytest.approx([1 / 3] * 3)
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["why-1.png", "why-2.png"]


def test_explain_and_review_write_json_and_a_page(cli, tmp_path):
    line, page = ("--moves", "172736", "--json"), tmp_path / "new" / "page.html"
    (found,) = objects(
        cli("explain", "connect_four", "hard", *line, "--method", "sufficient", "--html", page)
    )
    assert found["pieces"] == ["a1", "b1", "c1"] and "a1, b1 and c1 alone" in page.read_text()
    (review,) = objects(cli("review", "connect_four", "minimax:depth=2", *line, "--html", page))
    assert (
        review["mistakes"] == [6]
        and review["moves"][5]["best"] == "4"
        and "Better was column 4" in page.read_text()
    )


def test_match_says_when_it_chose_random_openings(cli, run_folder):
    alone = f"{run_folder}:simulations=0"
    assert "2 random plies" in cli("match", "tictactoe", alone, alone)[1]
    assert "random plies" not in cli("match", "tictactoe", alone, "hard")[1]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("analyze tictacto hard", "Unknown game 'tictacto'. Did you mean tictactoe?"),
        ("analyze tictactoe:size=4 hard", "Unknown tictactoe option 'size'"),
        ("analyze tictactoe hardd", "Unknown agent 'hardd'. Did you mean hard?"),
        ("analyze tictactoe uct:sims=5", "Unknown uct option 'sims'"),
        ("analyze tictactoe uct:simulations=0", "simulations must be a whole number from 1"),
        ("analyze tictactoe uct:simulations=99999999999", "simulations must be a whole number from 1"),
        ("analyze tictactoe minimax:depth=deep", "depth must be a whole number"),
        ("analyze tictactoe hard --moves b2,b2", "Move 2: b2 is illegal here"),
        ("analyze tictactoe hard --moves d4", "'d4' is not a move"),
        ("analyze connect_four hard --moves 1111111", "Move 7: 1 is illegal here"),
        ("analyze connect_four hard --moves 1212121", "The game is over"),
        ("explain connect_four hard --moves 1212121", "The game is over"),
        (
            "analyze connect_four hard --moves 12121212",
            "Move 8: 2 cannot be played, because the game is over",
        ),
        ("explain tictactoe hard --moves b2 --move b2", "b2 is illegal here"),
        ("analyze connect_four {run}", "trained for tictactoe, not connect_four"),
        ("analyze tictactoe {run}/..", "holds no agent"),
        ("analyze tictactoe hard --positions {run}/none.txt", "none.txt: No such file"),
        ("analyze tictactoe hard --positions {run}/run.json", "run.json, line 1:"),
        ("analyze tictactoe hard --positions {run}/agent.safetensors", "not UTF-8"),
        ("match tictactoe hard hard --games 0", "games must be a whole number"),
        ("match tictactoe hard hard --seed -1", "seed must be a whole number"),
        ("train tictactoe --out {run} --seconds nan", "seconds must be a number"),
        ("train tictactoe --out {run} --seconds 1 --iterations 1", "not both"),
        ("train tictactoe", "--out"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_cause(cli, run_folder, command, cause):
    status, output, errors = cli(*(word.format(run=run_folder) for word in command.split()))
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors


def test_scripted_commands_never_import_torch():
    code = (
        "import sys, plylens.cli; plylens.cli.main(['match', 'tictactoe', 'hard', 'uct']);"
        "sys.exit('torch' in sys.modules)"
    )
    assert (
        "wins"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    )


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from([[""], ["\t"], [" ", ",", " , "]]), st.data())
def test_moves_are_read_however_they_are_typed(tictactoe, gaps, data):
    typed = data.draw(st.lists(st.tuples(st.integers(0, 8), st.booleans(), st.sampled_from(gaps))))
    text = "".join(("abc", "ABC")[upper][cell % 3] + str(cell // 3 + 1) + gap for cell, upper, gap in typed)
    assert tictactoe.notation.parse(text) == [cell for cell, _, _ in typed]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (r"C:\runs\a:simulations=0", (r"C:\runs\a", {"simulations": 0})),
        ("runs/sweep:lr=0.1/best", ("runs/sweep:lr=0.1/best", {})),
        ("go: size = 9,komi=6.5:fast=True", ("go", {"size": 9, "komi": 6.5, "fast": True})),
    ],
)
def test_options_are_told_apart_from_paths(spec, expected):
    assert parse_spec(spec) == expected


def test_training_a_finished_run_says_that_nothing_was_done(cli, tmp_path):
    command = "train", "tictactoe", "--out", tmp_path, "--iterations", 1, "--games", 4
    assert ["already finished" in cli(*command)[1] for _ in range(2)] == [False, True]
