"""What the app says about a position, and what it keeps to itself."""

import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QImage

import plylens
from plylens.gui.records import PERSON
from tests.gui.driver import choose_file, rows_of


def drawn(app):
    """The board's numbered pieces with their players, its rings, and its badges."""
    names, picture = app.session.info.layout.names, app.stage.board.picture
    return (
        [(names[ply.cell], ply.player) for ply in picture.line],
        {names[cell] for cell in picture.rings},
        {names[cell]: badge.text for cell, badge in picture.badges.items()},
    )


def test_why_draws_a_double_threat_and_each_refutation(app):
    app.open("connect_four", "444443673435")
    app.click_cell("c4", Qt.RightButton)
    app.settle("explain")
    line, rings, badges = drawn(app)
    assert line in ([("c4", 0), ("c5", 1), ("e2", 0)], [("c4", 0), ("e2", 1), ("c5", 0)])
    assert rings == {"c2", "c3", "d3", "f1"} and badges == {"c5": "!", "e2": "!"}

    app.open("connect_four", "17273")
    app.click_cell("d1", Qt.RightButton)
    app.settle("explain")
    assert drawn(app)[1] == {"a1", "b1", "c1"}
    app.click_row(app.window.panels[1].lines, "5")
    assert drawn(app)[0] == [("e1", 1), ("d1", 0)]


@pytest.mark.parametrize(("level", "alone"), [(3, True), (4, False)])
def test_a_bot_without_a_search_is_explained_as_its_network(app, level, alone):
    app.open("connect_four", "172734", PERSON, f"pretrained:level={level}")
    panel = app.show_tab(1, "explain")
    heat, names = app.stage.board.picture.heat, app.session.info.layout.names
    assert "blocks" in panel.reason.text() and drawn(app)[1] == {"a1", "b1", "c1"}
    assert ("network alone" in panel.remark.text()) == ("network" in panel.finding.text()) == alone
    assert {names[cell] for cell in sorted(heat, key=heat.get)[-3:]} == (
        {"a1", "b1", "c1"} if alone else set()
    )


def test_analysis_hint_why_and_what_if_agree_about_a_threat(app):
    app.start("connect_four")
    for move in "172737":
        app.click(move)
    app.qtbot.mouseClick(app.window.panels[0].live, Qt.LeftButton)
    app.settle("analyze", "evaluate")
    best = app.controller.analysis.content.candidates[0]
    assert best.move == "4" and app.session.node.value == 1
    rows = rows_of(app.window.panels[0].table)
    assert rows[0][:2] == ["4", "wins in 1"] and len(rows) == 7
    assert {move for move, worth, *_ in rows if worth == "loses in 2"} == set("12356")
    assert rows[1][0] == "7" and rows[1][1].endswith("%")
    app.window.panels[0].table.pointed.emit("7")
    app.command("Hint")
    app.settle()
    names = app.session.info.layout.names
    assert names[app.stage.board.picture.line[0].cell] == "g4" and names[app.stage.board.picture.hint] == "d1"

    app.click_cell("d1", Qt.RightButton)
    app.settle("explain")
    assert drawn(app) == ([("d1", 0)], {"a1", "b1", "c1"}, {}) and not app.stage.board.picture.heat
    assert "column 4" in app.window.panels[1].question.text() and "wins" in app.window.panels[1].reason.text()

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
    names = app.session.info.layout.names
    assert not panel.reason.text() and "a1" in panel.finding.text()
    assert {names[cell] for cell in app.stage.board.picture.heat} == {"a1", "b1"}  # b2 has no effect
    app.qtbot.keyClicks(panel.method_box, "Smallest")
    app.settle("explain")
    assert "a1 and b1 alone are enough" in panel.finding.text()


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
    app.settle("accuracy")
    panel = app.window.panels[4]
    assert [row[1:4] for row in rows_of(panel.faults)] == [
        ["O", "b1", "blunder ??"],
        ["X", "b3", "missed win ??"],
        ["X", "c3", "blunder ??"],
    ]
    accuracies = plylens.review_game("tictactoe", "pretrained", "b2 b1 b3 a1 c3 c1").accuracy
    assert [float(row[1][:-1]) for row in rows_of(panel.scores)] == pytest.approx(accuracies, abs=1)
    assert "b2★" in (listed := app.window.move_list.toPlainText().replace("\u2060", "")) and "c3??" in listed
    app.click_row(panel.faults, "5")
    app.settle()
    assert drawn(app)[0][0] == ("c1", 0) and "from 50% to 0%" in panel.verdict.text()
    app.click_row(panel.lines, "c3")
    assert drawn(app) == ([("c3", 0), ("c1", 1)], {"a1", "b1"}, {"c3": "??"})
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
        seen = [
            app.session.view,
            app.controller.analysis.content.candidates[0].line.plies,
            app.session.node.value,
        ]
        app.controller.set(topic="why", asked_move="bet")
        app.settle("explain")
        seen.append(app.controller.explanation.content)
        assert seen[-1].reason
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


def test_a_review_keeps_the_bots_grades_to_itself(app, tmp_path, monkeypatch):
    app.open("kuhn_poker", "pass bet bet", PERSON, "uct:simulations=9")
    app.command("Review")
    app.settle("review")
    assert [bool(node.mark) for node in app.session.node.line()[1:]] == [True, False, True]
    choose_file(monkeypatch, page := tmp_path / "game.html")
    app.command("Export a review…")
    app.settle("save_review")
    assert "Player 1" in page.read_text() and "Player 2" not in page.read_text()


def test_people_who_share_a_screen_see_a_curtain_between_turns(app):
    app.start("kuhn_poker")
    for player in range(2):
        assert "holds" not in app.stage.text.text() and not app.stage.moves.buttons
        app.qtbot.mouseClick(app.stage.curtain, Qt.LeftButton)
        app.settle()
        assert app.stage.text.text().startswith(f"Player {player + 1} holds")
        app.click("bet")
