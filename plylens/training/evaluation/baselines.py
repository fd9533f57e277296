"""How strong a network is by itself, against baselines that never change."""

import numpy as np
from torch import nn

from plylens.agents.loading import load_agent
from plylens.agents.matches.scoring import MatchResult
from plylens.agents.matches.stakes import stakes_vary
from plylens.agents.network_agent import NetworkAgent
from plylens.envs.game import Game
from plylens.training.clock import clock
from plylens.training.evaluation.match import play_match

MOST_GAMES, FEWEST_GAMES, UNCOMPILED_GAMES = 200, 50, 10
MOVES_TRIED = 4000  # the games times their moves: a wide game is slow to play, and gets fewer
MAX_MOVES_TWO_DEEP = 100  # without `hand_over`, hard tries every reply to every move


class BaselineEvaluation:
    """The games have a seed of their own, so measuring never changes the training.

    A measurement stops after `limit` seconds. The baseline that it had reached then gets fewer games.
    """

    def __init__(self, game: Game, limit: float) -> None:
        self._game, self._limit, self.seconds, self.latest_seconds = game, limit, 0.0, 0.0
        games = min(max(MOVES_TRIED // game.moves, FEWEST_GAMES), MOST_GAMES)
        if game.players == 1 and game.deterministic:
            games = 1
        self._games = dict.fromkeys(
            _baselines(game), games if game.compiled else min(games, UNCOMPILED_GAMES)
        )

    def __call__(self, network: nn.Module) -> dict[str, float]:
        began, metrics = clock(), dict[str, float]()
        game, agent = self._game, NetworkAgent(self._game, network, simulations=0)
        for name, games in self._games.items():
            if not games:
                continue
            agents, rng = (agent, load_agent(game, name)), np.random.default_rng(0)
            try:
                metrics |= self._metrics(
                    name, play_match(game, agents, games, None, rng, None, began + self._limit)
                )
            except TimeoutError:
                self._games[name] //= 4
                break
        self.latest_seconds = clock() - began
        self.seconds += self.latest_seconds
        return metrics

    def _metrics(self, baseline: str, result: MatchResult) -> dict[str, float]:
        metrics = {f"against_{baseline}": result.score} if self._game.players > 1 else {}
        if metrics and not stakes_vary(self._game):
            return metrics
        name, (low, high) = f"return_against_{baseline}" if metrics else "mean_return", result.return_interval
        return metrics | {name: result.mean_return, f"{name}_low": low, f"{name}_high": high}


def _baselines(game: Game) -> list[str]:
    hard = game.compiled and (game.rules.hand_over or game.moves <= MAX_MOVES_TWO_DEEP)
    tactical = [name for name, usable in (("hard", hard), ("greedy", game.rules.heuristic)) if usable]
    return ["random", *tactical] if tactical and game.players > 1 and game.can_look_ahead else ["random"]
