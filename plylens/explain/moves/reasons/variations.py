"""The candidate moves of a position, each with its value and the line that the search foresees."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from plylens.agents.analysis import PROOF_STEPS, MoveValues, line_of, outcomes, value_moves
from plylens.agents.contract import Agent, Analysis
from plylens.agents.search.proofs import best_proven, proof_line
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.positions import Positions
from plylens.explain.moves.reasons import features, odds
from plylens.explain.moves.reasons.lines import play, plies_of, winning_pieces
from plylens.explain.moves.reasons.result import Variation
from plylens.explain.moves.reasons.threats import pieces_of_win
from plylens.progress import progress_bar

CANDIDATES, UNPREDICTABLE_CANDIDATES = CompiledOrPlain(12, 3), 3  # besides those that are asked about
ESTIMATED_PLIES = 6  # beyond which a line has had too few visits to be shown
BATCH = 64  # positions whose candidates are searched together
NEARLY_WON, MAX_EXTENSIONS = 0.95, 4


class Candidates:
    """One position's moves, the most tempting first."""

    def __init__(
        self, agent: Agent, position: Positions, values: MoveValues, row: int, moves: list[int], seed: int
    ) -> None:
        found = values.analysis
        assert found.q is not None and found.plies is not None and found.depth is not None
        self.agent, self.game, self.position, self._seed = agent, agent.game, position, seed
        self.mover, self.choice = int(position["player"][0]), int(found.move[row])
        self.moves = [move for move in moves if not np.isnan(found.q[row, move])]
        self.values = found.q[row] + position["returns"][0, self.mover]
        """[moves]: what the mover can expect from the whole game."""
        self.outcomes = outcomes(self.game, position, found.take(np.array([row])), 0)
        self.best_proven = best_proven(found.q[row], found.plies[row])
        self._replies: dict[int, dict[str, float]] = {}
        for move in () if self.game.predictable else self.moves:
            self._replies[move], ends = odds.play_out(agent, self._samples, move, np.random.default_rng(seed))
            if ends["over"].all():  # these samples far outnumber a search's simulations
                self.values[move] = ends["returns"][:, self.mover].mean()
        self._variations: dict[int, tuple[Variation, list[features.Change]]] = {}
        self._depth = int(found.depth[row])
        self._lines = {self.choice: line_of(found, row)} | {
            move: values.lines[row, move] for move in moves if (row, move) in values.lines
        }

    def is_lethal(self, move: int) -> bool:
        """Whether, under chance or secrets, its line wins this turn in every sample."""
        if self.game.predictable or self.values[move] < NEARLY_WON * self.game.rules.max_return:
            return False
        return self.variation(move)[0].is_lethal

    def variation(self, move: int) -> tuple[Variation, list[features.Change]]:
        """Also return what it changes, for comparing with other variations."""
        if move not in self._variations:
            self._variations[move] = self._variation(move)
        return self._variations[move]

    def _variation(self, move: int) -> tuple[Variation, list[features.Change]]:
        value, line = float(self.values[move]), self._lines.get(move, [move])
        estimate = Variation(line=[], value=value, win_chance=win_chance(self.game, value))
        if not self.game.predictable:
            return self._sampled(estimate, line)
        if move in self.outcomes and (proven := self._proven(estimate, line)):
            return proven, []
        return self._estimated(estimate, line[:ESTIMATED_PLIES])

    def _estimated(self, estimate: Variation, line: list[int]) -> tuple[Variation, list[features.Change]]:
        positions = play(self.game, self.position, line)
        if positions["over"][-1] and len(line) > 1:  # an end that is not proven is a guess
            positions, line = positions[:-1], line[:-1]
        own = positions[(positions["player"] == self.mover) & ~positions["over"]]
        changes = features.changes(self.game, own[:1], own[-1:], max(1, len(own) - 1))
        return replace(estimate, line=plies_of(self.game, positions, line)), changes

    def _proven(self, estimate: Variation, searched: list[int]) -> Variation | None:
        """Play a proof to its end. One that does not give the result that it claims counts for nothing."""
        game, steps = self.game, PROOF_STEPS.of(self.game)
        result, plies, exact = self.outcomes[searched[0]]
        line = searched[: 1 if exact else max(1, plies - self._depth)]
        before = play(game, self.position, line[:-1])[-1:]
        line = line[:-1] + proof_line(game, before, line[-1], plies - len(line) + 1, steps)
        for each in (line, searched):
            positions = play(game, self.position, each)
            if positions["over"][-1] and np.isclose(positions["returns"][-1, self.mover], estimate.value):
                played = plies_of(game, positions, each)
                return replace(estimate, line=played, result=result, plies=plies, exact=exact)
        return None

    def with_pieces(self, variation: Variation) -> Variation:
        line = [self.game.notation.move(move) for move in variation.moves]
        if variation.result in ("win", "loss"):
            return replace(variation, pieces=pieces_of_win(self.game, self.position, [], line))
        if variation.is_lethal:
            return replace(variation, pieces=winning_pieces(self.game, self._samples, line, self.mover))
        return variation

    @cached_property
    def _samples(self) -> Positions:
        return odds.determinizations(self.game, self.position, np.random.default_rng(self._seed))

    def _sampled(self, estimate: Variation, line: list[int]) -> tuple[Variation, list[features.Change]]:
        game, samples, rng = self.game, self._samples, np.random.default_rng(self._seed)
        turn = odds.play_turn(game, samples, line, rng)
        # A tree ends where its visits run out, which may be short of a win that takes the whole turn.
        hopeful = estimate.value >= NEARLY_WON * game.rules.max_return
        hopeful = hopeful and (line[0] == self.choice or self.is_lethal(self.choice))
        for _ in range(MAX_EXTENSIONS * hopeful):
            if turn.ends["over"].any() or (turn.ends["player"] != self.mover).any():
                break
            line = line[: len(turn.line)] + line_of(self.agent.analyze(turn.ends[:1], rng), 0)
            turn, shorter = odds.play_turn(game, samples, line, rng), turn
            if len(turn.line) <= len(shorter.line):
                break
        shares = odds.odds_of(game, samples, turn.ends)
        found = replace(estimate, line=turn.line, odds=shares, replies=self._replies[line[0]])
        if found.is_lethal:
            found = replace(found, value=float(turn.ends["returns"][0, self.mover]), win_chance=1.0)
        if turn.ends["over"].any():
            return found, []
        return found, features.changes(game, samples[: odds.MIN_SAMPLES], turn.last[: odds.MIN_SAMPLES])


