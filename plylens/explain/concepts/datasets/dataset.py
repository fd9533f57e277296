"""A model, its inputs and their named features: all that the concept finder sees."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from plylens.agents.network_agent import NetworkAgent
from plylens.agents.networks.storage import load_network, snapshots_in
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.render.names import player_name
from plylens.envs.render.text import position_picture
from plylens.envs.rules import Board
from plylens.errors import PlylensError, check_count
from plylens.explain.concepts.activations.inputs import MIN_INPUTS, Inputs
from plylens.explain.concepts.activations.layers import Edit, Layers
from plylens.explain.concepts.datasets.self_play import named_features, play_positions, urgent_moves
from plylens.explain.concepts.rules.learner import Features
from plylens.sheets import Sheet

POSITIONS = CompiledOrPlain(20_000, 2000)
MAX_POSITIONS, MAX_BYTES = 2_000_000, 2**32  # the latter of observations
HELD_OUT = 0.25
MAX_FEATURES_SHOWN = 12
MAX_UNNAMED = 128  # columns. A wider array is pixels or the like, which make no rules
MATCH_GAMES = 16, 200  # the fewest and the most
RUN = 40  # rows of observations that are held out together, since neighbours are alike


@dataclass(frozen=True)
class Example:
    """One input as a board, an image [height, width, colours], or else as text."""

    caption: str
    text: str = ""
    board: Board | None = None
    owners: np.ndarray | None = None
    image: np.ndarray | None = None
    heat: np.ndarray | None = None
    """[rows, columns], laid over the board or the image."""


class Decisions(NamedTuple):
    """[rows]: a model's best moves or classes, and its values. Either is None if it cannot be told."""

    choices: np.ndarray | None
    values: np.ndarray | None


@dataclass(kw_only=True)
class ConceptDataset:
    """Distinct inputs of any model."""

    title: str
    model: nn.Module
    inputs: Inputs
    features: Features
    held_out: np.ndarray
    name_of: Callable[[int], str]
    outputs: Sequence[str] | None = None
    """The names of the moves or classes."""
    legal: np.ndarray | None = None
    urgent: Mapping[str, np.ndarray] = field(default_factory=dict)
    """See `urgent_moves`."""
    snapshots: Mapping[str, nn.Module] = field(default_factory=dict)
    set_aside: dict[str, np.ndarray] = field(default_factory=dict)
    """The features that clusters should not follow."""
    agent: NetworkAgent | None = None
    """The model as a player without search, if the inputs come from its games."""

    value_unit: float = 1.0
    knows_legal: bool = True
    """False if some outputs are illegal, and it is not known which."""

    noun, heading = "inputs", "input"

    @property
    def confounds(self) -> np.ndarray | None:
        """[rows, features]: what is set aside, if anything."""
        return np.column_stack(list(self.set_aside.values())) if self.set_aside else None

    @property
    def match_games(self) -> int:
        """How many games a match may have, to cost a small part of what collecting the inputs did."""
        return 0

    def subjects(self) -> np.ndarray:
        """What a user's function of the inputs is given."""
        return self.inputs.read(slice(None))

    def decisions(
        self, layers: Layers, rows: np.ndarray, edits: Mapping[str, Edit] | None = None
    ) -> Decisions:
        choices, values = [], []
        for part in np.array_split(rows, math.ceil(len(rows) / layers.batch_size)):  # logits may be many
            logits, value = layers.outputs(Inputs(self.inputs, part), edits or {})
            if logits is not None and self.knows_legal:
                legal = True if self.legal is None else self.legal[part]
                choices.append(np.where(legal, logits, -np.inf).argmax(axis=1))
            if value is not None:
                values.append(self.value_unit * value)
        return Decisions(*(np.concatenate(each) if each else None for each in (choices, values)))

    def example(self, row: int) -> Example:
        (one,) = self.inputs.read(slice(row, row + 1)).astype(float)
        if one.ndim == 3 and len(one) in (1, 3):
            image = (one - one.min()) / (np.ptp(one) or 1)
            return Example(self.name_of(row), image=np.moveaxis(image, 0, -1))
        shown = list(self.features)[:MAX_FEATURES_SHOWN]
        text = "\n".join(f"{name}: {self.features[name][row]:.4g}" for name in shown)
        return Example(self.name_of(row), text or np.array2string(one, precision=2, threshold=40))

    def without_each_piece(self, row: int) -> tuple[list[str], np.ndarray] | None:
        """Name an input's pieces, and give the input without each. None if it has no pieces."""
        return None

    def earlier_networks(self) -> Mapping[str, nn.Module]:
        return self.snapshots


def model_dataset(
    model: nn.Module,
    inputs: Any,
    features: Any,
    names: Sequence[str] | None,
    rng: np.random.Generator,
    **known: Any,
) -> ConceptDataset:
    """A table brings its own features: its columns."""
    everything = Inputs(inputs)
    columns = getattr(inputs, "columns", None)
    if features is None:
        features = _own_features(everything, columns)
    if names is None and columns is not None:
        names = getattr(inputs, "index", None)
    rows, _ = everything.distinct()
    if names is not None and len(names) != len(everything):
        raise PlylensError(f"There are {len(names)} names for {len(everything)} inputs.")
    labels = None if names is None else list(names)
    checked = {str(name): _column(name, column, len(everything))[rows] for name, column in features.items()}
    return ConceptDataset(
        title=type(model).__name__,
        model=model,
        inputs=Inputs(everything, rows),
        features=checked,
        held_out=rng.permutation(len(rows)) < HELD_OUT * len(rows),
        name_of=lambda row: f"row {rows[row]}" if labels is None else str(labels[rows[row]]),
        **known,
    )


