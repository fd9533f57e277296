"""A reviewed game as sentences and a table."""

from collections import Counter

from plylens.envs.render.names import listed
from plylens.explain.moves.grades import SYMBOLS, ReviewData, ReviewedMove
from plylens.explain.moves.methods.registry import DEFAULT_METHOD
from plylens.explain.moves.reasons.phrases import percent
from plylens.explain.reports.terminal import explanation_text, reason_boards

PLURALS = {"inaccuracy": "inaccuracies"}


def review_summary(review: ReviewData) -> str:
    count, moves = len(review.mistakes), len(review.moves)
    return f"{review.title}: {count or 'no'} mistake{'s' * (count != 1)} in {moves} move{'s' * (moves > 1)}."


def score_card(review: ReviewData, player: int) -> str:
    grades = Counter(move.grade for move in review.moves if move.player == player)
    faults = [
        f"{grades[grade]} {PLURALS.get(grade, grade + 's') if grades[grade] > 1 else grade}"
        for grade in SYMBOLS
        if grades[grade]
    ]
    if (accuracy := review.accuracy[player]) is None:
        return f"{review.players[player]} never had a choice."
    return f"{review.players[player]}: accuracy {accuracy:.0f}%, with {listed(faults or ['no fault'])}."


def worth(move: ReviewedMove, *, best: bool = False) -> str:
    chance, value = (move.best_win_chance, move.value + move.lost) if best else (move.win_chance, move.value)
    return f"{value:+.2f}" if chance is None else percent(chance)


def measure(review: ReviewData) -> str:
    return "expected return" if review.moves[0].win_chance is None else "win chance"


def verdict(review: ReviewData, move: ReviewedMove) -> str:
    assert move.why
    played, best = map(move.why.move_phrase, (move.move, move.best))
    article = "an" if move.grade == "inaccuracy" else "a"
    fault = f"{review.players[move.player]} played {played}, {article} {move.grade}"
    fall = f"{measure(review)} falls from {worth(move, best=True)} to {worth(move)}"
    return f"Move {move.number}: {fault}. The {fall}. Better was {best}."


def review_text(review: ReviewData) -> str:
    labels = [move.label + SYMBOLS.get(move.grade, "") for move in review.moves]
    width, margin = max(map(len, labels)), max(map(len, review.players))
    lines = [review_summary(review), *(score_card(review, each) for each in range(len(review.players)))]
    lines += ["", f"Each figure is the {measure(review)} of the player who moved."]
    for move, label in zip(review.moves, labels, strict=True):
        better = f", better {move.best_label} ({worth(move, best=True)})" if move.grade in SYMBOLS else ""
        side = review.players[move.player]
        lines.append(
            f"{move.number:3}. {side:{margin}} {label:{width}} {worth(move):>5}  {move.grade}{better}"
        )
    for move in review.mistakes:
        assert move.why and move.why.reason
        lines += ["", verdict(review, move)]
        if move.why.method in ("reason", DEFAULT_METHOD):
            lines += [move.why.reason.text, *reason_boards(move.why)]
        else:
            lines.append(explanation_text(move.why))
    return "\n".join(lines)
