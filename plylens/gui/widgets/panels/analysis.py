"""The Analysis tab: the best moves as the search deepens."""

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import (
    QCheckBox,
)

from plylens.gui.records import Candidate, Info
from plylens.gui.session import wording
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.bars import Bar, Bars, percent
from plylens.gui.widgets.panels.base import MARGIN, Panel, worth_bar, written
from plylens.gui.widgets.parts import column, label, row


class AnalysisPanel(Panel):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__(controller)
        self.live = QCheckBox("Live analysis")
        self.live.clicked.connect(lambda live: controller.set(live=live))
        self.table = Bars("Move", "Value", "Search", "Network", "Visits")
        self._analyst = label(faint=True)
        self._line = label(faint=True)
        self._analyst.setAlignment(Qt.AlignmentFlag.AlignRight)
        self._line.setMinimumHeight(2 * self.fontMetrics().height())
        self.table.pointed.connect(lambda move: controller.set(pointed_move=move))
        self.table.chosen.connect(self.session.play)
        self.setLayout(column(row(self.live, (self._analyst, 1)), (self.table, 1), self._line, margin=MARGIN))

    def refresh(self) -> None:
        controller, info = self.controller, self.session.info
        analysis = controller.analysis.content if controller.live else None
        self.live.setChecked(controller.live)
        self._analyst.setText(f"by {wording.agent_name(analysis.analyst)}" if analysis else "")
        if analysis:
            self.table.setColumnHidden(3, analysis.candidates[0].prior is None)
        if info:
            self.table.name_column(1, info.measure.capitalize())
            self.table.fill([(each.move, _cells(info, each)) for each in controller.candidates])
        if line := controller.shown_line:
            footer = f"Expected: {written(line.plies)}"
        elif controller.analysis.problem:
            footer = controller.analysis.problem
        elif analysis:
            footer = "Point at a move to see the expected line. Right-click it on the board to ask why."
        else:
            footer = "Analysing…" if controller.analysis.arguments else ""
        self._line.setText(footer)


def _cells(info: Info, candidate: Candidate) -> list[Bar | str]:
    return [
        candidate.line.plies[0].label,
        worth_bar(info, candidate.line),
        percent(candidate.probability),
        percent(candidate.prior),
        "" if candidate.visits is None else f"{candidate.visits:,}",
    ]
