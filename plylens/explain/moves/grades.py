"""A reviewed game as data, and how its moves are graded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeAlias, TypeVar

import numpy as np

from plylens.explain.moves.reasons.variations import Candidates
from plylens.explain.moves.result import ExplanationData

Grade: TypeAlias = Literal["best", "good", "inaccuracy", "mistake", "blunder", "missed win"]
Why = TypeVar("Why", bound=ExplanationData)

LOSSES: dict[Grade, float] = {"blunder": 1.5, "mistake": 1.0, "inaccuracy": 0.5}  # in thresholds
SYMBOLS: dict[Grade, str] = {"inaccuracy": "?!", "mistake": "?", "blunder": "??", "missed win": "??"}
NOISE = 0.04  # in max returns: by this much another move's estimate must beat the agent's own choice
PLAIN_PLIES = 4  # to overlook a win or a loss this near is a fault, however the game stands
MAX_SHORTFALL = 0.5  # in max returns: by which the estimate of a won or lost game may fall short of its proof


@dataclass(frozen=True, kw_only=True)
class ReviewedMove(Generic[Why]):
    number: int
    player: int
    move: str
    best: str
    label: str
    best_label: str
    """What a player calls the two."""
    grade: Grade
    value: float
    """What the mover can expect from the whole game after it."""
    lost: float
    """How much more the best move was worth."""
    win_chance: float | None
    best_win_chance: float | None
    """The mover's, with each of the two. A draw counts half. None in a game with stakes or scores."""
    accuracy: float | None
    """In percent. None if there was no choice."""
    why: Why | None = None
    """For an inaccuracy or worse: why the best move and not this one."""


@dataclass(frozen=True)
class ReviewData(Generic[Why]):
    game: str
    title: str
    agent: str
    players: list[str]
    zero_sum: bool
    first_value: float
    """For the first seat, before any move."""
    moves: list[ReviewedMove[Why]]
    mistakes: list[ReviewedMove[Why]]
    """With blunders and missed wins, the costliest first."""
    accuracy: list[float | None]
    """Each player's, in percent. None for one who never had a choice."""


def best_move(candidates: Candidates, played: int) -> int:
    """The agent's choice, unless a proof or a closer look prefers another. The move played wins ties."""
    unit, values = candidates.game.rules.max_return, candidates.values
    if played != candidates.choice and candidates.is_lethal(candidates.choice):
        return played if candidates.is_lethal(played) else candidates.choice

    def rank(move: int) -> tuple[float, bool, bool, bool]:
        is_proven = move in candidates.outcomes
        benefit = NOISE * unit * (move == candidates.choice and not is_proven)
        value = values[move] if is_proven else min(max(values[move] + benefit, -0.999 * unit), 0.999 * unit)
        return value, bool(candidates.best_proven[move]), move == played, move == candidates.choice

    best = max(candidates.moves, key=rank)
    return played if best not in candidates.outcomes and values[played] >= values[best] else best


def grade(candidates: Candidates, played: int, best: int, threshold: float) -> Grade:
    if played == best:
        return "best"
    if candidates.is_lethal(best):
        return "missed win"
    lost = (candidates.values[best] - candidates.values[played]) / candidates.game.rules.max_return
    offered, reached = candidates.outcomes.get(best), candidates.outcomes.get(played)
    # A search that has proven one of two equal moves still only estimates the other.
    lone = None if offered and reached else offered or reached
    if lone and lone.result != "draw" and lone.plies > PLAIN_PLIES and lost <= MAX_SHORTFALL:
        return "good"
    if offered and offered.result == "win" and not (reached and reached.result == "win"):
        return "missed win"
    return next((name for name, times in LOSSES.items() if lost > times * threshold), "good")


def move_accuracy(points_lost: float) -> float:
    """Lichess' curve, from the percentage points of win chance that a move loses to a percentage."""
    return min(max(103.1668 * math.exp(-0.04354 * points_lost) - 3.1669, 0), 100) if points_lost else 100.0


def game_accuracy(accuracies: Sequence[float]) -> float | None:
    """The mean of the arithmetic and harmonic means, so that many plain moves do not hide one blunder."""
    if not accuracies:
        return None
    return float(np.mean(accuracies) + 1 / np.mean(1 / np.maximum(accuracies, 10))) / 2
