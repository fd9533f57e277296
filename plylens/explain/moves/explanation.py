"""Explaining an agent's move in a game, by asking it about the position with pieces removed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plylens.agents.loading import AgentLike, load_agent
from plylens.envs.chance import sample
from plylens.envs.game import Game
from plylens.envs.loading import GameLike, load_game
from plylens.envs.positions import Positions
from plylens.envs.text import board_text, cell_symbols
from plylens.errors import PlylensError
from plylens.explain.moves.subset_lime import DEFAULT_BUDGET, subset_lime
from plylens.explain.moves.subsets import subsets_of

MAX_ROWS = 2**14  # positions that an agent is asked about at once
MAX_LEADERS = 4  # pieces that the summary names


@dataclass(frozen=True)
class Explanation:
    game: Game
    position: Positions
    agent: str
    move: str
    probability: float
    """The move's probability in the whole position."""
    relevance: dict[str, float]
    """Each piece's share, largest first."""
    informative: bool
    """False if no piece matters more than another. All shares are then zero."""
    subsets: int
    exact: bool
    """Whether every subset of the pieces was scored, and not a sample."""

    @property
    def summary(self) -> str:
        if not self.relevance:
            return "There is no piece to credit."
        if not self.informative:
            return "No piece matters more than another."
        ranked = list(self.relevance.items())[:MAX_LEADERS]
        leaders = [f"{name} ({share:.0%})" for name, share in ranked if share > ranked[0][1] / 2]
        return f"It rests most on {', '.join(leaders)}."

    def __str__(self) -> str:
        method = f"all {self.subsets:,}" if self.exact else f"a sample of {self.subsets:,}"
        heading = f"{self.agent} gives {self.move} a probability of {self.probability:.0%}. {self.summary}"
        return f"{heading}\n\n{self._table()}\n\nSubset-LIME over {method} subsets of the pieces."

    def save(self, path: str | Path) -> None:
        """Save the heat map as a PNG or SVG file."""
        from plylens.explain.moves.heat_map import save_heat_map  # matplotlib is slow to import

        save_heat_map(self, Path(path))

    def _table(self) -> str:
        board = self.game.rules.board
        if board is None or not self.relevance.keys() <= set(board.names):
            return "\n".join(f"{share:4.0%}  {name}" for name, share in self.relevance.items())
        labels = cell_symbols(self.game, self.position)
        for cell, name in enumerate(board.names):
            if name in self.relevance:
                labels[cell] += f"{self.relevance[name]:.0%}".rjust(4)
            elif name == self.move:
                labels[cell] = "*"
        return board_text(board, labels)


def explain_move(
    game: GameLike,
    agent: AgentLike,
    position: str | Positions = "",
    *,
    move: str | None = None,
    decay: float = 0.9,
    budget: int = DEFAULT_BUDGET,
    draw_moves: bool = False,
    seed: int = 0,
) -> Explanation:
    """Explain `move`, by default the agent's best, in a position or after a list of moves.

    With `draw_moves`, the agent draws one move in each subset instead of giving its probabilities.
    That and `decay=1` is how the paper ran its experiment.
    """
    game, rng = load_game(game), np.random.default_rng(seed)
    agent = load_agent(game, agent)
    position = game.position(position, seed) if isinstance(position, str) else position
    if position.shape != (1,):
        raise PlylensError("Explain one position at a time, given as a batch of one: positions[i : i + 1].")
    game.check_unfinished(position)
    agent, names, policy_of = subsets_of(agent, position, rng)
    analysis, legal = agent.analyze(position, rng), game.legal(position)[0]
    chosen = analysis.move[0] if move is None else game.notation.move(move)
    if move is not None and not legal[chosen]:
        raise PlylensError(game.notation.why_illegal(chosen, legal))

    def score(masks: np.ndarray) -> np.ndarray:
        policies = map(policy_of, np.split(masks, range(MAX_ROWS, len(masks), MAX_ROWS)))
        if draw_moves:
            return np.concatenate([(sample(each, rng) == chosen) & each.any(axis=1) for each in policies])
        return np.concatenate([each[:, chosen] for each in policies])

    found = subset_lime(score, len(names), decay=decay, budget=budget, seed=rng)
    return Explanation(
        game=game,
        position=position,
        agent=agent.name,
        move=game.notation.names[chosen],
        probability=float(analysis.policy[0, chosen]),
        relevance={
            names[i]: float(found.shares[i]) for i in np.argsort(-found.shares.round(9), kind="stable")
        },
        informative=found.informative,
        subsets=found.subsets,
        exact=found.exact,
    )
