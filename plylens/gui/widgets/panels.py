"""The tabs beside the board: one for each of the controller's topics."""

from itertools import zip_longest

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QCheckBox, QComboBox, QListWidget, QPlainTextEdit, QProgressBar, QWidget

from plylens.gui.records import Candidate
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.bars import Bar, Bars, percent
from plylens.gui.widgets.board.widget import BoardWidget
from plylens.gui.widgets.overlays import plain_picture
from plylens.gui.widgets.parts import button, column, label, row, say

MAX_ROWS, PROTOTYPES, MARGIN = 40, 4, 10


class Panel(QWidget):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__()
        self.controller, self.session = controller, controller.session

    def refresh(self) -> None: ...

    def labels(self) -> dict[str, str]:
        """Of the legal moves, by name."""
        view = self.session.view
        return {option.move: option.label for option in view.options} if view else {}


class AnalysisPanel(Panel):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__(controller)
        self.live = QCheckBox("Live analysis")
        self.live.clicked.connect(lambda live: controller.set(live=live))
        self.table = Bars("Move", "Search", "Network", "Visits", "Value")
        self._analyst = label(faint=True)
        self._line = label(faint=True)
        self._analyst.setAlignment(Qt.AlignmentFlag.AlignRight)
        self._line.setMinimumHeight(2 * self.fontMetrics().height())
        self.table.pointed.connect(lambda move: controller.set(pointed_move=move))
        self.table.chosen.connect(self.session.play)
        self.setLayout(column(row(self.live, (self._analyst, 1)), (self.table, 1), self._line, margin=MARGIN))

    def refresh(self) -> None:
        controller, labels = self.controller, self.labels()
        analysis = controller.analysis.content if controller.live else None
        self.live.setChecked(controller.live)
        self._analyst.setText(f"by {analysis.analyst}" if analysis else "")
        self.table.fill([(each.move, _candidate_cells(each, labels)) for each in controller.candidates])
        if line := controller.pointed_line:
            footer = f"Expected: {', '.join(step.label for step in line)}"
        elif controller.analysis.problem:
            footer = controller.analysis.problem
        elif analysis:
            footer = "Point at a move to see the expected line. Right-click it on the board to ask why."
        else:
            footer = "Analysing…" if controller.analysis.arguments else ""
        self._line.setText(footer)


def _candidate_cells(candidate: Candidate, labels: dict[str, str]) -> list[Bar | str]:
    return [
        labels.get(candidate.move, candidate.move),
        percent(candidate.probability),
        percent(candidate.prior),
        "" if candidate.visits is None else f"{candidate.visits:,}",
        "" if candidate.value is None else f"{candidate.value:+.2f}",
    ]


class WhyPanel(Panel):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__(controller)
        self.move_box, self.method_box, self.search_box = QComboBox(), QComboBox(), QCheckBox("With search")
        self.search_box.setToolTip("Explain the search instead of the network alone. It takes longer.")
        self.move_box.activated.connect(lambda: controller.set(asked_move=self.move_box.currentData()))
        self.method_box.activated.connect(lambda: controller.set(method=self.method_box.currentData()))
        self.search_box.clicked.connect(lambda chosen: controller.set(with_search=chosen))
        self.question = label(scale=1.25, bold=True)
        self.sentence = label()
        self._small_print = label(faint=True)
        self._pieces = Bars("Piece", "Weight")
        controls = row((self.move_box, 1), (self.method_box, 1), self.search_box)
        parts = controls, self.question, self.sentence, (self._pieces, 1), self._small_print
        self.setLayout(column(*parts, margin=MARGIN))

    def refresh(self) -> None:
        self._refresh_controls()
        response = self.controller.explanation
        why = response.content
        waiting = "Taking pieces away to see which ones matter…" if response.arguments else ""
        say(self.question, why.question if why else "")
        say(self.sentence, why.sentence if why else response.problem or waiting)
        say(self._small_print, why.footnote if why else "")
        heat = sorted(why.heat.items(), key=lambda item: -abs(item[1][0]))[:MAX_ROWS] if why else []
        tiles = why.view.table.tiles if why and why.view.table else ()
        titles = {tile.piece: f"{tile.title} ({tile.piece})" for tile in tiles}
        self._pieces.fill([(piece, [titles.get(piece, piece), Bar(*shown)]) for piece, shown in heat])

    def _refresh_controls(self) -> None:
        controller, last = self.controller, self.controller.last_move
        if controller.hides_from_people:
            first = "The best move"
        else:
            first = f"Last move: {last.ply.label}" if last and last.ply else "Last move"
        candidates = {move: f"Candidate: {text}" for move, text in self.labels().items()}
        _offer(self.move_box, {None: first} | candidates, controller.asked_move)
        _offer(self.method_box, self.session.info.methods if self.session.info else {}, controller.method)
        self.search_box.setChecked(controller.with_search)


