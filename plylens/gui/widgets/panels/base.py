"""What the tabs have in common."""

from collections.abc import Sequence
from itertools import chain, repeat

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QPalette
from PyQt5.QtWidgets import (
    QComboBox,
    QLayout,
    QScrollArea,
    QWidget,
)

from plylens.gui.records import ExplanationView, Info, Line, Ply
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.bars import Bar, Choices
from plylens.gui.widgets.parts import column

MAX_ROWS, MARGIN = 40, 10


class Panel(QWidget):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__()
        self.controller, self.session = controller, controller.session

    def refresh(self) -> None: ...

    def labels(self) -> dict[str, str]:
        """Of the legal moves, by name."""
        view = self.session.view
        return {option.move: option.label for option in view.options} if view else {}

    def scroll_in(self, layout: QLayout) -> None:
        """Lay the tab out as a page that may be longer than the window."""
        page, area = QWidget(), QScrollArea()
        page.setLayout(layout)
        area.setWidget(page)
        area.setWidgetResizable(True)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        page.setBackgroundRole(QPalette.ColorRole.Base)
        self.setLayout(column(area))


class LineTable(Choices):
    """An explanation's lines. The board shows the one that is pointed at, or else the one last clicked."""

    def __init__(self, controller: AnalysisController) -> None:
        super().__init__("Move", "Value", "Line")
        self._controller = controller
        self.pointed.connect(lambda move: controller.set(pointed_move=move))
        self.selected.connect(lambda move: controller.set(chosen_move=move))

    def show_lines(self, why: ExplanationView | None, notes: Sequence[str] = ()) -> None:
        """`notes` follow the first moves' labels."""
        info, shown = self._controller.session.info, self._controller.shown_line
        rows: list[tuple[str, Sequence[Bar | str]]] = []
        if info and why and why.reason:
            self.name_column(1, info.measure.capitalize())
            for line, note in zip(why.lines, chain(notes, repeat("")), strict=False):
                first, *rest = line.plies
                told = f"… {written(rest)}" * bool(rest) if " " in first.label else written(line.plies)
                rows.append((line.move, [first.label + note, worth_bar(info, line), told]))
        self.offer(rows, shown.move if shown else None)


def worth_bar(info: Info, line: Line) -> Bar | str:
    if line.worth is None:
        return ""
    share = line.worth.value / info.max_return
    return Bar((1 + share) / 2 if info.has_win_chances else share, line.worth.text)


def written(plies: Sequence[Ply]) -> str:
    return (", " if any(" " in ply.label for ply in plies) else " ").join(ply.label for ply in plies)


def offer(box: QComboBox, choices: dict, chosen: object) -> None:
    offered = [(box.itemData(index), box.itemText(index)) for index in range(box.count())]
    if offered != list(choices.items()):
        box.clear()
        for data, text in choices.items():
            box.addItem(text, data)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLength)
    box.setCurrentIndex(list(choices).index(chosen) if chosen in choices else 0)
