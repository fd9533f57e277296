"""Motifs without a board: named facts about each legal move and its position, as the columns of a table."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations

import numpy as np

from plylens.agents.loading import load_agent
from plylens.envs.chance import streams
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.positions import Positions, lead
from plylens.envs.render.names import listed
from plylens.explain.concepts.datasets.self_play import play_positions
from plylens.explain.concepts.motifs.mining import FORCED, TENDENCY, Miner
from plylens.explain.concepts.motifs.motif import Pattern
from plylens.explain.concepts.motifs.table import Item, Itemset, MoveTable
from plylens.explain.concepts.rules.learner import Condition

WINS = "wins the game"
MAX_TERMS = 3
MAX_NAMED_MOVES = 32  # with more, a name is seldom a kind of move
MAX_ENTRIES = 64
THRESHOLDS, SURVEYED = 8, CompiledOrPlain(4000, 400)  # for a feature, from so many random positions
MAX_BYTES = 2**24  # of the positions in which moves are tried at once
MIN_ODDS_RATIO = 2  # of a rule's precision against chance
DEALS = 8  # in all of which a move must win


class RuleTable(MoveTable):
    """The first columns say what a move is and does. The rest, its context, are the position's features."""

    min_lift = 1.1  # one fact often all but implies another
    min_odds_ratio = 1.5  # for each move alone. A turn's good moves may come in any order

    def __init__(self, game: Game, positions: Positions) -> None:
        self._game, self.positions = game, positions
        self.legal = game.legal(positions)
        self.rows, self.moves = self.legal.nonzero()
        self._names, self._context = _named_moves(game), _context(game)
        self._facts = [*self._names, *_declared_or_changes(game), WINS]
        self.terms = [(None, fact) for fact in self._facts] + [_wordings(each) for each in self._context]
        self.symmetries = np.arange(len(self.terms))[None]
        self.values = self._columns(positions, self.rows, self.moves)

    def combinations(self) -> set[Itemset]:
        """The short sets of facts that some move has."""
        kinds = np.unique(np.packbits(self.values[: len(self._facts)], axis=0), axis=1)
        facts = [np.flatnonzero(kind).tolist() for kind in np.unpackbits(kinds, axis=0).T]
        subsets = {each for had in facts for size in range(MAX_TERMS) for each in combinations(had, size + 1)}
        return {tuple((column, 1) for column in each) for each in subsets}

    def strays(self, items: Itemset) -> list[Item]:
        """A rule is short, and is about a move."""
        context = [item for item in items if item[0] >= len(self._facts)]
        most = 1 if self._game.rules.move_features else 2  # with only names, the context must say it all
        if len(context) == len(items) or len(context) > most:
            return context[-1:]
        return list(items[MAX_TERMS:])

    def worth(self, items: Itemset, evidence: float, lift: float) -> float:
        """The whole evidence, so that a general rule comes before its special cases."""
        return evidence * len(items)

    def is_bare_name(self, pattern: Pattern) -> bool:
        """Whether it only names a move, and so says nothing of when or why."""
        return all(term in self._names for term in pattern.terms)

    def still_fits(self, pattern: Pattern, positions: Positions, moves: np.ndarray) -> np.ndarray:
        """[rows]: whether a pattern fits one legal move in each of some other positions."""
        values, (items,) = self._columns(positions, np.arange(len(moves)), moves), self.forms(pattern)
        return np.all([values[column] == value for column, value in items], axis=0)

    def describe(self, pattern: Pattern) -> str:
        facts = [term for term in pattern.conditions if term in self._facts]
        context = [term for term in pattern.conditions if term not in facts]
        subject = facts.pop(0).removeprefix("is ") if facts[0] in self._names else "a move"
        words = [subject]
        if facts:
            words += ["that" if subject == "a move" else "where it", listed(facts)]
        return " ".join([*words, "when", listed(context)] if context else words)

    def _columns(self, positions: Positions, rows: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """[columns, entries], for one legal move in each of `rows`."""
        game, features = self._game, _position_features(self._game, positions)
        values = np.empty((len(self.terms), len(rows)), np.uint8)
        named, facts = len(self._names), len(self._facts)
        values[:named] = moves == np.arange(named)[:, None]
        size = max(1, MAX_BYTES // positions.itemsize)
        for start in range(0, len(rows), size):
            some = slice(start, start + size)
            values[named:facts, some] = _outcomes(game, positions.take(rows[some]), moves[some])
        for column, condition in enumerate(self._context, start=facts):
            values[column] = condition.holds(features)[rows]
        return values


def mine_rules(
    table: RuleTable, policy: np.ndarray, rng: np.random.Generator, accept: Callable[[Pattern], bool]
) -> list[Pattern]:
    """Rules about the move alone come first, since a threshold on a position often only stands in for one."""
    miner, plain = Miner(table, policy, rng), table.combinations()

    def stands_alone(pattern: Pattern) -> bool:
        """The miner judges it only among the moves that earlier rules leave, but a reader takes it whole."""
        score = table.score([pattern], policy)
        odds, by_chance = score.precision * (1 - score.chance), score.chance * (1 - score.precision)
        beats_chance = odds >= MIN_ODDS_RATIO * by_chance
        return beats_chance and not table.is_bare_name(pattern) and accept(pattern)

    found = miner.cover(plain, False, stands_alone, FORCED)
    for avoid in (False, True):
        found += miner.cover(plain, avoid, stands_alone, TENDENCY)
    # A move that is rare on the whole may be the rule in some positions, so every fact starts a search.
    single = sorted(each for each in plain if len(each) == 1)
    found += miner.cover(miner.grow(single, False), False, stands_alone, FORCED)
    for avoid in (False, True):
        found += miner.cover(miner.grow(single, avoid), avoid, stands_alone, TENDENCY)
    return found


def _outcomes(game: Game, positions: Positions, moves: np.ndarray) -> np.ndarray:
    """[facts, rows]: what each move does, as far as its mover can know."""
    if not game.can_look_ahead:
        return np.zeros((1, len(moves)), np.bool_)
    before, after = _try(game, positions, moves, 0)
    wins = _has_won(before, after)
    for deal in range(1, 1 if game.predictable else DEALS):
        wins[wins] = _has_won(*_try(game, positions[wins], moves[wins], deal))
    if game.rules.move_features:
        return np.vstack([*game.move_features(before, moves, after).values(), wins])
    # Features are from the mover's side, so they can be compared only if the mover stays the same.
    stays = (after["player"] == before["player"]) & game.predictable
    old, new = game.features(before), game.features(after)
    changes = [stays & (sign * (new[name] - old[name]) > 0) for name in old for sign in (1, -1)]
    return np.vstack([*changes, wins])


def _try(game: Game, positions: Positions, moves: np.ndarray, deal: int) -> tuple[Positions, Positions]:
    """Deal hidden cards anew, and move. All rows get the same dice, so that none depends on its batch."""
    dice = streams(deal, 1).repeat(len(moves))
    before = game.resample(positions, dice)
    return before, game.step(before, moves, dice)


def _has_won(before: Positions, after: Positions) -> np.ndarray:
    return after["over"] & (lead(after, before["player"]) > 0)


def _named_moves(game: Game) -> list[str]:
    few = not game.rules.move_features and game.moves <= MAX_NAMED_MOVES
    return [f"is {name}" for name in game.notation.names] if few else []


def _declared_or_changes(game: Game) -> list[str]:
    if not game.can_look_ahead:
        return []
    changes = [f'{verb} "{name}"' for name in game.rules.features for verb in ("raises", "lowers")]
    return list(game.rules.move_features) or changes


def _position_features(game: Game, positions: Positions) -> dict[str, np.ndarray]:
    """A game that names none is described by the numbers of its observation, if they are few."""
    size = math.prod(game.rules.observation)
    if game.rules.features or size > MAX_ENTRIES:
        return game.features(positions)
    names = game.rules.entries or [f"entry {each}" for each in range(size)]
    return dict(zip(names, game.observe(positions).reshape(-1, size).T, strict=True))


def random_positions(game: Game) -> Positions:
    """The same ones every time."""
    rng = np.random.default_rng(0)
    return play_positions(load_agent(game, "random"), SURVEYED.of(game), rng).positions


@lru_cache(maxsize=8)
def _context(game: Game) -> list[Condition]:
    """Thresholds come from random games, so that all tables of a game share them."""
    conditions = []
    for name, column in _position_features(game, random_positions(game)).items():
        if np.isin(column, (0, 1)).all():
            conditions.append(Condition(name, "is"))
        else:
            conditions += [Condition(name, ">=", each) for each in _round_numbers(column)]
    return conditions


def _round_numbers(column: np.ndarray) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten, that divide the values."""
    low, high = np.quantile(column, (0.001, 0.999), method="nearest").tolist()
    if low == high:
        return [] if np.ptp(column) == 0 else [float(np.unique(column)[1])]
    rough = max((high - low) / THRESHOLDS, float((column % 1 == 0).all()))
    power = 10 ** np.floor(np.log10(rough))
    step = power * next(each for each in (1, 2, 5, 10) if each * power >= rough)
    return [float(f"{step * each:.6g}") for each in range(int(low // step) + 1, int(high // step) + 1)]


def _wordings(condition: Condition) -> tuple[str, str]:
    """For where it fails, and where it holds."""
    name = f'"{condition.feature}"'
    if condition.test == "is":
        return f"not {name}", name
    return f"{name} is under {condition.number:g}", f"{name} is at least {condition.number:g}"
