"""The motifs of the position on show, and their puzzles."""

import numpy as np
from PyQt5.QtCore import Qt

import plylens
from plylens.gui.records import PERSON
from tests.gui.driver import rows_of

LINES = [{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {0, 3, 6}, {1, 4, 7}, {2, 5, 8}, {0, 4, 8}, {2, 4, 6}]
LANES = "fit_motifs", "match_motifs", "show_puzzle", "explain_puzzle"


def show_motifs(app):
    app.window.tabs.setCurrentIndex(5)
    app.settle(*LANES)
    return app.window.panels[5]


def test_the_board_marks_a_win_and_a_block_with_their_pieces(app):
    app.open("tictactoe", "a1 b1 a2 b2")
    panel, names = show_motifs(app), app.session.info.layout.names
    tags = {names[cell]: tag.text.split() for cell, tag in app.stage.board.picture.tags.items()}
    assert (tags["a3"][0], tags["b3"][0]) == ("win", "block") and int(tags["a3"][1][:-1]) > 80
    for place, (move, *_) in enumerate(rows_of(panel.present)):
        app.click_row(panel.present, str(place))
        rings = {names[cell] for cell in app.stage.board.picture.rings}
        assert move not in ("a3", "b3") or rings == {f"{move[0]}1", f"{move[0]}2"}


def test_puzzles_are_judged_and_explained_while_the_game_waits(app):
    app.start("tictactoe", PERSON, "optimal")
    app.click("a1")
    panel, game = show_motifs(app), app.session.node
    place = [row[0] for row in rows_of(panel.families)].index("Block")
    app.click_row(panel.families, str(place))
    for number, right in enumerate((True, False, True), start=1):
        app.settle(*LANES)
        view, names = app.controller.view, app.session.info.layout.names
        theirs = set(np.flatnonzero(np.array(view.owners) == 1 - view.player))
        blocks = {each.cell for each in view.options if any(line <= theirs | {each.cell} for line in LINES)}
        cell = next(each.cell for each in view.options if (each.cell in blocks) == right)
        app.click_cell(names[cell])
        app.window.refresh()
        assert app.stage.status.text() == ("Right" if right else "Wrong")
        assert panel.puzzle.title.text().startswith(f"Puzzle {number} of")
        app.command("Undo")
        app.settle(*LANES)
        first, second, *_ = app.stage.board.picture.line
        assert (
            "block" in panel.puzzle.reason.text() and first.cell == cell and (right or second.cell in blocks)
        )
        app.qtbot.mouseClick(panel.puzzle.next, Qt.LeftButton)
    app.qtbot.mouseClick(panel.puzzle.back, Qt.LeftButton)
    app.settle(*LANES)
    assert app.session.node is game and app.stage.board.picture.owners == game.view.owners
    assert rows_of(panel.families)[place][2].startswith("2 of")
    app.click_row(panel.families, str(place))
    assert panel.puzzle.title.text().startswith("Puzzle 2 of")


def test_a_game_with_no_board_has_its_motifs_in_words_whatever_the_bot_holds(app):
    game, told = plylens.load_game("kuhn_poker"), {}
    for seed in range(40):
        mine, theirs = game.position("", seed)[0].cards
        if mine == 0 and theirs not in told:
            app.open("kuhn_poker", "pass bet", PERSON, "random", seed=seed)
            told[theirs] = [row[:2] for row in rows_of(show_motifs(app).present)]
    assert told[1] == told[2] and any("jack" in motif for _, motif in told[1])
    app.command("Back one move")
    app.settle(*LANES)
    assert not app.controller.motifs.content and "may not see" in app.window.panels[5].sentence.text()
