"""The app, through its widgets and a real worker process."""

import json
import random
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PyQt5.QtCore import Qt, QTimer, QUrl
from PyQt5.QtGui import QImage
from PyQt5.QtWidgets import QApplication, QFileDialog, QMessageBox

import plylens
from plylens.gui import session as sessions
from plylens.gui.records import AUTO, PERSON, Own, Setup
from plylens.gui.widgets.new_game import NewGameDialog
from plylens.gui.worker import Worker
from tests.windows import driving

HEX = Path(__file__).parents[1] / "examples" / "hex.py"
OTHELLO_WITH_A_PASS = "d3 c3 b3 b2 f5 a3 a1 c1 pass"


@pytest.fixture(scope="module")
def worker():
    with closing(Worker()) as worker:
        yield worker


@pytest.fixture
def app(qtbot, worker, tmp_path, monkeypatch):
    monkeypatch.setattr(sessions, "PACE", {True: 0, False: 0})
    with driving(qtbot, worker, tmp_path) as driver:
        driver.coach.live = False
        yield driver


def answer(button, asked=None):
    """Press a button in the question that is about to be asked."""

    def press():
        box = QApplication.activeModalWidget()
        (asked if asked is not None else []).append(box.text())
        box.button(button).click()

    QTimer.singleShot(0, press)


def choose_file(monkeypatch, path):
    monkeypatch.setattr(QFileDialog, "exec", lambda dialog: True)
    monkeypatch.setattr(QFileDialog, "selectedFiles", lambda dialog: [str(path)])
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))


@pytest.mark.parametrize("hand", ["click", "type"])
@pytest.mark.parametrize(
    "game",
    ["tictactoe", "connect_four", "othello", "pig:target=20", f"{HEX}:size=5", "kuhn_poker"],
    ids=lambda name: Path(name).name,
)
def test_a_whole_game_against_a_bot(app, game, hand):
    app.start(game, PERSON, "random", seed=5)
    rng, mine = random.Random(0), []
    while not app.session.view.finished:
        mine.append(rng.choice(app.session.view.options).move)
        getattr(app, hand)(mine[-1])
    assert [node.ply.move for node in app.session.node.path()[1:] if node.ply.player == 0] == mine
    end = plylens.load_game(game).position(" ".join(app.session.node.moves), 5)[0]
    assert end.over and app.stage.status.text().startswith(
        {1: "You win", 0: "It is a draw", -1: "random wins"}[np.sign(end.returns[0])]
    )


def test_a_whole_game_of_hearthstone_by_clicking_and_with_reasons(app):
    app.start("hearthstone:first=mage", PERSON, "random", seed=2)
    rng, mine = random.Random(0), []
    while not app.session.view.finished:
        mine.append(rng.choice(app.session.view.options).move)
        app.click(mine[-1])
        if len(mine) == 25:
            app.show_tab(1, "advise")
            app.settle("explain")
            assert (
                "card1" in app.stage.table.marks.heat and "card1" not in app.window.panels[1].sentence.text()
            )
            app.show_tab(0, "advise")
    assert [node.ply.move for node in app.session.node.path()[1:] if node.ply.player == 0] == mine
    assert all(any(part in move for move in mine) for part in ("slot", "xe", ":", "swap"))


@pytest.mark.parametrize("hand", ["click", "type"])
def test_a_forced_pass_is_a_button(app, hand):
    app.start("othello")
    for move in OTHELLO_WITH_A_PASS.split():
        assert list(app.stage.moves.buttons) == ["pass"] * (move == "pass")
        getattr(app, hand)(move)
    assert (
        app.session.node.moves == tuple(OTHELLO_WITH_A_PASS.split())
        and app.stage.status.text() == "White to move"
    )


def test_arrow_keys_steer_a_cursor_and_any_cell_of_a_column_drops_a_stone(app):
    app.start("connect_four")
    app.press(Qt.Key_Right, Qt.Key_Right, Qt.Key_Up, Qt.Key_Return)
    app.settle()
    app.click_cell("a6")
    app.settle()
    assert app.session.node.moves == ("5", "1")


@pytest.mark.parametrize(
    ("game", "moves", "line"),
    [
        ("tictactoe", "a1 b1 a3 a2 b2 b3 c3", "a1 b2 c3"),
        ("connect_four", "1 1 2 2 7 7 3 3 4", "a1 b1 c1 d1"),
        (f"{HEX}:size=3", "b1 a1 c1 a3 b2 c3 c2 a2 b3", None),
    ],
)
def test_the_winning_line_is_worked_out_from_the_rules(app, game, moves, line):
    app.start(game)
    for move in moves.split():
        app.click(move)
    cells = {app.session.info.layout.names[cell] for cell in app.stage.board.picture.winning}
    assert cells == set(line.split()) if line else len(cells) == 3 and "b3" in cells


