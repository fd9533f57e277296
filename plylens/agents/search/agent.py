"""The agent that plays by search."""

import numpy as np

from plylens.agents.contract import Agent, Analysis, Capabilities
from plylens.agents.search.binding import check_policy
from plylens.agents.search.driver import Evaluator, Search
from plylens.agents.search.policies import SearchPolicy
from plylens.agents.search.proofs import with_best_lengths
from plylens.agents.search.result import SearchResult
from plylens.envs.chance import Seed
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.positions import Positions, movers_entry
from plylens.errors import check_count
from plylens.progress import progress_bar

MAX_SIMULATIONS = 10_000_000
MAX_TREES = 512
MAX_NODES, MAX_EDGES = 2**19, 2**24  # over all the trees that are searched together
STEPS_A_SIMULATION = CompiledOrPlain(64, 2)  # for the lengths of a won or lost position's proofs


class SearchAgent(Agent):
    """Searches each position afresh, and plays the best move."""

    capabilities = Capabilities(search=True, values=True)

    def __init__(
        self, game: Game, evaluator: Evaluator, policy: SearchPolicy, simulations: int, name: str = "search"
    ) -> None:
        check_count("simulations", simulations, 1, MAX_SIMULATIONS)
        check_policy(policy)
        game.check_lookahead()
        self.game, self.name = game, f"{name}:simulations={simulations}"
        self.evaluator, self.policy, self.simulations = evaluator, policy, simulations
        random = evaluator == "rollouts" or policy.stochastic or policy.noise
        self.deterministic = game.predictable and not random

    def searching(self, simulations: int) -> "SearchAgent":
        """The same search with another budget."""
        return SearchAgent(self.game, self.evaluator, self.policy, simulations, self.name.rpartition(":")[0])

    def analyze(self, positions: Positions, rng: Seed = None) -> Analysis:
        found = self._search(positions, None, rng)
        if self.game.foreign or not self.policy.proofs:
            return found
        return with_best_lengths(
            self.game, positions, found, STEPS_A_SIMULATION.of(self.game) * self.simulations
        )

    def analyze_only(self, positions: Positions, moves: np.ndarray, rng: Seed = None) -> Analysis:
        self.game.step(positions, moves, 0)  # refuses illegal ones
        return self._search(positions, np.asarray(moves), rng)

    def _search(self, positions: Positions, only: np.ndarray | None, rng: Seed) -> Analysis:
        self.game.check_unfinished(positions)
        rng = np.random.default_rng(rng)
        branching = int(self.game.legal(positions[:MAX_TREES]).sum(axis=1).max(initial=1))
        nodes = min(MAX_NODES, MAX_EDGES // branching)
        rows = max(1, min(len(positions), MAX_TREES, nodes // self.simulations))
        search = Search(
            self.game, self.evaluator, self.policy, self.simulations, rows, cache=callable(self.evaluator)
        )
        parts = []
        with progress_bar(len(positions), "positions") as bar:
            for part in np.split(np.arange(len(positions)), range(rows, len(positions), rows)):
                parts.append(search.run(positions.take(part), rng, only=None if only is None else only[part]))
                bar.update(len(part))
        found = SearchResult(*map(np.concatenate, zip(*parts, strict=True)))
        value = movers_entry(positions, found.returns - positions["returns"])
        return Analysis(found.move, found.policy, value, found.visits, found.q, found.variation, found.plies)
