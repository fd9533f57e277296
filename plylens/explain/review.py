"""A whole game, move by move: what each was worth, where value was lost, and why another was better."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from plylens.agents.contract import Agent
from plylens.agents.loading import AgentLike, load_agent
from plylens.envs.loading import GameLike, load_game
from plylens.envs.positions import Positions, movers_entry
from plylens.envs.render.text import player_name
from plylens.errors import PlylensError, check_number, check_seed
from plylens.explain.explanation import Explanation, explain_moves
from plylens.explain.moves.methods.registry import DEFAULT_METHOD, MethodLike, load_method
from plylens.explain.moves.result import ReviewData, ReviewedMove
from plylens.explain.reports import text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Review(ReviewData[Explanation]):
    @property
    def summary(self) -> str:
        return text.review_summary(self)

    def __str__(self) -> str:
        return text.review_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON. Mistakes are given by their numbers."""
        moves = [vars(move) | {"why": move.why and move.why.to_dict()} for move in self.moves]
        return vars(self) | {"moves": moves, "mistakes": [move.number for move in self.mistakes]}

    def figure(self) -> "Figure":
        from plylens.explain.reports.figures import value_graph  # matplotlib is slow to import

        return value_graph(self)

    def save(self, path: str | Path) -> None:
        """Save a self-contained HTML page, or the value graph as PNG or SVG."""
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
    """Judge each of a list of moves. A mistake loses over `threshold` times the game's `max_return`.

    A network explains the mistakes without its search, which would take minutes.
    """
    game, method = load_game(game), load_method(method)
    agent = load_agent(game, agent, device=device)
    check_seed(seed)
    check_number("threshold", threshold, 0, 2)
    positions, played = game.history(moves, seed)
    if not len(played):
        raise PlylensError("There are no moves to review.")
    zero_sum = game.zero_sum
    best, expected, reached = _evaluate(agent, positions, played, zero_sum, seed)
    lost = np.where(best == played, 0, np.maximum(expected - reached, 0))

    names, movers = game.notation.names, positions["player"].tolist()
    reviewed: list[ReviewedMove[Explanation]] = [
        ReviewedMove(
            ply + 1, movers[ply], names[move], names[best[ply]], _known(reached[ply]), _known(lost[ply])
        )
        for ply, move in enumerate(played)
    ]
    plies = [ply for ply in np.argsort(-lost, kind="stable") if lost[ply] > threshold * game.rules.max_return]
    if plies and (game.rules.pieces or agent.capabilities.activations):
        better, worse = ([names[move] for move in each[plies]] for each in (best, played))
        explanations = explain_moves(
            game, agent.alone, positions[plies], move=better, versus=worse, method=method, seed=seed
        )
        for ply, why in zip(plies, explanations, strict=True):
            reviewed[ply] = replace(reviewed[ply], why=why)
    return Review(
        game=str(game),
        agent=agent.name,
        players=[player_name(game, player) for player in range(game.players)],
        zero_sum=zero_sum,
        first_value=float(expected[0] if movers[0] == 0 else -expected[0]),
        moves=reviewed,
        mistakes=[reviewed[ply] for ply in plies],
    )


def _evaluate(
    agent: Agent, positions: Positions, played: np.ndarray, zero_sum: bool, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each ply's best move, and its mover's expected return with that move and with the one played."""
    game, plies = agent.game, np.arange(len(played))
    before, after = positions[:-1], positions[1:]
    found = agent.analyze(before if game.finished(positions)[-1] else positions, seed)
    if found.value is None:
        raise PlylensError(
            f"{agent.name} does not judge positions. Review with a trained agent, uct or minimax."
        )
    best, earned = found.move[plies], movers_entry(before, before["returns"])
    if game.predictable and (zero_sum or game.players == 1):
        # The next position gets a whole search, where a poor move gets only a few visits.
        sign = np.where(after["player"] == before["player"], 1, -1)
        following = sign * np.append(found.value[1:], 0)[plies]
        reached = movers_entry(before, after["returns"]) + following
    elif found.q is not None:  # the next position would show luck, or the view of another player
        reached = earned + found.q[plies, played]
    else:
        raise PlylensError(
            f"A review of {game} needs an agent that searches, to tell bad moves from bad luck."
        )
    expected = earned + (found.value[plies] if found.q is None else found.q[plies, best])
    return best, expected, reached


def _known(number: float) -> float | None:
    return None if np.isnan(number) else float(number)
