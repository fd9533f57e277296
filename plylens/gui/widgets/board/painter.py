"""Drawing any board at any size."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QFontMetricsF, QPainter, QPen, QPolygonF

from plylens.gui.records import Heat, Layout, Owners, Ply
from plylens.gui.widgets.parts import WRAPPED, fill_with, write
from plylens.gui.widgets.theme import Theme, faded, piece_colour

EMPTY = -1
RADIUS = 0.41  # of a piece, in cells
SHRUNK = 0.82  # its size on a heat map, so that the heat shows around it
MIN_ODDS = 0.02  # that are worth showing
MIN_LETTERS = 9  # the height in pixels below which words cannot be read
NO_BRUSH, PERCENT = Qt.BrushStyle.NoBrush, Qt.SizeMode.RelativeSize


class Badge(NamedTuple):
    """A sign on a cell, such as a threat's, a grade's or a motif's."""

    text: str
    colour: str


@dataclass(frozen=True)
class Picture:
    """A position, and all that is drawn over it. Cells go by number."""

    owners: Owners
    legal: frozenset[int] = frozenset()
    last: int | None = None
    winning: tuple[int, ...] = ()
    preview: Owners | None = None
    """The board after the move under the pointer."""
    cursor: int | None = None
    hint: int | None = None
    odds: Mapping[int, float] = field(default_factory=dict)
    """The candidate moves' probabilities."""
    line: tuple[Ply, ...] = ()
    heat: Mapping[int, Heat] | None = None
    """Given for any explanation, which is drawn on a plain board."""
    rings: frozenset[int] = frozenset()
    """The pieces that an explanation rests on."""
    badges: Mapping[int, Badge] = field(default_factory=dict)
    vacant: frozenset[int] = frozenset()
    """The cells that a motif needs to be empty."""
    tags: Mapping[int, Badge] = field(default_factory=dict)
    """The motifs that fit the moves."""
    removed: frozenset[int] = frozenset()


class BoardGeometry:
    """Where a board's cells lie in a rectangle."""

    def __init__(self, layout: Layout, box: QRectF, *, captions: bool = True) -> None:
        self.layout, self.captions = layout, layout.captions if captions else ()
        xs, ys = zip(*layout.centres, strict=True)
        reach = 0.62 if layout.tiling == "hexagonal" else 0.58
        self.board = QRectF(
            QPointF(min(xs) - reach, min(ys) - reach), QPointF(max(xs) + reach, max(ys) + reach)
        )
        whole = self.board.adjusted(-0.42, 0, 0.1, 0.42) if captions else self.board
        self.unit = max(1e-3, min(box.width() / whole.width(), box.height() / whole.height()))
        self._origin = box.center() - whole.center() * self.unit

    def point(self, x: float, y: float) -> QPointF:
        return self._origin + QPointF(x, y) * self.unit

    def centre(self, cell: int) -> QPointF:
        return self.point(*self.layout.centres[cell])

    def square(self, centre: QPointF, reach: float) -> QRectF:
        corner = QPointF(reach, reach) * self.unit
        return QRectF(centre - corner, centre + corner)

    def cell_at(self, point: QPointF) -> int | None:
        offset = (point - self._origin) / self.unit
        distances = [math.dist(centre, (offset.x(), offset.y())) for centre in self.layout.centres]
        return distances.index(min(distances)) if min(distances) < 0.72 else None


