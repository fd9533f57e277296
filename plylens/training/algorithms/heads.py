"""Auxiliary heads: further outputs of the network, which learn facts about how each game ends."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from plylens.errors import PlylensError, check_number, unknown

if TYPE_CHECKING:
    from torch import Tensor

    from plylens.envs.game import Game
    from plylens.envs.rules import Target

TAKEN = {
    "observations",
    "legal",
    "moves",
    "logits",
    "log_policy",
    "policy",
    "value",
    "episode",
    "mover",
    "ended",
}


def squared_error(prediction: Tensor, target: Tensor) -> Tensor:
    return (prediction - target).square()


@dataclass(frozen=True)
class Head:
    name: str
    """Of the network's output."""
    target: Target | None = None
    """By default, the one of this name in the game's `targets`."""
    loss: Callable[[Tensor, Tensor], Tensor] = squared_error
    """From outputs and targets [rows, *shape] to losses [rows, ...], which are averaged."""
    weight: float = 1.0

    def __post_init__(self) -> None:
        if not str(self.name).isidentifier() or self.name in TAKEN:
            raise PlylensError(f"A head needs a name of its own, such as ownership, not {self.name!r}.")
        check_number("A head's weight", self.weight, 0, 1_000_000)

    def target_in(self, game: Game) -> Target:
        from plylens.envs.validation.structure import check_target  # imports NumPy

        if self.target is None and self.name not in game.rules.targets:
            raise unknown(f"target of {game}", self.name, game.rules.targets)
        target = self.target or game.rules.targets[self.name]
        check_target(self.name, target, game.rules.observation, game.moves)
        return target

    def mean_loss(self, prediction: Tensor, target: Tensor, ended: Tensor) -> Tensor:
        """A sample whose game has not `ended` has no target yet, and counts as no loss."""
        losses = self.loss(prediction, target)
        if losses.shape[:1] != ended.shape:
            raise PlylensError(f"The loss of the head {self.name} must keep its rows. Pass reduction='none'.")
        return (losses.reshape(len(ended), -1).mean(dim=1) * ended).mean()


def as_heads(name: str, value: Any) -> tuple[Head, ...]:
    listed = value if isinstance(value, (list, tuple)) else [value]
    heads = tuple(each if isinstance(each, Head) else Head(each) for each in listed)
    if len({head.name for head in heads}) < len(heads):
        raise PlylensError(f"Two of the {name} have the same name.")
    return heads
