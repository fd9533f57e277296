"""Saved games."""

import json

import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QMessageBox

from tests.gui.driver import answer, choose_file


def test_a_saved_game_comes_back_with_its_dice_and_variations(app, tmp_path, monkeypatch):
    app.start("pig", seed=3)
    for move in ("roll", "roll", "roll"):
        app.click(move)
    app.command("Undo")
    app.settle()
    app.click("hold")
    app.command("Back one move")
    text, path = app.session.view.text, tmp_path / "é game.plylens"
    choose_file(monkeypatch, path)
    answer(QMessageBox.Save)
    app.command("Rematch")
    app.settle()
    assert app.session.node.children == []
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").replace(b"roll", b"Roll"))
    app.command("Open…")
    app.settle()
    assert app.session.view.text == text and [node.ply.move for node in app.session.node.children] == [
        "hold",
        "roll",
    ]
    assert not app.window.isWindowModified()


def test_marks_come_back_and_a_damaged_one_is_dropped_alone(app, tmp_path, monkeypatch):
    def reopen():
        app.command("Open…")
        app.settle()
        return [node.mark for node in app.session.node.line()[1:]]

    app.open("tictactoe", "b2 b1 b3 a1 c3 c1")
    app.command("Review")
    app.settle("review")
    marks = [node.mark for node in app.session.node.line()[1:]]
    app.click("a1")  # the marked line becomes a variation
    choose_file(monkeypatch, path := tmp_path / "game.plylens")
    app.command("Save")
    reopen()
    app.session.go(app.session.node.parent.children[1])
    assert [node.mark for node in app.session.node.line()[1:]] == marks and not app.session.message

    app.session.save(path)
    record = json.loads(path.read_text())
    sound = record["marks"][1]
    better, refutation = sound["variations"]
    damages = [{key: value} for key in sound for value in ({"a": 1}, [None])] + [
        {"grade": "<b>brilliant"},
        {"value": float("nan")},
        {"accuracy": 1e9},
        {"number": -1},
        {"move": "c3"},
        {"variations": []},
        {"variations": [better | {"moves": "b2"}, refutation]},
        {"variations": [better, refutation | {"moves": "z9"}]},
    ]
    for damage in damages:
        record["marks"][1] = sound | damage
        path.write_text(json.dumps(record))
        assert reopen() == [marks[0], None, *marks[2:]] and "damaged" in app.session.message, damage
    path.write_text(json.dumps(record | {"marks": "none"}))
    assert reopen() == [None] * 6

    record["marks"][1] = sound | {"reason": "<b>mine</b>"}
    path.write_text(json.dumps(record))
    reopen()
    panel = app.show_tab(4, "accuracy")
    assert panel.reason.text() == "<b>mine</b>" and panel.reason.textFormat() == Qt.PlainText


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Upgrade"),
        ({"lines": ["a1 a1"]}, "Move 2: a1 is illegal"),
        ({"version": 7}, "version 7"),
        ({"seats": 3}, "not a saved game"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_file_gets_a_message_and_the_game_stays(app, tmp_path, monkeypatch, change, message):
    app.start("tictactoe")
    app.click("b2")
    app.session.save(path := tmp_path / "game.plylens")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    choose_file(monkeypatch, path)
    app.command("Open…")
    app.settle()
    assert message in app.window.message.text()
    app.click("a1")
    assert app.session.node.moves == ("b2", "a1")


@pytest.mark.parametrize(
    ("game", "seat"), [("{}", "person"), ("tictactoe", "{}"), ("tictactoe", "pretrained:network={}")]
)
def test_a_file_runs_code_only_with_the_users_consent(app, tmp_path, monkeypatch, game, seat):
    (code := tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    record = {
        "format": 1,
        "game": game.format(code),
        "seats": [seat.format(code)],
        "seed": 0,
        "version": 1,
        "lines": [""],
        "shown": 0,
    }
    (path := tmp_path / "game.plylens").write_text(json.dumps(record))
    choose_file(monkeypatch, path)
    for button in (QMessageBox.Cancel, QMessageBox.Open):
        answer(button, asked := [])
        app.command("Open…")
        app.settle()
        assert str(code) in asked[0] and (tmp_path / "ran").exists() == (button == QMessageBox.Open)


@pytest.mark.parametrize("command", ["Save as…", "Export a picture…", "Export a review…"])
def test_the_window_replaces_no_file_of_another_type(app, tmp_path, monkeypatch, command):
    app.start("tictactoe")
    app.click("b2")
    (thesis := tmp_path / "thesis.docx").write_text("years of work")
    (link := tmp_path / "link.html").symlink_to(thesis)
    choose_file(monkeypatch, link)
    app.command(command)
    app.settle("save_review")
    assert "is not replaced" in app.window.message.text()
    assert link.is_symlink() and thesis.read_text() == "years of work"
