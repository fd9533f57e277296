"""Matches between two agents, from every seat, with a confidence interval."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from plylens.agents.contract import Agent
from plylens.agents.matches.games import Outcomes, play_games
from plylens.agents.matches.stakes import rivals_return, stakes_vary
from plylens.envs.chance import streams
from plylens.envs.game import Game
from plylens.envs.positions import lead
from plylens.errors import check_count

DEFAULT_OPENING = 2  # plies
Z_95 = NormalDist().inv_cdf(0.975)
MAX_GAMES = 1_000_000


@dataclass(frozen=True)
class MatchResult:
    """From the first agent's side."""

    agents: tuple[str, str]
    wins: int
    draws: int
    losses: int
    score: float
    """From 0 to 1, with half a point for a draw. With several rivals, it is the mean against each."""
    interval: tuple[float, float]
    """A 95% confidence interval for the score."""
    standard_error: float
    stakes_vary: bool
    """Whether some wins are worth more than others. If so, go by the returns and not by the score."""
    mean_return: float
    return_interval: tuple[float, float]
    """A 95% confidence interval for the mean return."""
    return_errors: tuple[float, float]
    """The standard errors of `mean_return` and of `rival_return`."""
    rival_return: float
    """The second agent's mean return."""
    distinct_games: int
    openings: int
    """How many random plies began each game."""
    forfeits: tuple[int, int]
    """The games that each agent lost by an illegal move."""
    truncated: int
    """The games that reached the move limit. They count as draws."""


def score_match(
    game: Game,
    agents: tuple[Agent, Agent],
    games: int,
    openings: int | None,
    rng: np.random.Generator,
    play: Callable[..., Outcomes] = play_games,
) -> MatchResult:
    """Play rounds in which the first agent takes each seat once. `play` stands in for `play_games`."""
    check_count("games", games, 1, MAX_GAMES)
    openings = default_openings(game, agents) if openings is None else openings
    check_count("openings", openings, 0, game.rules.max_moves)

    rounds, seats = np.divmod(np.arange(games), game.players)
    dice = streams(rng, rounds[-1] + 1)
    starts = game.wander(game.start(len(dice), dice), openings, dice)[rounds]
    played = play(game, agents, seats, starts, dice[rounds], rng)
    offender, margin = played.offender, lead(played.positions, seats)
    truncated, returns = ~played.positions["over"], played.positions["returns"][np.arange(games), seats]
    rivals, ends = rivals_return(played.positions, seats), played.positions[offender < 0]
    if game.players == 1:
        rival = play(game, agents, seats + 1, starts, dice[rounds], rng)
        rivals, ends = rival.positions["returns"][:, 0], np.append(ends, rival.positions[rival.offender < 0])
        margin -= rivals
        offender = np.where(offender < 0, rival.offender, offender)
    else:
        margin[truncated] = 0
    results = points = np.where(offender < 0, (np.sign(margin) + 1) / 2, offender)
    if game.players > 2:  # a point is shared out among the other seats, so that equals score a half
        ahead = np.sign(returns[:, None] - played.positions["returns"]).sum(axis=1) / (game.players - 1)
        points = np.where((offender < 0) & ~truncated, (ahead + 1) / 2, results)

    interval, error = uncertainty(points, rounds)
    (return_interval, return_error), (_, rival_error) = (
        return_uncertainty(each, rounds, game.rules.max_return) for each in (returns, rivals)
    )
    views = game.observe(played.positions, seats).reshape(games, -1)
    return MatchResult(
        agents=(agents[0].name, agents[1].name),
        wins=int((results == 1).sum()),
        draws=int((results == 0.5).sum()),
        losses=int((results == 0).sum()),
        score=float(points.mean()),
        interval=interval,
        standard_error=error,
        stakes_vary=stakes_vary(game, ends),
        mean_return=float(returns.mean()),
        return_interval=return_interval,
        return_errors=(return_error, rival_error),
        rival_return=float(rivals.mean()),
        distinct_games=len(set(zip(seats, played.history, map(bytes, views), strict=True))),
        openings=openings,
        forfeits=(int((offender == 0).sum()), int((offender == 1).sum())),
        truncated=int(truncated.sum()),
    )


def default_openings(game: Game, agents: Sequence[Agent]) -> int:
    """Random moves can decide a game, so play them only if two agents would otherwise repeat one."""
    return DEFAULT_OPENING if game.deterministic and sum(agent.deterministic for agent in agents) > 1 else 0


def uncertainty(points: np.ndarray, rounds: np.ndarray) -> tuple[tuple[float, float], float]:
    """Return a 95% interval for the mean of `points`, and its standard error.

    Games in one round are not independent, so the round is the unit. As in Agresti and Coull's interval,
    imaginary rounds won and lost keep it honest when nearly all results are alike.
    """
    sizes = np.bincount(rounds)
    scores = np.append(np.bincount(rounds, points) / sizes, [0, 1])
    weights = np.append(sizes, [Z_95**2 / 2] * 2)
    centre = np.average(scores, weights=weights)
    squares = np.append(sizes**2, weights[-2:])
    widening = len(scores) / len(sizes)  # for a spread that is estimated from few rounds
    error = math.sqrt(widening * (squares * (scores - centre) ** 2).sum()) / float(weights.sum())
    low, high, score = float(centre) - Z_95 * error, float(centre) + Z_95 * error, float(points.mean())
    return (max(0.0, min(score, low)), min(1.0, max(score, high))), error


def return_uncertainty(
    returns: np.ndarray, rounds: np.ndarray, max_return: float
) -> tuple[tuple[float, float], float]:
    """The same for returns.

    The imaginary rounds lie as far beyond the extremes that were seen as those lie apart, but within bounds.
    """
    seen = float(returns.min()), float(returns.max())
    reach = seen[1] - seen[0] or 2 * max_return
    least, most = (
        min(seen[0], max(-max_return, seen[0] - reach)),
        max(seen[1], min(max_return, seen[1] + reach)),
    )
    (low, high), error = uncertainty((returns.astype(np.float64) - least) / (most - least), rounds)
    return (least + low * (most - least), least + high * (most - least)), error * (most - least)