class BoardPainter:
    def __init__(self, painter: QPainter, frame: BoardGeometry, theme: Theme) -> None:
        self._painter, self._frame, self._theme, self._layout = painter, frame, theme, frame.layout

    def paint(self, picture: Picture, before: Owners | None = None, progress: float = 1.0) -> None:
        """`progress` says how far the pieces have come from where they were `before`."""
        self._cells(picture)
        for cell, owner in enumerate(picture.owners):
            self._occupant(picture, cell, owner, owner if before is None else before[cell], progress)
        if picture.line:
            self._line(picture)
        elif picture.heat is None:
            self._legal_moves(picture)
        for cell in picture.rings:
            self._ring(cell, self._theme.ink, 0.06)
        for cell, (_, text) in (picture.heat or {}).items():
            self._label(cell, text, picture.owners[cell], 0.24)
        for cell in picture.vacant - picture.tags.keys():
            self._ring(cell, self._theme.ink, 0.03, Qt.PenStyle.DashLine)
        for cell, tag in picture.tags.items():
            if picture.preview is None or picture.preview[cell] == picture.owners[cell]:
                self._tag(cell, tag)
        for cell, badge in picture.badges.items():
            self._badge(cell, badge)
        for ringed, colour in ((picture.hint, self._theme.helps), (picture.cursor, self._theme.ink)):
            if ringed is not None:
                self._ring(ringed, colour, 0.07)

    def _cells(self, picture: Picture) -> None:
        painter, frame, layout, theme = self._painter, self._frame, self._layout, self._theme
        look = "plain" if layout.style == "marks" or picture.heat is not None else layout.style
        hexagonal = layout.tiling == "hexagonal"
        colours = "hexagonal" if hexagonal and look != "plain" else look
        if look == "plain" and layout.style == "discs":  # so that black and white both stand out
            colours = "grey"
        border, floor = map(QColor, theme.boards[colours])
        fill_with(painter, border)
        if hexagonal:
            for cell in range(len(layout.centres)):
                painter.drawPolygon(self._hexagon(cell, 0.62))
        else:
            corners = frame.board.topLeft(), frame.board.bottomRight()
            box = QRectF(*(frame.point(each.x(), each.y()) for each in corners))
            painter.drawRoundedRect(box, 0.14 * frame.unit, 0.14 * frame.unit)
        for cell in range(len(layout.centres)):
            self._fill(cell, floor, look)
            weight, _ = (picture.heat or {}).get(cell, (0.0, ""))
            if weight:
                self._fill(cell, faded(theme.helps if weight > 0 else theme.hurts, 0.62 * abs(weight)), look)
        for text, x, y in frame.captions:
            write(painter, frame.square(frame.point(x, y), 0.4), text, theme.faint, min(0.3 * frame.unit, 16))

    def _fill(self, cell: int, colour: QColor, look: str) -> None:
        painter, frame = self._painter, self._frame
        painter.setBrush(colour)
        if self._layout.tiling == "hexagonal":
            painter.drawPolygon(self._hexagon(cell, 0.555))
        elif self._layout.gravity and look != "plain":
            painter.drawEllipse(frame.square(frame.centre(cell), RADIUS))
        else:
            painter.drawRoundedRect(frame.square(frame.centre(cell), 0.475), 15, 15, PERCENT)

    def _occupant(self, picture: Picture, cell: int, owner: int, earlier: int, progress: float) -> None:
        frame, centre = self._frame, self._frame.centre(cell)
        small = 1.0 if picture.heat is None else SHRUNK
        foreseen = owner if picture.preview is None else picture.preview[cell]
        if cell in picture.removed:
            self._piece(centre, owner, opacity=0.22)
            self._ring(cell, self._theme.faint, 0.04, Qt.PenStyle.DashLine)
        elif foreseen != owner:
            self._piece(centre, owner, opacity=0.9)
            self._piece(centre, foreseen, opacity=0.6, size=1.0 if owner == EMPTY else 0.5)
        elif earlier == owner or progress == 1:
            dimmed = picture.winning and cell not in picture.winning
            self._piece(centre, owner, size=small, opacity=0.4 if dimmed else 1)
        elif earlier != EMPTY:  # it turns over
            self._piece(centre, owner if progress > 0.5 else earlier, size=small, width=abs(2 * progress - 1))
        elif self._layout.gravity:
            top = frame.centre(cell % self._layout.columns)
            self._piece(top + (centre - top) * progress**2, owner, size=small)
        else:
            self._piece(centre, owner, size=small * progress)
        if progress == 1 and picture.heat is None:
            if cell in picture.winning:
                self._ring(cell, "white" if self._layout.gravity else self._theme.helps, 0.07)
            elif cell == picture.last and cell not in picture.removed:
                self._dot(centre, owner)

    def _legal_moves(self, picture: Picture) -> None:
        painter, frame = self._painter, self._frame
        for cell in picture.legal - picture.tags.keys():
            if picture.preview is not None and picture.preview[cell] != picture.owners[cell]:
                continue
            if (odds := picture.odds.get(cell, 0)) >= MIN_ODDS:
                self._odds(cell, odds, strength=odds / max(picture.odds.values()))
            else:
                ink = "black" if self._layout.style == "discs" else self._theme.faint
                fill_with(painter, faded(ink, 0.28))
                painter.drawEllipse(frame.square(frame.centre(cell), min(0.08, 7 / frame.unit)))

    def _odds(self, cell: int, odds: float, strength: float) -> None:
        painter, frame = self._painter, self._frame
        radius = min(0.25 + 0.08 * strength, (20 + 12 * strength) / frame.unit)
        box = frame.square(frame.centre(cell), radius)
        fill_with(painter, faded(self._theme.accent, 0.5 + 0.5 * strength))
        painter.drawEllipse(box)
        size = min(0.2 * frame.unit, 15)
        write(painter, box.adjusted(-9, 0, 9, 0), f"{odds:.0%}", "white", size, bold=True)

    def _line(self, picture: Picture) -> None:
        """Pale, since they are yet to be played. Where two plies share a cell, the earlier is drawn."""
        plies = {ply.cell: (number, ply) for number, ply in reversed(list(enumerate(picture.line, start=1)))}
        is_explained = picture.heat is not None
        for cell, (number, ply) in plies.items():
            if cell is None:
                continue
            solid = is_explained and number == 1
            opacity = 1 if solid else 0.45 if self._layout.style == "marks" else 0.72
            self._piece(self._frame.centre(cell), ply.player, opacity=opacity, size=SHRUNK if solid else 0.72)
            if solid:
                self._ring(cell, self._theme.accent, 0.07)
            if solid and len(picture.line) == 1:
                self._label(cell, "why?", ply.player, 0.22)
            else:
                self._label(cell, str(number), ply.player, 0.34)

    def _badge(self, cell: int, badge: Badge) -> None:
        painter, frame = self._painter, self._frame
        radius = min(0.19, 20 / frame.unit)
        box = frame.square(frame.centre(cell) + QPointF(0.31, -0.31) * frame.unit, radius)
        painter.setPen(QPen(QColor("white"), 1.5))
        painter.setBrush(QColor(badge.colour))
        painter.drawEllipse(box)
        write(painter, box.adjusted(-9, -9, 9, 9), badge.text, "white", 1.25 * radius * frame.unit, bold=True)

    def _tag(self, cell: int, tag: Badge) -> None:
        """Where the words do not fit, only the last line is written."""
        painter, frame = self._painter, self._frame
        box, size = frame.square(frame.centre(cell), min(0.45, 50 / frame.unit)), min(0.17 * frame.unit, 15)
        fill_with(painter, tag.colour)
        painter.drawRoundedRect(box, 30, 30, PERCENT)
        font = painter.font()
        font.setPixelSize(max(1, round(size)))
        font.setBold(True)
        needed = QFontMetricsF(font).boundingRect(box, int(WRAPPED), tag.text)
        if size >= MIN_LETTERS and needed.width() <= box.width() and needed.height() <= box.height():
            write(painter, box, tag.text, "white", size, bold=True, flags=WRAPPED)
        else:
            write(painter, box, tag.text.splitlines()[-1], "white", min(0.3 * frame.unit, 15), bold=True)

    def _piece(
        self, centre: QPointF, owner: int, *, opacity: float = 1, size: float = 1, width: float = 1
    ) -> None:
        if owner == EMPTY:
            return
        painter, unit, style = self._painter, self._frame.unit * size, self._layout.style
        colour = faded(piece_colour(style, owner), opacity)
        if style == "marks" and owner in (0, 1):
            painter.setPen(QPen(colour, 0.1 * unit, cap=Qt.PenCapStyle.RoundCap))
            painter.setBrush(NO_BRUSH)
            if owner == 1:
                painter.drawEllipse(centre, 0.26 * unit * width, 0.26 * unit)
            else:
                for slope in (1, -1):
                    arm = QPointF(width, slope) * 0.23 * unit
                    painter.drawLine(centre - arm, centre + arm)
        else:
            rim = colour.darker(135 if owner else 150)
            painter.setPen(QPen(faded(rim, opacity), 0.025 * unit))
            painter.setBrush(colour)
            painter.drawEllipse(centre, RADIUS * unit * width, RADIUS * unit)

    def _label(self, cell: int, text: str, owner: int, size: float) -> None:
        frame, centre = self._frame, self._frame.centre(cell)
        if self._layout.style == "marks":  # there is no disc to write on
            box = frame.square(centre + QPointF(0, 0.36 * frame.unit), 0.5)
            write(self._painter, box, text, self._theme.ink, size * 0.55 * frame.unit, bold=True)
        else:
            box = frame.square(centre, 0.5)
            write(self._painter, box, text, self._ink_on(owner), size * frame.unit, bold=True)

    def _ink_on(self, owner: int) -> str:
        return "#1f2430" if piece_colour(self._layout.style, owner).lightness() > 155 else "white"

    def _dot(self, centre: QPointF, owner: int) -> None:
        if self._layout.style == "marks":  # there is no disc to draw on
            centre = centre + QPointF(0.36, -0.36) * self._frame.unit
            colour = self._theme.faint
        else:
            colour = self._ink_on(owner)
        fill_with(self._painter, colour)
        self._painter.drawEllipse(self._frame.square(centre, min(0.08, 8 / self._frame.unit)))

    def _ring(self, cell: int, colour: str, width: float, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> None:
        frame = self._frame
        self._painter.setPen(QPen(QColor(colour), min(width * frame.unit, 7), style))
        self._painter.setBrush(NO_BRUSH)
        if self._layout.style == "marks" and self._layout.tiling == "square":
            self._painter.drawRoundedRect(frame.square(frame.centre(cell), 0.46), 15, 15, PERCENT)
        else:
            self._painter.drawEllipse(frame.square(frame.centre(cell), RADIUS))

    def _hexagon(self, cell: int, radius: float) -> QPolygonF:
        turns = (math.pi / 3 * corner for corner in range(6))
        centre, reach = self._frame.centre(cell), radius * self._frame.unit
        return QPolygonF([centre + QPointF(math.sin(turn), math.cos(turn)) * reach for turn in turns])