class WhatIfPanel(Panel):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__(controller)
        self._intro = label()
        self._value = label(faint=True)
        self.table = Bars("Move", "As it is", "Without them")
        self._node = self.session.node
        self.restore = button("Restore all", lambda: controller.set(removed=frozenset()))
        self.pieces, self._names = QListWidget(), tuple[str, ...]()
        self.pieces.setFrameShape(QListWidget.Shape.NoFrame)
        self.pieces.itemChanged.connect(lambda item: controller.toggle(item.text()))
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
        self._list(found.pieces if found and listed else ())
        ranked = sorted(found.policy.items(), key=lambda item: -max(item[1]))[:MAX_ROWS] if found else []
        self.table.fill([(move, [labels.get(move, move), *map(percent, odds)]) for move, odds in ranked])
        summary = f"{found.agent} gives these odds." if found else ""
        if found and found.value and controller.removed:
            summary += f" Its value goes from {found.value[0]:+.2f} to {found.value[1]:+.2f}."
        self._value.setText(summary)

    def _list(self, names: tuple[str, ...]) -> None:
        self.pieces.blockSignals(True)
        if names != self._names:
            self._names = names
            self.pieces.clear()
            self.pieces.addItems(names)
        for index, name in enumerate(names):
            if item := self.pieces.item(index):
                removed = name in self.controller.removed
                item.setCheckState(Qt.CheckState.Unchecked if removed else Qt.CheckState.Checked)
        self.pieces.blockSignals(False)


class ConceptsPanel(Panel):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__(controller)
        self.title = label(faint=True)
        self.rule = label(scale=1.15, bold=True)
        self._notes = label(faint=True)
        self.progress = QProgressBar()
        self._boards = [BoardWidget(small=True) for _ in range(PROTOTYPES)]
        self._texts = QPlainTextEdit()
        self._texts.setReadOnly(True)
        self._texts.setFrameShape(QPlainTextEdit.Shape.NoFrame)
        self._caption, gallery = label("Typical positions"), row(*self._boards, self._texts)
        for board in self._boards:
            board.setMaximumHeight(120)
        parts = self.title, self.progress, self.rule, self._notes, self._caption, (gallery, 20), None
        self.setLayout(column(*parts, margin=MARGIN))

    def refresh(self) -> None:
        fitting, match, info = self.controller.fitting, self.controller.concept_match, self.session.info
        found, stage = match.content, fitting.content
        unfinished = stage is None or stage.share_done < 1
        learning = fitting.arguments is not None and not fitting.problem and unfinished
        self.progress.setVisible(learning)
        self.progress.setValue(round(100 * stage.share_done) if stage else 0)
        doing = f"Finding what the network has learned. {stage.stage if stage else 'Starting'}…"
        status = doing if learning else fitting.problem or match.problem
        say(self.title, found.title if found else status)
        say(self.rule, found.rule if found else "")
        say(self._notes, found.notes if found else "")
        views = found.prototypes if found else ()
        self._caption.setVisible(bool(views))
        texts = "\n\n".join(view.text for view in views if view.text)
        if texts != self._texts.toPlainText():
            self._texts.setPlainText(texts)
        self._texts.setVisible(bool(texts))
        for board, view in zip_longest(self._boards, views):
            board.setVisible(bool(view and view.owners))
            if view and view.owners and info and info.layout:
                board.show_picture(info.layout, plain_picture(view))


def _offer(box: QComboBox, choices: dict, chosen: object) -> None:
    offered = [(box.itemData(index), box.itemText(index)) for index in range(box.count())]
    if offered != list(choices.items()):
        box.clear()
        for data, text in choices.items():
            box.addItem(text, data)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLength)
    box.setCurrentIndex(list(choices).index(chosen) if chosen in choices else 0)
