"""An agent in a game, asked about positions from which pieces have been removed."""

import numpy as np

from plylens.agents.baselines.minimax import MinimaxAgent
from plylens.agents.contract import Agent, Analysis
from plylens.envs.positions import Positions
from plylens.errors import PlylensError
from plylens.explain.targets.arrays import ArraySubject
from plylens.explain.targets.contract import Kind, Scene, Subject


def subject_of(agent: Agent, positions: Positions, rng: np.random.Generator) -> Subject:
    agent.game.check_unfinished(positions)
    return (
        GameSubject(agent, positions, rng) if agent.game.rules.pieces else _by_observation(agent, positions)
    )


class GameSubject(Subject):
    def __init__(self, agent: Agent, positions: Positions, rng: np.random.Generator) -> None:
        game, pieces, board = agent.game, agent.game.rules.pieces, agent.game.rules.board
        assert pieces
        self._agent, self._positions, self._rng, self._hides_owner = agent, positions, rng, pieces.hides_owner
        self.name, self.kind, self.notation = agent.name, _kind(agent), game.notation
        self.pieces = list(pieces.names)
        self.present = game.pieces(positions)
        self.legal = game.legal(positions)
        by_chance = self.kind == "search" and not agent.deterministic and not isinstance(agent, MinimaxAgent)
        self.noisy = by_chance or (self.kind != "network" and not game.predictable)
        self.board = board if board and set(self.pieces) <= set(board.names) else None

    def ask(self, cases: np.ndarray, dropped: np.ndarray) -> Analysis:
        game = self._agent.game
        subsets = game.remove(self._positions.take(cases), dropped)
        if self._hides_owner and self.kind == "network":  # it is asked with the real legal moves
            return self._analyze(subsets, cases)
        if (playable := np.any(game.legal(subsets), axis=1)).all():
            return self._analyze(subsets, cases)
        # Where the pieces themselves move, a subset may leave no move at all.
        policy, value, rows = np.zeros((len(cases), game.moves)), np.zeros(len(cases)), playable.nonzero()[0]
        if len(rows):
            found = self._analyze(subsets.take(rows), cases[rows])
            policy[rows], value[rows] = found.policy, 0 if found.value is None else found.value
        return Analysis(policy.argmax(axis=1), policy, value)

    def _analyze(self, subsets: Positions, cases: np.ndarray) -> Analysis:
        if self._hides_owner:
            return self._agent.analyze_masked(subsets, self.legal.take(cases, axis=0), self._rng)
        return self._agent.analyze(subsets, self._rng)

    def scene(self, case: int, move: int | None) -> Scene | None:
        if self.board is None:
            return None
        game, position = self._agent.game, self._positions[case : case + 1]
        owners, placed = game.owners(position)[0], []
        if move is not None and game.predictable and self.legal[case, move]:
            placed = np.flatnonzero(
                (owners < 0) & (game.owners(game.step(position, [move]))[0] >= 0)
            ).tolist()
        if move is not None and not placed and self.notation.names[move] in self.board.names:
            placed = [self.board.names.index(self.notation.names[move])]
        return Scene(self.board, owners, self.board.names[placed[0]] if len(placed) == 1 else None)


def _kind(agent: Agent) -> Kind:
    if isinstance(agent, MinimaxAgent) or agent.capabilities.search:
        return "search"
    return "network" if agent.capabilities.activations else "policy"


def _by_observation(agent: Agent, positions: Positions) -> Subject:
    """A piece is a cell, or else an entry, that has changed since the start. Removing it undoes that.

    The rules cannot play such positions, so only a network can be asked, and without its search.
    """
    from plylens.agents.network_agent import NetworkAgent  # only networks need torch

    game = agent.game
    if not isinstance(agent, NetworkAgent):
        raise PlylensError(
            f"{game} has no pieces to remove, so only a trained network can be explained in it."
        )
    seen = game.observe(positions)
    blank = game.observe(game.start(len(positions)), positions["player"]) if game.deterministic else 0.0

    def model(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits, values = agent.evaluate(observations)
        return logits, values[:, 0]

    return ArraySubject(
        model,
        seen,
        baseline=blank,
        legal=game.legal(positions),
        moves=game.notation.names,
        name=agent.alone.name,
        planes_last=False,
        is_board=seen.ndim == 4,
    )
