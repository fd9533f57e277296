"""Does a concept matter? Remove or add its direction in a layer, and compare with random directions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from plylens.agents.contract import Agent, Analysis, masked_softmax
from plylens.agents.matches.scoring import MAX_GAMES, MatchResult, score_match
from plylens.envs.chance import Seed
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError, check_count, unknown
from plylens.explain.concepts.activations.inputs import Inputs, some_rows
from plylens.explain.concepts.activations.layers import Edit, Layers
from plylens.explain.concepts.activations.pooling import (
    Pooling,
    by_location,
    from_locations,
    pool,
    pooled_size,
    rows_that_fit,
    unit,
)
from plylens.explain.concepts.datasets.dataset import ConceptDataset, Decisions

Push: TypeAlias = Callable[[Tensor], Tensor]
"""How far to move activations [rows, locations, channels] along a direction: [rows, locations, 1]."""
OwnConcept: TypeAlias = str | np.ndarray | Callable[[Any], Any]
"""A feature's name, one boolean for each input, a function that gives those, or a direction in the layer."""

RANDOM_DIRECTIONS = 16
DEVIATIONS = 3  # from their mean. To beat them all is not enough, since a report holds dozens of tests
MAX_FITTED, MAX_TESTED, MIN_EXAMPLES = 4096, 256, 6  # inputs
RANDOM_POOL = 1024  # directions, of which the control of a match draws one for each move
OPENING = 4  # random plies, in a game without chance


@dataclass(frozen=True)
class Change:
    """What an edit of a layer does to a model's outputs."""

    moves: float | None
    """The share of the inputs whose best move or class is another."""
    value: float | None
    """The mean rise of the value."""


@dataclass(frozen=True)
class Effect:
    """An edit along a concept's direction, beside edits of the same size along random ones."""

    inputs: int
    """How many held-out inputs were edited."""
    change: Change
    random_changes: list[Change] = field(repr=False)
    match: MatchResult | None = field(repr=False)
    """Of the edited network against the unedited one, both without search."""
    random_match: MatchResult | None = field(repr=False)
    """From the same openings, with another random direction at each move."""

    @property
    def changes_moves(self) -> bool:
        """Whether it changes clearly more choices than random directions do."""
        return _stands_out([each.moves for each in (self.change, *self.random_changes)])

    @property
    def changes_value(self) -> bool:
        """Whether it moves the value clearly further than random directions do."""
        return _stands_out([each.value for each in (self.change, *self.random_changes)])


@dataclass(frozen=True)
class InterventionData:
    layer: str
    direction: np.ndarray = field(repr=False, compare=False)
    """Of length 1, among the layer's pooled activations."""
    removed: Effect
    """On inputs with the concept, whose coordinate becomes the mean of those without it."""
    added: Effect
    """On inputs without it, whose coordinate rises by the difference between the two means."""


class Sides(NamedTuple):
    """[rows]: the inputs that are known to have a concept, and those that are known not to."""

    present: np.ndarray
    absent: np.ndarray


