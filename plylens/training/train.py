"""`train`: from settings to a trained agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from plylens.agents.loading import agent_folder
from plylens.agents.network_agent import NetworkAgent
from plylens.agents.networks.architectures import build_network, choose_architecture, with_heads
from plylens.agents.networks.devices import CPU, memory_advice, moved
from plylens.agents.networks.storage import DESCRIPTION, load_network
from plylens.agents.networks.threads import torch_threads, usable_cores
from plylens.agents.user_files import network_from_file
from plylens.envs.game import Game
from plylens.envs.loading import GameLike, load_game
from plylens.errors import PlylensError
from plylens.files import user_path
from plylens.specs import parse_spec
from plylens.training.clock import clock
from plylens.training.cluster.tasks import open_cluster
from plylens.training.config import SHAPE, Config, Resources, TrainSettings, requested, resolve
from plylens.training.hardware.detection import Hardware, detect_hardware
from plylens.training.runs.folder import RunFolder, first_resources
from plylens.training.runs.loop import Callback, run_loop
from plylens.training.runs.sizes import Rehearsal
from plylens.training.trainer import new_trainer

OUT_OF_MEMORY = (
    "The last checkpoint is kept. Free some memory and run the same command again, or add --device cpu. "
    "A new run needs less with fewer --games and a smaller --batch-size."
)


def train(
    game: GameLike,
    out: str | Path,
    settings: TrainSettings | None = None,
    *,
    network: nn.Module | str | Path | None = None,
    on_iteration: Callback | None = None,
    **changes: Any,
) -> NetworkAgent:
    """Train an agent in the folder `out`, and return it.

    Keywords change single settings, as in `seconds=60` or `algo=PPO(clip=0.1)`. `network` is a module of the
    user's own, which is trained in place, or a file that makes one. If `on_iteration` returns True, the run
    is saved and stops. The same call again goes on with an unfinished run, and only opens a finished one.
    """
    began = clock()
    game, path, request = load_game(game), user_path(out), requested(settings, **changes)
    request = replace(request, threads=request.threads or usable_cores())
    config = resolve(request, game)  # refuses a mistake before any hardware is started
    if isinstance(network, (str, Path)):
        network = network_from_file(game, network, config.seed)
    if not isinstance(network, nn.Module | None):
        raise PlylensError(f"network must be an instance of a torch module, not {network!r}.")
    if network is not None and request.given().keys() & SHAPE:
        raise PlylensError("Your own network has its own shape. Leave out architecture, width and blocks.")

    first_network = partial(_first_network, game, config, path, network)
    with open_cluster(config.ray) as cluster, memory_advice(OUT_OF_MEMORY):
        hardware = cache(
            partial(detect_hardware, game, config, cluster, first_network)
        )  # a finished run needs none
        resources = first_resources(path) or hardware().resources(config.seconds or 0.0)
        run = RunFolder(path, game, request, resources, network)
        if not run.finished:
            # Preparing counts against a budget in seconds, unless it may compile out of the clock's sight.
            charged = config.seconds and hardware().device == CPU and not cluster
            with _isolated(config.seed, hardware().device):
                _go_on(run, first_network(resources), hardware(), began if charged else None, on_iteration)
    return NetworkAgent(game, load_network(path, game, network), name=str(out), folder=path)


def _go_on(
    run: RunFolder, network: nn.Module, hardware: Hardware, began: float | None, on_iteration: Callback | None
) -> None:
    with moved(network, hardware.device):
        with torch.random.fork_rng(devices=[]):
            rehearsal = Rehearsal(run.game, network, run.config, hardware)
            if not run.begun and not hardware.trees_on_gpu:
                run = run.fitted(rehearsal.fitted_sizes(run.resources.cluster_cores))
            del rehearsal
        run_loop(new_trainer(run.game, network, run.config, hardware), run, began, on_iteration)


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


def _first_network(
    game: Game, config: Config, path: Path, own: nn.Module | None, resources: Resources
) -> nn.Module:
    heads, saved = config.algo.outputs(game), first_resources(path)
    if config.init:  # a run that has begun needs only the shape of the network, and has that itself
        begun = saved and (path / DESCRIPTION).exists()
        folder = path if begun else agent_folder(game, parse_spec(config.init)[0])
        network = load_network(folder, game, own, any_rules=True)
        return network if own is not None else with_heads(game, network, heads, config.seed)
    if own is not None:
        return own
    resources = saved or resources
    seconds = resources.seconds if config.algo.search_policy and game.compiled else 0
    shape = config.architecture, config.width, config.blocks
    architecture = choose_architecture(game, *shape, seconds, gpu=bool(resources.gpu_bytes))
    return build_network(game, replace(architecture, heads=heads), config.seed)
