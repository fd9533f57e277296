"""`train`: iterate until the budget is spent, saving along the way."""

import math
import time
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from plylens.agents.networks import build_network, choose_architecture
from plylens.agents.neural import NetworkAgent
from plylens.envs.game import Game
from plylens.envs.loading import GameLike, load_game
from plylens.errors import unknown
from plylens.training.alphazero import AlphaZero, Iteration
from plylens.training.arena import match
from plylens.training.run import Run
from plylens.training.settings import TrainSettings

SAVE_SECONDS = 10
GAUGE_GAMES = 100


def train(
    game: GameLike,
    out: str | Path,
    settings: TrainSettings | None = None,
    *,
    network: nn.Module | None = None,
    **changes: Any,
) -> NetworkAgent:
    """Train an agent by self-play, and save it in the folder `out`.

    Keywords change single settings, as in `seconds=60`. `network` is a module of the user's own, which is
    trained in place. The same call again goes on with an unfinished run, and only opens a finished one.
    """
    known = [field.name for field in fields(TrainSettings)]
    for name in changes.keys() - known:
        raise unknown("setting", name, known)
    game, settings = load_game(game), replace(settings or TrainSettings(), **changes)
    game.check_lookahead()
    if network is None:
        architecture = choose_architecture(game, settings.architecture, settings.width, settings.blocks)
        network = build_network(game, architecture, settings.seed)
    run = Run(Path(out).expanduser(), game, settings, network)
    if settings.share_done(run.iterations, run.seconds) < 1:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)  # for dropout in a user's module
            rng = np.random.default_rng([settings.seed, run.iterations])
            network = _iterate(AlphaZero(game, network, settings, rng), run, settings)
    return NetworkAgent(game, network, name=str(out))


def _iterate(trainer: AlphaZero, run: Run, settings: TrainSettings) -> nn.Module:
    began, saved_at, games = time.monotonic() - run.seconds, run.seconds, 0
    done = settings.share_done(run.iterations, run.seconds)
    layout = "training {percentage:3.0f}%|{bar:16}| {elapsed}<{remaining}{postfix}"
    with tqdm(total=1.0, initial=done, bar_format=layout, disable=None) as bar:
        while done < 1:
            try:
                iteration = trainer.iterate(done, began + (settings.seconds or math.inf))
            except KeyboardInterrupt:
                run.save(trainer.best)
                raise
            run.iterations, run.seconds = run.iterations + 1, time.monotonic() - began
            done, games = settings.share_done(run.iterations, run.seconds), games + iteration.games
            if done == 1 or run.iterations == 1 or run.seconds - saved_at > SAVE_SECONDS:
                run.save(trainer.best)
                saved_at = run.seconds
            if not bar.disable:
                bar.set_postfix_str(_status(trainer.game, trainer.best, games, iteration), refresh=False)
                bar.update(done - bar.n)
    return trainer.best


def _status(game: Game, network: nn.Module, games: int, iteration: Iteration) -> str:
    status = (
        f"{games:,} games, policy loss {iteration.policy_loss:.2f}, value loss {iteration.value_loss:.2f}"
    )
    if iteration.challenge is not None:
        return f"{status}, {iteration.challenge:.0%} against the best"
    if not game.compiled:  # the match would take longer than the iteration
        return status
    score = match(game, NetworkAgent(game, network, simulations=0), "hard", games=GAUGE_GAMES).score
    return f"{status}, {score:.0%} against hard"
