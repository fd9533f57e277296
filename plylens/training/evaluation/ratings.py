"""Round robins, and Bradley-Terry ratings with confidence intervals."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from plylens.agents.loading import AgentLike, load_agent
from plylens.agents.matches.scoring import Z_95, MatchResult, default_openings
from plylens.envs.chance import Seed
from plylens.envs.loading import GameLike, load_game
from plylens.errors import check_count, check_seed
from plylens.training.cluster.tasks import open_cluster
from plylens.training.evaluation.match import play_match

ELO = 400 / math.log(10)  # points for each unit of log-odds
MAX_AGENTS = 100


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    """A lead of 400 means odds of 10 to 1. The ratings average zero."""
    interval: tuple[float, float]
    """A 95% confidence interval."""
    mean_return: float
    """Over all of its matches."""
    return_interval: tuple[float, float]


@dataclass(frozen=True)
class Tournament:
    ratings: list[Rating]
    """In the order in which the agents were given."""
    scores: list[list[float | None]]
    """The cross table: what each row's agent scored against each column's."""
    matches: list[MatchResult]
    stakes_vary: bool
    """Whether some wins are worth more than others. If so, the ratings follow the returns, not the scores."""
    returns: list[list[float | None]]
    """The cross table of mean returns."""

    @property
    def ranking(self) -> list[int]:
        """The agents' places in `ratings`, the best first."""
        merits = [rating.mean_return if self.stakes_vary else rating.elo for rating in self.ratings]
        return sorted(range(len(merits)), key=lambda agent: -merits[agent])


def tournament(
    game: GameLike,
    *agents: AgentLike,
    games: int = 100,
    openings: int | None = None,
    seed: Seed = 0,
    ray: str | None = None,
) -> Tournament:
    """Play a `match` of `games` games between each pair. All open with the same number of random plies."""
    check_count("The number of agents", len(agents), 2, MAX_AGENTS)
    check_seed(seed)
    game, rng = load_game(game), np.random.default_rng(seed)
    players = [load_agent(game, agent) for agent in agents]
    openings = default_openings(game, players) if openings is None else openings
    with open_cluster(ray) as cluster:
        results = {
            (i, j): play_match(game, (players[i], players[j]), games, openings, rng, cluster)
            for i, j in itertools.combinations(range(len(players)), 2)
        }
    return _rated([player.name for player in players], results, games, game.rules.max_return)


def _rated(
    names: list[str], results: Mapping[tuple[int, int], MatchResult], games: int, max_return: float
) -> Tournament:
    scores, returns, errors = np.full((3, len(names), len(names)), np.nan)
    for (i, j), result in results.items():
        scores[i, j], scores[j, i] = result.score, 1 - result.score
        returns[i, j], returns[j, i] = result.mean_return, result.rival_return
        errors[i, j], errors[j, i] = result.return_errors
    estimates = {pair: (result.score, result.standard_error) for pair, result in results.items()}
    if stakes_vary := any(result.stakes_vary for result in results.values()):
        # Winning the most that there is in every game stands for a score of 1.
        scale = 4 * max(max_return, np.nanmax(np.abs(returns)))
        leads, spreads = (returns - returns.T) / scale, (errors + errors.T) / scale
        estimates = {pair: (0.5 + leads[pair], spreads[pair]) for pair in results}
    elos, elo_errors = bradley_terry(len(names), estimates, games)
    means, mean_errors = np.nanmean(returns, axis=1), np.sqrt(np.nansum(errors**2, axis=1)) / (len(names) - 1)
    columns = (
        names,
        elos.tolist(),
        _intervals(elos, elo_errors),
        means.tolist(),
        _intervals(means, mean_errors),
    )
    ratings = list(map(Rating, *columns))
    return Tournament(ratings, _listed(scores), list(results.values()), stakes_vary, _listed(returns))


def _intervals(means: np.ndarray, errors: np.ndarray) -> list[tuple[float, float]]:
    return list(zip((means - Z_95 * errors).tolist(), (means + Z_95 * errors).tolist(), strict=True))


def _listed(table: np.ndarray) -> list[list[float | None]]:
    return [[None if math.isnan(each) else each for each in row] for row in table.tolist()]


def bradley_terry(
    agents: int, estimates: Mapping[tuple[int, int], tuple[float, float]], games: int
) -> tuple[np.ndarray, np.ndarray]:
    """Fit Elo ratings to each pair's score and its standard error. Return them and their standard errors.

    Each pair gets one imaginary draw, so that a clean sweep has a finite rating. The errors are propagated
    from those of the scores, which allow for draws and shared openings where the model's own would not.
    """
    design = np.array([np.eye(agents)[i] - np.eye(agents)[j] for i, j in estimates])
    scores, errors = np.transpose(list(estimates.values()))
    scores, strengths = (games * scores + 0.5) / (games + 1), np.zeros(agents)
    for _ in range(100):  # Newton's method
        expected = 1 / (1 + np.exp(-design @ strengths))
        response = np.linalg.pinv(design.T * (expected * (1 - expected)) @ design, rtol=1e-12) @ design.T
        strengths += (step := response @ (scores - expected)) / max(1, np.abs(step).max())
    return ELO * strengths, ELO * np.sqrt(response**2 @ errors**2)
