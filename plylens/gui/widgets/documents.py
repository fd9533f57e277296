"""Starting, opening, saving and exporting games, with the questions that go with that."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PyQt5.QtCore import QBuffer, QSettings, Qt
from PyQt5.QtWidgets import QFileDialog, QMessageBox, QWidget

from plylens.errors import PlylensError
from plylens.files import PNG, write_file
from plylens.gui.records import Setup
from plylens.gui.saved_games import SUFFIX, read_game
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.new_game import NewGameDialog

Button = QMessageBox.StandardButton


class Documents:
    def __init__(
        self, window: QWidget, controller: AnalysisController, first: Setup, settings: QSettings
    ) -> None:
        self._window, self._first, self._settings = window, first, settings
        self._controller, self._session = controller, controller.session
        self._objects = objects = controller.session.worker.objects
        self._trusted = {first.game, *first.seats, *objects.games, *objects.agents}

    @property
    def setup(self) -> Setup:
        return self._session.info.setup if self._session.info else self._first

    def new(self) -> None:
        dialog = NewGameDialog(self._window, self._objects, self.setup)
        if dialog.exec() and self.may_discard():
            setup = dialog.setup()
            self._trusted |= {setup.game, *setup.seats}
            self._session.start(setup)
        dialog.deleteLater()

    def rematch(self) -> None:
        if self.may_discard():
            self._session.start(Setup(self.setup.game, self.setup.seats))

    def open(self) -> None:
        kinds = f"Games (*{SUFFIX});;All files (*)"
        name, _ = QFileDialog.getOpenFileName(self._window, "Open a game", self._folder(), kinds)
        if name:
            self._attempt(self._open, Path(name))

    def save(self) -> bool:
        return self._attempt(self._session.save, self._session.path) if self._session.path else self.save_as()

    def save_as(self) -> bool:
        return self._write("Save the game", "Games", SUFFIX, self._session.save)

    def export_picture(self, scene: QWidget) -> None:
        def write(path: Path) -> None:
            scene.grab().save(picture := QBuffer(), "PNG")
            write_file(path, picture.data().data(), PNG)

        self._write("Export a picture", "Pictures", ".png", write)

    def export_review(self) -> None:
        self._write("Export a review", "Web pages", ".html", self._controller.export_review)

    def may_discard(self) -> bool:
        if not self._session.unsaved:
            return True
        buttons = Button.Save | Button.Discard | Button.Cancel
        pressed = self._ask("Save this game first?", buttons, Button.Save)
        return self.save() if pressed == Button.Save else pressed == Button.Discard

    def _open(self, path: Path) -> None:
        saved = read_game(path)
        for code in saved.code:
            if code in self._trusted:
                continue
            question = f"This game runs the code in\n{code[:300]}\n\nOpen it only if you trust that."
            if self._ask(question, Button.Open | Button.Cancel, Button.Cancel) != Button.Open:
                return
            self._trusted.add(code)
        if self.may_discard():
            self._session.open(saved, path)

    def _ask(self, text: str, buttons: Any, default: Button) -> int:
        box = QMessageBox(QMessageBox.Icon.Question, "plylens", text, buttons, self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setDefaultButton(default)
        pressed = box.exec()
        box.deleteLater()
        return pressed

    def _write(self, title: str, kind: str, suffix: str, write: Callable[[Path], None]) -> bool:
        """The dialog itself adds the suffix, so that it asks before it replaces that very file."""
        dialog = QFileDialog(self._window, title, self._folder(), f"{kind} (*{suffix})")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix[1:])
        names = dialog.selectedFiles() if dialog.exec() else []
        dialog.deleteLater()
        return bool(names) and self._attempt(write, Path(names[0]))

    def _attempt(self, action: Callable[[Path], None], path: Path) -> bool:
        self._settings.setValue("folder", str(path.parent))
        try:
            action(path)
        except (PlylensError, OSError) as error:
            message = f"{path}: {error.strerror}." if isinstance(error, OSError) else str(error)
            self._session.show_error(message)
            return False
        return True

    def _folder(self) -> str:
        return self._settings.value("folder", "", str)
