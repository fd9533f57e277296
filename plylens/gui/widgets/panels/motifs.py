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
PRECISION = "Precision is how often the agent follows it, in held-out games."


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
        here = label("In this position", bold=True), self.sentence, self.present
        self._small_print = label(faint=True)
        every = label("All motifs", bold=True), self._small_print, self.families
        self._lists.setLayout(column(*here, *every))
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
        has_puzzles = any(each.puzzles for each in families)
        self._small_print.setText("Click one for its puzzles. " * has_puzzles + PRECISION)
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
        progress, solution = controller.puzzles, controller.solution.content
        self.title.setText(f"Puzzle {progress.number + 1} of {family.puzzles}")
        self._sentence.setText(family.sentence)
        is_last = progress.number + 1 == family.puzzles
        self.next.setText("Finish" if is_last else "Next puzzle" if progress.answer else "Skip")
        verdicts = {None: "What would you play?", True: "Right.", False: "Wrong."}
        self.verdict.setText(verdicts[controller.is_right])
        notes = [" (yours)"] if controller.is_right else [" (solution)", " (yours)"]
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
