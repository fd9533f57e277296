"""The main window. It lays the parts out, and redraws them whenever the session changes."""

from typing import get_args

from PyQt5.QtCore import QByteArray, QSettings, Qt, QTimer, pyqtSignal
from PyQt5.QtGui import QCloseEvent
from PyQt5.QtWidgets import QApplication, QFrame, QMainWindow, QSplitter, QTabWidget, QWidget

from plylens.gui.records import Setup
from plylens.gui.session.analysis import AnalysisController, Topic
from plylens.gui.session.game import Session
from plylens.gui.widgets.commands import Commands
from plylens.gui.widgets.documents import Documents
from plylens.gui.widgets.history import MoveList, ValueGraph
from plylens.gui.widgets.panels.analysis import AnalysisPanel
from plylens.gui.widgets.panels.concepts import ConceptsPanel
from plylens.gui.widgets.panels.motifs import MotifsPanel
from plylens.gui.widgets.panels.review import ReviewPanel
from plylens.gui.widgets.panels.what_if import WhatIfPanel
from plylens.gui.widgets.panels.why import WhyPanel
from plylens.gui.widgets.parts import button, column, label, row, say
from plylens.gui.widgets.stage import Stage
from plylens.gui.widgets.theme import DARK, LIGHT, apply_theme, theme_of

TOPICS: tuple[Topic, ...] = get_args(Topic)
PANELS = {
    "Analysis": AnalysisPanel,
    "Why?": WhyPanel,
    "What if": WhatIfPanel,
    "Concepts": ConceptsPanel,
    "Review": ReviewPanel,
    "Motifs": MotifsPanel,
}
MAX_MESSAGE = 600  # characters


class Window(QMainWindow):
    closed = pyqtSignal()
    _replied = pyqtSignal()

    def __init__(self, session: Session, first: Setup, settings: QSettings) -> None:
        super().__init__()
        self.session = session
        self.controller = AnalysisController(session)
        self._settings = settings
        self._redraw = QTimer(self)  # many changes in a row are drawn once
        self._redraw.setSingleShot(True)
        self._redraw.timeout.connect(self.refresh)
        self._system_theme = theme_of(QApplication.palette())
        self.set_appearance(settings.value("appearance", "System", str))
        self.controller.live = settings.value("live", True, bool)

        self.stage = Stage(self.controller)
        self.graph = ValueGraph(session)
        self.move_list = MoveList(session)
        self.panels = [panel(self.controller) for panel in PANELS.values()]
        self.tabs = QTabWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for panel, title in zip(self.panels, PANELS, strict=True):
            self.tabs.addTab(panel, title)
        self.tabs.currentChanged.connect(lambda index: self.controller.set(topic=TOPICS[index]))
        self.message, self._notice = label(), label(faint=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._banner = QFrame()
        self._banner.setObjectName("banner")
        self._banner.setStyleSheet("#banner { background: rgba(229, 72, 77, 55); }")
        dismiss = button("Dismiss", lambda: session.show_error(""))
        self._banner.setLayout(row((self.message, 1), dismiss, margin=8))
        self._lay_out()

        self.documents = Documents(self, self.controller, first, settings)
        self.commands = Commands(self)
        self._replied.connect(lambda: session.worker.deliver(), Qt.ConnectionType.QueuedConnection)  # type: ignore[call-arg]
        session.worker.notify = self._replied.emit
        session.listeners.append(self._redraw.start)
        self._replied.emit()
        self.refresh()
        self.stage.setFocus()

    def refresh(self) -> None:
        session = self.session
        title = session.info.title if session.info else ""
        name = session.path.stem if session.path else title
        self.setWindowTitle(f"{name}[*] - plylens" if name else "plylens[*]")
        self.setWindowModified(session.unsaved)
        self.message.setText(session.message[:MAX_MESSAGE])
        self._banner.setVisible(bool(session.message))
        say(self._notice, self.controller.notice)
        self.tabs.setCurrentIndex(TOPICS.index(self.controller.topic))
        for part in (self.stage, self.panels[self.tabs.currentIndex()], self.move_list, self.commands):
            part.refresh()
        for history in (self.graph, self.move_list):
            history.setVisible(not self.controller.solving)
        self.graph.update()

    def set_appearance(self, appearance: str) -> None:
        self.appearance = appearance
        apply_theme({"Light": LIGHT, "Dark": DARK}.get(appearance, self._system_theme))
        self._redraw.start()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        if event and not self.documents.may_discard():
            event.ignore()
            return
        self.session.worker.notify = lambda: None
        self.session.worker.close()
        self._settings.setValue("geometry", self.saveGeometry())
        self._settings.setValue("split", self._splitter.saveState())
        self._settings.setValue("appearance", self.appearance)
        self._settings.setValue("live", self.controller.live)
        self._settings.sync()
        self.closed.emit()

    def _lay_out(self) -> None:
        side = QWidget()
        side.setLayout(column((self.tabs, 1), self.graph, self.move_list, self._notice, margin=10))
        side.setMinimumWidth(430)
        self._splitter = QSplitter()
        self._splitter.setChildrenCollapsible(False)
        for part in (self.stage, side):
            self._splitter.addWidget(part)
        self._splitter.setStretchFactor(0, 1)
        self._splitter.setSizes([720, 520])
        body = QWidget()
        body.setLayout(column(self._banner, (self._splitter, 1)))
        self.setCentralWidget(body)
        self.resize(1240, 760)
        self.restoreGeometry(self._settings.value("geometry", QByteArray(), QByteArray))
        self._splitter.restoreState(self._settings.value("split", QByteArray(), QByteArray))
