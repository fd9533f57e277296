"""What an algorithm sees of its games: one step at a time, and then the whole rollout."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from plylens.agents.contract import masked_softmax
from plylens.envs.chance import sample
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError, unknown
from plylens.training.actors.returns import by_seat, lambda_returns, mover_first

Network: TypeAlias = Callable[[np.ndarray], Mapping[str, np.ndarray]]
"""A frozen copy of the learner's network, from observations to its named outputs."""


@dataclass(frozen=True)
class Step:
    """Each of an actor's games, at the learner's turn."""

    positions: Positions
    observations: np.ndarray
    legal: np.ndarray
    rng: np.random.Generator
    """Draw from this alone, and the run resumes exactly."""

    def softmax(self, logits: np.ndarray) -> np.ndarray:
        """[games, moves]: a policy over the legal moves."""
        return masked_softmax(logits, self.legal)

    def sample(self, policy: np.ndarray) -> np.ndarray:
        """[games]: one move from each row, whose weights need not sum to 1."""
        return sample(policy, self.rng)


@dataclass(frozen=True)
class Rollout:
    """Some steps in each of an actor's games. Every array begins with the axes [steps, games]."""

    game: Game
    before: Positions
    after: Positions
    """After the learner's move and any opponents' replies. A finished game is replaced at the next step."""
    fields: Mapping[str, np.ndarray]
    """`observations`, `legal`, and all that the algorithm returned at each step."""

    def __getitem__(self, name: str) -> np.ndarray:
        return self.fields[name]

    def samples(self, *kept: str, **added: np.ndarray) -> Self:
        """Choose the fields to learn from, besides `observations` and `legal`."""
        for name in set(kept) - self.fields.keys():
            raise unknown("field", name, self.fields)
        for name, array in added.items():
            if np.shape(array)[:2] != self.before.shape:
                raise PlylensError(
                    f"The field {name} must begin with the axes [steps, games], which are "
                    f"{list(self.before.shape)}, but has the shape {list(np.shape(array))}."
                )
        return replace(self, fields={name: self[name] for name in ("observations", "legal", *kept)} | added)

    def lambda_returns(
        self, values: np.ndarray, network: Network, trace: float, discount: float = 1
    ) -> np.ndarray:
        """[steps, games, players]: the TD(lambda) returns of the moves, with a lambda of `trace`.

        They and `values` are in the order and units of a network's. The network's `value` stands in for the
        rest of a game that goes on after the last step, or that was cut off.
        """
        game, before, after, unit = self.game, self.before, self.after, self.game.rules.max_return
        open_ended = game.finished(after)
        open_ended[-1] = True
        open_ended &= ~after["over"]
        bootstrap, ends = np.zeros_like(values), after[open_ended]
        if len(ends):
            bootstrap[open_ended] = by_seat(network(game.observe(ends))["value"], ends)
        by_seats = lambda_returns(
            game, before, after, unit * by_seat(values, before), unit * bootstrap, trace, discount
        )
        return mover_first(by_seats, before) / unit
