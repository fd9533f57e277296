"""A table whose cells may hold a bar behind their number."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from PyQt5.QtCore import QEvent, QModelIndex, QRectF, QSize, Qt, pyqtSignal
from PyQt5.QtGui import QPainter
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
        self.setUniformRowHeights(True)
        self.setMouseTracking(True)
        self.setFrameShape(QTreeWidget.Shape.NoFrame)
        self.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setItemDelegate(BarDelegate(self))
        self.setMinimumHeight(70)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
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
            item.setToolTip(0, f"<p>{escape(str(cells[0]))}</p>" if len(str(cells[0])) > LONG else "")
            for index, cell in enumerate(cells):
                item.setText(index, cell.text if isinstance(cell, Bar) else cell)
                item.setData(index, LENGTH, cell.length if isinstance(cell, Bar) else None)
        if header := self.header():
            metrics = self.fontMetrics()
            widest = max((metrics.horizontalAdvance(str(cells[0])) for _, cells in rows), default=0)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Fixed)
            header.resizeSection(0, min(max(widest + 14, 60), self.width() // 2))

    def leaveEvent(self, event: QEvent | None) -> None:
        self.pointed.emit(None)


class BarDelegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        return super().sizeHint(option, index) + QSize(0, 6)

    def paint(self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        if painter and (length := index.data(LENGTH)):
            theme, box = theme_of(option.palette), QRectF(option.rect).adjusted(1, 3, -6, -3)
            box.setWidth(box.width() * min(1, abs(length)))
            painter.fillRect(box, faded(theme.accent if length > 0 else theme.hurts, 0.32))
        super().paint(painter, option, index)
