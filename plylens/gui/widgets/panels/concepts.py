"""The Concepts tab: the concept that the position belongs to."""

from itertools import zip_longest

from PyQt5.QtWidgets import (
    QPlainTextEdit,
    QProgressBar,
)

from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.board.widget import BoardWidget
from plylens.gui.widgets.overlays import plain_picture
from plylens.gui.widgets.panels.base import MARGIN, Panel
from plylens.gui.widgets.parts import column, label, row, say

PROTOTYPES = 4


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
