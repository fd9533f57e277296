"""Training games set up by hand."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np

from plylens import Actor
from plylens.training.actors.actor import Horizon
from plylens.training.actors.league import League
from plylens.training.config import requested, resolve


def flat(game, value=0.0):
    """An evaluator with no preferences."""
    return lambda seen: (np.zeros((len(seen), game.moves)), np.full((len(seen), game.players), value))


def config_of(game, **settings):
    return resolve(requested(**settings), game)


def actor_of(game, games, **settings):
    return Actor(League(game, config_of(game, **settings)), games, np.random.default_rng(0))


def searched_samples(actor, moves, simulations=4, value=0.0):
    job = partial(replace(actor.config.algo, simulations=simulations).collect, flat(actor.game, value))
    return SimpleNamespace(**actor.play(job, Horizon(moves)).samples)
