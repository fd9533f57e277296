"""The menus, and the row of buttons that repeats the commonest commands."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import QAction, QActionGroup, QMenu, QMessageBox, QToolBar

from plylens.gui.widgets.theme import APPEARANCES

if TYPE_CHECKING:
    from plylens.gui.widgets.window import Window

Key = QKeySequence.StandardKey
TOOLS = (
    "New game…",
    "Rematch",
    "",
    "Undo",
    "Redo",
    "",
    "Pause",
    "Step",
    "",
    "Hint",
    "Review",
    "Previous mistake",
    "Next mistake",
)
KEYS = """Click a cell, or choose it with the arrow keys and press Enter.
Or type a move's name, such as 4, b2 or roll.
Enter plays a move that is the only one.
Right-click a legal move to ask why.

The menus show the other shortcuts."""


class Commands:
    """Each action is known by its title, and knows when it applies."""

    def __init__(self, window: "Window") -> None:
        self._window, self._session = window, window.session
        self.actions: dict[str, QAction] = {}
        self._conditions: dict[str, Callable[[], object]] = {}
        session, coach, documents, add = window.session, window.coach, window.documents, self._add

        def begun() -> bool:
            return len(session.node.line()) > 1

        def reviewed() -> bool:
            return any(node.mistake for node in session.node.line())

        menu = self._menu("&Game")
        add(menu, "New game…", Key.New, documents.new)
        add(menu, "Rematch", "Ctrl+Shift+N", documents.rematch)
        add(menu, "Open…", Key.Open, documents.open)
        menu.addSeparator()
        add(menu, "Save", Key.Save, documents.save, lambda: session.info)
        add(menu, "Save as…", "Ctrl+Shift+S", documents.save_as, lambda: session.info)
        add(
            menu,
            "Export a picture…",
            "Ctrl+E",
            partial(documents.export_picture, window.stage.scene),
            lambda: session.view,
        )
        add(menu, "Export a review…", "Ctrl+Shift+E", documents.export_review, begun)
        menu.addSeparator()
        add(menu, "Quit", "Ctrl+Q", window.close)

        menu = self._menu("&Moves")
        add(menu, "Undo", Key.Undo, session.undo, lambda: session.node.parent)
        add(menu, "Redo", ["Ctrl+Y", "Ctrl+Shift+Z"], session.redo, lambda: session.node.children)
        add(menu, "Back one move", "Alt+Left", partial(session.walk, -1), lambda: session.node.parent)
        add(menu, "Forward one move", "Alt+Right", partial(session.walk, 1), lambda: session.node.children)
        add(
            menu,
            "To the start",
            "Home",
            lambda: session.go(session.node.path()[0]),
            lambda: session.node.parent,
        )
        add(
            menu,
            "To the end",
            "End",
            lambda: session.go(session.node.line()[-1]),
            lambda: session.node.children,
        )
        menu.addSeparator()
        add(
            menu,
            "Pause",
            "Ctrl+P",
            lambda: session.resume() if self._is_waiting() else session.pause(),
            self._has_bots,
        )
        add(
            menu,
            "Step",
            "Ctrl+.",
            session.step,
            lambda: session.bots_turn and session.held and not session.thinking,
        )

        menu = self._menu("&Coach")
        add(menu, "Hint", "Ctrl+I", lambda: coach.set(hinting=True), lambda: session.can_play)
        add(menu, "Review", "Ctrl+R", coach.review, begun)
        add(menu, "Previous mistake", "Ctrl+[", partial(coach.visit_mistake, -1), reviewed)
        add(menu, "Next mistake", "Ctrl+]", partial(coach.visit_mistake, 1), reviewed)
        menu.addSeparator()
        for place in range(window.tabs.count()):
            add(
                menu,
                window.tabs.tabText(place),
                f"Ctrl+{place + 1}",
                partial(window.tabs.setCurrentIndex, place),
            )

        menu, group = self._menu("&View"), QActionGroup(window)
        for appearance in APPEARANCES:
            action = add(menu, f"{appearance} colours", [], partial(window.set_appearance, appearance))
            action.setCheckable(True)
            action.setChecked(appearance == window.appearance)
            group.addAction(action)
        add(
            self._menu("&Help"),
            "How to play",
            Key.HelpContents,
            lambda: QMessageBox.about(window, "How to play", KEYS),
        )

        tools = QToolBar("Commands", window)
        tools.setObjectName("commands")
        tools.setMovable(False)
        tools.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        tools.setStyleSheet("QToolButton { padding: 4px 8px; }")
        for title in TOOLS:
            tools.addAction(self.actions[title]) if title else tools.addSeparator()
        window.addToolBar(tools)

    def refresh(self) -> None:
        for title, applies in self._conditions.items():
            self.actions[title].setEnabled(bool(applies()))
        self.actions["Pause"].setText("Resume" if self._is_waiting() else "Pause")

    def _is_waiting(self) -> bool:
        return self._session.paused or (self._session.held and self._session.bots_turn)

    def _has_bots(self) -> bool:
        info = self._session.info
        return info is not None and len(info.setup.people) < len(info.players)

    def _menu(self, title: str) -> QMenu:
        bar, menu = self._window.menuBar(), QMenu(title, self._window)
        assert bar
        bar.addMenu(menu)
        return menu

    def _add(
        self,
        menu: QMenu,
        title: str,
        keys: Any,
        run: Callable[[], object],
        applies: Callable[[], object] = lambda: True,
    ) -> QAction:
        action = self.actions[title] = QAction(title, self._window)
        action.setShortcuts(
            keys
            if isinstance(keys, Key)
            else list(map(QKeySequence, keys if isinstance(keys, list) else [keys]))
        )

        def trigger() -> None:
            if applies():  # it may have stopped applying since the window was last drawn
                run()

        action.triggered.connect(trigger)
        menu.addAction(action)
        self._conditions[title] = applies
        return action
