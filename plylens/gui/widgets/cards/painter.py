"""Drawing a card table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from PyQt5.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QFontMetricsF, QPainter, QPen, QPolygonF

from plylens.envs.card_table import CardTable, Tile
from plylens.gui.widgets.board.painter import MIN_ODDS
from plylens.gui.widgets.parts import WRAPPED, fill_with, write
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
ROW_SPACING = 1.6 * SPACING
CORNER_RADII = {"hero": 0.22, "back": 0.04}
MANA, ATTACK, HEALTH, ARMOR, READY = "#2f6fed", "#c98a00", "#d13438", "#667085", "#1fa971"


@dataclass(frozen=True)
class Marks:
    """What is drawn over a table. Tiles go by key."""

    clickable: frozenset[str] = frozenset()
    chosen: tuple[str, ...] = ()
    cursor: str | None = None
    odds: Mapping[str, float] = field(default_factory=dict)
    heat: Mapping[str, tuple[float, str]] = field(default_factory=dict)
    rings: frozenset[str] = frozenset()
    """The pieces that an explanation rests on."""
    removed: frozenset[str] = frozenset()
    shown: tuple[str, ...] = ()
    """The clicks of a move to point out."""


class TableGeometry:
    """Where a table's tiles lie in a rectangle. A crowded row gets narrower tiles."""

    def __init__(self, table: CardTable, box: QRectF) -> None:
        heights = [SIZES[row.shape][1] for row in table.rows]
        total = sum(heights) + ROW_SPACING * (len(heights) + 1)
        self.unit = unit = max(1e-3, min(box.width() / WIDTH, box.height() / total))
        self.rows: list[QRectF] = []
        self.boxes: dict[str, QRectF] = {}
        top = box.center().y() - total * unit / 2 + ROW_SPACING * unit
        for row, height in zip(table.rows, heights, strict=True):
            widths = [_width(tile) * unit for tile in row.tiles]
            squeeze = min(1, (box.width() - 2 * SPACING * unit) / (sum(widths) or 1))
            left = box.center().x() - squeeze * sum(widths) / 2
            for tile, width in zip(row.tiles, widths, strict=True):
                inset = SPACING * unit / 2 * (1 if tile.shape != "gap" else -1)
                slot = QRectF(left, top, width * squeeze, height * unit)
                self.boxes[tile.key] = slot.adjusted(inset, 0, -inset, 0)
                left += width * squeeze
            strip = QRectF(box.left(), top, box.width(), height * unit)
            self.rows.append(strip.adjusted(0.2 * unit, 0, -0.2 * unit, 0))
            top += (height + ROW_SPACING) * unit


def _width(tile: Tile) -> float:
    """In units, with the space around it."""
    width, _ = SIZES[tile.shape]
    return width if tile.shape == "gap" else width + SPACING


