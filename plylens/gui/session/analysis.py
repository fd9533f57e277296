"""Requests what the open tab needs for the position on show, and holds the replies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from plylens.gui.records import (
    Candidate,
    ConceptMatch,
    ExplanationView,
    Fitting,
    Line,
    Mark,
    MotifFamily,
    MotifView,
    PositionAnalysis,
    PuzzleView,
    View,
    WhatIf,
)
from plylens.gui.session.game import Session
from plylens.gui.session.move_tree import Node
from plylens.gui.session.puzzles import PuzzleProgress

Topic: TypeAlias = Literal["analysis", "why", "what if", "concepts", "review", "motifs"]
Content = TypeVar("Content")

SECRET = "This would show what your seat may not see."
OVER = "The game is over. Step back to look at its moves."


@dataclass
class Response(Generic[Content]):
    """The reply to the latest request in one lane. `problem` says why there is none."""

    lane: str
    arguments: tuple[Any, ...] | None = None
    content: Content | None = None
    problem: str = ""


class AnalysisController:
    def __init__(self, session: Session) -> None:
        self.session, self._node = session, session.node
        self.topic: Topic = "analysis"
        self.live = True
        self.method: str | None = None
        """None stands for the first that is offered."""
        self.asked_move: str | None = None
        """The move to explain. None stands for the bot's last move."""
        self.pointed_move: str | None = None
        """The move under the pointer, whose line is on show."""
        self.chosen_move: str | None = None
        """The move whose line is on show otherwise. None stands for an explanation's first."""
        self.reviewed = self._node
        """Where the move leads that the review speaks of: here, or one move on."""
        self.removed: frozenset[str] = frozenset()
        self.hinting = False
        self.analysis = Response[PositionAnalysis]("analyze")
        self.explanation = Response[ExplanationView]("explain")
        self.what_if = Response[WhatIf]("what_if")
        self.fitting = Response[Fitting]("fit_concepts")
        self.concept_match = Response[ConceptMatch]("match_concept")
        self.accuracy = Response[list[float | None]]("accuracy")
        self.families = Response[tuple[MotifFamily, ...]]("fit_motifs")
        self.motifs = Response[tuple[MotifView, ...]]("match_motifs")
        self.pointed_motif = 0
        """The place of the motif whose pieces are on show."""
        self.puzzles = PuzzleProgress()
        self.puzzle = Response[PuzzleView]("show_puzzle")
        self.solution = Response[ExplanationView]("explain_puzzle")
        self.notice = ""
        """News of a review or an export."""
        session.listeners.append(self._update)

    @property
    def solving(self) -> bool:
        """Whether a puzzle is on show instead of the game."""
        return self.topic == "motifs" and self.puzzles.family is not None

    @property
    def view(self) -> View | None:
        """Of the puzzle, or else of the game."""
        if not self.solving:
            return self.session.view
        return self.puzzle.content.view if self.puzzle.content else None

    @property
    def can_play(self) -> bool:
        return bool(self.view and not self.puzzles.answer) if self.solving else self.session.can_play

    @property
    def is_right(self) -> bool | None:
        """Whether the answer solves the puzzle on show. None until there is one."""
        puzzle, answer = self.puzzle.content, self.puzzles.answer
        return answer in puzzle.solutions if puzzle and answer else None

    @property
    def shown_motif(self) -> MotifView | None:
        motifs = self.motifs.content or ()
        return motifs[self.pointed_motif] if self.pointed_motif < len(motifs) else None

    @property
    def hint(self) -> str | None:
        analysis = self.analysis.content
        return analysis.candidates[0].move if self.hinting and analysis else None

    @property
    def hides_from_people(self) -> bool:
        """If so, a bot's moves may not be explained, and the person's own best move is explained instead."""
        info = self.session.info
        return bool(info and info.secret and info.setup.people)

    @property
    def last_move(self) -> Node | None:
        """The latest move of a bot, or of anyone where there is no bot."""
        people, path = self.session.people, self.session.node.path()[1:]
        by_bots = [node for node in path if node.ply and node.ply.player not in people]
        return (by_bots or path)[-1] if path else None

    @property
    def shown_explanation(self) -> ExplanationView | None:
        """A puzzle's or a review's, or one whose move is a candidate here or the one that led here."""
        if self.solving:
            return self.solution.content
        if self.topic == "review":
            return self.mark.fault if self.mark else None
        current = self.asked_move or self.hides_from_people or self.last_move is self.session.node
        return self.explanation.content if current else None

    @property
    def mark(self) -> Mark | None:
        """The review's judgement that is on show."""
        return None if self.session.concealed else self.reviewed.mark

    @property
    def shown_line(self) -> Line | None:
        if why := self.shown_explanation:
            lines = {line.move: line for line in why.lines}
            return lines.get(self.pointed_move or "") or lines.get(self.chosen_move or "", why.lines[0])
        return next((each.line for each in self.candidates if each.move == self.pointed_move), None)

    @property
    def shown_removed(self) -> frozenset[str]:
        return self.removed if self.topic == "what if" else frozenset()

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        analysis = self.analysis.content
        return analysis.candidates if analysis and self.live and self.topic == "analysis" else ()

    @property
    def policy(self) -> dict[str, float]:
        """The moves' probabilities under the open tab."""
        if what_if := self.what_if.content:
            return {move: without for move, (_, without) in what_if.policy.items()}
        return {each.move: each.probability for each in self.candidates}

    def set(self, **options: Any) -> None:
        """Change attributes such as `topic` and `method`, and request anew where that is needed."""
        if options.keys() & {"topic", "asked_move"}:
            self.pointed_move = self.chosen_move = None
        vars(self).update(options)
        self.session.changed()

    def play(self, move: str) -> None:
        """Answer the puzzle, or else move in the game."""
        if not self.solving:
            self.session.play(move)
        elif (
            self.can_play
            and (puzzle := self.puzzle.content)
            and move in (each.move for each in puzzle.view.options)
        ):
            self.puzzles.record(move, right=move in puzzle.solutions)
            self.set(chosen_move=move, pointed_move=None)

    def toggle(self, piece: str) -> None:
        self.set(removed=self.removed ^ {piece})

    def review(self) -> None:
        """Review the line on show, then go to its first fault."""
        line = self.session.node.line()
        self._run("Reviewing the game…", "review", line[-1].moves, then=partial(self._reviewed, line))

    def export_review(self, path: Path) -> None:
        moves = self.session.node.line()[-1].moves
        saved = f"Saved {path.name}."
        self._run("Writing the review…", "save_review", moves, path, then=lambda _: self.set(notice=saved))

    def visit_fault(self, direction: int) -> None:
        """Go to the next inaccuracy or worse, or with -1 the previous one."""
        here, line = len(self.reviewed.moves), self.session.node.line()
        if ahead := [node for node in line if node.is_fault and direction * (len(node.moves) - here) > 0]:
            self.visit(ahead[::direction][0])

    def visit(self, node: Node) -> None:
        """Go to the position before a move, where a better one can be tried, and show the move's review."""
        node.promote()
        self.session.go(node.parent or node)
        if self.session.node is node.parent:
            self._move_on()
            self.set(reviewed=node, topic="why" if self.topic == "why" else "review")

    def _run(self, notice: str, job: str, *arguments: Any, then: Callable[[Any], object]) -> None:
        def failed(message: str) -> None:
            self.notice = ""
            self.session.show_error(message)

        if info := self.session.info:
            self.session.worker.ask(job, job, info.setup, *arguments, then=then, failed=failed)
            self.set(notice=notice)

    def _reviewed(self, line: list[Node], marks: dict[int, Mark]) -> None:
        for node in line:
            node.mark = marks.get(len(node.moves))
        self.session.unsaved = True
        self.set(notice="", topic="review")
        if faults := [node for node in line if node.is_fault]:
            line[-1].promote()
            self.visit(faults[0])

    def _update(self) -> None:
        session, view = self.session, self.session.view
        if session.node is not self._node:
            self._move_on()
        ready = view is not None and not session.opening
        problem = ""
        if view and (view.finished or not view.open):
            problem = OVER if view.finished else SECRET
        here = (session.node.moves,) if ready and not problem else None

        self._request(self.analysis, here if self._wants_analysis() else None, problem)
        ablated = (*here, self.removed) if here and self.topic == "what if" else None
        self._request(self.what_if, ablated, problem)
        why = self._why(here, problem) if ready and self.topic == "why" else (None, "")
        self._request(self.explanation, *why)
        self._request(self.fitting, () if self._wants_fitted(self.fitting, "concepts") else None, "")
        fitted = self.fitting.content is not None and self.fitting.content.share_done == 1
        self._request(self.concept_match, here if fitted and self.topic == "concepts" else None, problem)
        self._request(self.accuracy, self._accuracies() if ready and self.topic == "review" else None, "")
        self._request_motifs(here, problem)
        if ready and self.live:
            self._fill_graph()

    def _request_motifs(self, here: tuple[Any, ...] | None, problem: str) -> None:
        self._request(self.families, () if self._wants_fitted(self.families, "motifs") else None, "")
        if not self.families.content:
            self.puzzles = PuzzleProgress()
        wanted = self.families.content and self.topic == "motifs" and not self.solving
        self._request(self.motifs, here if wanted else None, problem)
        which, answer = (self.puzzles.family, self.puzzles.number), self.puzzles.answer
        self._request(self.puzzle, which if self.solving else None, "")
        puzzle = self.puzzle.content
        self._request(self.solution, (*which, puzzle.solutions, answer) if puzzle and answer else None, "")

    def _move_on(self) -> None:
        """Forget the options that were about the last position."""
        node = self.session.node
        if node.path()[0] is not self._node.path()[0]:
            self.session.worker.cancel("review")
            self.notice = ""
        self.asked_move, self.chosen_move, self.reviewed = self._correction(node)[0], None, node
        self._node, self.removed, self.hinting, self.pointed_motif = node, frozenset(), False, 0

    def _correction(self, node: Node) -> tuple[str | None, str | None]:
        """If the move that follows is a fault, the better move and that one."""
        mark = node.children[0].mark if node.children else None
        return (mark.fault.lines[0].move, mark.fault.lines[1].move) if mark and mark.fault else (None, None)

    def _accuracies(self) -> tuple[Any, ...]:
        by_player: list[list[float]] = [[] for _ in (self.session.info.players if self.session.info else ())]
        for node in self._node.line():
            if node.ply and node.mark and node.mark.accuracy is not None:
                by_player[node.ply.player].append(node.mark.accuracy)
        return (tuple(map(tuple, by_player)),)

    def _wants_analysis(self) -> bool:
        session = self.session
        if session.bots_turn and not session.held and session.people:
            return False  # the turn would be over before anyone could read it
        needs_best_move = self.hinting or (self.topic == "why" and self.hides_from_people)
        return needs_best_move or (self.topic == "analysis" and self.live)

    def _wants_fitted(self, fitting: Response[Any], topic: Topic) -> bool:
        """Once begun, a fitting goes on under any tab."""
        info = self.session.info
        begun = info is not None and fitting.arguments == (info.setup,)
        return not self.session.opening and (begun or self.topic == topic)

    def _fill_graph(self) -> None:
        worker, info = self.session.worker, self.session.info
        nodes = [each for each in self._node.line() if not each.valued]
        if info and nodes and not worker.busy("evaluate"):
            request = info.setup, nodes[-1].moves, [len(each.moves) for each in nodes]
            note = partial(self._valued, nodes)  # if it fails, the analysis gives the reason
            worker.ask("evaluate", "evaluate", *request, then=note, failed=lambda _: note({}))

    def _why(self, here: tuple[Any, ...] | None, problem: str) -> tuple[tuple[Any, ...] | None, str]:
        if self.asked_move:
            better, played = self._correction(self._node)
            versus = played if better == self.asked_move else None
            return here and (*here, self.asked_move, versus, self.method), problem
        if self.hides_from_people:
            analysis = self.analysis.content
            request = (*here, analysis.candidates[0].move, None, self.method) if here and analysis else None
            return request, problem or self.analysis.problem
        if last := self.last_move:
            return (last.moves[:-1], last.moves[-1], None, self.method), ""
        return None, "Play a move, and this will give the reason for the answer."

    def _request(self, response: Response[Any], arguments: tuple[Any, ...] | None, problem: str) -> None:
        """Send a request, unless it is the one last sent. With no arguments, cancel it."""
        worker, info = self.session.worker, self.session.info
        request = None if arguments is None or info is None else (info.setup, *arguments)
        if request is None:
            worker.cancel(response.lane)
            response.arguments, response.content, response.problem = None, None, problem
        elif request != response.arguments:
            response.arguments, response.content, response.problem = request, None, ""
            then, failed = (partial(self._receive, response, field) for field in ("content", "problem"))
            worker.ask(response.lane, response.lane, *request, then=then, failed=failed)

    def _receive(self, response: Response[Any], field: str, reply: Any) -> None:
        setattr(response, field, reply)
        self.session.changed()

    def _valued(self, nodes: list[Node], values: dict[int, float]) -> None:
        for node in nodes:
            node.valued, node.value = True, values.get(len(node.moves))
        self.session.changed()
