"""Starting and stopping the app, and users' own code in its worker."""

import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from PyQt5.QtCore import QSettings, QTimer
from PyQt5.QtWidgets import QApplication, QMessageBox

import plylens
from plylens.explain.moves.methods.registry import METHODS
from plylens.gui.records import PERSON, Setup, UserObjects
from plylens.gui.saved_games import SavedGame
from plylens.gui.widgets.window import Window
from plylens.gui.worker import client as workers
from plylens.gui.worker.client import Worker
from tests.explain.occlusion import FILE
from tests.gui.driver import answer, driving

TOUCHY = """
import os, time
import numpy as np
from plylens import Rules, next_player

def legal(s, mask):
    mask[:] = True

def step(s, move):
    print("noise")
    if s.ply < 60:  # random games, such as those of the test for secrets, end long before
        s.over = move != 0
    elif s.ply == 60:
        [int, lambda: 1 // 0, lambda: os._exit(1), lambda: time.sleep(999)][move]()
    next_player(s)

def rules():
    return Rules(state={"x": np.int8}, moves=["fine", "divide", "exit", "hang"], observation=(1,),
                 legal=legal, step=step, observe=lambda s, player, out: None)
"""


@pytest.fixture
def touchy(qtbot, tmp_path):
    (path := tmp_path / "touchy.py").write_text(TOUCHY)
    with closing(Worker()) as worker, driving(qtbot, worker, tmp_path) as app:
        app.controller.live = False
        app.session.open(SavedGame(Setup(f"{path}:compile=false", (PERSON,)), 1, ("fine " * 60,), 60))
        app.settle()
        yield app


def test_a_game_that_raises_or_exits_gets_a_message_and_play_goes_on(touchy):
    for move, message in (("divide", "ZeroDivisionError"), ("exit", "crashed")):
        touchy.click(move)
        assert message in touchy.window.message.text() and len(touchy.session.node.moves) == 60
    touchy.click("fine")
    assert len(touchy.session.node.moves) == 61


def test_a_new_game_frees_the_window_from_one_that_hangs(touchy, monkeypatch):
    touchy.session.play("hang")
    touchy.qtbot.wait(200)
    monkeypatch.setattr(workers, "STUCK_SECONDS", 0.1)
    touchy.start("tictactoe")
    touchy.click("b2")
    assert touchy.session.node.moves == ("b2",)


def test_closing_asks_about_an_unsaved_game_ends_a_hanging_one_and_remembers_settings(touchy, tmp_path):
    touchy.click("fine")
    touchy.command("Undo")
    touchy.command("Dark colours")
    touchy.session.play("hang")
    process = touchy.session.worker._link.process
    answer(QMessageBox.Cancel)
    assert not touchy.window.close() and process.poll() is None
    answer(QMessageBox.Discard)
    assert touchy.window.close() and process.wait(timeout=30) != 0
    with driving(touchy.qtbot, touchy.session.worker, tmp_path) as again:
        assert again.window.appearance == "Dark" and not again.controller.live
        again.command("Light colours")


def test_a_script_brings_its_own_game_agents_and_explainers(qtbot, tmp_path):
    from plylens.envs.games.tictactoe import rules

    class Last(plylens.Agent):
        name = "<i>last</i>"

        def __init__(self, game):
            self.game = game

        def analyze(self, positions, rng=None):
            moves = 8 - self.game.legal(positions)[:, ::-1].argmax(axis=1)
            return plylens.Analysis(moves, np.eye(9)[moves])

    game = plylens.load_game(lambda: rules())
    own = UserObjects(
        {"mine": game},
        {"last": Last(game)},
        {"Corners": lambda game, agent, position, move: {"a1": len(move)}},
    )
    with closing(Worker(own)) as worker, driving(qtbot, worker, tmp_path) as app:
        app.start("mine", PERSON, "last")
        app.click("a1")
        panel = app.show_tab(1, "explain")
        qtbot.keyClicks(panel.method_box, "Corners")
        app.settle("explain")
        assert app.session.node.moves == ("a1", "c3") and app.stage.board.picture.heat == {0: (1, "2")}
        app.start("mine", "no such folder")
        assert "Unknown agent" in app.window.message.text()


def test_play_opens_a_playable_game_and_returns_once_it_is_closed(qapp, tmp_path):
    QSettings.setPath(QSettings.NativeFormat, QSettings.UserScope, str(tmp_path))
    seen = []

    def look():
        for window in QApplication.topLevelWidgets():
            if isinstance(window, Window) and window.isVisible() and window.session.can_play:
                seen.append((window.session.info.title, window.session.info.setup.seats))
                window.close()

    timer = QTimer(timeout=look, interval=20)
    timer.start()
    plylens.gui.play()
    timer.stop()
    assert seen == [("Connect Four", (PERSON, "pretrained:level=2"))]


def test_the_window_starts_with_a_files_method_and_offers_a_registered_one(qtbot, cli, tmp_path, monkeypatch):
    (path := tmp_path / "mine.py").write_text(FILE)
    monkeypatch.setitem(METHODS, "constant", METHODS["shapley"])  # so that the name is removed afterwards
    del METHODS["constant"]
    plylens.register_method(lambda score, pieces: [0.25] * pieces, "constant")
    labels = []

    def run(session, setup):
        with driving(qtbot, session.worker, tmp_path) as app:
            app.session.open(SavedGame(Setup("tictactoe", (PERSON, "hard")), 1, ("a1 c2 b1 c1",), 4))
            app.settle()
            panel = app.show_tab(1, "explain")
            labels.append(
                {piece: label for piece, (_, label) in app.controller.explanation.content.heat.items()}
            )
            qtbot.keyClicks(panel.method_box, "Constant")
            app.settle("explain")
            labels.append(
                {piece: label for piece, (_, label) in app.controller.explanation.content.heat.items()}
            )

    monkeypatch.setattr("plylens.gui.launch._run", run)
    assert cli("play", "tictactoe", "hard", "--method", path)[0] == 0
    assert labels == [{"a1": "+.86", "b1": "+.86", "c2": "+.00"}, dict.fromkeys(("a1", "b1", "c2"), "+.25")]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize(
    ("setting", "code", "message"),
    [
        ({}, "", "There is no display"),
        ({"QT_QPA_PLATFORM": "missing"}, "", "sudo apt install"),
        ({}, "sys.modules['PyQt5'] = None", 'pip install ".[gui]"'),
    ],
)
def test_a_machine_that_cannot_show_a_window_is_told_what_it_needs(setting, code, message):
    environment = {
        key: value for key, value in os.environ.items() if not key.endswith(("DISPLAY", "QPA_PLATFORM"))
    }
    script = f"import sys\n{code}\nfrom plylens.cli import main\nsys.exit(main(['play']))"
    run = subprocess.run(
        [sys.executable, "-c", script], env=environment | setting, capture_output=True, text=True
    )
    assert run.returncode == 2 and message in run.stderr and len(run.stderr.splitlines()) <= 2
