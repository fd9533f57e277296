"""A card table as a control: a move is one click, or a click on what acts and one on its target."""

from dataclasses import replace
from html import escape

from PyQt5.QtCore import QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QKeyEvent, QMouseEvent, QPaintEvent
from PyQt5.QtWidgets import QWidget

from plylens.envs.card_table import CardTable, Tile
from plylens.gui.widgets.board.widget import ARROWS, CONFIRM, is_arrow
from plylens.gui.widgets.cards.painter import Marks, TableGeometry, TablePainter
from plylens.gui.widgets.parts import smooth_painter
from plylens.gui.widgets.theme import theme_of


class TableWidget(QWidget):
    """Its signals are those of `BoardWidget`."""

    played, asked, picked = pyqtSignal(str), pyqtSignal(str), pyqtSignal(str)

    def __init__(self) -> None:
        super().__init__()
        self.picking = False
        self.table, self.marks = CardTable((), {}), Marks()
        self._moves: dict[tuple[str, ...], str] = {}
        self._chosen: tuple[str, ...] = ()
        self._cursor: str | None = None
        self.setMinimumSize(420, 340)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Table")

    @property
    def spread(self) -> TableGeometry:
        return TableGeometry(self.table, QRectF(self.rect()))

    def show_table(self, table: CardTable, marks: Marks, *, playable: bool) -> None:
        if table != self.table or not playable:
            self._chosen, self._cursor = (), None
        self.table, self.marks = table, marks
        self._moves = {clicks: move for move, clicks in table.clicks.items() if playable}
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        clickable = frozenset(self._next_keys())
        marks = replace(self.marks, clickable=clickable, chosen=self._chosen, cursor=self._cursor)
        if self._chosen and self._cursor and self._cursor in clickable:
            marks = replace(marks, shown=(*self._chosen, self._cursor))
        with smooth_painter(self) as painter:
            TablePainter(painter, self.spread, theme_of(self.palette())).paint(self.table, marks)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        tile = self._tile_at(event.localPos()) if event else None
        self._cursor = tile.key if tile and tile.key in self._next_keys() else None
        self.setToolTip(f"<b>{escape(tile.title)}</b><br>{escape(tile.text)}" if tile and tile.text else "")
        self.setCursor(Qt.CursorShape.PointingHandCursor if self._cursor else Qt.CursorShape.ArrowCursor)
        self.update()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event:
            self._click(self._tile_at(event.localPos()), asking=event.button() != Qt.MouseButton.LeftButton)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        keys = self._next_keys()
        if event and keys and is_arrow(event):
            step = sum(ARROWS[Qt.Key(event.key())])
            self._cursor = keys[(keys.index(self._cursor) + step) % len(keys) if self._cursor in keys else 0]
        elif event and event.key() in CONFIRM and self._cursor:
            self._click(next(tile for tile in self.table.tiles if tile.key == self._cursor))
        elif event:
            self._chosen, self._cursor = (), None
            event.ignore()
        self.update()

    def _click(self, tile: Tile | None, *, asking: bool = False) -> None:
        if tile and tile.piece and self.picking:
            self.picked.emit(tile.piece)
            return
        if tile is None or tile.key not in self._next_keys():
            again = tile is not None and tile.key in self._chosen
            self._chosen = ()
            if tile is None or again or (tile.key,) in self._moves or tile.key not in self._next_keys():
                self.update()  # a stray click lets go, and never plays something else
                return
        self._chosen, self._cursor = (*self._chosen, tile.key), None
        if move := self._moves.get(self._chosen):
            self._chosen = ()
            (self.asked if asking else self.played).emit(move)
        self.update()

    def _next_keys(self) -> list[str]:
        """Of the tiles on which a click would go on with a move, in the table's order."""
        depth = len(self._chosen)
        begun = [clicks for clicks in self._moves if clicks[:depth] == self._chosen]
        keys = {clicks[depth] for clicks in begun if len(clicks) > depth}
        return [tile.key for tile in self.table.tiles if tile.key in keys or (self.picking and tile.piece)]

    def _tile_at(self, point: QPointF) -> Tile | None:
        boxes = self.spread.boxes
        return next((tile for tile in self.table.tiles if boxes[tile.key].contains(point)), None)
