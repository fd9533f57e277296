"""The Motifs tab: the analyst's motifs in this position, and their puzzles."""

from collections.abc import Sequence

from PyQt5.QtWidgets import QProgressBar, QWidget

from plylens.gui.records import MotifFamily
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.bars import Bar, Choices
from plylens.gui.widgets.panels.base import MARGIN, MAX_ROWS, LineTable, Panel
from plylens.gui.widgets.parts import button, column, label, row, say

FITTING = "Looking for the small patterns that make the agent play a move, or avoid it…"
NONE_FOUND = "No small pattern makes this agent play a move, or avoid one."
PRECISION = "Precision is how often the agent follows a motif, in games that it was not found in."


class MotifsPanel(Panel):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__(controller)
        self.status, self.progress = label(faint=True), QProgressBar()
        self.progress.setRange(0, 0)
        self.present = Choices("Move", "Motif", "Precision", wide=1)
        self.present.selected.connect(lambda place: controller.set(pointed_motif=int(place)))
        self.sentence = label()
        self.families = Choices("Motif", "Precision", "Solved", wide=0)
        self.families.selected.connect(self._begin)
        self._lists, self.puzzle = QWidget(), PuzzlePage(controller)
        here = label("In this position", bold=True), self.present, self.sentence
        every = label("All motifs: click one for its puzzles", bold=True), self.families
        self._lists.setLayout(column(*here, *every, label(PRECISION, faint=True)))
        self.scroll_in(column(self.status, self.progress, self._lists, self.puzzle, None, margin=MARGIN))

    def refresh(self) -> None:
        controller, fitted = self.controller, self.controller.families
        families, chosen = fitted.content or (), controller.puzzles.family
        is_fitting = fitted.arguments is not None and fitted.content is None and not fitted.problem
        say(self.status, FITTING if is_fitting else fitted.problem or NONE_FOUND * (fitted.content == ()))
        self.progress.setVisible(is_fitting)
        self._lists.setVisible(bool(families) and chosen is None)
        self.puzzle.setVisible(chosen is not None)
        if chosen is not None:
            self.puzzle.show_puzzle(families[chosen])
            return
        rows: list[tuple[str, Sequence[Bar | str]]] = []
        for place, motif in enumerate((controller.motifs.content or ())[:MAX_ROWS]):
            family = families[motif.family]
            rows.append((str(place), [motif.ply.label, family.title, _precision(family, motif.precision)]))
        self.present.offer(rows, str(controller.pointed_motif))
        shown, absent = controller.shown_motif, "None fits a legal move." * (controller.motifs.content == ())
        say(self.sentence, families[shown.family].sentence if shown else controller.motifs.problem or absent)
        self.families.offer([(str(place), self._cells(place, each)) for place, each in enumerate(families)])

    def _cells(self, place: int, family: MotifFamily) -> Sequence[Bar | str]:
        solved = f"{self.controller.puzzles.solved(place)} of {family.puzzles}"
        return [
            family.title,
            _precision(family, family.precision),
            solved if family.puzzles else "no puzzles",
        ]

    def _begin(self, place: str) -> None:
        if (families := self.controller.families.content) and (count := families[int(place)].puzzles):
            self.controller.puzzles.begin(int(place), count)
            self.session.changed()


class PuzzlePage(QWidget):
    def __init__(self, controller: AnalysisController) -> None:
        super().__init__()
        self._controller, self._count = controller, 0
        self.title, self._sentence = label(scale=1.25, bold=True), label(faint=True)
        self.verdict, self.reason, self.lines = label(bold=True), label(), LineTable(controller)
        self.next, self.back = button("Next puzzle", self._advance), button("Back to the game", self._close)
        buttons = row(self.next, self.back, None)
        self.setLayout(column(self.title, self._sentence, buttons, self.verdict, self.reason, self.lines))

    def show_puzzle(self, family: MotifFamily) -> None:
        controller, self._count = self._controller, family.puzzles
        progress, puzzle, solution = (
            controller.puzzles,
            controller.puzzle.content,
            controller.solution.content,
        )
        self.title.setText(f"Puzzle {progress.number + 1} of {family.puzzles}")
        self._sentence.setText(family.sentence)
        is_last = progress.number + 1 == family.puzzles
        self.next.setText("Finish" if is_last else "Next puzzle" if progress.answer else "Skip")
        verdict, notes = "Find the best move.", ["", " (trap)"]
        if puzzle and progress.answer in puzzle.solutions:
            verdict = "Right."
        elif puzzle and progress.answer:
            solutions = [each.label for each in puzzle.view.options if each.move in puzzle.solutions]
            verdict, notes = f"Wrong. The solution is {' or '.join(solutions)}.", ["", " (yours)"]
        self.verdict.setText(verdict)
        say(
            self.reason,
            solution.reason if solution else controller.puzzle.problem or controller.solution.problem,
        )
        self.lines.show_lines(solution, notes)

    def _advance(self) -> None:
        self._controller.puzzles.advance(self._count)
        self._controller.session.changed()

    def _close(self) -> None:
        self._controller.puzzles.close()
        self._controller.session.changed()


def _precision(family: MotifFamily, share: float) -> Bar:
    return Bar(-share if family.avoid else share, f"{share:.0%}")
