"""An agent in a game, asked about positions from which pieces have been removed."""

import numpy as np

from plylens.agents.contract import Agent, Analysis
from plylens.envs.positions import Positions
from plylens.errors import PlylensError
from plylens.explain.targets.arrays import ArrayTarget
from plylens.explain.targets.contract import Diagram, ExplanationTarget, Kind


def target_of(agent: Agent, positions: Positions, rng: np.random.Generator) -> ExplanationTarget:
    agent.game.check_unfinished(positions)
    return GameTarget(agent, positions, rng) if agent.game.rules.pieces else _by_observation(agent, positions)


class GameTarget(ExplanationTarget):
    def __init__(self, agent: Agent, positions: Positions, rng: np.random.Generator) -> None:
        game, pieces, board = agent.game, agent.game.rules.pieces, agent.game.rules.board
        assert pieces
        declared = agent.capabilities
        kind: Kind = "search" if declared.search else "network" if declared.activations else "policy"
        self._agent, self._positions, self._rng, self._hides_owner = agent, positions, rng, pieces.hides_owner
        self.name, self.kind, self.notation = agent.name, kind, game.notation
        self.pieces = list(pieces.names)
        self.present = game.pieces(positions)
        self.legal = game.legal(positions)
        by_chance = declared.search and not (agent.deterministic or declared.repeatable)
        self.noisy = by_chance or (self.kind != "network" and not game.predictable)
        self.board = board if board and set(self.pieces) <= set(board.names) else None

    def analyze(self, instances: np.ndarray, dropped: np.ndarray) -> Analysis:
        game = self._agent.game
        subsets = game.remove(self._positions.take(instances), dropped)
        uses_real_legal_moves = self._hides_owner and self.kind == "network"
        if uses_real_legal_moves or (playable := np.any(game.legal(subsets), axis=1)).all():
            return self._analyze(subsets, instances)
        # Where the pieces themselves move, a subset may leave no move at all.
        policy, value = np.zeros((len(instances), game.moves)), np.zeros(len(instances))
        if len(rows := playable.nonzero()[0]):
            found = self._analyze(subsets.take(rows), instances[rows])
            policy[rows], value[rows] = found.policy, 0 if found.value is None else found.value
        return Analysis(policy.argmax(axis=1), policy, value)

    def _analyze(self, subsets: Positions, instances: np.ndarray) -> Analysis:
        if self._hides_owner:
            return self._agent.analyze_masked(subsets, self.legal.take(instances, axis=0), self._rng)
        return self._agent.analyze(subsets, self._rng)

    def diagram(self, instance: int, move: int | None) -> Diagram | None:
        if self.board is None:
            return None
        game, position = self._agent.game, self._positions[instance : instance + 1]
        owners, placed = game.owners(position)[0], []
        if move is not None and game.predictable and self.legal[instance, move]:
            after = game.owners(game.step(position, [move]))[0]
            placed = np.flatnonzero((owners < 0) & (after >= 0)).tolist()
        if move is not None and not placed and self.notation.names[move] in self.board.names:
            placed = [self.board.names.index(self.notation.names[move])]
        return Diagram(self.board, owners, self.board.names[placed[0]] if len(placed) == 1 else None)


def _by_observation(agent: Agent, positions: Positions) -> ExplanationTarget:
    """A piece is a cell, or else an entry, that has changed since the start. Removing it undoes that.

    The rules cannot play such positions, so only a network can be asked, and without its search.
    """
    from plylens.explain.targets.networks import network_alone  # only networks need torch

    game = agent.game
    if not agent.capabilities.activations:
        raise PlylensError(
            f"{game} has no pieces to remove, so only a trained network can be explained in it."
        )
    alone = network_alone(agent, "to explain")
    seen = game.observe(positions)
    baseline = game.observe(game.start(len(positions)), positions["player"]) if game.deterministic else 0.0

    def model(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits, values = alone.evaluate(observations)
        return logits, values[:, 0]

    return ArrayTarget(
        model,
        seen,
        baseline=baseline,
        legal=game.legal(positions),
        moves=game.notation.names,
        name=alone.name,
        planes_last=False,
        is_board=seen.ndim == 4,
    )
