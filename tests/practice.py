"""Training games set up by hand."""

import numpy as np

from plylens import Gumbel, TrainSettings
from plylens.agents.search.driver import Search
from plylens.training.actors.actor import Practice
from plylens.training.actors.league import League
from plylens.training.recipe import resolve
from plylens.training.selfplay import self_play


def flat(game, value=0.0):
    """An evaluator with no preferences."""
    return lambda seen: (np.zeros((len(seen), game.moves)), np.full((len(seen), game.players), value))


def practice_of(game, games, **settings):
    return Practice(League(game, resolve(TrainSettings(**settings), game)), games, np.random.default_rng(0))


def searched_samples(practice, moves, simulations=4, value=0.0):
    game = practice.game
    return self_play(
        Search(game, flat(game, value), Gumbel(), simulations, len(practice.seats)), practice, moves
    )
