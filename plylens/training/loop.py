"""`train`: iterate until the budget is spent, measuring and saving along the way."""

import copy
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from plylens.agents.devices import memory_advice, moved
from plylens.agents.loading import agent_folder
from plylens.agents.networks import build_network, choose_architecture
from plylens.agents.neural import NetworkAgent
from plylens.agents.storage import load_network
from plylens.envs.loading import GameLike, load_game
from plylens.errors import PlylensError
from plylens.files import user_path
from plylens.specs import parse_spec
from plylens.training.actor_critic import ActorCritic
from plylens.training.alphazero import AlphaZero
from plylens.training.cluster import open_cluster
from plylens.training.gauge import gauge
from plylens.training.hardware import Hardware, survey
from plylens.training.recipe import SHAPE, resolve
from plylens.training.runs.folder import RunFolder, first_means
from plylens.training.runs.metrics import Metrics
from plylens.training.settings import TrainSettings
from plylens.training.trainer import Trainer

GAUGINGS = {True: 20, False: 8}  # over a run, with and without compiled rules
MAX_SAVING_SHARE = 0.02  # of the time, once checkpoints grow large
OUT_OF_MEMORY = (
    "The last checkpoint is kept. Free some memory and run the same command again, or add --device cpu. "
    "A new run needs less with fewer --games and a smaller --batch-size."
)


@dataclass(frozen=True)
class Progress:
    """What `on_iteration` is told."""

    iteration: int
    seconds: float
    metrics: dict[str, float]
    """The iteration's line of metrics.jsonl. Only some lines have the strength against baselines."""
    network: nn.Module
    """The network as it is now. Look at it, or copy it, but leave it unchanged."""


Watcher: TypeAlias = Callable[[Progress], object]


def train(
    game: GameLike,
    out: str | Path,
    settings: TrainSettings | None = None,
    *,
    network: nn.Module | None = None,
    on_iteration: Watcher | None = None,
    **changes: Any,
) -> NetworkAgent:
    """Train an agent in the folder `out`, and return it.

    Keywords change single settings, as in `seconds=60`. `network` is a module of the user's own, which is
    trained in place. If `on_iteration` returns True, the run is saved and stops. The same call again goes on
    with an unfinished run, and only opens a finished one.
    """
    game, path = load_game(game), user_path(out)
    settings = (settings or TrainSettings()).updated(changes)
    if not isinstance(network, nn.Module | None):
        raise PlylensError(f"network must be an instance of a torch module, not {network!r}.")
    if network is not None and settings.given().keys() & SHAPE:
        raise PlylensError("Your own network has its own shape. Leave out architecture, width and blocks.")
    resolve(settings, game)  # refuses a mistake before any hardware is started
    with open_cluster(settings.ray) as cluster, memory_advice(OUT_OF_MEMORY):
        hardware = cache(lambda: survey(game, settings, cluster, network, path))  # a finished run needs none
        means = first_means(path) or hardware().means(settings.seconds or 0.0)
        run = RunFolder(path, game, resolve(settings, game, means), means, network)
        if not run.finished:
            with torch.random.fork_rng(devices=[0] if hardware().device.type == "cuda" else []):
                torch.default_generator.manual_seed(run.recipe.seed)
                if hardware().device.type == "cuda":
                    torch.cuda.manual_seed(run.recipe.seed)
                _go_on(run, _first_network(run, network), hardware(), on_iteration)
    return NetworkAgent(game, load_network(path, game, network), name=str(out), folder=path)


def _go_on(run: RunFolder, network: nn.Module, hardware: Hardware, on_iteration: Watcher | None) -> None:
    game, recipe = run.game, run.recipe
    algorithm = AlphaZero if recipe.algo == "alphazero" else ActorCritic
    with moved(network, hardware.device):
        # A rehearsal compiles the kernels off the clock, and meets most errors before a file is written.
        small = replace(recipe, games=2 * recipe.workers, moves=2, simulations=2, batch_size=2, epochs=1)
        algorithm(game, copy.deepcopy(network), replace(small, promote=None), hardware).iterate(0, math.inf)
        trainer = algorithm(game, network, recipe, hardware)
        with run.claimed():
            run.resume(trainer)
            with closing(Metrics(run.path, run.iterations, tensorboard=recipe.tensorboard)) as metrics:
                _iterate(trainer, run, metrics, on_iteration)


