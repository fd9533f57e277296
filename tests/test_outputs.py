"""Saving a result destroys nothing else."""

import csv
import os
import shutil
import stat
from dataclasses import replace

import numpy as np
import pytest

import plylens
from plylens import PlylensError
from plylens.files import write_atomically
from plylens.gui.records import Setup
from plylens.gui.saved_games import SavedGame, write_game
from plylens.sheets import Sheet
from tests.test_formats import CONCEPTS, KEPT

WORK = "years of work"
FOLDER = "report.html", "concepts.json", "held_out.csv", "finder.safetensors", "datasets.npz"
TABLE = Sheet(["x"], ["a"], np.ones((1, 1)))


@pytest.fixture(scope="module")
def report(tictactoe):
    return plylens.find_concepts(tictactoe, KEPT / "agent_1", positions=100, k=3, device="cpu")


@pytest.fixture(
    scope="module",
    params=[
        "why.png",
        "why.svg",
        "why.html",
        "review.html",
        "all.html",
        "a.csv",
        "a.npz",
        "finder",
        "a.plylens",
    ],
)
def writer(request, tictactoe, report):
    """A fitting name, and a function that saves to a path."""
    why = plylens.explain_move(tictactoe, "hard", "a1 b1 a2")
    return request.param, {
        "review.html": lambda path: plylens.review_game(tictactoe, "optimal", "b2").save(path),
        "all.html": lambda path: plylens.save_explanations(path, [why]),
        "a.csv": TABLE.save,
        "a.npz": report.export,
        "finder": report.finder.save,
        "a.plylens": lambda path: write_game(path, SavedGame(Setup("pig", ("person",)), 1)),
    }.get(request.param, why.save)


def test_a_file_of_another_type_is_kept_also_behind_a_link(writer, tmp_path):
    name, save = writer
    (thesis := tmp_path / "thesis.docx").write_text(WORK)
    (tmp_path / name).symlink_to(thesis)
    for path in (thesis, tmp_path / name):
        with pytest.raises(PlylensError, match=r"thesis\.docx"):
            save(path)
    assert thesis.read_text() == WORK


def test_an_output_under_any_name_is_replaced_through_a_link_and_keeps_its_permissions(writer, tmp_path):
    name, save = writer
    (link := tmp_path / name).symlink_to(target := tmp_path / "new" / "result.v2")
    save(link)
    target.chmod(0o600)
    first = target.stat()
    save(link)
    assert link.is_symlink() and target.stat().st_ino != first.st_ino
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@pytest.mark.parametrize("save", [TABLE.save, lambda path: write_atomically(path, b"x,1\r\n")])
def test_a_pipe_is_written_into(tmp_path, save):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save(pipe)
        assert reader.read().endswith(b"x,1\r\n") and pipe.is_fifo()


def test_a_finder_does_not_replace_an_agents_weights(report, tmp_path):
    weights = shutil.copy(KEPT / "agent_1" / "agent.safetensors", tmp_path)
    with pytest.raises(PlylensError, match="not a concept finder"):
        report.finder.save(weights)


@pytest.mark.parametrize("name", FOLDER[:4])
def test_a_report_touches_nothing_in_a_folder_that_has_someone_elses_file(report, tmp_path, name):
    (tmp_path / name).write_text(WORK)
    with pytest.raises(PlylensError, match=f"{name} is not .* that plylens wrote"):
        report.save(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: WORK}


def test_a_stored_report_is_replaced_again_and_again(cli, tmp_path):
    folder = shutil.copytree(CONCEPTS, tmp_path / "concepts")
    command = "concepts", "tictactoe", KEPT / "agent_1", "--positions", 100, "--k", 2, "--out", folder
    assert [cli(*command)[0] for _ in range(2)] == [0, 0]
    with np.load(folder / "datasets.npz") as datasets:
        assert len(datasets) == 2


def test_held_out_move_lists_are_no_formulas_and_can_be_played(tictactoe, tmp_path):
    rules = replace(tictactoe.rules, moves=[f"{sign}{digit}" for sign in "+-=" for digit in "abc"])
    game = plylens.load_game(lambda: rules)
    agent = plylens.NetworkAgent(game, plylens.load_agent(tictactoe, KEPT / "agent_1").network, 0)
    report = plylens.find_concepts(game, agent, positions=100, k=2)
    report.save(tmp_path)
    rows = list(csv.DictReader((tmp_path / "held_out.csv").read_text().splitlines()))
    assert {row["moves"][0] for row in rows} == {"'"}
    assert [game.position(row["moves"])["ply"] for row in rows] == [int(row["moves played"]) for row in rows]


@pytest.mark.parametrize(
    ("command", "name", "work"),
    [
        ("explain tictactoe hard --html my_game.py", "my_game.py", "explain_moves"),
        ("explain tictactoe hard --image notes.txt", "notes.txt", "explain_moves"),
        ("explain tictactoe hard --positions two --image why.png", "why-2.png/inside", "explain_moves"),
        ("explain tictactoe hard --html notes/why.html", "notes", "explain_moves"),
        ("review tictactoe hard --moves b2 --html my_game.py", "my_game.py", "review_game"),
        ("encode Power.log --out thesis.docx", "thesis.docx", "encode_replays"),
        ("concepts tictactoe pretrained --out notes", "notes", "find_concepts"),
        *(("concepts tictactoe pretrained --out .", name, "find_concepts") for name in FOLDER),
    ],
)
def test_a_command_refuses_before_it_does_the_work(cli, tmp_path, monkeypatch, command, name, work):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plylens, work, lambda *_, **__: pytest.fail("The work began."))
    (tmp_path / "two").write_text("-\nb2")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(WORK)
    status, _, errors = cli(*command.split())
    assert status == 2 and name.partition("/")[0] in errors and (tmp_path / name).read_text() == WORK
