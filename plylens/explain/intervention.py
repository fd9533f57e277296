"""Testing whether a concept of one's own matters to an agent."""

from typing import Any, Self

import numpy as np

from plylens.agents.loading import AgentLike, load_agent
from plylens.agents.networks.devices import memory_advice
from plylens.envs.game import CompiledOrPlain
from plylens.envs.loading import GameLike, load_game
from plylens.errors import MAX_SEED, check_count
from plylens.explain.concepts.activations.layers import Layers
from plylens.explain.concepts.activations.pooling import Pooling, check_pooling
from plylens.explain.concepts.datasets.dataset import GameDataset, count_positions
from plylens.explain.concepts.interventions import Intervener, InterventionData, OwnConcept, Sides
from plylens.explain.reports import intervention_text
from plylens.explain.targets.networks import network_alone
from plylens.explain.threads import one_blas_thread

GAMES = CompiledOrPlain(1000, 100)


class Intervention(InterventionData):
    """What happens when a concept's direction is removed from a layer, and when it is added."""

    @classmethod
    def of(
        cls, intervener: Intervener, sides: Sides, direction: np.ndarray | None, games: int | None
    ) -> Self:
        return cls(**vars(intervener.test(sides, direction, games)))

    def __str__(self) -> str:
        return "\n".join(intervention_text.intervention_lines(self))

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return intervention_text.intervention_data(self)


def intervene(
    game: GameLike,
    agent: AgentLike,
    concept: OwnConcept,
    layer: str,
    *,
    pooling: Pooling = "mean",
    positions: int | None = None,
    games: int | None = None,
    device: str | None = None,
    seed: int = 0,
) -> Intervention:
    """Remove a concept from a layer of an agent's network, and add it, beside random directions.

    `concept` is a feature's name, a function from a batch of positions to booleans, or a direction in the
    layer. It is studied in up to `positions` from the agent's own games, and in four matches of `games`.
    """
    check_pooling(pooling)
    check_count("seed", seed, 0, MAX_SEED)
    game = load_game(game)
    agent = network_alone(
        load_agent(game, agent, device=device), "to edit. Name `pretrained` or a run's folder"
    )
    layers = Layers(agent.network, game.observe(game.start(1, 0))[0])
    layers.check(layer)
    with memory_advice(), one_blas_thread():
        dataset = GameDataset(agent, count_positions(game, positions), np.random.default_rng(seed))
        intervener = Intervener(dataset, layers, layer, pooling, seed)
        games = GAMES.of(game) if games is None else games
        return Intervention.of(intervener, *intervener.resolve(concept), games)