def _first_network(run: RunFolder, own: nn.Module | None) -> nn.Module:
    game, recipe = run.game, run.recipe
    if recipe.init:  # a run that has begun needs only the shape of the network, and has that itself
        return load_network(
            run.path if run.begun else agent_folder(game, parse_spec(recipe.init)[0]), game, own
        )
    if own is not None:
        return own
    seconds = run.means.seconds if recipe.algo == "alphazero" and game.compiled else 0
    architecture = choose_architecture(
        game, recipe.architecture, recipe.width, recipe.blocks, seconds, gpu=bool(run.means.gpu_bytes)
    )
    return build_network(game, architecture, recipe.seed)


def _iterate(trainer: Trainer, run: RunFolder, metrics: Metrics, on_iteration: Watcher | None) -> None:
    game, recipe, seconds = run.game, run.recipe, run.seconds
    began, done, stop = time.monotonic() - seconds, recipe.share_done(trainer.iterations, seconds), False
    next_save, gaugings, shown = -math.inf, GAUGINGS[game.compiled], dict[str, float]()
    layout = "training {percentage:3.0f}%|{bar:16}| {elapsed}<{remaining}{postfix}"
    with (
        tqdm(total=1.0, initial=done, bar_format=layout, disable=None) as bar,
        _patient_interrupt() as interrupted,
    ):
        while True:
            stop = stop or done == 1 or interrupted.is_set()
            if stop or time.monotonic() >= next_save:
                saving_began = time.monotonic()
                if trainer.iterations:
                    metrics.draw(f"{game}, {recipe.algo}")
                run.save(trainer, seconds)
                pause = (time.monotonic() - saving_began) / MAX_SAVING_SHARE if recipe.save_seconds else 0
                next_save = time.monotonic() + max(recipe.save_seconds, pause)
            if stop:
                return

            figures = trainer.iterate(done, began + (recipe.seconds or math.inf))
            seconds, done_before = time.monotonic() - began, done
            done = recipe.share_done(trainer.iterations, seconds)
            figures = {"iteration": trainer.iterations, "seconds": round(seconds, 3)} | figures
            if trainer.iterations == 1 or int(done * gaugings) > int(done_before * gaugings):
                figures |= gauge(game, trainer.best)
            metrics.add(figures)
            bar.set_postfix_str(_status(shown := shown | figures), refresh=False)
            bar.update(done - bar.n)
            answer = on_iteration and on_iteration(
                Progress(trainer.iterations, seconds, figures, trainer.best)
            )
            stop = answer is True or answer is np.True_  # a watcher that logs may return any number


@contextmanager
def _patient_interrupt() -> Iterator[threading.Event]:
    """Hold back a first Ctrl-C until the block ends, so that it can stop between iterations and save."""
    pressed = threading.Event()
    in_charge = threading.current_thread() is threading.main_thread()
    if not in_charge or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield pressed
        return

    def note(number: int, frame: object) -> None:
        pressed.set()
        os.write(2, b"\nFinishing this iteration, then saving. Press Ctrl-C again to give it up.\n")
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed.is_set():
        raise KeyboardInterrupt


def _status(figures: dict[str, float]) -> str:
    layouts = {"games": "{:,} games", "value_loss": "value loss {:.2f}", "mean_return": "mean return {:.4g}"}
    layouts |= {
        f"against_{name}": f"{{:.0%}} against {name}" for name in ("random", "hard", "greedy", "best")
    }
    return ", ".join(layout.format(figures[name]) for name, layout in layouts.items() if name in figures)