class TablePainter:
    def __init__(self, painter: QPainter, spread: TableGeometry, theme: Theme) -> None:
        self._painter, self._spread, self._theme, self._unit = painter, spread, theme, spread.unit

    def paint(self, table: CardTable, marks: Marks) -> None:
        boxes = self._spread.boxes
        self._background(table)
        for tile in table.tiles:
            self._painter.setOpacity(0.25 if tile.key in marks.removed else 1)
            self._tile(tile, boxes[tile.key], marks)
        self._painter.setOpacity(1)
        ends = [boxes[key].center() for key in marks.shown if key in boxes]
        if len(ends) == 2:
            self._arrow(QLineF(*ends))

    def _background(self, table: CardTable) -> None:
        painter, theme, unit = self._painter, self._theme, self._unit
        fields = [box for row, box in zip(table.rows, self._spread.rows, strict=True) if row.shape == "unit"]
        fill_with(painter, faded(theme.boards["discs"][1], 0.2))
        if fields:
            felt = fields[0].united(fields[-1]).adjusted(-0.2 * unit, -0.09 * unit, 0.2 * unit, 0.09 * unit)
            painter.drawRoundedRect(felt, 12, 12)
        align, size = Qt.AlignmentFlag, 0.18 * unit
        for row, box in zip(table.rows, self._spread.rows, strict=True):
            write(painter, box, row.left, theme.ink, size, flags=align.AlignLeft | align.AlignVCenter)
            write(painter, box, row.right, theme.ink, size, flags=align.AlignRight | align.AlignVCenter)

    def _tile(self, tile: Tile, box: QRectF, marks: Marks) -> None:
        theme = self._theme
        picked = tile.key in (*marks.chosen, *marks.shown, marks.cursor)
        clickable = tile.key in marks.clickable
        if tile.shape == "gap":
            if tile.badges or clickable:
                colour = theme.accent if picked or tile.badges else faded(theme.faint, 0.7)
                self._gem(box.center(), "+", colour, 0.085)
            return
        weight, share = marks.heat.get(tile.key, (0.0, ""))
        outline = theme.ink if tile.key in marks.rings else READY if clickable else theme.line
        self._face(tile, box, theme.accent if picked else outline, weight)
        self._texts(tile, box)
        self._numbers(tile, box)
        if share:
            self._tag(box, share)
        elif (odds := marks.odds.get(tile.key, 0)) >= MIN_ODDS:
            self._tag(box, f"{odds:.0%}")

    def _face(self, tile: Tile, box: QRectF, outline: str, weight: float) -> None:
        painter, theme, unit = self._painter, self._theme, self._unit
        radius = unit * CORNER_RADII.get(tile.shape, 0.1)
        painter.setPen(QPen(QColor(outline), unit * (0.015 if outline == theme.line else 0.04)))
        painter.setBrush(faded(theme.accent, 0.55) if tile.shape == "back" else QColor(theme.panel))
        painter.drawRoundedRect(box, radius, radius)
        painter.setBrush(faded(theme.helps if weight > 0 else theme.hurts, 0.6 * abs(weight)))
        painter.drawRoundedRect(box, radius, radius)

    def _texts(self, tile: Tile, box: QRectF) -> None:
        theme, unit, is_card = self._theme, self._unit, tile.shape == "card"
        top = 0.2 if is_card else 0.05
        bottom = 0 if tile.health is None else 0.2
        inner = box.adjusted(0.04 * unit, top * unit, -0.04 * unit, -bottom * unit)
        small_print = ", ".join(tile.badges) or (tile.text if is_card else "")
        print_share = 0.62 if is_card else 0.36
        title = inner.adjusted(0, 0, 0, -inner.height() * print_share) if small_print else inner
        self._fit(title, tile.title, theme.ink, 0.2 if tile.shape == "hero" else 0.15, bold=True)
        below = inner.adjusted(0, title.height(), 0, 0)
        colour = theme.accent if tile.badges else theme.faint
        self._fit(below, small_print, colour, 0.125, bold=bool(tile.badges))

    def _numbers(self, tile: Tile, box: QRectF) -> None:
        inset = QPointF(0.17, 0.12) * self._unit
        unhurt = ARMOR if tile.shape == "tool" else READY
        for number, corner, colour in (
            (tile.cost, box.topLeft() + inset * 0.65, MANA),
            (tile.attack, box.bottomLeft() + QPointF(inset.x(), -inset.y()), ATTACK),
            (tile.health, box.bottomRight() - inset, HEALTH if tile.hurt else unhurt),
            (tile.armor or None, box.topRight() + QPointF(-inset.x(), inset.y()), ARMOR),
        ):
            if number is not None:
                self._gem(corner, str(number), colour, 0.15)

    def _tag(self, box: QRectF, text: str) -> None:
        painter, theme, unit = self._painter, self._theme, self._unit
        pill = QRectF(box.center().x() - 0.2 * unit, box.top() - 0.1 * unit, 0.52 * unit, 0.22 * unit)
        fill_with(painter, theme.ink)
        painter.drawRoundedRect(pill, 0.11 * unit, 0.11 * unit)
        write(painter, pill, text, theme.window, 0.15 * unit, bold=True)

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
        words = text.split()[:-1]
        if len(words) > 1:
            shorter = " ".join(words[: len(words) * 3 // 4 + 1]).rstrip("…,.") + "…"
            self._fit(box, shorter, colour, size * 0.95, bold=bold)
        else:
            write(self._painter, box, text, colour, 0.64 * size * self._unit, bold=bold, flags=WRAPPED)

    def _gem(self, centre: QPointF, text: str, colour: str | QColor, radius: float) -> None:
        reach = QPointF(radius, radius) * self._unit
        fill_with(self._painter, colour)
        box = QRectF(centre - reach, centre + reach)
        self._painter.drawEllipse(box)
        write(self._painter, box.adjusted(-9, -9, 9, 9), text, "white", 1.25 * radius * self._unit, bold=True)

    def _arrow(self, line: QLineF) -> None:
        if line.length() < self._unit / 2:
            return
        along = (line.p2() - line.p1()) / line.length() * self._unit
        across, tip = QPointF(-along.y(), along.x()), line.p2() - along * 0.3
        colour = faded(self._theme.accent, 0.85)
        self._painter.setPen(QPen(colour, 0.06 * self._unit, cap=Qt.PenCapStyle.FlatCap))
        neck = tip - along * 0.2
        self._painter.drawLine(line.p1() + along * 0.4, neck)
        fill_with(self._painter, colour)
        self._painter.drawPolygon(QPolygonF([tip, neck + across * 0.12, neck - across * 0.12]))
