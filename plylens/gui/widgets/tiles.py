"""Drawing a card table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from PyQt5.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QFontMetricsF, QPainter, QPen, QPolygonF

from plylens.envs.card_table import CardTable, Tile
from plylens.gui.widgets.parts import CENTRED, write
from plylens.gui.widgets.theme import Theme, faded

SIZES = {
    "hero": (1.5, 0.8),
    "unit": (1.0, 0.98),
    "card": (1.06, 1.42),
    "tool": (1.05, 0.8),
    "back": (0.24, 0.3),
    "gap": (0.1, 0.98),
}
SPACING, WIDTH = 0.1, 8.6  # in units, the width of a minion
MANA, ATTACK, HEALTH, ARMOR, READY = "#2f6fed", "#c98a00", "#d13438", "#667085", "#1fa971"
WRAPPED = CENTRED | Qt.TextFlag.TextWordWrap
NO_PEN = Qt.PenStyle.NoPen


@dataclass(frozen=True)
class Marks:
    """What is drawn over a table. Tiles go by key."""

    clickable: frozenset[str] = frozenset()
    chosen: tuple[str, ...] = ()
    cursor: str | None = None
    odds: Mapping[str, float] = field(default_factory=dict)
    heat: Mapping[str, tuple[float, str]] = field(default_factory=dict)
    removed: frozenset[str] = frozenset()
    shown: tuple[str, ...] = ()
    """The clicks of a move to point out."""


class Spread:
    """Where a table's tiles lie in a rectangle. A crowded row gets narrower tiles."""

    def __init__(self, table: CardTable, box: QRectF) -> None:
        heights = [SIZES[row.shape][1] for row in table.rows]
        total = sum(heights) + 1.6 * SPACING * (len(heights) + 1)
        self.unit = unit = max(1e-3, min(box.width() / WIDTH, box.height() / total))
        self.rows: list[QRectF] = []
        self.boxes: dict[str, QRectF] = {}
        top = box.center().y() - total * unit / 2 + 1.6 * SPACING * unit
        for row, height in zip(table.rows, heights, strict=True):
            widths = [(SIZES[tile.shape][0] + SPACING * (tile.shape != "gap")) * unit for tile in row.tiles]
            squeeze = min(1, (box.width() - 2 * SPACING * unit) / (sum(widths) or 1))
            left = box.center().x() - squeeze * sum(widths) / 2
            for tile, width in zip(row.tiles, widths, strict=True):
                inset = SPACING * unit / 2 * (1 if tile.shape != "gap" else -1)
                self.boxes[tile.key] = QRectF(left, top, width * squeeze, height * unit).adjusted(
                    inset, 0, -inset, 0
                )
                left += width * squeeze
            self.rows.append(
                QRectF(box.left(), top, box.width(), height * unit).adjusted(0.2 * unit, 0, -0.2 * unit, 0)
            )
            top += (height + 1.6 * SPACING) * unit


