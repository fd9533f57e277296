"""Testing that a move rule is a cause: change one number of one entity, so that the rule fails or holds.

Removing a piece would not do. Without its source or its target, there is no move left to ask about.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured

from plylens.agents.contract import Agent
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError
from plylens.explain.concepts.activations.pooling import unit
from plylens.explain.concepts.motifs.motif import Ablation, Pattern
from plylens.explain.concepts.motifs.move_rules import RuleTable, random_positions

MAX_TRIALS, MIN_TRIALS = CompiledOrPlain(200, 40), 20  # moves that a rule fits
EDITS, ASKED = 2, 4  # that are tried of each number, and of each outcome that the agent is asked about
MIN_CORRELATION, MIN_SEEN = 0.95, 20  # for a number of the state to be one that an entity shows


def ablate_rule(
    agent: Agent, table: RuleTable, pattern: Pattern, rng: np.random.Generator
) -> Ablation | None:
    """Compare an edit that breaks the rule with one that does not. Neither may change the legal moves."""
    game = agent.game
    entries = rng.permutation(table.fits(pattern))[: MAX_TRIALS.of(game)]
    if not game.rules.slots or game.foreign or len(entries) < MIN_TRIALS:
        return None
    positions, moves = table.positions.take(table.rows[entries]), table.moves[entries]
    try:
        trials, edited = _edit(game, positions, rng)
        holds = table.still_fits(pattern, edited, moves[trials])
    except (PlylensError, LookupError):  # rules need not cope with a position that play cannot reach
        return None
    both = np.intersect1d(trials[holds], trials[~holds])
    if len(both) < MIN_TRIALS:
        return None

    def probability(kept: np.ndarray) -> float:
        """The mean over the trials, each by a few of its edits."""
        places = np.flatnonzero(kept & np.isin(trials, both))
        places = places[np.arange(len(places)) - np.searchsorted(trials[places], trials[places]) < ASKED]
        found = _probabilities(agent, edited.take(places), moves[trials[places]], rng)
        return float(np.average(found, weights=1 / np.bincount(trials[places])[trials[places]]))

    intact = float(_probabilities(agent, positions.take(both), moves[both], rng).mean())
    return Ablation(intact, probability(~holds), probability(holds))


def _probabilities(
    agent: Agent, positions: Positions, moves: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    return agent.analyze(positions, rng).policy[np.arange(len(moves)), moves]


def _edit(game: Game, positions: Positions, rng: np.random.Generator) -> tuple[np.ndarray, Positions]:
    """Return rising rows of `positions`, and copies of them with one number taken from a random game."""
    donors, shown = _shown_numbers(game)
    numbers = structured_to_unstructured(positions, np.longdouble)  # which holds any 64-bit field
    rows, columns = (shown[positions["player"]] & (numbers != 0)).nonzero()  # a zero may be an empty place
    tried = rng.permutation(np.tile(np.arange(len(rows)), EDITS))
    tried = tried[np.argsort(rows[tried], kind="stable")]
    rows, columns = rows[tried], columns[tried]
    edited = positions.take(rows)
    for column in np.unique(columns):
        places = np.flatnonzero(columns == column)
        copies = numbers[rows[places]]
        copies[:, column] = rng.choice(donors[donors[:, column] != 0, column], len(places))
        edited[places] = unstructured_to_structured(copies, game.dtype)
    is_seen = (game.observe(edited) != game.observe(positions)[rows]).any(
        axis=tuple(range(1, 1 + len(game.rules.observation)))
    )
    kept = is_seen & (game.legal(edited) == game.legal(positions)[rows]).all(axis=1)
    return rows[kept], edited[kept]


@lru_cache(maxsize=2)
def _shown_numbers(game: Game) -> tuple[np.ndarray, np.ndarray]:
    """Return random positions as [rows, numbers], and [players, numbers]: which a mover sees in an entity."""
    slots = game.rules.slots
    assert slots
    positions = random_positions(game)
    entries = np.setdiff1d(np.append(slots.entries, slots.identities), -1)
    seen = game.observe(positions).reshape(len(positions), -1)[:, entries]
    numbers = structured_to_unstructured(positions, np.float32)
    shown = np.zeros((game.players, numbers.shape[1]), np.bool_)
    for player in np.unique(positions["player"]):
        own, views = (each[positions["player"] == player] for each in (numbers, seen))
        correlations = _centred_unit(own).T @ _centred_unit(views)
        shown[player] = (correlations.max(axis=1) >= MIN_CORRELATION) & ((own != 0).sum(axis=0) >= MIN_SEEN)
    return numbers, shown


def _centred_unit(columns: np.ndarray) -> np.ndarray:
    return unit((columns - columns.mean(axis=0)).T).T