def search_candidates(
    agent: Agent, positions: Positions, found: Analysis, asked: list[np.ndarray], seed: int
) -> Iterator[Candidates]:
    """Search the moves that are `asked` about, each [rows], and those that the agent finds most tempting."""
    with progress_bar(len(positions), "positions") as bar:
        for rows in np.split(np.arange(len(positions)), range(BATCH, len(positions), BATCH)):
            moves = [each[rows] for each in asked]
            yield from _search_batch(agent, positions[rows], found.take(rows), moves, seed)
            bar.update(len(rows))


def _search_batch(
    agent: Agent, positions: Positions, found: Analysis, asked: list[np.ndarray], seed: int
) -> list[Candidates]:
    game, rows = agent.game, np.arange(len(positions))[:, None]
    priors = agent.alone.analyze(positions, seed).policy if agent.capabilities.activations else 0
    legal = game.legal(positions)
    order = np.argsort(np.where(legal, -(priors + found.policy), np.inf), axis=1, kind="stable")
    wanted = np.zeros_like(legal)
    wanted[rows, order[:, : CANDIDATES.of(game) if game.predictable else UNPREDICTABLE_CANDIDATES]] = True
    wanted[rows, np.column_stack([found.move, *asked])] = True
    values = value_moves(agent, positions, found, wanted & legal, seed)
    assert values.analysis.q is not None and values.analysis.plies is not None
    wanted = wanted & legal | best_proven(values.analysis.q, values.analysis.plies) & (values.analysis.q >= 0)
    return [
        Candidates(agent, positions[[row]], values, row, order[row][wanted[row, order[row]]].tolist(), seed)
        for row in range(len(positions))
    ]


def win_chance(game: Game, value: float) -> float | None:
    """The chance of winning that a value stands for, in a game in which every win is worth the same."""
    if (stakes := _stakes(game)) is None:
        return None
    loss, win = stakes
    return min(max((value - loss) / (win - loss), 0), 1)


@lru_cache(maxsize=16)
def _stakes(game: Game) -> tuple[float, float] | None:
    played = game.playthroughs
    returns = played.ends["returns"][played.ends["over"]].round(5)
    gains, losses = np.unique(returns[returns > 0]), np.unique(returns[returns < 0])
    return (float(losses[0]), float(gains[0])) if played.zero_sum and len(gains) == len(losses) == 1 else None
