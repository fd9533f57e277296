"""The game so far: its value graph and its moves. A click on either goes to that position."""

from html import escape

from PyQt5.QtCore import QPointF, QRectF, Qt, QUrl
from PyQt5.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PyQt5.QtWidgets import QTextBrowser, QWidget

from plylens.gui.records import Info
from plylens.gui.session import wording
from plylens.gui.session.game import Session
from plylens.gui.session.move_tree import Node
from plylens.gui.widgets.parts import fill_with, smooth_painter, write
from plylens.gui.widgets.theme import GRADES, Theme, faded, theme_of

MIN_PLIES = 10  # that the graph has room for
MOVES_AROUND = 60  # that are listed on each side of the position on show


class ValueGraph(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setFixedHeight(92)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Value graph")

    def point(self, ply: int, value: float = 0) -> QPointF:
        """`value` is from -1 to 1."""
        box = QRectF(self.rect()).adjusted(10, 20, -10, -20)
        plies = max(len(self._session.node.line()) - 1, MIN_PLIES)
        return QPointF(box.left() + box.width() * ply / plies, box.center().y() - box.height() / 2 * value)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        theme, info, line = theme_of(self.palette()), self._session.info, self._session.node.line()
        plies = max(len(line) - 1, MIN_PLIES)
        left, right = self.point(0), self.point(plies)
        step, height = (right - left) / plies, left - self.point(0, -1)
        with smooth_painter(self) as painter:
            painter.setPen(QColor(theme.line))
            painter.setBrush(QColor(theme.panel))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 3, 3)
            painter.drawLine(left, right)
            if info is None:
                return
            points = {
                node: left + step * ply + height * min(max(value / info.max_return, -1), 1)
                for ply, node in enumerate(line)
                if (value := _value(info, node)) is not None
            }
            self._captions(painter, theme, info)
            if points:
                self._curve(painter, theme, list(points.values()), baseline=left.y())
            here = left + step * len(self._session.node.moves)
            painter.setPen(QPen(QColor(theme.faint), 1, Qt.PenStyle.DotLine))
            painter.drawLine(here + height, here - height)
            self._dots(painter, theme, points)

    def _captions(self, painter: QPainter, theme: Theme, info: Info) -> None:
        box, align = QRectF(self.rect()).adjusted(8, 2, -8, -2), Qt.AlignmentFlag
        name = wording.player_name(info, info.setup.side)
        name = "you" if name == "You" else name
        for edge, verdict, chance in ((align.AlignTop, "Good", "100%"), (align.AlignBottom, "Bad", "0%")):
            write(painter, box, f"{verdict} for {name}", theme.faint, 11, flags=edge)
            if info.has_win_chances:
                write(painter, box, chance, theme.faint, 11, flags=edge | align.AlignRight)

    def _curve(self, painter: QPainter, theme: Theme, curve: list[QPointF], baseline: float) -> None:
        area = [QPointF(curve[0].x(), baseline), *curve, QPointF(curve[-1].x(), baseline)]
        fill_with(painter, faded(theme.accent, 0.16))
        painter.drawPolygon(QPolygonF(area))
        painter.setPen(QPen(QColor(theme.accent), 2))
        painter.drawPolyline(QPolygonF(curve))

    def _dots(self, painter: QPainter, theme: Theme, points: dict[Node, QPointF]) -> None:
        for node, point in points.items():
            if node.is_fault or node is self._session.node:
                fill_with(painter, GRADES[node.mark.grade] if node.mark and node.is_fault else theme.accent)
                painter.drawEllipse(point, 4, 4)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event:
            start, step = self.point(0).x(), self.point(1).x() - self.point(0).x()
            self._session.walk(round((event.x() - start) / step) - len(self._session.node.moves))

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        self.mousePressEvent(event)


def _value(info: Info, node: Node) -> float | None:
    """For the seat that is graphed. A review has looked closer than the live analysis."""
    judged = node if node.parent else next(iter(node.children), node)
    if judged.mark and judged.ply and (info.zero_sum or judged.ply.player == info.setup.side):
        value = judged.mark.worth.value + (0 if judged is node else judged.mark.lost)
        return value if judged.ply.player == info.setup.side else -value
    return node.value


class MoveList(QTextBrowser):
    """The line on show, with the other moves that were tried in brackets."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._html = session, ""
        self.nodes: list[Node] = []
        self.setOpenLinks(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setPlaceholderText("The moves will be listed here.")
        self.setFixedHeight(84)
        self.anchorClicked.connect(self._follow)

    def refresh(self) -> None:
        theme, here = theme_of(self.palette()), self._session.node
        self.nodes = []

        def link(node: Node, colour: str) -> str:
            assert node.ply
            self.nodes.append(node)
            anchor = f'href="#{len(self.nodes) - 1}"'
            if node is here:
                anchor += ' name="here"'
                look = f"color: white; background: {theme.accent}"
            else:
                look = f"color: {GRADES[node.mark.grade] if node.mark and node.is_fault else colour}"
            text, symbol = escape(node.ply.label).replace(" ", "&nbsp;"), ""
            if mark := node.mark:
                anchor += f' title="{mark.grade.capitalize()}: {mark.worth.text}"'
                tint = "white" if node is here else GRADES[mark.grade]
                symbol = f'<span style="color: {tint}">&#8288;{mark.symbol}</span>'
            return f'<a {anchor} style="{look}; text-decoration: none">&nbsp;{text}{symbol}&nbsp;</a>'

        entries, first = [], max(1, len(here.moves) - MOVES_AROUND)
        for node in here.line()[first : len(here.moves) + MOVES_AROUND]:
            assert node.parent
            entries.append(f"<small>{len(node.moves)}.</small><b>{link(node, theme.ink)}</b>")
            if others := [link(each, theme.accent) for each in node.parent.children if each is not node]:
                entries.append(f"({','.join(others)})")
        body = "&nbsp; ".join(["…", *entries] if first > 1 else entries)
        html = f'<p style="color: {theme.faint}; line-height: 135%">{body}</p>' if entries else ""
        if html != self._html:
            self._html = html
            self.setHtml(html)
            self.scrollToAnchor("here")

    def _follow(self, url: QUrl) -> None:
        self._session.go(self.nodes[int(url.fragment())])
