"""Driving the window as a person would."""

from contextlib import contextmanager

from PyQt5.QtCore import QEvent, QSettings, Qt, QTimer
from PyQt5.QtWidgets import QApplication, QFileDialog

from plylens.gui.records import PERSON, Setup
from plylens.gui.saved_games import SavedGame
from plylens.gui.session.game import Session
from plylens.gui.widgets.bars import KEY
from plylens.gui.widgets.window import Window

PATIENCE = 300_000  # milliseconds: a game may have to be compiled


class Driver:
    def __init__(self, qtbot, worker, folder):
        self.qtbot, self.session = qtbot, Session(worker)
        settings = QSettings(str(folder / "settings.ini"), QSettings.IniFormat)
        self.window = Window(self.session, Setup("tictactoe", (PERSON,)), settings)
        self.controller, self.stage = self.window.controller, self.window.stage
        self.window.show()
        self.window.activateWindow()

    def start(self, game, *seats, seed=0):
        self.session.start(Setup(str(game), seats or (PERSON,), seed))
        self.settle()

    def open(self, game, moves, *seats, seed=0):
        self.session.open(SavedGame(Setup(game, seats or (PERSON,), seed), None, (moves,), len(moves)))
        self.settle()

    def wait(self, done):
        self.qtbot.waitUntil(lambda: bool(done()), timeout=PATIENCE)
        self.window.refresh()
        QApplication.sendPostedEvents(None, QEvent.LayoutRequest)

    def settle(self, *lanes):
        self.wait(lambda: not self.session.worker.busy("opening", "rules", "bot", *lanes))

    def click_cell(self, name, button=Qt.LeftButton):
        board = self.stage.board
        self.qtbot.mouseClick(
            board, button, pos=board.frame.centre(self.session.info.layout.names.index(name)).toPoint()
        )

    def click_tile(self, key):
        table = self.stage.table
        self.qtbot.mouseClick(table, Qt.LeftButton, pos=table.spread.boxes[key].center().toPoint())

    def click_row(self, table, key):
        item = next(each for each in items_of(table) if each.data(0, KEY) == key)
        self.qtbot.mouseClick(table.viewport(), Qt.LeftButton, pos=table.visualItemRect(item).center())
        self.window.refresh()

    def click(self, move):
        """Play a move with the pointer, wherever that has to go for it."""
        view = self.session.view
        option = next(each for each in view.options if each.move == move)
        if view.table and move in view.table.clicks:
            for key in view.table.clicks[move]:
                self.click_tile(key)
        elif option.cell is None:
            self.qtbot.mouseClick(self.stage.moves.buttons[move], Qt.LeftButton)
        else:
            self.click_cell(self.session.info.layout.names[option.cell])
        self.settle()

    def press(self, *keys, modifier=Qt.NoModifier):
        for key in keys:
            self.qtbot.keyClick(self.window.focusWidget(), key, modifier)

    def type(self, move):
        before = self.session.node
        self.press(*move.upper()[: 1 if move.isalpha() else None])
        self.settle()
        if self.session.node is before:
            self.press(Qt.Key_Return)
            self.settle()

    def command(self, title):
        self.window.refresh()
        self.window.commands.actions[title].trigger()

    def show_tab(self, place, lane):
        self.window.tabs.setCurrentIndex(place)
        self.settle(lane)
        return self.window.panels[place]

    def dispose(self):
        """Leave the worker running for the next test."""
        worker, self.session.listeners[:] = self.session.worker, []
        worker.notify = lambda: None
        worker.cancel(*worker._waiting)
        self.window.hide()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.DeferredDelete)


def items_of(table):
    return [table.topLevelItem(row) for row in range(table.topLevelItemCount())]


def rows_of(table):
    return [[item.text(index) for index in range(table.columnCount())] for item in items_of(table)]


@contextmanager
def driving(*arguments):
    driver = Driver(*arguments)
    try:
        yield driver
    finally:
        driver.dispose()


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
