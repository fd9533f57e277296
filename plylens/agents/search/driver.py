"""The loop that alternates between the trees and the network."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from plylens.agents.search import cache as evaluations
from plylens.agents.search import selection, simulation, tree
from plylens.agents.search.policies import Gumbel, Puct, SearchPolicy, Uct
from plylens.agents.search.result import Summary, new_summary, summarise
from plylens.envs.chance import streams
from plylens.envs.game import Game
from plylens.envs.positions import Positions, copy_of

Evaluate: TypeAlias = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From observations to logits [rows, moves] and values [rows, players], the mover's value first."""
Evaluator: TypeAlias = Evaluate | Literal["uniform", "rollouts"]

# New nodes try every move and reply in a game with few moves, which saves evaluations. In a wider one they
# try every move, but not in self-play: it costs time, and only catches wins that a network overlooks.
FEW_MOVES, MANY_MOVES = 10, 128
MAX_CACHE_BYTES = 32 * 2**20
DIRICHLET_TOTAL = 10.0  # spread over the legal moves, so that noise suits any branching factor


class Search:
    """Reusable memory for searching `rows` positions at a time.

    With `cache`, the evaluator's answers are kept from one run to the next.
    """

    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        policy: SearchPolicy,
        simulations: int,
        rows: int,
        *,
        cache: bool = True,
    ) -> None:
        game.check_lookahead()
        self.game, self.evaluator, self.policy = game, evaluator, policy
        moves, players = game.moves, game.players
        self._forest = tree.plant(rows, simulations, moves, players)
        self._batch = evaluations.new_batch(rows, game.rules.observation, moves, players)
        entries = min(32 * rows * simulations, MAX_CACHE_BYTES // (4 * (moves + players) + 16))
        self._cache = evaluations.new_cache(entries if cache else 0, moves, players)
        self._plan = _plan(game, policy, simulations, rows)
        self._games = simulation.new_games(game, rows, merging=self._plan.proofs and not game.foreign)

    def run(self, positions: Positions, rng: np.random.Generator, noise: np.ndarray | None = None) -> Summary:
        """Search unfinished positions. `noise` [rows, moves] replaces the algorithm's own root noise."""
        rows = len(positions)
        self._plan.noise[:rows] = self._root_noise(positions, rng) if noise is None else noise
        return self._search(copy_of(positions), streams(rng, rows))

    def _search(self, roots: Positions, rngs: np.ndarray) -> Summary:
        game, games = self.game, self._games._replace(roots=roots, rngs=rngs)
        tree.reset(self._forest)
        self._simulate(games)
        while self._unfinished(len(roots)):
            self._forest = tree.widen(self._forest)
            self._simulate(games)
        summary = new_summary(len(roots), game.moves, game.players)
        game.kernel(summarise)(self._forest, self._plan, summary)
        return summary

    def _unfinished(self, rows: int) -> bool:
        trees = self._forest.trees[:rows]
        return bool(((trees["simulations"] < self._plan.simulations) & (trees["solved"] == 0)).any())

    def _simulate(self, games: simulation.Games) -> None:
        """Go on until every tree is complete or out of room."""
        game, forest, plan, batch, cache = self.game, self._forest, self._plan, self._batch, self._cache
        if isinstance(self.evaluator, str):
            game.kernel(simulation.run_without_network)(
                forest, plan._replace(probes=(0, 0)), games, batch, self.evaluator == "rollouts"
            )
            return
        run_until_asked, requests = game.kernel(simulation.run_until_asked), 0
        logits, values = np.split(batch.answers, [game.moves], axis=1)
        try:
            while requests := run_until_asked(forest, plan, games, batch, cache, requests):
                logits[:requests], values[:requests] = self.evaluator(batch.observations[:requests])
        except BaseException:
            evaluations.forget(cache)  # it holds questions that will never be answered
            raise

    def _root_noise(self, positions: Positions, rng: np.random.Generator) -> np.ndarray | float:
        match self.policy:
            case Gumbel(noise=scale) if scale:
                return rng.gumbel(scale=scale, size=(len(positions), self.game.moves))
            case Puct(noise=share) if share:
                legal = self.game.legal(positions)
                draws = rng.standard_gamma(DIRICHLET_TOTAL * legal / legal.sum(axis=1, keepdims=True))
                return draws / draws.sum(axis=1, keepdims=True)
        return 0.0


def _plan(game: Game, algorithm: SearchPolicy, simulations: int, rows: int) -> selection.Plan:
    assert isinstance(algorithm, (Puct, Gumbel, Uct))
    proofs = game.predictable and not isinstance(algorithm, Uct) and algorithm.proofs
    foreign = game.foreign  # its moves are slow, and its max_return may be a guess
    # A lost root that probed replies would be solved before the network could offer its best hope.
    in_earnest = not isinstance(algorithm, Uct) and not algorithm.noise
    probes = 1, 2 if game.moves <= FEW_MOVES else int(in_earnest and game.moves <= MANY_MOVES)
    plan = selection.Plan(
        algorithm=selection.UCT,
        simulations=int(simulations),
        exploration=0.0,
        max_return=float(game.rules.max_return),
        proofs=bool(proofs),
        jackpot=np.inf if foreign else game.rules.max_return * 0.999999,
        probes=probes if proofs and not foreign else (0, 0),
        hunts=isinstance(algorithm, Puct) and algorithm.proofs and in_earnest and not game.predictable,
        temperature=float(algorithm.temperature) if isinstance(algorithm, Puct) else 1.0,
        noise_share=0.0,
        noise=np.zeros((rows, game.moves), np.float32),
        halving=selection.halving_schedule(0, 0),
        scores=np.empty((rows, game.moves), np.float32),
    )
    if isinstance(algorithm, Gumbel):
        halving = selection.halving_schedule(min(algorithm.considered, game.moves), simulations)
        return plan._replace(algorithm=selection.GUMBEL, halving=halving)
    if isinstance(algorithm, Puct):
        plan = plan._replace(algorithm=selection.PUCT, noise_share=float(algorithm.noise))
    return plan._replace(exploration=float(algorithm.exploration))
