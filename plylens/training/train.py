"""`train`: iterate until the budget is spent, measuring and saving along the way."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from plylens.agents.loading import agent_folder
from plylens.agents.network_agent import NetworkAgent
from plylens.agents.networks.architectures import build_network, choose_architecture
from plylens.agents.networks.devices import CPU, memory_advice, moved
from plylens.agents.networks.storage import DESCRIPTION, load_network
from plylens.agents.networks.threads import torch_threads, usable_cores
from plylens.envs.game import Game
from plylens.envs.loading import GameLike, load_game
from plylens.errors import PlylensError
from plylens.files import user_path
from plylens.specs import parse_spec
from plylens.training.actor_critic import ActorCritic
from plylens.training.alphazero import AlphaZero
from plylens.training.clock import clock
from plylens.training.cluster.tasks import open_cluster
from plylens.training.evaluation.baselines import Gauge
from plylens.training.fitting import fit_sizes
from plylens.training.hardware import Hardware, survey
from plylens.training.recipe import SHAPE, Means, resolve
from plylens.training.runs.folder import RunFolder, first_means
from plylens.training.runs.metrics import Metrics
from plylens.training.settings import TrainSettings
from plylens.training.signals import deferred_signals
from plylens.training.trainer import Trainer

GAUGINGS = {True: 20, False: 8}  # over a run, with and without compiled rules
MAX_SAVING_SHARE = 0.02  # of the time, once checkpoints grow large
MAX_GAUGING_SHARE = 0.1  # of a budget in seconds
HOPELESS_GAMES = 1000  # between players, all cut off without a result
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
    settings = settings.updated({"threads": settings.threads or usable_cores()})
    resolve(settings, game)  # refuses a mistake before any hardware is started
    with open_cluster(settings.ray) as cluster, memory_advice(OUT_OF_MEMORY):
        hardware = cache(lambda: survey(game, settings, cluster, network, path))  # a finished run needs none
        means = first_means(path) or hardware().means(settings.seconds or 0.0)
        open_run = partial(_open_run, path, game, settings, network)
        if not (run := open_run(means)).finished or not (path / DESCRIPTION).exists():
            with _isolated(run.recipe.seed, hardware().device):
                _go_on(run, open_run, _first_network(run, network), hardware(), on_iteration)
    return NetworkAgent(game, load_network(path, game, network), name=str(out), folder=path)


def _open_run(
    path: Path, game: Game, settings: TrainSettings, network: nn.Module | None, means: Means
) -> RunFolder:
    return RunFolder(path, game, resolve(settings, game, means), means, network)


@contextmanager
def _isolated(seed: int, device: torch.device) -> Iterator[None]:
    """Give a run its own random state, gradients whatever the caller's mode, and one thread of torch's."""
    with (
        torch.random.fork_rng(devices=[0] if device.type == "cuda" else []),
        torch.inference_mode(False),
        torch.enable_grad(),
        torch_threads(1),
    ):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.manual_seed(seed)
        yield


def _go_on(
    run: RunFolder,
    open_run: Callable[[Means], RunFolder],
    network: nn.Module,
    hardware: Hardware,
    on_iteration: Watcher | None,
) -> None:
    game, recipe, began = run.game, run.recipe, clock()
    algorithm = AlphaZero if recipe.algo == "alphazero" else ActorCritic
    with moved(network, hardware.device):
        # A rehearsal compiles the kernels, and meets most errors before a file is written.
        small = replace(recipe, games=2 * recipe.workers, moves=2, simulations=2, batch_size=8, epochs=1)
        rehearsal = algorithm(game, copy.deepcopy(network), replace(small, promote=None), hardware)
        rehearsal.iterate(0, math.inf)
        # Preparing counts against a budget in seconds, unless it has compiled out of the clock's sight.
        if not recipe.seconds or hardware.device != CPU or hardware.cluster:
            began = clock()
        if not run.begun and not hardware.trees_on_gpu:
            with torch.random.fork_rng(devices=[]):
                fitted = fit_sizes(rehearsal, recipe, run.means.cluster_cores)
            run = open_run(replace(run.means, fitted=fitted))
        del rehearsal
        trainer = algorithm(game, network, run.recipe, hardware)
        with deferred_signals() as signals, run.claimed():
            run.resume(trainer)
            with closing(Metrics(run.path, run.iterations, tensorboard=recipe.tensorboard)) as metrics:
                _iterate(trainer, run, began - run.seconds, metrics, signals, on_iteration)


def _first_network(run: RunFolder, own: nn.Module | None) -> nn.Module:
    game, recipe = run.game, run.recipe
    if recipe.init:  # a run that has begun needs only the shape of the network, and has that itself
        saved = run.begun and (run.path / DESCRIPTION).exists()
        folder = run.path if saved else agent_folder(game, parse_spec(recipe.init)[0])
        return load_network(folder, game, own, any_rules=True)
    if own is not None:
        return own
    seconds = run.means.seconds if recipe.algo == "alphazero" and game.compiled else 0
    architecture = choose_architecture(
        game, recipe.architecture, recipe.width, recipe.blocks, seconds, gpu=bool(run.means.gpu_bytes)
    )
    return build_network(game, architecture, recipe.seed)


def _iterate(
    trainer: Trainer,
    run: RunFolder,
    began: float,
    metrics: Metrics,
    signals: list[int],
    on_iteration: Watcher | None,
) -> None:
    game, recipe, seconds = run.game, run.recipe, run.seconds
    done, resumed = recipe.share_done(trainer.iterations, seconds), clock()
    next_save, gaugings, shown, stop = -math.inf, GAUGINGS[game.compiled], dict[str, float](), False
    gauge = Gauge(game, recipe.leeway)
    layout = "training {percentage:3.0f}%|{bar:16}| {elapsed}<{remaining}{postfix}"
    with tqdm(total=1.0, initial=done, bar_format=layout, disable=None) as bar:
        while True:
            stop = stop or done == 1 or bool(signals)
            if trainer.iterations and (stop or clock() >= next_save):
                saving_began = clock()
                run.save(trainer, seconds, trained=_can_learn(trainer))
                metrics.draw(f"{game}, {recipe.algo}")
                pause = (clock() - saving_began) / MAX_SAVING_SHARE if recipe.save_seconds else 0
                next_save = clock() + max(recipe.save_seconds, pause)
            if stop:
                break

            figures = trainer.iterate(done, began + (recipe.seconds or math.inf))
            seconds, done_before = clock() - began, done
            done = recipe.share_done(trainer.iterations, seconds)
            figures = {"iteration": trainer.iterations, "seconds": round(seconds, 3)} | figures
            due = trainer.iterations == 1 or int(done * gaugings) > int(done_before * gaugings)
            affordable = not recipe.seconds or gauge.seconds <= MAX_GAUGING_SHARE * (clock() - resumed)
            if done == 1 or (due and affordable):
                figures |= gauge(trainer.agent)
            metrics.add(figures)
            bar.set_postfix_str(_status(shown := shown | figures), refresh=False)
            bar.update(done - bar.n)
            answer = on_iteration and on_iteration(
                Progress(trainer.iterations, seconds, figures, trainer.agent)
            )
            stop = answer is True or answer is np.True_  # a watcher that logs may return any number
            stop |= game.players > 1 and figures["games"] >= HOPELESS_GAMES and not _can_learn(trainer)
    if not signals and not _can_learn(trainer):
        raise PlylensError(
            f"No game of {game} ended or paid anything within max_moves={game.rules.max_moves}, so there is "
            "nothing to learn, and no agent. Set s.over in step, or raise max_moves."
        )


def _can_learn(trainer: Trainer) -> bool:
    """Whether the game has shown any result, or may, or the network was trained before."""
    game = trainer.game
    ends = game.playthroughs.ends
    random_results = ends["over"].any() or ends["returns"].any() or not game.finished(ends).all()
    return bool(trainer.has_results or random_results or trainer.recipe.init)


def _status(figures: dict[str, float]) -> str:
    layouts = {"games": "{:,} games", "value_loss": "value loss {:.2f}", "mean_return": "mean return {:.4g}"}
    for name in ("random", "hard", "greedy", "best"):
        by_return = f"return_against_{name}" in figures
        key, layout = (f"return_against_{name}", "{:+.3g}") if by_return else (f"against_{name}", "{:.0%}")
        layouts[key] = f"{layout} against {name}"
    return ", ".join(layout.format(figures[name]) for name, layout in layouts.items() if name in figures)
