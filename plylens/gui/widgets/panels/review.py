"""The Review tab: each player's accuracy, their faults, and what was better."""

from collections import Counter
from collections.abc import Sequence

from plylens.gui.records import Info
from plylens.gui.session import wording
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.session.move_tree import Node
from plylens.gui.widgets.bars import Bar, Choices, percent
from plylens.gui.widgets.panels.base import MARGIN, LineTable, Panel
from plylens.gui.widgets.parts import button, column, label, row, say

FAULTS = {"inaccuracy": "Inaccuracies", "mistake": "Mistakes", "blunder": "Blunders"}
INVITATION = "Review grades every move, and shows what was better."


class ReviewPanel(Panel):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__(controller)
        self.start = button("Review this game", controller.review)
        self.scores = Choices("Player", "Accuracy", *FAULTS.values(), wide=1)
        self.verdict, self.reason, self._note = label(bold=True), label(), label(faint=True)
        self.lines = LineTable(controller)
        self.faults = Choices("No.", "Player", "Move", "Grade", wide=2)
        self.faults.selected.connect(lambda number: controller.visit(self.session.node.line()[int(number)]))
        parts = self.scores, self.verdict, self.reason, self.lines, self.faults, self._note
        self.scroll_in(column(*parts, row(self.start, None), None, margin=MARGIN))

    def refresh(self) -> None:
        controller, info, line = self.controller, self.session.info, self.session.node.line()[1:]
        marked = [] if self.session.concealed else [node for node in line if node.mark]
        why = controller.shown_explanation
        self.scores.offer(self._scores(info, marked) if info else [])
        say(
            self.verdict,
            why.heading if why else _verdict(info, controller.reviewed) if info and marked else "",
        )
        say(self.reason, why.reason if why else "")
        self.lines.show_lines(why, [" (better)", " (played)"])
        faults = [(str(len(node.moves)), _fault(info, node)) for node in marked if info and node.is_fault]
        self.faults.offer(faults, str(len(controller.reviewed.moves)))
        unmarked = [node for node in line if node.ply and not node.mark]
        hidden = [node for node in unmarked if node.ply and node.ply.player not in self.session.people]
        withheld = len(hidden) if controller.hides_from_people else 0
        self.start.setVisible(not marked or len(unmarked) > withheld)
        self.start.setEnabled(bool(line) and not self.session.worker.busy("review"))
        if not marked:
            say(self._note, INVITATION)
        elif len(unmarked) > withheld:
            say(self._note, "Some moves of this line have not been reviewed.")
        else:
            say(self._note, "A bot's grades would show its secrets." if withheld else "")

    def _scores(self, info: Info, marked: list[Node]) -> list[tuple[str, Sequence[Bar | str]]]:
        """A missed win counts as a blunder, whose symbol it shares."""
        rows: list[tuple[str, Sequence[Bar | str]]] = []
        accuracies = self.controller.accuracy.content or [None] * len(info.players)
        for seat, accuracy in enumerate(accuracies):
            if grades := Counter(
                node.mark.grade for node in marked if node.mark and node.ply and node.ply.player == seat
            ):
                grades["blunder"] += grades["missed win"]
                share = percent(None if accuracy is None else accuracy / 100)
                rows.append(
                    (str(seat), [_player(info, seat), share, *(str(grades[each]) for each in FAULTS)])
                )
        return rows


def _player(info: Info, seat: int) -> str:
    side, name = info.players[seat], wording.player_name(info, seat)
    return side if name == side else f"{side} ({'you' if name == 'You' else 'bot'})"


def _verdict(info: Info, node: Node) -> str:
    """Of a move that is no fault."""
    if not (node.ply and node.mark):
        return ""
    grade = "the best move" if node.mark.grade == "best" else "a good move"
    played = f"Move {len(node.moves)}: {info.players[node.ply.player]} played {node.ply.label}, {grade}."
    return f"{played} The {info.measure} is {node.mark.worth.text}."


def _fault(info: Info, node: Node) -> Sequence[Bar | str]:
    assert node.ply and node.mark
    grade = f"{node.mark.grade} {node.mark.symbol}"
    return [str(len(node.moves)), info.players[node.ply.player], node.ply.label, grade]
