"""From a position to its pieces, and to what an agent would play with only some of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from plylens.agents.contract import Agent
from plylens.envs.positions import Positions
from plylens.errors import PlylensError


class Subsets(NamedTuple):
    agent: Agent
    """Who is asked."""
    names: list[str]
    policy: Callable[[np.ndarray], np.ndarray]
    """From masks [subsets, pieces] to policies [subsets, moves]."""


def subsets_of(agent: Agent, position: Positions, rng: np.random.Generator) -> Subsets:
    game, pieces = agent.game, agent.game.rules.pieces
    if pieces is None:
        return _subsets_of_the_observation(agent, position)
    present, legal = game.pieces(position)[0], game.legal(position)[0]

    def policy(masks: np.ndarray) -> np.ndarray:
        dropped = np.zeros((len(masks), len(present)), np.bool_)
        dropped[:, present] = ~masks
        subsets = game.remove(position.repeat(len(masks)), dropped)
        # Where the pieces themselves move, a subset may leave no move at all.
        playable, policies = game.legal(subsets).any(axis=1), np.zeros((len(masks), game.moves))
        if playable.any():
            asked = subsets[playable]
            found = (
                agent.analyze_masked(asked, legal, rng) if pieces.hides_owner else agent.analyze(asked, rng)
            )
            policies[playable] = found.policy
        return policies

    return Subsets(agent, [name for name, here in zip(pieces.names, present, strict=True) if here], policy)


def _subsets_of_the_observation(agent: Agent, position: Positions) -> Subsets:
    """A piece is a cell, or else an entry, that has changed since the start. Removing it undoes that.

    The rules cannot play such positions, so only a network can be asked, and without its search.
    """
    from plylens.agents.inference import masked_softmax  # only networks need torch
    from plylens.agents.neural import NetworkAgent

    game = agent.game
    if not isinstance(agent, NetworkAgent):
        raise PlylensError(
            f"{game} has no pieces to remove, so only a trained network can be explained in it."
        )
    alone, seen, legal = NetworkAgent(game, agent.network, 0), game.observe(position)[0], game.legal(position)
    blank = game.observe(game.start(), position["player"])[0] if game.deterministic else np.zeros_like(seen)
    board = seen.ndim == 3
    changed = (seen != blank).any(axis=0, keepdims=True) if board else seen != blank
    places = np.argwhere(changed).tolist()
    names = [f"row {at[1] + 1} column {at[2] + 1}" if board else f"observation{at}" for at in places]

    def policy(masks: np.ndarray) -> np.ndarray:
        kept = np.ones((len(masks), *changed.shape), np.bool_)
        kept[:, changed] = masks
        return masked_softmax(alone.evaluate(np.where(kept, seen, blank))[0], legal)

    return Subsets(alone, names, policy)
