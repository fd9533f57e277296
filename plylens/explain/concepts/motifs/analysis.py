"""An agent's motifs, with their puzzles, their history and its blind spots, as data."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property

import numpy as np

from plylens.agents.contract import Agent
from plylens.agents.loading import AgentLike, load_agent
from plylens.agents.network_agent import NetworkAgent
from plylens.agents.networks.storage import load_network, snapshots_in
from plylens.envs.positions import Positions
from plylens.explain.concepts.motifs import puzzles
from plylens.explain.concepts.motifs.blind_spots import find_blind_spots
from plylens.explain.concepts.motifs.discovery import find_families, find_patterns, measure
from plylens.explain.concepts.motifs.matching import match_motifs
from plylens.explain.concepts.motifs.motif import (
    BlindSpot,
    Comparison,
    Difference,
    History,
    MotifMatch,
    Pattern,
    Puzzle,
)
from plylens.explain.concepts.motifs.sample import collect
from plylens.explain.targets.networks import network_alone
from plylens.explain.threads import one_blas_thread

MIN_SHARED = 0.5  # of the stronger agent's strength on a motif, for the other to have it too
ROLLOUTS = 8  # times as many simulations, for a search with no network


class MotifAnalysis:
    """The motifs are found at once. The other parts wait until they are read."""

    def __init__(self, agent: Agent, positions: int, seed: int | None, rival: Agent | None = None) -> None:
        self.agent, self.game, self.seed = _studied(agent), agent.game, seed
        self.title, self._rival = f"{_name(self.agent)} in {self.game.name}", rival
        rng = self._rng()
        with one_blas_thread():
            self._learning, self._testing = collect(self.agent, positions, rng)
            patterns = find_patterns(self.agent, self._learning, rng)
            self.families = find_families(self.agent, patterns, self._testing, rng)
        self.motifs = [motif for family in self.families for motif in family.motifs]
        self.positions, self.held_out = len(self._learning.played.positions), len(self._testing.rows)

    def match(self, position: Positions | str) -> list[MotifMatch]:
        """The motifs that are present in a position."""
        return match_motifs(self.game, self.motifs, position)

    @cached_property
    def puzzles(self) -> dict[int, list[Puzzle]]:
        """By the motif's number, from easy to hard. They need a game that can be searched."""
        game, simulations = self.game, puzzles.SIMULATIONS.of(self.game)
        if not game.can_look_ahead:
            return {motif.number: [] for motif in self.motifs}
        search = self.agent.searching(simulations)
        if not search.capabilities.search:
            search = load_agent(game, "uct", simulations=ROLLOUTS * simulations)
        return puzzles.find_puzzles(self.agent, search, self.motifs, self._testing, self._rng())

    @cached_property
    def blind_spots(self) -> list[BlindSpot] | None:
        """The most overruled first. None if there is no network, or no search to overrule it."""
        if not (self.agent.capabilities.activations and self.game.can_look_ahead):
            return None
        with one_blas_thread():
            return find_blind_spots(self.agent, self.motifs, self._learning, self._testing, self._rng())

    @cached_property
    def history(self) -> History | None:
        """Precision at each of a run's snapshots. None for an agent that has none."""
        game, folder, network = self.game, self.agent.folder, self.agent.network
        if not (folder and network and (saved := snapshots_in(folder))):
            return None
        earlier = (
            NetworkAgent(game, load_network(path, game, deepcopy(network)), 0) for path in saved.values()
        )
        policies = [each.analyze(self._testing.positions).policy for each in earlier]

        def curve(patterns: Sequence[Pattern]) -> tuple[float, ...]:
            return tuple(self._testing.table.score(patterns, policy).precision for policy in policies)

        motifs = {motif.number: curve([motif]) for motif in self.motifs}
        return History(tuple(saved), motifs, {each.number: curve(each.motifs) for each in self.families})

    @cached_property
    def comparison(self) -> Comparison | None:
        """With the agent that it was set `against`, if any."""
        return self.compare(self._rival) if self._rival else None

    def compare(self, other: AgentLike) -> Comparison:
        """Find another agent's motifs in the same positions, and score both on the motifs of either."""
        rival, sample, rng = _studied(load_agent(self.game, other)), self._testing, self._rng()
        with one_blas_thread():
            known = {Pattern(motif.terms, motif.avoid) for motif in self.motifs}
            theirs = [each for each in find_patterns(rival, self._learning, rng) if each not in known]
        policies = [each.analyze(sample.positions, rng).policy for each in (self.agent, rival)]
        found = []
        for motif in [*self.motifs, *measure(theirs, sample, policies[1], rng)]:
            first, second = (sample.table.score([motif], policy) for policy in policies)
            least = MIN_SHARED * max(first.strength, second.strength)
            found.append(
                Difference(motif, (first, second), (first.strength >= least, second.strength >= least))
            )
        found.sort(key=lambda each: -abs(each.scores[0].precision - each.scores[1].precision))
        return Comparison((_name(self.agent), _name(rival)), tuple(found))

    def _rng(self) -> np.random.Generator:
        """A fresh one for each part, so that no part depends on which others were read."""
        return np.random.default_rng(self.seed)


def _studied(agent: Agent) -> Agent:
    """A network is studied without its search, and any other agent as it is."""
    agent = agent.without_noise()
    return network_alone(agent, "to study") if agent.capabilities.activations else agent


def _name(agent: Agent) -> str:
    return agent.name.removesuffix(":simulations=0")
