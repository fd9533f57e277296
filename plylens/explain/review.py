"""A whole game, move by move: each one's grade, and for each fault the better line and the refutation."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from plylens.agents.loading import AgentLike, load_agent
from plylens.envs.loading import GameLike, load_game
from plylens.envs.render.names import game_title, move_label, player_name
from plylens.errors import PlylensError, check_number, check_seed
from plylens.explain.explanation import Explanation
from plylens.explain.moves import grades
from plylens.explain.moves.grades import ReviewData, ReviewedMove
from plylens.explain.moves.methods.registry import DEFAULT_METHOD, MethodLike, load_method
from plylens.explain.moves.query import Options
from plylens.explain.moves.reasons.finder import find_reason
from plylens.explain.moves.reasons.variations import Candidates, search_candidates, win_chance
from plylens.explain.moves.searches import with_reasons
from plylens.explain.reports.review_text import review_summary, review_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Review(ReviewData[Explanation]):
    @property
    def summary(self) -> str:
        return review_summary(self)

    def __str__(self) -> str:
        return review_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON. Mistakes are given by their numbers."""
        moves = [vars(move) | {"why": move.why and move.why.to_dict()} for move in self.moves]
        return vars(self) | {"moves": moves, "mistakes": [move.number for move in self.mistakes]}

    def figure(self) -> "Figure":
        from plylens.explain.reports.figures import value_graph  # matplotlib is slow to import

        return value_graph(self)

    def save(self, path: str | Path) -> None:
        """Save a self-contained HTML page, or the graph of win chances as PNG or SVG."""
        from plylens.explain.reports.pages import review_page, save

        save(path, self.figure, lambda: review_page(self))

    def _repr_html_(self) -> str:
        from plylens.explain.reports.pages import review_page

        return review_page(self, whole_page=False)


def review_game(
    game: GameLike,
    agent: AgentLike,
    moves: str,
    *,
    threshold: float = 0.2,
    method: MethodLike = DEFAULT_METHOD,
    device: str | None = None,
    seed: int = 0,
) -> Review:
    """Grade each of a list of moves. A mistake loses over `threshold` times the game's `max_return`.

    Where a fault's reason names no pieces, `method` finds them, in the agent's network if it has one.
    """
    game, method = load_game(game), load_method(method)
    agent = load_agent(game, agent, device=device).without_noise()
    check_seed(seed)
    check_number("threshold", threshold, 0, 2)
    history, played = game.history(moves, seed)
    if not len(played):
        raise PlylensError("There are no moves to review.")
    positions = history[:-1]
    found = agent.analyze(positions, seed)
    candidates = list(search_candidates(agent, positions, found, [played], seed))
    reviewed = [_judge(ply + 1, each, int(played[ply]), threshold) for ply, each in enumerate(candidates)]

    if plies := [ply for ply, move in enumerate(reviewed) if move.grade in grades.SYMBOLS]:
        best = np.array([game.notation.move(reviewed[ply].best) for ply in plies])
        reasons = [
            find_reason(candidates[ply], int(move), int(played[ply]))
            for ply, move in zip(plies, best, strict=True)
        ]
        verdicts = replace(
            found.take(np.array(plies)), move=best, policy=1.0 * (best[:, None] == np.arange(game.moves))
        )
        options = Options(versus=played[plies], seed=seed)
        explanations = with_reasons(
            agent, positions[plies], verdicts, reasons, method, options, Explanation, quickly=True
        )
        for ply, why in zip(plies, explanations, strict=True):
            reviewed[ply] = replace(reviewed[ply], why=why)

    first, players = reviewed[0], range(game.players)
    mistakes = [move for move in reviewed if move.why and move.grade != "inaccuracy"]
    return Review(
        game=str(game),
        title=game_title(game),
        agent=agent.name,
        players=[player_name(game, player) for player in players],
        zero_sum=game.zero_sum,
        first_value=(first.value + first.lost) * (-1 if first.player else 1),
        moves=reviewed,
        mistakes=sorted(mistakes, key=lambda move: -move.lost),
        accuracy=[
            grades.game_accuracy(
                [each.accuracy for each in reviewed if each.player == player and each.accuracy is not None]
            )
            for player in players
        ],
    )


def _judge(number: int, candidates: Candidates, played: int, threshold: float) -> ReviewedMove[Explanation]:
    game, position, best = candidates.game, candidates.position, grades.best_move(candidates, played)
    value, best_value = float(candidates.values[played]), float(candidates.values[best])
    if best != played and candidates.is_lethal(best):
        best_value = candidates.variation(best)[0].value
    lost = max(best_value - value, 0)
    has_choice = game.legal(position).sum() > 1
    return ReviewedMove(
        number=number,
        player=candidates.mover,
        move=game.notation.names[played],
        best=game.notation.names[best],
        label=move_label(game, position, played),
        best_label=move_label(game, position, best),
        grade=grades.grade(candidates, played, best, threshold),
        value=value,
        lost=lost,
        win_chance=win_chance(game, value),
        best_win_chance=win_chance(game, best_value),
        accuracy=grades.move_accuracy(50 * lost / game.rules.max_return) if has_choice else None,
    )
