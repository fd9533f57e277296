"""Explanations and reviews as sentences, and as boards for a terminal."""

from collections.abc import Sequence

from plylens.envs.render.text import board_text, owner_symbols
from plylens.explain.moves.result import ExplanationData, ReviewData, ReviewedMove

MAX_LEADERS = 4  # pieces that a sentence names for, and against
KINDS = {"network": "the network alone", "search": "the search", "policy": "the agent's own policy"}
MAX_LINES = 20


def question(found: ExplanationData) -> str:
    if found.of_value:
        return f"Why a value of {found.score:+.2f}?"
    return f"Why {found.move}?" if found.versus is None else f"Why {found.move} and not {found.versus}?"


def claim(found: ExplanationData) -> str:
    if found.of_value:
        return f"{found.agent} values this at {found.score:+.2f}."
    if found.versus is None:
        return f"{found.agent} gives {found.move} a probability of {found.score:.0%}."
    side = "above" if found.score >= 0 else "below"
    return f"{found.agent} puts {found.move} {side} {found.versus} by {abs(100 * found.score):.0f} points."


def summary(found: ExplanationData) -> str:
    if found.forced and not found.of_value:
        return f"{found.move} is the only legal move."
    if found.move == found.versus:
        return "The two moves are the same."
    if not found.relevance:
        return "There is no piece to credit."
    if found.form == "sufficient":
        return _sufficient(found)
    return _counterfactual(found) if found.form == "counterfactual" else _attribution(found)


def footnote(found: ExplanationData) -> str:
    """The method, how thoroughly it ran, and how far to trust it."""
    if found.pieces is None:
        how = f"over {'all' if found.exact else 'a sample of'} {found.subsets:,} subsets"
    elif found.exact:
        how = f"exact after {found.subsets:,} subsets"
    else:
        how = f"the best found in a bounded search of {found.subsets:,} subsets"
    trust = f"Faithfulness {found.faithfulness:.2f}." if found.informative else "Uninformative."
    return f"{found.title}, {how}. It explains {KINDS[found.explains]}. {trust}"


def shown_numbers(found: ExplanationData, *, signed: bool) -> tuple[dict[str, float], dict[str, str], bool]:
    """Return each piece's number and label, and whether the numbers have signs."""
    if found.values is not None and (signed or found.form == "values"):
        labels = {
            name: f"{value:+.2f}".replace("0.", ".", abs(value) < 1) for name, value in found.values.items()
        }
        return found.values, labels, True
    if found.pieces is not None:
        return dict.fromkeys(found.pieces, 1.0), dict.fromkeys(found.pieces, ""), False
    return found.relevance, {name: f"{share:.0%}" for name, share in found.relevance.items()}, False


def _attribution(found: ExplanationData) -> str:
    values, errors = found.values or {}, found.errors or {}
    largest = max(map(abs, values.values()))
    floors = {name: max(largest / 2, 2 * errors.get(name, 0)) for name in values}
    clear = {name: value for name, value in values.items() if abs(value) > floors[name]}
    ranked = sorted(clear, key=lambda name: -round(abs(clear[name]), 9))
    if not found.informative:
        if len(values) == 1 and largest:
            ((name, value),) = values.items()
            return f"{name} is the only piece, and it adds {value:+.2f}."
        return "No piece matters more than another."
    shares = found.form == "shares" and all(
        found.relevance[name] > max(found.relevance.values()) / 4 for name in clear if clear[name] > 0
    )
    helping = [
        f"{name} ({found.relevance[name]:.0%})" if shares else f"{name} ({clear[name]:+.2f})"
        for name in ranked
        if clear[name] > 0
    ][:MAX_LEADERS]
    hurting = [f"{name} ({clear[name]:+.2f})" for name in ranked if clear[name] < 0][:MAX_LEADERS]
    verbs = ("It is raised most by", "lowered by") if found.of_value else ("It rests most on", "held back by")
    clauses = [f"{verbs[0]} {_listed(helping)}"] if helping else []
    clauses += [f"{'is' if helping else 'It is'} {verbs[1]} {_listed(hurting)}"] if hurting else []
    return f"{', and '.join(clauses)}." if clauses else "Many pieces matter a little."


