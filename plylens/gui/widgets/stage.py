"""The left of the window: who plays, the position, and the moves that have no place on a board."""

from functools import partial
from typing import NamedTuple

from PyQt5.QtCore import QRectF, Qt, QTimer
from PyQt5.QtGui import QColor, QFontDatabase, QKeyEvent, QPaintEvent
from PyQt5.QtWidgets import QComboBox, QGridLayout, QLabel, QPushButton, QScrollArea, QStackedWidget, QWidget

from plylens.gui.records import Info, Option, View
from plylens.gui.session import wording
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.board.widget import CONFIRM, BoardWidget
from plylens.gui.widgets.cards.widget import TableWidget
from plylens.gui.widgets.overlays import picture_of, table_of
from plylens.gui.widgets.parts import CENTRED, button, column, label, row, smooth_painter, write
from plylens.gui.widgets.theme import faded, piece_colour, theme_of

MAX_BUTTONS, BUTTONS_A_ROW = 24, 6
MAX_LARGE_BUTTONS = 4
TYPING_MILLISECONDS = 2500


class Stage(QWidget):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__()
        self._controller, self._session = controller, controller.session
        self._typed = ""
        self._forget = QTimer(self)
        self._forget.setSingleShot(True)
        self._forget.timeout.connect(partial(self._type, ""))

        self.status = label(scale=1.45, bold=True)
        self._seats, self.moves = Seats(), MoveButtons(controller)
        self.board, self.table = BoardWidget(), TableWidget()
        for control in (self.board, self.table):
            control.played.connect(controller.play)
            control.asked.connect(self._ask)
            control.picked.connect(controller.toggle)
        self.text = label(scale=1.5)
        self.text.setAlignment(CENTRED)
        self._page = QScrollArea()
        self._page.setWidgetResizable(True)
        self._page.setFrameShape(QScrollArea.Shape.NoFrame)
        self._page.setWidget(self.text)
        self._page.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.curtain = button("Show my side", self._session.reveal)
        self.scene = QStackedWidget()
        for each in (self._page, self.board, self.table):
            self.scene.addWidget(each)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        header = row((self.status, 1), self._seats)
        footer = row(None, self.curtain, self.moves, None)
        self.setLayout(column(header, (self.scene, 1), footer, margin=14))

    def refresh(self) -> None:
        session, controller = self._session, self._controller
        info, view, solving = session.info, controller.view, controller.solving
        status = wording.puzzle_status(controller) if solving else wording.status(session)
        self.status.setText(f"Move: {self._typed}" if self._typed else status)
        self._seats.show_seats(info, view if solving else session.node.view, by_side=solving)
        self.board.picking = self.table.picking = controller.topic == "what if"
        concealed = session.concealed and not solving
        self.curtain.setVisible(concealed)
        options = view.options if view and controller.can_play else ()
        if info and concealed and session.node.view:
            self._show_text(f"Hand the screen to {wording.player_name(info, session.node.view.viewer)}.")
        elif info and view and info.layout and view.owners:
            self.board.show_picture(info.layout, picture_of(info.layout, view, self._controller), options)
            self._bring(self.board)
        elif view and view.table:
            table, marks = table_of(view.table, self._controller)
            self.table.show_table(table, marks, playable=bool(options) and table == view.table)
            self._bring(self.table)
        elif view:
            why = self._controller.shown_explanation
            self._show_text((why.view if why and self._controller.topic == "review" else view).text)
        on_board = self.scene.currentWidget() is self.board
        if on_board:
            others = tuple(each for each in options if each.cell is None)
        else:
            clicks = view.table.clicks if view and view.table else {}
            others = tuple(each for each in options if each.move not in clicks)
        self.moves.offer(others, reserve=not on_board)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event is None:
            return
        if event.key() in CONFIRM:
            self._type(self._typed, complete=True)
        elif event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Backspace):
            self._type("")
        elif event.text().isprintable() and event.text():
            self._type(self._typed + event.text().casefold())
        else:
            event.ignore()

    def _ask(self, move: str) -> None:
        if not self._controller.solving:
            self._controller.set(topic="why", asked_move=move)

    def _type(self, typed: str, *, complete: bool = False) -> None:
        """Play a move once what was typed can mean no other. Enter also plays a move that is the only one."""
        info, view = self._session.info, self._controller.view
        matches = [move for move in (info.moves if info else ()) if move.casefold().startswith(typed)]
        if complete:
            legal = [option.move for option in (view.options if view else ()) if option.move in matches]
            matches = [move for move in legal if move.casefold() == typed] or legal
        decided = len(matches) == 1 and (complete or bool(typed))
        self._typed = typed if matches and not decided else ""
        if self._typed:
            self._forget.start(TYPING_MILLISECONDS)
        else:
            self._forget.stop()
        if decided:
            self._controller.play(matches[0])
        self.refresh()

    def _show_text(self, text: str) -> None:
        """Text with several lines may be a drawing, which needs letters of one width."""
        drawing = "\n" in text.strip()
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont) if drawing else self.font()
        font.setPointSizeF(self.font().pointSizeF() * (1.3 if drawing else 1.9))
        self.text.setFont(font)
        self.text.setWordWrap(not drawing)
        if drawing:
            lines = text.splitlines()
            width = max(map(len, lines))
            text = "\n".join(line.ljust(width, "\N{NO-BREAK SPACE}") for line in lines)
        self.text.setText(text)
        self._bring(self._page)

    def _bring(self, widget: QWidget) -> None:
        if self.scene.currentWidget() is not widget:
            self.scene.setCurrentWidget(widget)
            self.setFocusProxy(None if widget is self._page else widget)
            self.setFocus()