def test_undo_redo_and_variations(app):
    app.start("tictactoe", PERSON, "optimal")
    app.click("a1")
    app.press(Qt.Key_Z, modifier=Qt.ControlModifier)
    app.settle()
    assert app.session.node.moves == ()
    app.click("c3")
    app.command("Undo")
    app.command("Redo")
    assert app.session.node.moves == ("c3", "b2")
    app.settle()
    listed = app.window.move_list
    assert listed.toPlainText().replace("\xa0", "").replace(" ", "") == "1.c3(a1)2.b2"
    listed.anchorClicked.emit(QUrl("#1"))
    app.settle()
    assert app.session.node.moves == ("a1",) and app.stage.status.text() == "optimal is waiting"
    app.qtbot.mouseClick(app.window.graph, Qt.LeftButton, pos=app.window.graph.place(2).toPoint())
    assert app.session.node.moves == ("a1", "b2")


def test_two_bots_pause_step_and_resume(app):
    app.session.listeners.append(
        lambda: len(app.session.node.moves) == 2 and not app.session.paused and app.session.pause()
    )
    app.start("tictactoe", "optimal")
    assert len(app.session.node.moves) == 2 and app.window.commands.actions["Pause"].text() == "Resume"
    app.command("Step")
    app.settle()
    assert len(app.session.node.moves) == 3
    app.command("Pause")
    app.settle()
    assert app.stage.status.text() == "It is a draw"


def test_analysis_hint_why_and_what_if_agree_about_a_threat(app):
    app.start("connect_four")
    for move in "172737":
        app.click(move)
    app.qtbot.mouseClick(app.window.panels[0].live, Qt.LeftButton)
    app.settle("advise", "evaluate")
    best = app.coach.advice.content.candidates[0]
    assert (best.move, best.value) == ("4", 1) and app.session.node.value == 1
    assert app.window.panels[0].table.topLevelItem(0).text(0) == "4"
    app.window.panels[0].table.pointed.emit("7")
    app.command("Hint")
    app.settle()
    names = app.session.info.layout.names
    assert names[app.stage.board.picture.line[0].cell] == "g4" and names[app.stage.board.picture.hint] == "d1"

    app.click_cell("d1", Qt.RightButton)
    app.settle("explain")
    heat = app.stage.board.picture.heat
    assert {names[cell] for cell in sorted(heat, key=heat.get)[-3:]} == {"a1", "b1", "c1"}
    assert (
        app.window.panels[1].question.text() == "Why 4?"
        and "Faithfulness" in app.coach.reason.content.provenance
    )

    app.show_tab(2, "suppose")
    for clicks, likely in ((1, False), (2, True)):
        app.click_cell("b1")
        app.settle("suppose")
        assert (app.coach.what_if.content.policy["4"][1] > 0.5) == likely, clicks


def test_a_scripted_bot_answers_for_its_own_last_move_by_each_method(app):
    app.start("tictactoe", PERSON, "hard")
    app.session.pause()
    for move in ("a1", "b2", "b1"):
        app.click(move)
    app.session.resume()
    app.settle()
    panel = app.show_tab(1, "explain")
    assert (
        panel.sentence.text()
        == "hard gives c1 a probability of 100%. It rests most on a1 (50%) and b1 (50%)."
    )
    app.qtbot.keyClicks(panel.method_box, "Smallest")
    app.settle("explain")
    assert "a1 and b1 alone are enough" in panel.sentence.text()


def test_concepts_are_fitted_with_progress_and_then_follow_the_position(app):
    app.start("tictactoe")
    stages = set()
    app.session.listeners.append(lambda: stages.add(app.coach.fitting.content))
    panel = app.show_tab(3, "fit_concepts")
    app.click("b2")
    app.settle("find_kin")
    assert len(stages) > 10 and not panel.progress.isVisible()
    assert "Concept " in panel.title.text() and len(app.coach.kinship.content.prototypes) == 4


def test_a_review_jumps_between_mistakes_and_exports(app, tmp_path, monkeypatch):
    app.start("tictactoe")
    for move in ("b2", "b1", "b3", "a1", "c3", "c1"):  # b1 loses, b3 gives the win away, and c3 loses
        app.click(move)
    app.command("Review")
    app.settle("review")
    visited = [len(app.session.node.moves)]
    for title in ("Next mistake", "Next mistake", "Next mistake", "Previous mistake"):
        app.command(title)
        visited.append(len(app.session.node.moves))
    assert visited == [1, 2, 4, 4, 2]
    for title, name in (("Export a review…", "game.html"), ("Export a picture…", "game.png")):
        app.settle()
        choose_file(monkeypatch, tmp_path / name)
        app.command(title)
    app.settle("save_review")
    assert (
        "3 mistakes" in (tmp_path / "game.html").read_text()
        and QImage(str(tmp_path / "game.png")).width() > 200
    )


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


