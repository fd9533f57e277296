"""The Why? tab: a move's reason, its lines, and the pieces behind it."""

from PyQt5.QtWidgets import (
    QComboBox,
)

from plylens.gui.records import ExplanationView
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.bars import Bar, Choices
from plylens.gui.widgets.panels.base import MARGIN, MAX_ROWS, LineTable, Panel, offer
from plylens.gui.widgets.parts import column, label, row, say

FAINT = 0.05  # a weight whose colour cannot be seen


class WhyPanel(Panel):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__(controller)
        self.move_box, self.method_box = QComboBox(), QComboBox()
        self.move_box.activated.connect(lambda: controller.set(asked_move=self.move_box.currentData()))
        self.method_box.activated.connect(lambda: controller.set(method=self.method_box.currentData()))
        self.question, self.remark = label(scale=1.25, bold=True), label(faint=True)
        self.reason, self.finding = label(), label()
        self.lines, self.pieces = LineTable(controller), Choices("Piece", "Effect")
        self._key, self._small_print = label(faint=True), label(faint=True)
        controls = row((self.move_box, 1), (self.method_box, 1))
        texts = self.question, self.remark, self.reason, self.finding
        parts = controls, *texts, self.lines, self._key, self.pieces, self._small_print, None
        self.scroll_in(column(*parts, margin=MARGIN))

    def refresh(self) -> None:
        self._refresh_controls()
        response, info = self.controller.explanation, self.session.info
        why = response.content
        waiting = "Looking for the reason…" if response.arguments else ""
        say(self.question, why.heading if why else "")
        say(self.remark, why.remark if why else "")
        say(self.reason, why.reason if why else "")
        say(self.finding, response.problem or (why.finding if why else waiting))
        say(self._key, _key(why) if why else "")
        say(self._small_print, why.footnote if why else "")
        self.lines.show_lines(why)
        drawn = info.layout.names if info and info.layout and self.controller.shown_explanation else ()
        heat = sorted(why.heat.items(), key=lambda item: -abs(item[1].weight)) if why else []
        labels = why.labels if why else {}
        listed = [(piece, shown) for piece, shown in heat if piece not in drawn][:MAX_ROWS]
        self.pieces.offer([(piece, [labels.get(piece, piece), Bar(*shown)]) for piece, shown in listed])

    def _refresh_controls(self) -> None:
        controller, last = self.controller, self.controller.last_move
        if controller.hides_from_people:
            first = "The best move"
        else:
            first = f"Last move: {last.ply.label}" if last and last.ply else "Last move"
        candidates = {move: f"Candidate: {text}" for move, text in self.labels().items()}
        offer(self.move_box, {None: first} | candidates, controller.asked_move)
        offer(self.method_box, self.session.info.methods if self.session.info else {}, controller.method)


def _key(why: ExplanationView) -> str:
    """What the board's signs mean."""
    if not why.view.owners:
        return ""
    signs = {
        "Numbers give the line.": len(why.lines[0].plies) > 1,
        "It rests on the pieces in rings.": why.lines[0].pieces,
        "! is a threat.": why.lines[0].threats,
        "Green pieces speak for the move.": any(each.weight > FAINT for each in why.heat.values()),
        "Purple pieces speak against the move.": any(each.weight < -FAINT for each in why.heat.values()),
        "Click another move for its line.": len(why.lines) > 1,
    }
    return " ".join(sign for sign, is_drawn in signs.items() if is_drawn)
