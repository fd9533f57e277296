"""From an agent to its motifs: mined in one sample, then scored, named and grouped in another."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from plylens.agents.contract import Agent
from plylens.explain.concepts.datasets.self_play import named_features, urgent_moves
from plylens.explain.concepts.motifs.ablation import ablate, propose
from plylens.explain.concepts.motifs.mining import mine
from plylens.explain.concepts.motifs.motif import Ablation, Family, Motif, Occurrence, Pattern
from plylens.explain.concepts.motifs.move_rules import RuleTable, mine_rules
from plylens.explain.concepts.motifs.move_rules_ablation import ablate_rule
from plylens.explain.concepts.motifs.names import matching_feature, reason
from plylens.explain.concepts.motifs.sample import Sample
from plylens.explain.targets.contract import ExplanationTarget
from plylens.explain.targets.games import target_of

MIN_GAMES = 20  # in which a motif is followed
MIN_STRENGTH = {False: 0.05, True: 0.4}  # by whether it is to avoid
MIN_FACTOR, MIN_CHANGE = 1.5, 0.05  # in a move's probability, when its motif is broken
MIN_RATIO = 2.0  # between that change and the control's
EXAMPLES = 3


def find_patterns(agent: Agent, sample: Sample, rng: np.random.Generator) -> list[Pattern]:
    """Mine patterns, and keep those that recur in many games and whose pieces are a cause of the move."""
    policy, target = agent.analyze(sample.positions, rng).policy, _target(agent, sample, rng)
    ablation = _ablation(agent, sample, target, rng)

    def accept(pattern: Pattern) -> bool:
        # Mining sets earlier motifs' moves aside, but a reader sees each motif by itself.
        least = MIN_STRENGTH[pattern.avoid]
        if not recurs(sample, pattern, policy) or sample.table.score([pattern], policy).strength < least:
            return False
        if not (test := ablation(pattern)):
            return True
        high, low = (test.broken, test.intact) if pattern.avoid else (test.intact, test.broken)
        return high >= max(MIN_FACTOR * low, low + MIN_CHANGE) and test.ratio >= MIN_RATIO

    if isinstance(sample.table, RuleTable):
        return mine_rules(sample.table, policy, rng, accept)
    return mine(sample.table, policy, rng, propose(sample.table, target, rng) if target else {}, accept)


def recurs(sample: Sample, pattern: Pattern, policy: np.ndarray) -> bool:
    rows, _, followed = follows(sample, pattern, policy)
    return len(sample.one_a_game(rows[followed])) >= MIN_GAMES


def follows(
    sample: Sample, pattern: Pattern, policy: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows in which a pattern offers a choice, its moves there, and whether `policy` follows it."""
    rows, moves = sample.table.marked(sample.table.fits(pattern))
    return rows, moves, moves[np.arange(len(rows)), policy[rows].argmax(axis=1)] != pattern.avoid


def examples(
    sample: Sample, rows: np.ndarray, moves: np.ndarray, policy: np.ndarray
) -> tuple[Occurrence, ...]:
    """Early positions of the first player, as in the diagrams, each with the likeliest of its `moves`."""
    distinct = sample.one_a_game(rows)
    positions = sample.positions.take(rows[distinct])
    chosen = distinct[np.lexsort((positions["ply"], positions["player"]))[:EXAMPLES]]
    best = np.where(moves[chosen], policy[rows[chosen]], -1).argmax(axis=1)
    return tuple(map(sample.occurrence, rows[chosen].tolist(), best.tolist()))


def measure(
    patterns: Sequence[Pattern],
    sample: Sample,
    policy: np.ndarray,
    rng: np.random.Generator,
    ablation: Callable[[Pattern], Ablation | None] = lambda pattern: None,
) -> list[Motif]:
    """Score and name the patterns that occur in a sample. They are not numbered yet."""
    table, motifs = sample.table, []
    for pattern in patterns:
        if not (score := table.score([pattern], policy)).support:
            continue
        entries, (rows, moves, followed) = table.fits(pattern), follows(sample, pattern, policy)
        positions = sample.positions.take(table.rows[entries])
        motif = Motif(
            pattern.terms,
            pattern.avoid,
            name=reason(sample.game, positions, table.moves[entries], pattern.avoid, rng),
            description=table.describe(pattern),
            **vars(score),
            ablation=ablation(pattern),
            examples=examples(sample, rows[followed], moves[followed], policy),
        )
        motifs.append(motif)
    return motifs


def find_families(
    agent: Agent, patterns: Sequence[Pattern], sample: Sample, rng: np.random.Generator
) -> list[Family]:
    """Group motifs by their shapes. Those to play come first, and of each sign the most telling."""
    game, table, positions = sample.game, sample.table, sample.positions
    policy = agent.analyze(positions, rng).policy
    groups: dict[Hashable, list[Motif]] = defaultdict(list)
    ablation = _ablation(agent, sample, _target(agent, sample, rng), rng)
    for motif in measure(patterns, sample, policy, rng, ablation):
        groups[table.family(motif)].append(motif)
    unnamed = groups and game.rules.board  # a move rule is made of the game's own words
    features = named_features(game, positions, urgent_moves(game, positions, rng)) if unnamed else {}
    scored = [(table.score(motifs, policy), motifs) for motifs in groups.values()]
    scored.sort(key=lambda each: (each[1][0].avoid, -each[0].strength * each[0].support ** (1 / 3)))

    families: list[Family] = []
    for number, (score, motifs) in enumerate(scored, start=1):
        entries, first = table.fits(*motifs), 1 + sum(len(each.motifs) for each in families)
        feature, f1 = matching_feature(features, np.unique(table.rows[entries]))
        name = reason(game, positions.take(table.rows[entries]), table.moves[entries], motifs[0].avoid, rng)
        members = tuple(
            replace(motif, number=first + place, family=number, name=motif.name or feature)
            for place, motif in enumerate(sorted(motifs, key=lambda motif: -motif.precision))
        )
        commonest = max(motifs, key=lambda motif: motif.support)
        families.append(Family(number, name or feature, commonest.description, members, score, feature, f1))
    return families


def _ablation(
    agent: Agent, sample: Sample, target: ExplanationTarget | None, rng: np.random.Generator
) -> Callable[[Pattern], Ablation | None]:
    if isinstance(sample.table, RuleTable):
        return partial(ablate_rule, agent, sample.table, rng=rng)
    return partial(ablate, sample.table, target, rng=rng) if target else lambda pattern: None


def _target(agent: Agent, sample: Sample, rng: np.random.Generator) -> ExplanationTarget | None:
    """Without `pieces`, only a network can be shown a position from which some are gone."""
    removable = agent.game.rules.pieces or agent.capabilities.activations
    return target_of(agent, sample.positions, rng) if removable else None