def test_a_file_runs_code_only_with_the_users_consent(app, tmp_path, monkeypatch):
    (code := tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    record = {
        "format": 1,
        "game": str(code),
        "seats": ["person"],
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


def test_nothing_that_the_window_is_told_depends_on_the_bots_card(app):
    game, told = plylens.load_game("kuhn_poker"), {}
    for seed in range(14):
        app.start("kuhn_poker", PERSON, "uct:simulations=9", seed=seed)
        app.coach.set(live=True, topic="analysis", asked_move=None)
        app.session.pause()
        app.settle("advise", "evaluate")
        seen = [app.session.view, app.coach.advice.content.candidates[0].line, app.session.node.value]
        app.click("pass")
        app.settle("advise", "evaluate")
        seen += [app.session.view, app.session.node.value, app.coach.advice.content]
        mine, theirs = game.position("", seed)[0].cards
        told.setdefault(mine, {})[theirs] = seen
    assert any(len(each) == 2 for each in told.values())
    assert all(len({repr(seen) for seen in each.values()}) == 1 for each in told.values())
    assert "may not see" in app.coach.advice.problem and not app.session.can_play
    app.command("Review")
    app.settle("review")
    assert "Finish the game" in app.session.message


def test_people_who_share_a_screen_see_a_curtain_between_turns(app):
    app.start("kuhn_poker")
    for player in range(2):
        assert "holds" not in app.stage.text.text() and not app.stage.moves.buttons
        app.qtbot.mouseClick(app.stage.curtain, Qt.LeftButton)
        app.settle()
        assert app.stage.text.text().startswith(f"Player {player} holds")
        app.click("bet")


def test_the_dialog_picks_a_game_its_options_seats_and_strength(app, tmp_path):
    dialog = NewGameDialog(app.window, Own(), Setup("connect_four", (PERSON, "pretrained:level=2")))
    dialog.seats[1].level.setCurrentIndex(4)
    assert dialog.setup().seats == (PERSON, "pretrained:level=5")
    dialog.game.choose("pig")
    dialog.options.setText("players=3")
    dialog.seats[2].who.choose(str(tmp_path))
    setup = dialog.setup()
    assert (setup.game, setup.seats) == ("pig:players=3", (PERSON, AUTO, f"{tmp_path}:level=2"))


def test_2000_random_interactions_never_crash_or_play_a_stale_move(app, monkeypatch):
    """Each bot's move must have been asked for in the very position, and game, in which it is played."""
    monkeypatch.setattr(sessions, "PACE", {True: 0.004, False: 0.004})
    rng, window, session, roots = random.Random(0), app.window, app.session, {}
    games = ["tictactoe", "connect_four", "pig:target=12"]
    commands = [
        title
        for title in window.commands.actions
        if not title.endswith(("…", "colours"))
        and title not in ("Quit", "Save", "Rematch", "How to play", "Concepts")
    ]
    app.coach.live, hurried, ask, answers = True, 0, session.worker.ask, []

    def ask_and_check(lane, job, *arguments, then, failed):
        def check(reply):
            answers.append(arguments[:2] == (session.info.setup, session.node.moves))
            then(reply)

        ask(lane, job, *arguments, then=check if lane == "bot" else then, failed=failed)

    monkeypatch.setattr(session.worker, "ask", ask_and_check)
    app.start("tictactoe")
    for _ in range(2000):
        luck, hurried = rng.random(), hurried + session.thinking
        if luck < 0.03:
            session.start(
                Setup(rng.choice(games), (rng.choice([PERSON, PERSON, "hard"]), "hard"), rng.randrange(99))
            )
        elif luck < 0.3:
            app.command(rng.choice([*commands, "Undo", "Undo", "Pause"]))
        elif luck < 0.6:
            app.press(rng.choice([*"abc1234567rh", Qt.Key_Return, Qt.Key_Left, Qt.Key_Down, Qt.Key_Escape]))
        else:
            target = rng.choice([app.stage.board] * 8 + [window.graph, *app.stage.moves.buttons.values()])
            spot = target.rect().topLeft()
            spot.setX(rng.randrange(1, target.width()))
            spot.setY(rng.randrange(1, target.height()))
            if target.isVisible():
                app.qtbot.mouseClick(target, rng.choice([Qt.LeftButton] * 5 + [Qt.RightButton]), pos=spot)
        app.settle() if rng.random() < 0.1 else app.qtbot.wait(rng.choice([0, 0, 3]))
        assert not session.message
        roots[session.node.path()[0]] = session.info.setup
    assert hurried > 50 and len(roots) > 20 and len(answers) > 100 and all(answers)
    for root, setup in roots.items():
        game = plylens.load_game(setup.game)
        for end in root.ends():
            positions, _ = game.history(" ".join(end.moves), setup.seed)
            for node, position in zip(end.path(), positions[:, None], strict=True):
                assert node.view is None or node.view.player == position["player"]
                assert (
                    node.view is None
                    or not node.view.owners
                    or node.view.owners == tuple(game.owners(position).flat)
                )
