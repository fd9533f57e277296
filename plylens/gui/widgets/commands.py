"""The menus, and the row of buttons that repeats the commonest commands."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import QAction, QActionGroup, QMenu, QMessageBox, QToolBar

from plylens.gui.widgets.theme import APPEARANCES

if TYPE_CHECKING:
    from plylens.gui.widgets.window import Window

Key = QKeySequence.StandardKey
TOOL_GROUPS = (
    ("New game…", "Rematch"),
    ("Undo", "Redo"),
    ("Pause", "Step"),
    ("Hint", "Review", "Previous mistake", "Next mistake"),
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
        self._add_game_menu()
        self._add_moves_menu()
        self._add_analysis_menu()
        self._add_view_menu()
        about = partial(QMessageBox.about, window, "How to play", KEYS)
        self._add(self._menu("&Help"), "How to play", Key.HelpContents, about)
        self._add_tool_bar()

    def refresh(self) -> None:
        for title, applies in self._conditions.items():
            self.actions[title].setEnabled(bool(applies()))
        self.actions["Pause"].setText("Resume" if self._is_waiting() else "Pause")

    def _add_game_menu(self) -> None:
        session, documents = self._session, self._window.documents
        export_picture = partial(documents.export_picture, self._window.stage.scene)
        menu = self._menu("&Game")
        add = partial(self._add, menu)
        add("New game…", Key.New, documents.new)
        add("Rematch", "Ctrl+Shift+N", documents.rematch)
        add("Open…", Key.Open, documents.open)
        menu.addSeparator()
        add("Save", Key.Save, documents.save, lambda: session.info)
        add("Save as…", "Ctrl+Shift+S", documents.save_as, lambda: session.info)
        add("Export a picture…", "Ctrl+E", export_picture, lambda: session.view)
        add("Export a review…", "Ctrl+Shift+E", documents.export_review, self._has_begun)
        menu.addSeparator()
        add("Quit", "Ctrl+Q", self._window.close)

    def _add_moves_menu(self) -> None:
        session = self._session
        menu = self._menu("&Moves")
        add = partial(self._add_for_game, menu)
        add("Undo", Key.Undo, session.undo, lambda: session.node.parent)
        add("Redo", "Ctrl+Y Ctrl+Shift+Z", session.redo, lambda: session.node.children)
        add("Back one move", "Alt+Left", partial(session.walk, -1), lambda: session.node.parent)
        add("Forward one move", "Alt+Right", partial(session.walk, 1), lambda: session.node.children)
        add("To the start", "Home", lambda: session.go(session.node.path()[0]), lambda: session.node.parent)
        add("To the end", "End", lambda: session.go(session.node.line()[-1]), lambda: session.node.children)
        menu.addSeparator()
        add("Pause", "Ctrl+P", self._toggle_pause, self._has_bots)
        add("Step", "Ctrl+.", session.step, self._can_step)

    def _add_analysis_menu(self) -> None:
        controller, tabs = self._window.controller, self._window.tabs
        menu = self._menu("&Analysis")
        add = partial(self._add_for_game, menu)
        add("Hint", "Ctrl+I", lambda: controller.set(hinting=True), lambda: self._session.can_play)
        add("Review", "Ctrl+R", controller.review, self._has_begun)
        add("Previous mistake", "Ctrl+[", partial(controller.visit_fault, -1), self._has_faults)
        add("Next mistake", "Ctrl+]", partial(controller.visit_fault, 1), self._has_faults)
        menu.addSeparator()
        for index in range(tabs.count()):
            self._add(
                menu, f"{tabs.tabText(index)} tab", f"Ctrl+{index + 1}", partial(tabs.setCurrentIndex, index)
            )

    def _add_view_menu(self) -> None:
        window = self._window
        menu, group = self._menu("&View"), QActionGroup(window)
        for appearance in APPEARANCES:
            action = self._add(menu, f"{appearance} colours", "", partial(window.set_appearance, appearance))
            action.setCheckable(True)
            action.setChecked(appearance == window.appearance)
            group.addAction(action)

    def _add_tool_bar(self) -> None:
        tools = QToolBar("Commands", self._window)
        tools.setObjectName("commands")
        tools.setMovable(False)
        tools.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        tools.setStyleSheet("QToolButton { padding: 4px 8px; }")
        for index, titles in enumerate(TOOL_GROUPS):
            if index:
                tools.addSeparator()
            tools.addActions([self.actions[title] for title in titles])
        self._window.addToolBar(tools)

    def _toggle_pause(self) -> None:
        (self._session.resume if self._is_waiting() else self._session.pause)()

    def _has_bots(self) -> bool:
        return self._session.info is not None and len(self._session.people) < len(self._session.info.players)

    def _has_begun(self) -> bool:
        return len(self._session.node.line()) > 1

    def _has_faults(self) -> bool:
        return any(node.is_fault for node in self._session.node.line())

    def _can_step(self) -> bool:
        return self._session.bots_turn and self._session.held and not self._session.thinking

    def _is_waiting(self) -> bool:
        return self._session.paused or (self._session.held and self._session.bots_turn)

    def _menu(self, title: str) -> QMenu:
        bar, menu = self._window.menuBar(), QMenu(title, self._window)
        assert bar
        bar.addMenu(menu)
        return menu

    def _add_for_game(
        self,
        menu: QMenu,
        title: str,
        keys: Key | str,
        run: Callable[[], object],
        applies: Callable[[], object],
    ) -> None:
        """It must not change the game unseen, behind a puzzle."""
        self._add(menu, title, keys, run, lambda: not self._window.controller.solving and applies())

    def _add(
        self,
        menu: QMenu,
        title: str,
        keys: Key | str,
        run: Callable[[], object],
        applies: Callable[[], object] = lambda: True,
    ) -> QAction:
        action = self.actions[title] = QAction(title, self._window)
        action.setShortcuts(keys if isinstance(keys, Key) else [QKeySequence(each) for each in keys.split()])

        def trigger() -> None:
            if applies():  # it may have stopped applying since the window was last drawn
                run()

        action.triggered.connect(trigger)
        menu.addAction(action)
        self._conditions[title] = applies
        return action
