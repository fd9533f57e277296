"""Fitting the default sizes to a game or a network that they would not suit."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from timeit import timeit
from typing import Any

import numpy as np
import torch
from torch import nn

from plylens.agents.networks.architectures import predict
from plylens.envs.game import Game
from plylens.training.actors.actor import Practice
from plylens.training.actors.league import League
from plylens.training.actors.pools import NO_WAIT
from plylens.training.alphazero import DOUBLINGS
from plylens.training.clock import clock
from plylens.training.optimizers.gradients import activation_bytes
from plylens.training.recipe import Recipe
from plylens.training.replay import sample_bytes
from plylens.training.trainer import Trainer

PLAYING_BYTES, LEARNING_BYTES = 600 * 2**20, 300 * 2**20  # with torch and the replay buffer, under 2 GB
EDGE_BYTES = 56  # in a tree, which is copied as it grows
COPIES = 3  # of an iteration's samples, as they are gathered
MIN_BATCH, TRIAL_PLIES = 32, 4


def fit_sizes(rehearsal: Trainer, recipe: Recipe, cluster_cores: int) -> dict[str, Any]:
    """The settings that must shrink, for a run to keep to its memory and to its `seconds`."""
    fitted = fit_memory(rehearsal.game, recipe, rehearsal.best, max(1, cluster_cores // 2))
    if recipe.seconds and not cluster_cores:
        fitted = fit_time(rehearsal, fitted)
    return {name: value for name, value in vars(fitted).items() if value != getattr(recipe, name)}


def fit_memory(game: Game, recipe: Recipe, network: nn.Module, machines: int) -> Recipe:
    """Halve `games` and `batch_size` until they fit, and let them grow only if there is room."""
    tree = EDGE_BYTES * game.moves * (recipe.simulations + 1) * (recipe.algo == "alphazero")
    samples = COPIES * recipe.moves * (sample_bytes(game) + 2 * game.dtype.itemsize)
    row = activation_bytes(game, network) + COPIES * sample_bytes(game)
    games = _halved(recipe.games, machines * PLAYING_BYTES / (tree + samples))
    if recipe.algo == "a2c":  # its batch is all of its samples
        games = _halved(games, LEARNING_BYTES / (row * recipe.moves))
    batch_size = _halved(recipe.batch_size, max(MIN_BATCH, LEARNING_BYTES / row))
    grown = 2 ** len(DOUBLINGS) * (games * samples / machines + batch_size * row) + games * tree / machines
    grows = recipe.grows and grown <= 2 * (PLAYING_BYTES + LEARNING_BYTES)
    return replace(recipe, games=games, batch_size=batch_size, grows=grows)


def fit_time(rehearsal: Trainer, recipe: Recipe) -> Recipe:
    """Halve them until a move in every game, and a batch's gradient, each take at most the leeway."""
    game, job, rng = rehearsal.game, rehearsal.job(1), np.random.default_rng(0)
    league, network = League(game, recipe), rehearsal.best
    league.remember(0, network)

    def play(games: int) -> None:
        practice = Practice(league, games, rng)
        practice.positions = game.wander(practice.positions, TRIAL_PLIES, rng)  # equal ones would share work
        job(practice, math.inf, NO_WAIT)

    def learn(rows: int) -> None:
        logits, values = predict(network, torch.zeros(rows, *game.rules.observation), game)
        (logits.sum() + values.sum()).backward()

    games = _affordable(recipe.games, recipe.leeway, play)
    batch_size = _affordable(recipe.batch_size, recipe.leeway, learn)
    if recipe.algo == "a2c":
        games = _halved(games, recipe.games if batch_size == recipe.batch_size else batch_size / recipe.moves)
    return replace(recipe, games=games, batch_size=max(batch_size, min(MIN_BATCH, recipe.batch_size)))


def _affordable(size: int, limit: float, work: Callable[[int], None]) -> int:
    """Time ever larger amounts of work, until one shows how much takes `limit` seconds."""
    trial = min(2, size)
    while True:
        seconds = timeit(partial(work, trial), timer=clock, number=1)
        if seconds > limit / 4:  # it may have been a first call, or a busy moment
            seconds = min(seconds, timeit(partial(work, trial), timer=clock, number=1))
        if (most := trial * limit / max(seconds, 1e-6)) >= size or seconds > limit / 4:
            return _halved(size, most)
        trial *= 4


def _halved(size: int, most: float) -> int:
    while size > max(1, most):
        size //= 2
    return size
