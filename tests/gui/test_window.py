"""Playing in the app, through its widgets and a real worker process."""

import random
import re
from pathlib import Path

import numpy as np
import pytest
from PyQt5.QtCore import Qt, QUrl

import plylens
from plylens.gui.records import AUTO, PERSON, Setup, UserObjects
from plylens.gui.session import game as sessions
from plylens.gui.widgets.new_game import NewGameDialog

HEX = Path(__file__).parents[2] / "examples" / "hex.py"
OTHELLO_WITH_A_PASS = "d3 c3 b3 b2 f5 a3 a1 c1 pass"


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
        {1: "You win", 0: "It is a draw", -1: "Random bot wins"}[np.sign(end.returns[0])]
    )


def test_a_whole_game_of_hearthstone_by_clicking_and_with_reasons(app):
    app.start("hearthstone:first=mage", PERSON, "pretrained:simulations=0", seed=2)
    rng, mine = random.Random(0), []
    while not app.session.view.finished:
        mine.append(rng.choice(app.session.view.options).move)
        app.click(mine[-1])
        if len(mine) == 15:
            app.show_tab(1, "analyze")
            app.settle("explain")
            why = app.controller.explanation.content
            told = " ".join([why.heading, why.reason, why.finding, *why.labels.values()])
            assert why.lines[0].plies[0].label in why.heading and "win chance" in why.reason
            assert app.stage.table.marks.heat and not re.search(r"card\d|[fe]\dx|slot", told)
            app.show_tab(0, "analyze")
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
    assert app.session.node.moves == ("a1",) and app.stage.status.text() == "Optimal bot is waiting"
    app.qtbot.mouseClick(app.window.graph, Qt.LeftButton, pos=app.window.graph.point(2).toPoint())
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


def test_the_dialog_picks_a_game_its_options_seats_and_strength(app, tmp_path):
    dialog = NewGameDialog(app.window, UserObjects(), Setup("connect_four", (PERSON, "pretrained:level=2")))
    dialog.seats[1].level.setCurrentIndex(4)
    assert dialog.setup().seats == (PERSON, "pretrained:level=5")
    dialog.game.choose("pig")
    dialog.options.setText("players=3")
    dialog.seats[2].who.choose(str(tmp_path))
    setup = dialog.setup()
    assert (setup.game, setup.seats) == ("pig:players=3", (PERSON, AUTO, f"{tmp_path}:level=2"))


def test_2000_random_interactions_never_crash_or_play_a_stale_move(app, monkeypatch):
    """Each bot's move must have been asked for in the very position, and game, in which it is played."""
    monkeypatch.setattr(sessions, "PACE", 0.004)
    rng, window, session, roots = random.Random(0), app.window, app.session, {}
    games = ["tictactoe", "connect_four", "pig:target=12"]
    commands = [
        title
        for title in window.commands.actions
        if not title.endswith(("…", "colours"))
        and title not in ("Quit", "Save", "Rematch", "How to play", "Concepts tab", "Motifs tab")
    ]
    app.controller.live, hurried, ask, answers = True, 0, session.worker.ask, []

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
