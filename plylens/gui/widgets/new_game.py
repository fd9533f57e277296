"""The dialog that picks a game, its seats and their strength."""

from collections.abc import Callable
from pathlib import Path

from PyQt5.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFileDialog, QFormLayout, QLineEdit, QWidget

from plylens.agents.catalog import DEFAULT_LEVEL, LEVELS, PRETRAINED, level_of, pretrained_folders
from plylens.envs.games.catalog import BUILT_IN
from plylens.errors import PlylensError
from plylens.gui.records import AUTO, PERSON, Setup, UserObjects
from plylens.gui.widgets.parts import label, row, say
from plylens.specs import format_spec, parse_spec

BOTS = {
    PRETRAINED: "Pretrained agent",
    "uct": "Tree search",
    "greedy": "Scripted: greedy (Hearthstone)",
    "hard": "Scripted: wins and blocks",
    "medium": "Scripted: blocks",
    "random": "Scripted: random",
    AUTO: "The bot that suits the game",
}
MAX_SEATS = 8
SEAT_TITLES = {0: "First seat", 1: "Second seat"}


class Picker(QComboBox):
    """A list of named things, whose last entry opens a file dialog for one more."""

    def __init__(self, choices: dict[str, str], other: str, browse: Callable[[], str]) -> None:
        super().__init__()
        self._browse, self._before = browse, 0
        for name, title in choices.items():
            self.addItem(title, name)
        self.addItem(other, None)
        self.activated.connect(self._activated)

    def choose(self, name: str) -> None:
        if self.findData(name) < 0:
            self.insertItem(self.count() - 1, Path(name).name, name)
        self._before = self.findData(name)
        self.setCurrentIndex(self._before)

    def _activated(self) -> None:
        self.choose(self.currentData() or self._browse() or self.itemData(self._before))


class Seat(QWidget):
    def __init__(self, objects: UserObjects) -> None:
        super().__init__()
        choices = {PERSON: "A person"} | {name: name for name in objects.agents} | BOTS
        self._fixed = choices.keys()
        self.who = Picker(
            choices, "A run's folder…", lambda: QFileDialog.getExistingDirectory(self, "Choose a run")
        )
        self.level = QComboBox()
        for number, level in LEVELS.items():
            self.level.addItem(f"{number}: {level.title}", number)
        self.who.currentIndexChanged.connect(lambda: self.level.setVisible(self._has_levels()))
        self.setLayout(row((self.who, 1), self.level))

    def choose(self, seat: str) -> None:
        name, level = level_of(seat)
        self.who.choose(name)
        self.level.setCurrentIndex(self.level.findData(level or DEFAULT_LEVEL))
        self.level.setVisible(self._has_levels())

    def chosen(self) -> str:
        options = {"level": self.level.currentData()} if self._has_levels() else {}
        return format_spec(self.who.currentData(), options)

    def _has_levels(self) -> bool:
        name = self.who.currentData()
        if name in (PRETRAINED, "uct"):
            return True
        return name is not None and name not in self._fixed and Path(name).is_dir()


class NewGameDialog(QDialog):
    def __init__(self, parent: QWidget, objects: UserObjects, last: Setup) -> None:
        super().__init__(parent)
        self.setWindowTitle("New game")
        self.setMinimumWidth(480)
        built_in = {name: listing.title for name, listing in BUILT_IN.items()}
        games = {name: name for name in objects.games} | built_in
        self.game = Picker(games, "A game's file…", self._browse)
        self.options, self._about = QLineEdit(), label(faint=True)
        self.options.setPlaceholderText("None. For example, size=6 or players=3")
        self.seats = [Seat(objects) for _ in range(MAX_SEATS)]
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = buttons.addButton("Start", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._form = QFormLayout(self)
        self._form.setSizeConstraint(QFormLayout.SizeConstraint.SetMinimumSize)
        self._form.addRow("Game", self.game)
        self._form.addRow("", self._about)
        self._form.addRow("Options", self.options)
        for number, seat in enumerate(self.seats):
            self._form.addRow(SEAT_TITLES.get(number, f"Seat {number + 1}"), seat)
            seat.choose(last.seats[min(number, len(last.seats) - 1)])
        self._form.addRow(buttons)

        name, options = parse_spec(last.game)
        self.game.choose(name)
        self.options.setText(format_spec("", options)[1:])
        self._known = name, len(last.seats)
        self.game.currentIndexChanged.connect(self._game_changed)
        self.options.textChanged.connect(self._options_changed)
        self._update()

    def setup(self) -> Setup:
        seats = tuple(seat.chosen() for seat in self.seats if seat.isVisibleTo(self))
        return Setup(self._spec(), seats)

    def _browse(self) -> str:
        return QFileDialog.getOpenFileName(self, "Choose a game", "", "Python (*.py)")[0]

    def _spec(self) -> str:
        return ":".join(filter(None, (self.game.currentData(), self.options.text().strip())))

    def _game_changed(self) -> None:
        """A trained agent plays only its own game."""
        self.options.clear()
        for seat in self.seats:
            if seat.who.currentData() not in (PERSON, "random", "medium", "hard"):
                seat.who.choose(PRETRAINED if self.game.currentData() in pretrained_folders() else AUTO)
        self._update()

    def _options_changed(self, text: str) -> None:
        for seat in self.seats:
            if text.strip() and seat.who.currentData() == PRETRAINED:  # they may make it another game
                seat.who.choose(AUTO)
        self._update()

    def _update(self) -> None:
        name = self.game.currentData()
        about = BUILT_IN[name].summary if name in BUILT_IN else ""
        players = self._known[1] if name == self._known[0] else 2
        try:
            players = parse_spec(self._spec())[1].get("players", players)
        except PlylensError as error:
            about = str(error)
        say(self._about, about)
        shown = max(players, 1) if isinstance(players, int) else 2
        for number, seat in enumerate(self.seats):
            for widget in filter(None, (seat, self._form.labelForField(seat))):
                widget.setVisible(number < shown)
