"""The board as a control: pointer, keyboard cursor and animation."""

from dataclasses import replace

from PyQt5.QtCore import QEvent, QPointF, QRectF, Qt, QVariantAnimation, pyqtSignal
from PyQt5.QtGui import QKeyEvent, QMouseEvent, QPaintEvent
from PyQt5.QtWidgets import QWidget

from plylens.gui.records import Layout, Option, Owners
from plylens.gui.widgets.board.painter import EMPTY, BoardGeometry, BoardPainter, Picture
from plylens.gui.widgets.parts import smooth_painter
from plylens.gui.widgets.theme import theme_of

ANIMATION_MILLISECONDS = 200
ARROWS = {Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1), Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0)}
CONFIRM = Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space


def is_arrow(event: QKeyEvent) -> bool:
    """With Alt, the arrow keys walk through the game instead."""
    return event.key() in ARROWS and not event.modifiers() & Qt.KeyboardModifier.AltModifier


class BoardWidget(QWidget):
    played = pyqtSignal(str)
    asked = pyqtSignal(str)
    """A move was right-clicked."""
    picked = pyqtSignal(str)
    """A piece was clicked, while `picking`."""

    def __init__(self, *, small: bool = False) -> None:
        super().__init__()
        self.picking = False
        self._small = small
        self.picture = Picture(())
        self._layout: Layout | None = None
        self._options: dict[int, Option] = {}
        self._pointed: int | None = None
        self._cursor: int | None = None
        self._before: Owners | None = None
        self._animation = QVariantAnimation(self)
        self._animation.setStartValue(0.0)
        self._animation.setEndValue(1.0)
        self._animation.setDuration(ANIMATION_MILLISECONDS)
        self._animation.valueChanged.connect(self._animate)
        self.setMinimumSize(*((70, 70) if small else (240, 240)))
        self.setMouseTracking(not small)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus if small else Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Board")

    @property
    def frame(self) -> BoardGeometry:
        assert self._layout
        box = QRectF(self.rect()).adjusted(2, 2, -2, -2)
        return BoardGeometry(self._layout, box, captions=not self._small)

    def show_picture(self, layout: Layout, picture: Picture, options: tuple[Option, ...] = ()) -> None:
        if layout != self._layout:
            self._layout = layout
            self._pointed = self._cursor = self._before = None
        elif picture.owners != self.picture.owners and not self._small:
            self._before = self.picture.owners
            self._animation.stop()
            self._animation.start()
        self._options = {option.cell: option for option in options if option.cell is not None}
        self.picture = picture
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self._layout is None:
            return
        cursor = self._cursor if self.hasFocus() else None
        option = self._option_for(self._pointed if cursor is None else cursor)
        cursor = option.cell if option and cursor is not None else cursor
        preview = option.owners if option else None
        picture = replace(self.picture, legal=frozenset(self._options), cursor=cursor, preview=preview)
        moving = self._animation.state() == QVariantAnimation.State.Running
        progress = self._animation.currentValue() if moving else 1.0
        with smooth_painter(self) as painter:
            BoardPainter(painter, self.frame, theme_of(self.palette())).paint(picture, self._before, progress)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and (cell := self._cell_at(event.localPos())) != self._pointed:
            self._pointed, self._cursor = cell, None
            active = self._option_for(cell) or self._is_pickable(cell)
            self.setCursor(Qt.CursorShape.PointingHandCursor if active else Qt.CursorShape.ArrowCursor)
            self.update()

    def leaveEvent(self, event: QEvent | None) -> None:
        self._pointed = None
        self.update()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is None or (cell := self._cell_at(event.localPos())) is None:
            return
        if event.button() == Qt.MouseButton.LeftButton:
            self._pointed = None  # or else the next move's preview would hide this one
            self._activate(cell)
        elif option := self._option_for(cell):
            self.asked.emit(option.move)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event is None or self._layout is None:
            return
        cursor = self._cursor
        if is_arrow(event):
            self._move_cursor(self._layout, *ARROWS[Qt.Key(event.key())])
        elif event.key() in CONFIRM and cursor is not None and (self._option_for(cursor) or self.picking):
            self._activate(cursor)
        else:
            if event.text().strip():  # a move is being typed
                self._cursor = None
            event.ignore()

    def _animate(self) -> None:
        self.update()

    def _move_cursor(self, layout: Layout, down: int, across: int) -> None:
        """The cursor appears in the middle, and wraps around the edges."""
        rows, columns = len(layout.names) // layout.columns, layout.columns
        if self._cursor is None:
            self._cursor = rows // 2 * columns + columns // 2
        else:
            row, column = divmod(self._cursor, columns)
            self._cursor = (row + down) % rows * columns + (column + across) % columns
        self.update()

    def _activate(self, cell: int) -> None:
        if self._layout and self._is_pickable(cell):
            self.picked.emit(self._layout.names[cell])
        elif option := self._option_for(cell):
            self.played.emit(option.move)

    def _is_pickable(self, cell: int | None) -> bool:
        return self.picking and cell is not None and self.picture.owners[cell] != EMPTY

    def _cell_at(self, point: QPointF) -> int | None:
        return self.frame.cell_at(point) if self._layout and not self._small else None

    def _option_for(self, cell: int | None) -> Option | None:
        """Where pieces drop, the whole column stands for the move."""
        if cell is None or self._layout is None or self._is_pickable(cell):
            return None
        if not self._layout.gravity:
            return self._options.get(cell)
        columns = self._layout.columns
        in_column = (option for other, option in self._options.items() if other % columns == cell % columns)
        return next(in_column, None)
