"""A game in progress: whose turn it is, the way back and forth through it, and its file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from plylens.gui.records import Info, Mark, Ply, Setup, View
from plylens.gui.saved_games import SavedGame, SavedMark, write_game
from plylens.gui.session.move_tree import Node
from plylens.gui.worker.client import Worker

PACE = 0.3  # the least seconds for a bot's move, or twice that where only bots play
DAMAGED_MARKS = "The game is whole, but damaged marks were left out. Review makes them anew."


class Session:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.info: Info | None = None
        self.node = Node()
        self.path: Path | None = None
        self.unsaved = self.paused = False
        self.message = ""
        """The latest error, until it is dismissed."""
        self.listeners: list[Callable[[], object]] = []
        self._browsing = False  # bots wait while someone looks back
        self._revealed_to: int | None = None

    @property
    def people(self) -> list[int]:
        return self.info.setup.people if self.info else []

    @property
    def view(self) -> View | None:
        """None while it is on its way, or while people who share the screen change places."""
        return None if self.concealed else self.node.view

    @property
    def concealed(self) -> bool:
        view, info = self.node.view, self.info
        shared = view and info and info.secret and len(info.setup.people) > 1
        return bool(view and shared and not view.finished and view.viewer != self._revealed_to)

    @property
    def opening(self) -> bool:
        return self.worker.busy("opening")

    @property
    def thinking(self) -> bool:
        return self.worker.busy("bot")

    @property
    def held(self) -> bool:
        """Whether bots wait to be told to go on."""
        return self.paused or self._browsing

    @property
    def bots_turn(self) -> bool:
        view = self.node.view
        return bool(view and not view.finished and view.player not in self.people)

    @property
    def can_play(self) -> bool:
        """A person may also move for a bot that is waiting, unless that would show its secrets."""
        free = not self.worker.busy("opening", "rules", "bot")
        return bool(free and self.view and self.view.options and (self.held or not self.bots_turn))

    def start(self, setup: Setup) -> None:
        self.open(SavedGame(setup))

    def open(self, saved: SavedGame, path: Path | None = None) -> None:
        """The game on show is replaced only once the new one has loaded."""
        self.worker.cancel("rules", "bot")
        opened = partial(self._opened, saved, path)
        self.worker.ask("opening", "open_game", saved.setup, saved, then=opened, failed=self._halt)
        self.changed()
        self.worker.replace_if_stuck()

    def save(self, path: Path) -> None:
        assert self.info
        shown = self.node.line()
        ends = [shown[-1], *(end for end in shown[0].ends() if end is not shown[-1])]
        lines = tuple(" ".join(end.moves) for end in ends)
        places = {
            node: index for index, end in reversed(list(enumerate(ends))) for node in end.path() if node.mark
        }
        marks = tuple(
            SavedMark.of(index, len(node.moves), node.moves[-1], node.mark)
            for node, index in places.items()
            if node.mark
        )
        write_game(path, SavedGame(self.info.setup, self.info.version, lines, len(self.node.moves), marks))
        self.path, self.unsaved = path, False
        self.changed()

    def play(self, move: str) -> None:
        """A move that cannot be played now is ignored."""
        if self.can_play and self.view and move in (option.move for option in self.view.options):
            self._browsing = False
            self._make(move)

    def go(self, node: Node) -> None:
        if node is not self.node and not self.opening and node.path()[0] is self.node.path()[0]:
            self._browsing = bool(node.children)
            self._arrive(node)

    def walk(self, plies: int) -> None:
        line = self.node.line()
        self.go(line[min(max(len(self.node.moves) + plies, 0), len(line) - 1)])

    def undo(self) -> None:
        """Go back to a person's last turn, or by one move if only bots play."""
        turns = [node.parent for node in self.node.path() if node.parent and self._counts(node.ply)]
        if turns:
            self.go(turns[-1])

    def redo(self) -> None:
        ahead = self.node.line()[len(self.node.moves) + 1 :]
        if ahead:
            self.go(next(node for node in ahead if not node.children or self._counts(node.children[0].ply)))

    def pause(self) -> None:
        self.paused = True
        self.worker.cancel("bot")
        self.changed()

    def resume(self) -> None:
        self.paused = self._browsing = False
        self._let_bot_move()

    def step(self) -> None:
        """Let a bot make one move."""
        self.paused = self.paused or not self.people
        self._browsing = False
        self._let_bot_move(once=True)

    def reveal(self) -> None:
        self._revealed_to = self.node.view.viewer if self.node.view else None
        self.changed()

    def show_error(self, message: str) -> None:
        if message != self.message:
            self.message = message
            self.changed()

    def changed(self) -> None:
        for listener in self.listeners:
            listener()

    def _counts(self, ply: Ply | None) -> bool:
        return bool(ply and (ply.player in self.people or not self.people))

    def _opened(
        self,
        saved: SavedGame,
        path: Path | None,
        reply: tuple[Info, list[list[Ply]], dict[tuple[int, int], Mark]],
    ) -> None:
        self.info, lines, marks = reply
        root = Node()
        for index, line in enumerate(lines):
            node = root
            for number, ply in enumerate(line, start=1):
                node = node.child(ply)
                node.mark = marks.get((index, number), node.mark)
        shown = root.line()[: saved.shown + 1][-1]
        self.path = path
        self.unsaved = self.paused = False
        self.message = DAMAGED_MARKS if len(marks) < len(saved.marks) else ""
        self._revealed_to = None
        self._browsing = bool(shown.children)
        self._arrive(shown)

    def _arrive(self, node: Node) -> None:
        self.worker.cancel("rules", "bot")
        self.node = node
        node.promote()
        if node.view is None and self.info:
            self.worker.ask("rules", "show", self.info.setup, node.moves, then=self._shown, failed=self._halt)
        self._let_bot_move()

    def _shown(self, view: View) -> None:
        self.node.view = view
        self._let_bot_move()

    def _let_bot_move(self, *, once: bool = False) -> None:
        idle = not self.worker.busy("opening", "rules", "bot")
        if self.info and idle and self.bots_turn and (once or not self.held):
            setup = self.info.setup
            pace = 0 if once else PACE * (1 if setup.people else 2)
            self.worker.ask("bot", "choose", setup, self.node.moves, pace, then=self._make, failed=self._halt)
            self.worker.replace_if_stuck("bot")
        self.changed()

    def _make(self, move: str) -> None:
        """The move enters the tree only once the rules have played it."""
        assert self.info
        moves = (*self.node.moves, move)
        self.worker.ask("rules", "make_move", self.info.setup, moves, then=self._made, failed=self._halt)
        self.worker.replace_if_stuck("rules")
        self.changed()

    def _made(self, reply: tuple[Ply, View]) -> None:
        ply, view = reply
        known = len(self.node.children)
        child = self.node.child(ply)
        child.view = view
        # A bot's opening move alone is not worth a prompt to save.
        worth_saving = any(self._counts(node.ply) for node in child.path())
        self.unsaved |= worth_saving and len(self.node.children) > known
        self._arrive(child)

    def _halt(self, message: str) -> None:
        self._browsing = True  # or else a broken bot would be asked again and again
        self.message = message
        self.changed()
