"""Saved agents: a folder with `agent.json` and `agent.safetensors`. Opening one runs no code."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from plylens.agents.networks.architectures import Architecture, PolicyValueNetwork, SlotNetwork, new_network
from plylens.envs.game import Game
from plylens.envs.identity import SHAPES, mismatch
from plylens.errors import PlylensError, check_format
from plylens.files import FileType, check_folder, read_typed_text, user_path, write_atomically

FORMAT = 1
DESCRIPTION, WEIGHTS = "agent.json", "agent.safetensors"
RECORD, SNAPSHOTS = "run.json", "snapshots"  # in a run's folder. The second has agents of a few iterations
AGENT_FILES = {
    DESCRIPTION: FileType("an agent", rb'\W*\{\s*"format": \d+,\s*"game": \{'),
    WEIGHTS: FileType("a file of weights", rb'.{8}\{"__metadata__":\{[^}]*"sha256":'),
}


def save_network(folder: str | Path, game: Game, network: nn.Module) -> None:
    """Save a network as an agent, in place of any that the folder holds."""
    check_folder(folder, AGENT_FILES)
    write_agent(user_path(folder), game, network)


def write_agent(folder: Path, game: Game, network: nn.Module) -> None:
    """The same in a run's folder, where even damaged files are ours to replace."""
    folder.resolve().mkdir(parents=True, exist_ok=True)
    tensors = {
        name: tensor.cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in network.state_dict().items()
    }
    write_atomically(folder / WEIGHTS, safetensors.torch.save(tensors, {"sha256": checksum(tensors)}))
    description = {
        "format": FORMAT,
        "game": game.identity,
        "network": describe_network(network),
        "behaviour": game.behaviour,
    }
    write_atomically(folder / DESCRIPTION, json.dumps(description, indent=2).encode() + b"\n")


def snapshots_in(folder: Path) -> dict[int, Path]:
    """By iteration."""
    found = [path.parent for path in folder.glob(f"{SNAPSHOTS}/*/{DESCRIPTION}")]
    return dict(sorted((int(each.name), each) for each in found if each.name.isdecimal()))


def describe_network(network: nn.Module) -> dict[str, Any]:
    if type(network) is PolicyValueNetwork or type(network) is SlotNetwork:
        return {key: value for key, value in asdict(network.architecture).items() if value != {}}
    return {"kind": "custom", "class": type(network).__qualname__}


def load_network(
    folder: str | Path, game: Game, network: nn.Module | None = None, *, any_rules: bool = False
) -> nn.Module:
    """Open a saved agent's network. A user's own module must be passed in, and gets the saved weights.

    With `any_rules`, it may be from another game that has the same shapes.
    """
    folder = user_path(folder)
    saved = _read_description(folder, game, any_rules)
    if network is None and isinstance(saved, str):
        raise PlylensError(
            f"{folder} holds weights for your own module {saved}. "
            f"Name it as {folder}:network=FILE.py, where that file's network(game) returns the module, "
            f"or use load_agent(game, folder, network={saved}(...))."
        )
    weights = _read_weights(folder / WEIGHTS)
    misfit = PlylensError(f"The weights in {folder / WEIGHTS} do not fit the network.")
    if network is None:
        assert isinstance(saved, Architecture)
        # Each block has a square matrix, so a wrong description is caught before it takes gigabytes.
        if (saved.blocks * saved.width + sum(map(math.prod, saved.heads.values()))) * saved.width > sum(
            each.numel() for each in weights.values()
        ):
            raise misfit
        with torch.random.fork_rng(devices=[]):  # its first weights are random, and about to be replaced
            network = new_network(game, saved)
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise misfit from error
    return network


def _read_description(folder: Path, game: Game, any_rules: bool) -> Architecture | str:
    """Check that the agent belongs to `game`. Return its architecture, or the name of its own module."""
    path = folder / DESCRIPTION
    if not path.is_file() and (folder / RECORD).is_file():
        raise PlylensError(f"The run in {folder} has not trained an agent yet. Let `plylens train` go on.")
    if not path.is_file():
        raise PlylensError(f"{folder} holds no agent: it has no {DESCRIPTION}. Name a run's folder.")
    text, _ = read_typed_text(path), any_rules or game.behaviour  # a fault in the rules is none of the file's
    try:
        description = json.loads(text)
        version = description["format"]
        if version == FORMAT:
            network = description["network"]
            saved = str(network["class"]) if network["kind"] == "custom" else Architecture(**network)
            fits = all(description["game"][key] == game.identity[key] for key in SHAPES)
            behaviour = description.get("behaviour")
            other = None if any_rules and fits else mismatch(description["game"], behaviour, game)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise PlylensError(f"{path} is damaged ({error!r}). Restore it, or train again.") from error
    check_format(path, version, FORMAT)
    if other:
        advice = f"\nTo go on from its network, train with --init {folder}." if fits else ""
        raise PlylensError(f"The agent in {folder} was trained for {other}.{advice}")
    return saved


def _read_weights(path: Path) -> dict[str, torch.Tensor]:
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            if "sha256" not in (metadata := file.metadata() or {}):
                raise PlylensError(f"{path} was not saved by plylens. Save a network with save_network.")
            tensors = file.get_tensors()
    except (safetensors.SafetensorError, OSError) as error:
        raise PlylensError(f"{path} is damaged or missing ({error}). Restore it, or train again.") from error
    if metadata["sha256"] != checksum(tensors):
        raise PlylensError(f"{path} is damaged (its checksum does not match). Restore it, or train again.")
    return tensors


def checksum(tensors: Mapping[str, torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].cpu().reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
