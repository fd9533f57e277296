"""Jobs that review a game, and that bring back the marks of a saved one."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from plylens.agents.contract import Agent
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError
from plylens.explain.moves import grades
from plylens.explain.reports.review_text import verdict
from plylens.explain.review import Review, review_game
from plylens.gui.records import ExplanationView, Line, Mark, Moves, Worth
from plylens.gui.saved_games import SavedLine, SavedMark
from plylens.gui.worker.context import JobContext
from plylens.gui.worker.jobs.analysis import FIRST_SIMULATIONS, GROWTH
from plylens.gui.worker.lines import played_out, reason_lines, worth_of
from plylens.gui.worker.views import hides_information, view_of

SYMBOLS = dict[str, str]([("best", "★"), ("good", "✓"), *grades.SYMBOLS.items()])


def reviewer(context: JobContext) -> Agent:
    """Under chance or secrets, a network's searches are too slow to be made longer."""
    analyst, game = context.analyst(), context.game
    is_slow = analyst.capabilities.activations and not game.predictable
    return analyst.searching(FIRST_SIMULATIONS.of(game) * (1 if is_slow else GROWTH))


def review(context: JobContext, moves: Moves) -> dict[int, Mark]:
    """By move number, from 1."""
    game, history, found = context.game, context.history(moves), _review(context, moves)
    marks = {}
    for each in found.moves:
        fault = None
        if each.why and (reason := each.why.reason):
            fault = ExplanationView(
                heading=verdict(found, each),
                view=view_of(game, history[each.number - 1 : each.number], ()),
                lines=reason_lines(game, reason)[:2],
                reason=reason.text,
            )
        worth = worth_of(game, each.value)
        marks[each.number] = Mark(each.grade, SYMBOLS[each.grade], worth, each.lost, each.accuracy, fault)
    return marks


def accuracy(context: JobContext, by_player: tuple[tuple[float, ...], ...]) -> list[float | None]:
    """Each player's, from those of their moves."""
    return [grades.game_accuracy(each) for each in by_player]


def save_review(context: JobContext, moves: Moves, path: Path) -> None:
    from plylens.explain.reports.pages import check_path  # matplotlib is slow to import

    check_path(path)
    _review(context, moves).save(path)


def restore_mark(game: Game, position: Positions, saved: SavedMark) -> Mark | None:
    """Play its lines out again, from the position before its move. None if they are not of that position."""
    if saved.grade not in SYMBOLS or (saved.grade in grades.SYMBOLS) != bool(saved.variations):
        return None
    fault = None
    if saved.variations:
        better, refutation = (_restore_line(game, position, each) for each in saved.variations)
        if not (better and refutation and better.move != refutation.move == saved.move):
            return None
        view = view_of(game, position, ())
        fault = ExplanationView(
            heading=saved.verdict, view=view, lines=(better, refutation), reason=saved.reason
        )
    worth = worth_of(game, saved.value)
    return Mark(saved.grade, SYMBOLS[saved.grade], worth, saved.lost, saved.accuracy, fault)


def _restore_line(game: Game, position: Positions, saved: SavedLine) -> Line | None:
    with suppress(PlylensError):
        if plies := played_out(game, position, list(game.notation.parse(saved.moves))):
            return Line(plies, Worth(saved.value, saved.worth), saved.pieces, saved.threats)
    return None


def _review(context: JobContext, moves: Moves) -> Review:
    game, people = context.game, context.setup.people
    hides_from_people = hides_information(game) and people
    if hides_from_people and not game.finished(context.history(moves))[-1]:
        raise PlylensError("A review would show what your seat may not see. Finish the game first.")
    found = review_game(game, reviewer(context), " ".join(moves), seed=context.setup.seed)
    if not hides_from_people or len(people) == game.players:
        return found
    # A bot's grades would tell its cards, and the same deal can be played on after an undo.
    own = {
        each.number: replace(each, player=people.index(each.player))
        for each in found.moves
        if each.player in people
    }
    if not own:
        raise PlylensError("You made no move, and a review of the bots' would show their secrets.")
    first = next(iter(own.values()))
    return replace(
        found,
        players=[found.players[seat] for seat in people],
        accuracy=[found.accuracy[seat] for seat in people],
        zero_sum=False,
        first_value=first.value + first.lost,
        moves=list(own.values()),
        mistakes=[own[each.number] for each in found.mistakes if each.number in own],
    )
