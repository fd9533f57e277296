"""The What if tab: the policy without some pieces."""

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import (
    QListWidget,
)

from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.bars import Bars, percent
from plylens.gui.widgets.panels.base import MARGIN, MAX_ROWS, Panel
from plylens.gui.widgets.parts import button, column, label, row


class WhatIfPanel(Panel):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__(controller)
        self._intro = label()
        self._value = label(faint=True)
        self.table = Bars("Move", "As it is", "Without them")
        self._node = self.session.node
        self.restore = button("Restore all", lambda: controller.set(removed=frozenset()))
        self.pieces, self._names = QListWidget(), dict[str, str]()
        self.pieces.setFrameShape(QListWidget.Shape.NoFrame)
        self.pieces.itemChanged.connect(
            lambda item: controller.toggle(list(self._names)[self.pieces.row(item)])
        )
        lists = row((self.pieces, 2), (self.table, 3))
        self.setLayout(column(row((self._intro, 1), self.restore), (lists, 1), self._value, margin=MARGIN))

    def refresh(self) -> None:
        controller, found, labels = self.controller, self.controller.what_if.content, self.labels()
        view = self.session.view
        self.restore.setEnabled(bool(controller.removed))
        moved, self._node = self._node is not self.session.node, self.session.node
        if found is None and controller.what_if.arguments and not controller.what_if.problem and not moved:
            return  # the response is a moment away, and an empty table would flicker
        listed = found is not None and not (view and (view.owners or view.table))
        if found and not found.pieces:
            intro = "There is no piece to take away yet."
        elif listed:
            intro = "Untick a piece to take it away."
        else:
            intro = "Click a piece to take it away, and again to put it back."
        self._intro.setText(controller.what_if.problem or intro)
        self.pieces.setVisible(listed)
        self._list(found.pieces if found and listed else {})
        ranked = sorted(found.policy.items(), key=lambda item: -max(item[1]))[:MAX_ROWS] if found else []
        self.table.fill([(move, [labels.get(move, move), *map(percent, odds)]) for move, odds in ranked])
        summary = f"{found.agent} gives these odds." if found else ""
        if found and found.worth and controller.removed and (info := self.session.info):
            summary += f" The {info.measure} goes from {found.worth[0].text} to {found.worth[1].text}."
        self._value.setText(summary)

    def _list(self, names: dict[str, str]) -> None:
        self.pieces.blockSignals(True)
        if names != self._names:
            self._names = names
            self.pieces.clear()
            self.pieces.addItems(names.values())
        for index, name in enumerate(names):
            if item := self.pieces.item(index):
                removed = name in self.controller.removed
                item.setCheckState(Qt.CheckState.Unchecked if removed else Qt.CheckState.Checked)
        self.pieces.blockSignals(False)
