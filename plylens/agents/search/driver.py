"""The loop that alternates between the trees and the network."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from plylens.agents.search import simulation, steps, tree
from plylens.agents.search.binding import METHODS, check_policy, settings_of, with_policy
from plylens.agents.search.cache import new_batch, new_cache
from plylens.agents.search.policies import SearchPolicy
from plylens.agents.search.result import SearchResult, new_result, summarise
from plylens.envs.chance import STREAM, streams
from plylens.envs.game import Game
from plylens.envs.kernels import NONE
from plylens.envs.positions import Positions, copy_of
from plylens.envs.user_errors import compile_error
from plylens.errors import PlylensError

Evaluate: TypeAlias = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From observations to logits [rows, moves] and values [rows, players], the mover's value first."""
Evaluator: TypeAlias = Evaluate | Literal["uniform", "rollouts"]

# New nodes try every move and reply in a game with few moves, which saves evaluations. In a wider one they
# try every move, but not in self-play: it costs time, and only catches wins that a network overlooks.
FEW_MOVES, MANY_MOVES = 10, 128
MAX_CACHE_BYTES = 32 * 2**20
ADVICE = "Rewrite that. In a policy's compiled methods, `self` has its numeric attributes and nothing else."


class Search:
    """Reusable memory for searching `rows` positions at a time.

    With `cache`, evaluations are kept from one run to the next.
    """

    _fixed_memory = False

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
        check_policy(policy)
        game.check_lookahead()
        self.game, self.evaluator, self.policy = game, evaluator, policy
        moves, players, statistics = game.moves, game.players, policy.edge_statistics
        self._trees = tree.allocate(rows, simulations, moves, players, statistics, fixed=self._fixed_memory)
        self._batch = new_batch(rows, game.rules.observation, moves, players)
        entries = min(32 * rows * simulations, MAX_CACHE_BYTES // (4 * (moves + players) + 16))
        self._cache = new_cache(entries if cache else 0, moves, players)
        self._params = _parameters(game, policy, simulations, rows)
        self._states = simulation.new_states(game, rows, hashed=self._params.proofs and not game.foreign)

    def run(
        self,
        positions: Positions,
        rng: np.random.Generator,
        noise: np.ndarray | None = None,
        *,
        only: np.ndarray | None = None,
    ) -> SearchResult:
        """Search unfinished positions.

        `noise` [rows, moves] replaces the policy's own root noise. On the CPU, `only` [rows] gives each root
        a single move to search.
        """
        excluded = False if only is None else np.arange(self.game.moves) != only[:, None]
        self._params.excluded[: len(positions)] = excluded
        if noise is None and self.policy.noise:
            noise = self.policy.root_noise(self.game.legal(positions), rng)
        self._params.noise[: len(positions)] = 0 if noise is None else noise
        return self._search(copy_of(positions), streams(rng, len(positions)))

    def _search(self, roots: Positions, rngs: np.ndarray) -> SearchResult:
        states = self._states._replace(roots=roots, rngs=rngs)
        tree.reset(self._trees)
        self._simulate(states)
        while self._unfinished(len(roots)):
            self._trees = tree.grow(self._trees)
            self._simulate(states)
        result = new_result(len(roots), self.game.moves, self.game.players)
        self._run(summarise, self._params, result)
        if not result.policy.min(initial=0) >= 0:
            raise PlylensError(f"The policy target of {self.policy} is negative, NaN or all zero.")
        return result

    def _unfinished(self, rows: int) -> bool:
        status = self._trees.status[:rows]
        return bool(((status["simulations"] < self._params.simulations) & (status["solved"] == 0)).any())

    def _simulate(self, states: simulation.States) -> None:
        """Go on until every tree is complete or out of room."""
        params, batch, cache, requests = self._params, self._batch, self._cache, 0
        if isinstance(self.evaluator, str):
            params, rollouts = params._replace(lookahead=(0, 0)), self.evaluator == "rollouts"
            self._run(simulation.run_without_network, params, states, batch, rollouts)
            return
        logits, values = np.split(batch.evaluations, [self.game.moves], axis=1)
        try:
            while requests := self._run(
                simulation.run_until_requests, params, states, batch, cache, requests
            ):
                logits[:requests], values[:requests] = self.evaluator(batch.observations[:requests])
        except BaseException:
            cache.entries["key"] = NONE  # it holds requests that will never be evaluated
            raise

    def _run(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        """A game blames its rules for any failure of a kernel, so the policy's are told apart here."""
        kind: type = type(self.policy)
        try:
            return self.game.kernel(with_policy(kernel, kind))(self._trees, *arguments)
        except Exception as error:
            cause = error.__cause__ or error
            if (method := self._trees.status["method"].max()) != NONE:
                raise PlylensError(f"{kind.__name__}.{METHODS[method]} failed with {cause!r}.") from cause
            if kernel is steps.take_every_step:
                # Numba reports a record's missing field as a bare KeyError.
                reason = AttributeError(f"No field {cause}") if isinstance(cause, KeyError) else cause
                raise compile_error(kind.__name__, reason, ADVICE) from cause
            self._run(steps.take_every_step, self._params, np.zeros(0, STREAM))
            raise


def _parameters(game: Game, policy: SearchPolicy, simulations: int, rows: int) -> steps.Params:
    proofs = bool(game.predictable and policy.proofs)
    foreign = game.foreign  # its moves are slow, and its max_return may be a guess
    # A lost root that looked at replies would be solved before the network could offer its best hope.
    lookahead = 1, 2 if game.moves <= FEW_MOVES else int(not policy.noise and game.moves <= MANY_MOVES)
    return steps.Params(
        settings=settings_of(policy),
        simulations=int(simulations),
        predictable=game.predictable,
        max_return=float(game.rules.max_return),
        win_value=np.inf if foreign else game.win_value,
        temperature=float(policy.temperature),
        proofs=proofs,
        lookahead=lookahead if proofs and not foreign else (0, 0),
        excluded=np.zeros((rows, game.moves), np.bool_),
        noise=np.zeros((rows, game.moves), np.float32),
        scratch=np.empty((rows, game.moves), np.float32),
        target=np.empty((rows, game.moves), np.float32),
    )