def _sufficient(found: ExplanationData) -> str:
    if found.of_value:
        outcome = f"make the value at least this {'high' if found.score >= 0 else 'low'}"
    elif found.versus is not None:
        first, second = (found.move, found.versus)[:: 1 if found.preferred else -1]
        outcome = f"make it prefer {first} to {second} as much"
    elif found.new_move == found.move:
        outcome = f"make it play {found.move}"
    else:
        outcome = f"make {found.move} as likely"
    if not found.pieces:
        return f"No piece is needed to {outcome}."
    return f"{_listed(found.pieces)} alone {'is' if len(found.pieces) == 1 else 'are'} enough to {outcome}."


def _counterfactual(found: ExplanationData) -> str:
    if not found.pieces:
        return "No removal changes that." if found.exact else "No removal was found that changes that."
    if found.of_value:
        outcome = "the value is no longer above 0" if found.score > 0 else "the value changes sign"
    elif found.versus is not None:
        first, second = (found.move, found.versus)[:: 1 if found.preferred else -1]
        outcome = f"it no longer prefers {first} to {second}"
    elif found.new_move is None:
        outcome = "it has no move"
    elif found.preferred:
        outcome = f"it likes {found.new_move} at least as much as {found.move}"
    else:
        outcome = f"it would play {found.move}"
    return f"Without {_listed(found.pieces)}, {outcome}."


def _listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def explanation_text(found: ExplanationData, *, signed: bool = False) -> str:
    parts = f"{claim(found)} {summary(found)}", _picture(found, signed), footnote(found)
    return "\n\n".join(filter(None, parts))


def _picture(found: ExplanationData, signed: bool) -> str:
    """On a board, * is the move, and the pieces of a set are in brackets."""
    diagram, (_, labels, _) = found.diagram, shown_numbers(found, signed=signed)
    if diagram is None:
        lines = [f"{label:>5}  {name}" for name, label in labels.items() if label]
        more = [f"and {len(lines) - MAX_LINES} more"] * (len(lines) > MAX_LINES)
        return "\n".join(lines[:MAX_LINES] + more)
    by_cell = {cell: label for name, label in labels.items() for cell in found.regions[name]}
    cells, owners = [], diagram.owners
    for name, symbol, owner in zip(diagram.board.names, owner_symbols(owners), owners.flat, strict=True):
        if name == diagram.marked:
            cells.append("*")
        elif name in by_cell and owner >= 0:
            cells.append(symbol + by_cell[name].rjust(4) if by_cell[name] else f"[{symbol}]")
        else:
            cells.append(symbol)
    if found.pieces:
        cells = [cell if len(cell) > 1 else f" {cell} " for cell in cells]
    return board_text(diagram.board, cells)


def review_summary(review: ReviewData) -> str:
    count = len(review.mistakes)
    return f"{review.agent} finds {count or 'no'} mistake{'s' * (count > 1)} in {len(review.moves)} moves."


def verdict(review: ReviewData, move: ReviewedMove) -> str:
    played = f"{review.players[move.player]} played {move.move}"
    return f"Move {move.number}: {played} and lost {move.lost:.2f}. Better was {move.best}."


def review_text(review: ReviewData) -> str:
    width = max(len(move.move) for move in review.moves)
    lines = [review_summary(review), "Each value is for the player who moved.", ""]
    for move in review.moves:
        value = "    ?" if move.value is None else f"{move.value:+.2f}"
        remark = f"  lost {move.lost:.2f}, better {move.best}" if move in review.mistakes else ""
        lines.append(f"{move.number:3}. {review.players[move.player]} {move.move:{width}}  {value}{remark}")
    for move in review.mistakes:
        lines += ["", verdict(review, move), *([explanation_text(move.why)] if move.why else [])]
    return "\n".join(lines)
