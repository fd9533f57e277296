"""An agent in a game, asked about positions from which pieces have been removed."""

from collections.abc import Mapping, Sequence
from copy import copy

import numpy as np

from plylens.agents.contract import Agent, Analysis
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.render.names import move_cell, move_label, move_phrase, piece_labels, player_key
from plylens.envs.render.text import visible_owners
from plylens.errors import PlylensError
from plylens.explain.targets.arrays import ArrayTarget, Model
from plylens.explain.targets.contract import Diagram, ExplanationTarget, Kind


def target_of(agent: Agent, positions: Positions, rng: np.random.Generator) -> ExplanationTarget:
    agent.game.check_unfinished(positions)
    return GameTarget(agent, positions, rng) if agent.game.rules.pieces else _by_observation(agent, positions)


class GameTarget(ExplanationTarget):
    def __init__(self, agent: Agent, positions: Positions, rng: np.random.Generator) -> None:
        game, pieces, board = agent.game, agent.game.rules.pieces, agent.game.rules.board
        declared = agent.capabilities
        kind: Kind = "search" if declared.search else "network" if declared.activations else "policy"
        self._agent, self._positions, self._rng = agent, positions, rng
        self._hides_owner = pieces is not None and pieces.hides_owner
        self.name, self.kind, self.notation = agent.name, kind, game.notation
        self.has_logits = kind == "network"
        self.pieces = list(pieces.names) if pieces else []
        self.present = game.pieces(positions) if pieces else np.zeros((len(positions), 0), np.bool_)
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
        game, position = self._agent.game, self._positions[[instance]]
        marked = None if move is None else move_cell(game, position, move)
        key = f"{player_key(game, position['player'][0])} to move"
        return Diagram(self.board, visible_owners(game, position), marked, key)

    def under_symmetries(self) -> Sequence[ExplanationTarget]:
        views = []
        for agent in self._agent.under_symmetries():
            views.append(view := copy(self))
            view._agent = agent
        return views

    def piece_labels(self, instance: int) -> Mapping[str, str]:
        return piece_labels(self._agent.game, self._positions[[instance]])

    def move_phrase(self, instance: int, move: int) -> str:
        return _move_phrase(self._agent.game, self._positions[[instance]], move)


class ObservationTarget(ArrayTarget):
    """A network that is asked about observations, whose entries and moves have the game's names."""

    def __init__(self, game: Game, positions: Positions, model: Model, name: str) -> None:
        seen = game.observe(positions)
        super().__init__(
            model,
            seen,
            baseline=game.observe(game.start(len(positions)), positions["player"])
            if game.deterministic
            else 0.0,
            legal=game.legal(positions),
            moves=game.notation.names,
            name=name,
            planes_last=False,
            is_board=seen.ndim == 4,
        )
        self._game, self._positions = game, positions

    def piece_labels(self, instance: int) -> Mapping[str, str]:
        return {} if self.board else dict(zip(self.pieces, self._game.rules.entries, strict=False))

    def move_phrase(self, instance: int, move: int) -> str:
        return _move_phrase(self._game, self._positions[[instance]], move)


def _move_phrase(game: Game, position: Positions, move: int) -> str:
    is_legal = game.legal(position)[0, move]  # a subset may offer others
    return move_phrase(game, move_label(game, position, move) if is_legal else game.notation.names[move])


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

    def model(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits, values = alone.evaluate(observations)
        return logits, values[:, 0]

    return ObservationTarget(game, positions, model, alone.name)