def observation_dataset(agent: NetworkAgent, table: Sheet, rng: np.random.Generator) -> ConceptDataset:
    game, shape = agent.game, agent.game.rules.observation
    if len(table.columns) != math.prod(shape):
        raise PlylensError(
            f"The table has {len(table.columns)} columns, but {game} shows {math.prod(shape)} numbers."
        )
    names = {name.lower() for name in game.rules.entries}
    is_named = any(column.lower() in names for column in table.columns)
    for found, wanted in zip(table.columns, game.rules.entries, strict=False):
        if is_named and found.lower() != wanted.lower():
            raise PlylensError(f"The table has the column {found!r} where {game.name} shows {wanted!r}.")
    features = dict(zip(table.columns, table.values.T, strict=True))
    dataset = model_dataset(agent.network, table.values.reshape(-1, *shape), features, table.index, rng)
    dataset.title = f"{agent.title} in {game.name}"
    dataset.value_unit = game.rules.max_return
    dataset.knows_legal = False
    run = min(RUN, len(dataset.inputs) // 8 + 1)
    dataset.held_out = _every_fourth(np.arange(len(dataset.inputs)) // run)
    return dataset


def _own_features(inputs: Inputs, columns: Any) -> dict[Any, np.ndarray]:
    if columns is None:
        example = inputs.first()
        if example.ndim != 1 or example.size > MAX_UNNAMED:
            return {}
        columns = [f"x{each}" for each in range(example.size)]
    return dict(zip(columns, inputs.read(slice(None)).T, strict=True))


def _every_fourth(groups: np.ndarray) -> np.ndarray:
    return np.unique(groups, return_inverse=True)[1] % round(1 / HELD_OUT) == 1


def _column(name: object, column: Any, length: int) -> np.ndarray:
    try:
        numbers = np.asarray(column, float)
    except (TypeError, ValueError):
        raise PlylensError(
            f"The feature {name!r} is not numbers. Give each of its values a column of 0 and 1."
        ) from None
    if numbers.shape != (length,) or not np.isfinite(numbers).all():
        raise PlylensError(f"The feature {name!r} must be one finite number for each of the {length} inputs.")
    return numbers


def count_positions(game: Game, wanted: int | None) -> int:
    """The default for None, and otherwise a number that fits into memory."""
    count = POSITIONS.of(game) if wanted is None else wanted
    capacity = min(MAX_POSITIONS, MAX_BYTES // game.observe(game.start(1, 0)).nbytes)
    check_count("positions", count, MIN_INPUTS, max(MIN_INPUTS, capacity))
    return count


class GameDataset(ConceptDataset):
    """Positions from an agent's own games. Whole games are held out, since neighbours are alike."""

    agent: NetworkAgent
    noun, heading = "positions", "moves"

    def __init__(self, agent: NetworkAgent, count: int, rng: np.random.Generator) -> None:
        self.played = play_positions(agent, count, rng)
        game, positions, games = agent.game, self.played.positions, self.played.games
        if games[0] == games[-1]:
            raise PlylensError(
                f"All {len(games)} positions come from one game, so none can be held out. Ask for more."
            )
        urgent = urgent_moves(game, positions, rng)
        super().__init__(
            title=f"{agent.title} in {game.name}",
            model=agent.network,
            inputs=Inputs(self.played.observations),
            features=named_features(game, positions, urgent),
            held_out=_every_fourth(games),
            name_of=self.played.moves_to,
            outputs=game.notation.names,
            legal=game.legal(positions),
            urgent=urgent,
            agent=agent,
            value_unit=game.rules.max_return,
        )

    @property
    def match_games(self) -> int:
        rounds = np.clip(len(np.unique(self.played.games)) // 3, *MATCH_GAMES) // self.agent.game.players
        return int(rounds) * self.agent.game.players

    def subjects(self) -> np.ndarray:
        return self.played.positions.copy()

    def example(self, row: int) -> Example:
        game, position = self.agent.game, self.played.positions[row : row + 1]
        mover = int(position["player"][0])
        turn = f"{player_name(game, mover)} to move"
        if board := game.rules.board:
            return Example(turn, board=board, owners=game.owners(position)[0])
        return Example(turn, position_picture(game, position, mover))

    def without_each_piece(self, row: int) -> tuple[list[str], np.ndarray] | None:
        game, position = self.agent.game, self.played.positions[row : row + 1]
        if not (game.rules.pieces and len(present := np.flatnonzero(game.pieces(position)))):
            return None
        names = game.rules.pieces.names
        ablated = game.remove(position.repeat(len(present)), present[:, None] == np.arange(len(names)))
        return [names[piece] for piece in present.tolist()], game.observe(ablated)

    def earlier_networks(self) -> Mapping[str, nn.Module]:
        game, folder = self.agent.game, self.agent.folder
        saved = snapshots_in(folder) if folder else {}
        return {
            f"iteration {when}": load_network(path, game, deepcopy(self.model))
            for when, path in saved.items()
            if when
        }