class Intervener:
    """Finds directions on the inputs that are not held out, and tests them on those that are."""

    def __init__(
        self, dataset: ConceptDataset, layers: Layers, layer: str, pooling: Pooling, seed: int
    ) -> None:
        layers.check(layer)
        self._dataset, self._layers, self._layer, self._seed = dataset, layers, layer, seed
        self._pooling = pooling
        self._size = pooled_size(layers.shapes[layer], pooling)
        vectors = self._vectors(~dataset.held_out, MAX_FITTED, pooling)
        self._centre = vectors.mean(axis=0)
        # Most directions of a layer are hardly used, and would make any concept look important.
        count = rows_that_fit(self._size, RANDOM_POOL)
        mixtures = self._rng().standard_normal((max(count, RANDOM_DIRECTIONS), len(vectors)), np.float32)
        self._random = mixtures @ (vectors - self._centre)

    def can_test(self, sides: Sides) -> bool:
        held_out = self._dataset.held_out
        parts = [side & rows for side in sides for rows in (held_out, ~held_out)]
        return min(part.sum() for part in parts) >= MIN_EXAMPLES

    def resolve(self, concept: OwnConcept) -> tuple[Sides, np.ndarray | None]:
        """Return the inputs with and without a concept, and its direction if it was given as one.

        Inputs have a feature or a direction if they have more of it than the mean.
        """
        dataset, direction = self._dataset, None
        if isinstance(concept, str):
            if concept not in dataset.features:
                raise unknown("feature", concept, dataset.features)
            concept = dataset.features[concept] > dataset.features[concept].mean()
        given = np.asarray(concept(dataset.subjects()) if callable(concept) else concept)
        if given.dtype == np.bool_ and given.shape == (len(dataset.inputs),):
            members = given
        elif given.dtype.kind in "iuf" and given.shape == (self._size,) and 0 < np.abs(given).sum() < np.inf:
            direction = given
            members = self._layers.activations(
                dataset.inputs,
                self._layer,
                lambda each: (pool(each, self._pooling) - self._centre) @ given > 0,
            )
        else:
            raise PlylensError(
                f"A concept must be a feature's name, {len(dataset.inputs):,} booleans, "
                f"or a direction in {self._layer}: {self._size:,} finite numbers, not all zero."
            )
        return Sides(members, ~members), direction

    def test(self, sides: Sides, direction: np.ndarray | None, games: int | None = None) -> InterventionData:
        """The direction is by default the difference between the mean activations with and without."""
        games = self._dataset.match_games if games is None else games
        check_count("games", games, 0, MAX_GAMES)
        if not self.can_test(sides):
            raise PlylensError(
                f"The concept needs at least {MIN_EXAMPLES} {self._dataset.noun} with it and as many "
                "without, both held out and not."
            )
        present, absent = (self._mean(side, self._pooling) for side in sides)
        along = unit(present - absent if direction is None else direction).astype(np.float32)
        # A maximum says nothing of any one location.
        resting = self._mean(sides.absent, "mean") if self._pooling == "max" else absent
        level, gap = float(resting @ along), float((present - absent) @ along)

        def remove(activations: Tensor) -> Tensor:
            return level - activations @ torch.from_numpy(along[:, None]).to(activations)

        def add(activations: Tensor) -> Tensor:
            return torch.full_like(activations[..., :1], gap)

        removed = self._effect(remove, along, sides.present, games)
        return InterventionData(self._layer, along, removed, self._effect(add, along, sides.absent, games))

    def _effect(self, push: Push, along: np.ndarray, tested: np.ndarray, games: int) -> Effect:
        others = unit(self._random - np.outer(self._random @ along, along))
        rows = self._some(tested & self._dataset.held_out, MAX_TESTED)
        before = self._dataset.decisions(self._layers, rows)
        change, *random_changes = (
            _change(before, self._dataset.decisions(self._layers, rows, self._edits(push, each[None])))
            for each in (along, *others[:RANDOM_DIRECTIONS])
        )
        matches = (self._match(self._edits(push, each), games) for each in (along[None], others))
        return Effect(len(rows), change, random_changes, *matches)

    def _edits(self, push: Push, directions: np.ndarray) -> dict[str, Edit]:
        """Move each input along one of `directions`, drawn at random."""
        rng, whole = self._rng(), self._pooling == "none"

        def edit(activations: Tensor) -> Tensor:
            vectors = activations.reshape(len(activations), 1, -1) if whole else by_location(activations)
            drawn = directions[rng.integers(len(directions), size=(len(vectors), 1))]
            moved = vectors + push(vectors) * torch.from_numpy(drawn).to(vectors)
            return moved.reshape(activations.shape) if whole else from_locations(moved, activations.shape)

        return {self._layer: edit}

    def _match(self, edits: dict[str, Edit], games: int) -> MatchResult | None:
        if not (games and (agent := self._dataset.agent)):
            return None
        game = agent.game
        pair = _EditedAgent(game, self._layers, edits), agent
        openings = min(OPENING, game.rules.max_moves) if game.deterministic else 0
        return score_match(game, pair, games, openings, self._rng())

    def _mean(self, among: np.ndarray, pooling: Pooling) -> np.ndarray:
        return self._vectors(among & ~self._dataset.held_out, MAX_FITTED // 4, pooling).mean(axis=0)

    def _vectors(self, among: np.ndarray, most: int, pooling: Pooling) -> np.ndarray:
        inputs = Inputs(self._dataset.inputs, self._some(among, rows_that_fit(self._size, most)))
        return self._layers.activations(inputs, self._layer, lambda each: pool(each, pooling))

    def _some(self, among: np.ndarray, most: int) -> np.ndarray:
        rows = np.flatnonzero(among)
        return rows[some_rows(len(rows), most, self._rng())]

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)


class _EditedAgent(Agent):
    """Plays the first choice of a network whose layers are edited."""

    name, deterministic = "edited", True

    def __init__(self, game: Game, layers: Layers, edits: dict[str, Edit]) -> None:
        self.game, self._layers, self._edits = game, layers, edits

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        logits, _ = self._layers.outputs(Inputs(self.game.observe(positions)), self._edits)
        assert logits is not None
        policy = masked_softmax(logits, self.game.legal(positions))
        return Analysis(policy.argmax(axis=1), policy)


def _change(before: Decisions, after: Decisions) -> Change:
    moves = None if before.choices is None else float(np.mean(after.choices != before.choices))
    if before.values is None or after.values is None:
        return Change(moves, None)
    return Change(moves, float(np.mean(after.values - before.values)))


def _stands_out(changes: list[float | None]) -> bool:
    if changes[0] is None:
        return False
    own, *random = np.abs(np.array(changes, float))
    return bool(own > max(*random, np.mean(random) + DEVIATIONS * np.std(random)))