class MoveButtons(QWidget):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__()
        self._controller, self._options = controller, tuple[Option, ...]()
        self.buttons: dict[str, QPushButton] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)

    def offer(self, options: tuple[Option, ...], *, reserve: bool) -> None:
        """With `reserve`, keep the room even while there is nothing to offer, so that nothing jumps."""
        self.setMinimumHeight(48 if reserve else 0)
        if options != self._options:
            self._options = options
            self._rebuild()
        for move, each in self.buttons.items():
            each.setDefault(move == self._controller.hint)

    def _rebuild(self) -> None:
        while (item := self._grid.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        options, play = self._options, self._controller.play
        shown = options[:MAX_BUTTONS]
        self.buttons = {each.move: button(each.label, partial(play, each.move)) for each in shown}
        size = (130, 44) if len(options) <= MAX_LARGE_BUTTONS else (0, 0)
        for index, each in enumerate(self.buttons.values()):
            each.setMinimumSize(*size)
            self._grid.addWidget(each, *divmod(index, BUTTONS_A_ROW))
        if rest := options[MAX_BUTTONS:]:
            more = QComboBox()
            more.addItems(["More moves…", *(each.label for each in rest)])
            more.activated.connect(lambda index: index and play(rest[index - 1].move))
            self._grid.addWidget(more, MAX_BUTTONS // BUTTONS_A_ROW, 0, 1, BUTTONS_A_ROW)


class Chip(NamedTuple):
    name: str
    colour: QColor
    moving: bool
    width: int


class Seats(QLabel):
    """Each seat's colour and name, with the mover's outlined."""

    HEIGHT, PADDING, GAP, WIDEST = 32, 42, 6, 170

    def __init__(self) -> None:
        super().__init__()
        self._chips: list[Chip] = []

    def show_seats(self, info: Info | None, view: View | None, *, by_side: bool) -> None:
        """`by_side` leaves out who sits there."""
        seats = range(len(info.players) if info else 0)
        self._chips = [self._chip(info, view, seat, by_side) for seat in seats if info]
        self.setFixedSize(sum(chip.width + self.GAP for chip in self._chips), self.HEIGHT)
        self.update()

    def _chip(self, info: Info, view: View | None, seat: int, by_side: bool) -> Chip:
        name = info.players[seat] if by_side else wording.seat_name(info, seat)
        if info.layout is None and not (view and view.table) and name != info.players[seat]:
            name = f"{info.players[seat]}: {name}"  # the text view knows players by their numbers
        metrics = self.fontMetrics()
        name = metrics.elidedText(name, Qt.TextElideMode.ElideRight, 2 * self.WIDEST // len(info.players))
        colour = piece_colour(info.layout.style if info.layout else "marks", seat)
        moving = view is not None and not view.finished and view.player == seat
        return Chip(name, colour, moving, metrics.horizontalAdvance(name) + self.PADDING)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        theme, left = theme_of(self.palette()), 5.0
        with smooth_painter(self) as painter:
            for name, colour, moving, width in self._chips:
                box = QRectF(left, 1, width, self.HEIGHT - 2)
                painter.setPen(QColor(theme.accent if moving else theme.line))
                painter.setBrush(faded(theme.accent, 0.12) if moving else QColor(theme.panel))
                painter.drawRoundedRect(box, 15, 15)
                painter.setPen(QColor(theme.faint))
                painter.setBrush(colour)
                painter.drawEllipse(QRectF(left + 9, 9, 14, 14))
                write(painter, box.adjusted(22, 0, -4, 0), name, theme.ink, self.fontInfo().pixelSize())
                left += width + self.GAP