class TablePainter:
    def __init__(self, painter: QPainter, spread: Spread, theme: Theme) -> None:
        self._painter, self._spread, self._theme, self._unit = painter, spread, theme, spread.unit

    def paint(self, table: CardTable, marks: Marks) -> None:
        painter, theme, unit = self._painter, self._theme, self._unit
        fields = [box for row, box in zip(table.rows, self._spread.rows, strict=True) if row.shape == "unit"]
        painter.setPen(NO_PEN)
        painter.setBrush(faded(theme.boards["discs"][1], 0.2))
        if fields:
            painter.drawRoundedRect(
                fields[0].united(fields[-1]).adjusted(-0.2 * unit, -0.09 * unit, 0.2 * unit, 0.09 * unit),
                12,
                12,
            )
        for row, box in zip(table.rows, self._spread.rows, strict=True):
            for note, side in (
                (row.left, Qt.AlignmentFlag.AlignLeft),
                (row.right, Qt.AlignmentFlag.AlignRight),
            ):
                write(painter, box, note, theme.ink, 0.18 * unit, flags=side | Qt.AlignmentFlag.AlignVCenter)
        for tile in table.tiles:
            painter.setOpacity(0.25 if tile.key in marks.removed else 1)
            self._tile(tile, self._spread.boxes[tile.key], marks)
        painter.setOpacity(1)
        if (
            len(
                ends := [self._spread.boxes[key].center() for key in marks.shown if key in self._spread.boxes]
            )
            == 2
        ):
            self._arrow(QLineF(*ends))

    def _tile(self, tile: Tile, box: QRectF, marks: Marks) -> None:
        painter, theme, unit = self._painter, self._theme, self._unit
        picked = tile.key in (*marks.chosen, *marks.shown, marks.cursor)
        if tile.shape == "gap":
            if tile.badges or tile.key in marks.clickable:
                self._gem(
                    box.center(),
                    "+",
                    theme.accent if picked or tile.badges else faded(theme.faint, 0.7),
                    0.085,
                )
            return
        colour = theme.accent if picked else READY if tile.key in marks.clickable else theme.line
        radius = unit * (0.22 if tile.shape == "hero" else 0.04 if tile.shape == "back" else 0.1)
        painter.setPen(QPen(QColor(colour), unit * (0.015 if colour == theme.line else 0.04)))
        painter.setBrush(faded(theme.accent, 0.55) if tile.shape == "back" else QColor(theme.panel))
        painter.drawRoundedRect(box, radius, radius)
        weight, share = marks.heat.get(tile.key, (0.0, ""))
        painter.setBrush(faded(theme.helps if weight > 0 else theme.hurts, 0.6 * abs(weight)))
        painter.drawRoundedRect(box, radius, radius)

        inner = box.adjusted(
            0.04 * unit,
            (0.2 if tile.shape == "card" else 0.05) * unit,
            -0.04 * unit,
            -0.2 * unit * (tile.health is not None),
        )
        small_print = ", ".join(tile.badges) or (tile.text if tile.shape == "card" else "")
        title = inner.adjusted(
            0, 0, 0, -inner.height() * (0.62 if tile.shape == "card" else 0.36) * bool(small_print)
        )
        self._fit(title, tile.title, theme.ink, 0.2 if tile.shape == "hero" else 0.15, bold=True)
        self._fit(
            inner.adjusted(0, title.height(), 0, 0),
            small_print,
            theme.accent if tile.badges else theme.faint,
            0.125,
            bold=bool(tile.badges),
        )
        inset = QPointF(0.17, 0.12) * unit
        for number, corner, colour in (
            (tile.cost, box.topLeft() + inset * 0.65, MANA),
            (tile.attack, box.bottomLeft() + QPointF(inset.x(), -inset.y()), ATTACK),
            (
                tile.health,
                box.bottomRight() - inset,
                HEALTH if tile.hurt else READY if tile.shape != "tool" else ARMOR,
            ),
            (tile.armor or None, box.topRight() + QPointF(-inset.x(), inset.y()), ARMOR),
        ):
            if number is not None:
                self._gem(corner, str(number), colour, 0.15)
        odds = marks.odds.get(tile.key, 0)
        if tag := share or (f"{odds:.0%}" if odds >= 0.02 else ""):
            pill = QRectF(box.center().x() - 0.2 * unit, box.top() - 0.1 * unit, 0.52 * unit, 0.22 * unit)
            painter.setPen(NO_PEN)
            painter.setBrush(QColor(theme.ink))
            painter.drawRoundedRect(pill, 0.11 * unit, 0.11 * unit)
            write(painter, pill, tag, theme.window, 0.15 * unit, bold=True)

    def _fit(self, box: QRectF, text: str, colour: str, size: float, *, bold: bool) -> None:
        """Shrink text a little if it does not fit. What still does not is left to the tooltip."""
        font = self._painter.font()
        font.setBold(bold)
        for scale in (1, 0.88, 0.76) if text else ():
            font.setPixelSize(max(1, round(size * scale * self._unit)))
            needed = QFontMetricsF(font).boundingRect(box, int(WRAPPED), text)
            if needed.width() <= box.width() and needed.height() <= box.height():
                write(self._painter, box, text, colour, font.pixelSize(), bold=bold, flags=WRAPPED)
                return
        if words := text.split()[:-1] if len(text.split()) > 2 else []:
            self._fit(
                box,
                " ".join(words[: len(words) * 3 // 4 + 1]).rstrip("…,.") + "…",
                colour,
                size * 0.95,
                bold=bold,
            )
        else:
            write(self._painter, box, text, colour, 0.64 * size * self._unit, bold=bold, flags=WRAPPED)

    def _gem(self, centre: QPointF, text: str, colour: str | QColor, radius: float) -> None:
        reach = QPointF(radius, radius) * self._unit
        self._painter.setPen(NO_PEN)
        self._painter.setBrush(QColor(colour))
        self._painter.drawEllipse(box := QRectF(centre - reach, centre + reach))
        write(self._painter, box.adjusted(-9, -9, 9, 9), text, "white", 1.25 * radius * self._unit, bold=True)

    def _arrow(self, line: QLineF) -> None:
        if line.length() < self._unit / 2:
            return
        along = (line.p2() - line.p1()) / line.length() * self._unit
        across, tip = QPointF(-along.y(), along.x()), line.p2() - along * 0.3
        colour = faded(self._theme.accent, 0.85)
        self._painter.setPen(QPen(colour, 0.06 * self._unit, cap=Qt.PenCapStyle.FlatCap))
        self._painter.drawLine(line.p1() + along * 0.4, tip - along * 0.2)
        self._painter.setPen(NO_PEN)
        self._painter.setBrush(colour)
        self._painter.drawPolygon(
            QPolygonF([tip, tip - along * 0.2 + across * 0.12, tip - along * 0.2 - across * 0.12])
        )
