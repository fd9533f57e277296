"""Small pieces that several panels use."""

from collections.abc import Callable
from typing import Any

from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QColor, QFont, QPainter, QPalette
from PyQt5.QtWidgets import QBoxLayout, QHBoxLayout, QLabel, QLayout, QPushButton, QVBoxLayout, QWidget

CENTRED = Qt.AlignmentFlag.AlignCenter
WRAPPED = CENTRED | Qt.TextFlag.TextWordWrap


def label(text: str = "", *, scale: float = 1.0, bold: bool = False, faint: bool = False) -> QLabel:
    """Names and messages come from users' files, so a label never reads its text as markup."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(True)
    font = made.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    made.setFont(font)
    if faint:
        made.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return made


def say(target: QLabel, text: str) -> None:
    """A label with nothing to say takes no room."""
    target.setText(text)
    target.setVisible(bool(text))


def button(text: str, action: Callable[[], None]) -> QPushButton:
    made = QPushButton(text.replace("&", "&&"))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keyboard with the board
    made.clicked.connect(lambda: action())
    return made


def row(*parts: Any, margin: int = 0) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin)


def column(*parts: Any, margin: int = 0) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin)


def _filled(layout: QBoxLayout, parts: tuple[Any, ...], margin: int) -> QBoxLayout:
    """A part is a widget or a layout, a pair of one and its stretch, or None for a gap that stretches."""
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(8)
    for part in parts:
        item, stretch = part if isinstance(part, tuple) else (part, 0)
        if isinstance(item, QWidget):
            layout.addWidget(item, stretch)
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addStretch(1)
    return layout


def smooth_painter(device: Any) -> QPainter:
    painter = QPainter(device)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    return painter


def fill_with(painter: QPainter, colour: str | QColor) -> None:
    """Draw the next shapes without an outline."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))


def write(
    painter: QPainter,
    box: QRectF,
    text: str,
    colour: str | QColor,
    size: float,
    *,
    bold: bool = False,
    flags: Any = CENTRED,
) -> None:
    """Draw text that is `size` pixels high."""
    font = QFont(painter.font())
    font.setPixelSize(max(1, round(size)))
    font.setBold(bold)
    painter.setFont(font)
    painter.setPen(QColor(colour))
    painter.drawText(box, int(flags), text)
