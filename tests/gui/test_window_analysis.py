"""What the app says about a position, and what it keeps to itself."""

import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QImage

import plylens
from plylens.gui.records import PERSON
from tests.gui.driver import choose_file


def test_analysis_hint_why_and_what_if_agree_about_a_threat(app):
    app.start("connect_four")
    for move in "172737":
        app.click(move)
    app.qtbot.mouseClick(app.window.panels[0].live, Qt.LeftButton)
    app.settle("analyze", "evaluate")
    best = app.controller.analysis.content.candidates[0]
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
        and "Faithfulness" in app.controller.explanation.content.footnote
    )

    app.show_tab(2, "what_if")
    for clicks, likely in ((1, False), (2, True)):
        app.click_cell("b1")
        app.settle("what_if")
        assert (app.controller.what_if.content.policy["4"][1] > 0.5) == likely, clicks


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


@pytest.mark.slow
def test_concepts_are_fitted_with_progress_and_then_follow_the_position(app):
    app.start("tictactoe")
    stages = set()
    app.session.listeners.append(lambda: stages.add(app.controller.fitting.content))
    panel = app.show_tab(3, "fit_concepts")
    app.click("b2")
    app.settle("match_concept")
    assert len(stages) > 10 and not panel.progress.isVisible()
    assert "Concept " in panel.title.text() and len(app.controller.concept_match.content.prototypes) == 4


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


def test_nothing_that_the_window_is_told_depends_on_the_bots_card(app):
    game, told = plylens.load_game("kuhn_poker"), {}
    for seed in range(14):
        app.start("kuhn_poker", PERSON, "uct:simulations=9", seed=seed)
        app.controller.set(live=True, topic="analysis", asked_move=None)
        app.session.pause()
        app.settle("analyze", "evaluate")
        seen = [app.session.view, app.controller.analysis.content.candidates[0].line, app.session.node.value]
        app.click("pass")
        app.settle("analyze", "evaluate")
        seen += [app.session.view, app.session.node.value, app.controller.analysis.content]
        mine, theirs = game.position("", seed)[0].cards
        told.setdefault(mine, {})[theirs] = seen
    assert any(len(each) == 2 for each in told.values())
    assert all(len({repr(seen) for seen in each.values()}) == 1 for each in told.values())
    assert "may not see" in app.controller.analysis.problem and not app.session.can_play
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
