"""A table whose cells may hold a bar behind their number."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from PyQt5.QtCore import QEvent, QModelIndex, QRectF, QSize, Qt, pyqtSignal
from PyQt5.QtGui import QBrush, QKeyEvent, QPainter, QResizeEvent
from PyQt5.QtWidgets import (
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
)

from plylens.gui.widgets.theme import faded, theme_of

LENGTH = Qt.ItemDataRole.UserRole
KEY = LENGTH + 1
LONG = 24  # characters, from which a name may be cut short
MAX_LINES = 4  # in a row


class Bar(NamedTuple):
    length: float  # from -1 to 1
    text: str


def percent(share: float | None) -> Bar | str:
    return "" if share is None else Bar(share, f"{share:.0%}")


class Bars(QTreeWidget):
    """Each row has a key, which the signals give."""

    pointed = pyqtSignal(object)
    chosen = pyqtSignal(str)

    def __init__(self, *titles: str) -> None:
        super().__init__()
        self._rows: list[tuple[str, Sequence[Bar | str]]] = []
        self.setHeaderLabels(titles)
        self.setRootIsDecorated(False)
        self.setWordWrap(True)
        self.setMouseTracking(True)
        self.setFrameShape(QTreeWidget.Shape.NoFrame)
        self.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setItemDelegate(BarDelegate(self))
        self.setMinimumHeight(70)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if header := self.header():
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
            header.setSectionsMovable(False)
            header.setStretchLastSection(False)
        self.itemEntered.connect(lambda item: self.pointed.emit(item.data(0, KEY)))
        self.viewportEntered.connect(lambda: self.pointed.emit(None))
        self.itemActivated.connect(lambda item: self.chosen.emit(item.data(0, KEY)))

    def fill(self, rows: list[tuple[str, Sequence[Bar | str]]]) -> None:
        if rows == self._rows:
            return
        self._rows = rows
        while self.topLevelItemCount() > len(rows):
            self.takeTopLevelItem(len(rows))
        for number, (key, cells) in enumerate(rows):
            item = self.topLevelItem(number) or QTreeWidgetItem(self)
            item.setData(0, KEY, key)
            for index, cell in enumerate(cells):
                is_long = isinstance(cell, str) and len(cell) > LONG
                item.setToolTip(index, f"<p>{escape(str(cell))}</p>" if is_long else "")
                item.setText(index, cell.text if isinstance(cell, Bar) else cell)
                item.setData(index, LENGTH, cell.length if isinstance(cell, Bar) else None)
        self._lay_out()

    def name_column(self, index: int, title: str) -> None:
        if titles := self.headerItem():
            titles.setText(index, title)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._lay_out()

    def _lay_out(self) -> None:
        self._fit_columns()
        self.doItemsLayout()  # the rows' heights follow the columns' widths

    def _fit_columns(self) -> None:
        """Names and values get the room that they need, and the rest is shared."""
        self._fit(0, self.width() * 2 // 5)
        if self.columnCount() > 3:
            self._fit(1, self.width() // 4)

    def _fit(self, index: int, most: int) -> None:
        header, metrics = self.header(), self.fontMetrics()
        assert header
        texts = [cell.text if isinstance(cell := cells[index], Bar) else cell for _, cells in self._rows]
        widest = max(map(metrics.horizontalAdvance, texts), default=0)
        header.setSectionResizeMode(index, QHeaderView.ResizeMode.Fixed)
        header.resizeSection(index, min(max(widest + 16, header.sectionSizeHint(index), 50), most))

    def leaveEvent(self, event: QEvent | None) -> None:
        self.pointed.emit(None)


class Choices(Bars):
    """A table as high as its rows, of which a click or the arrow keys choose one."""

    selected = pyqtSignal(str)

    def __init__(self, *titles: str, wide: int = -1) -> None:
        """Column `wide` takes the room that the others leave."""
        super().__init__(*titles)
        self._wide = wide % len(titles)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemClicked.connect(lambda item: self.selected.emit(item.data(0, KEY)))

    def offer(self, rows: list[tuple[str, Sequence[Bar | str]]], chosen: str | None = None) -> None:
        self.fill(rows)
        self.setVisible(bool(rows))
        for number, (key, cells) in enumerate(rows):
            tint = QBrush(faded(theme_of(self.palette()).accent, 0.16)) if key == chosen else QBrush()
            for index in range(len(cells)):
                if item := self.topLevelItem(number):
                    item.setBackground(index, tint)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        before = self.currentItem()
        super().keyPressEvent(event)
        if (item := self.currentItem()) and item is not before:
            self.selected.emit(item.data(0, KEY))

    def _lay_out(self) -> None:
        super()._lay_out()
        if header := self.header():
            self.setFixedHeight(
                header.sizeHint().height() + sum(map(self.sizeHintForRow, range(len(self._rows)))) + 2
            )

    def _fit_columns(self) -> None:
        for index in set(range(self.columnCount())) - {self._wide}:
            self._fit(index, self.width() * 3 // 8)


class BarDelegate(QStyledItemDelegate):
    def __init__(self, table: Bars) -> None:
        super().__init__(table)
        self._table = table

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        metrics, width = option.fontMetrics, self._table.columnWidth(index.column())
        needed = metrics.boundingRect(0, 0, width - 8, 0, Qt.TextFlag.TextWordWrap, index.data() or " ")
        return QSize(width, min(needed.height(), MAX_LINES * metrics.lineSpacing()) + 8)

    def paint(self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        if painter and (length := index.data(LENGTH)):
            theme, box = theme_of(option.palette), QRectF(option.rect).adjusted(1, 3, -6, -3)
            box.setWidth(box.width() * min(1, abs(length)))
            painter.fillRect(box, faded(theme.accent if length > 0 else theme.hurts, 0.32))
        super().paint(painter, option, index)
