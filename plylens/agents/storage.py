"""Saved agents: a folder with `agent.json` and `agent.safetensors`. Opening one runs no code."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from plylens.agents.networks import Architecture, PolicyValueNetwork, SlotNetwork, new_network
from plylens.envs.game import Game
from plylens.errors import PlylensError, check_format
from plylens.files import read_typed_text, user_path, write_atomically
from plylens.specs import format_spec

FORMAT = 1
DESCRIPTION, WEIGHTS = "agent.json", "agent.safetensors"
SNAPSHOTS = "snapshots"  # in a run's folder: one agent for each of a few iterations


def save_network(folder: str | Path, game: Game, network: nn.Module) -> None:
    """Save a network as an agent, in place of any that the folder holds."""
    folder = user_path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {
        name: tensor.cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in network.state_dict().items()
    }
    write_atomically(folder / WEIGHTS, safetensors.torch.save(tensors, {"sha256": checksum(tensors)}))
    description = {"format": FORMAT, "game": game.identity, "network": describe_network(network)}
    write_atomically(folder / DESCRIPTION, json.dumps(description, indent=2).encode() + b"\n")


def snapshots_in(folder: Path) -> dict[int, Path]:
    """By iteration."""
    found = [path.parent for path in folder.glob(f"{SNAPSHOTS}/*/{DESCRIPTION}")]
    return dict(sorted((int(each.name), each) for each in found if each.name.isdecimal()))


def describe_network(network: nn.Module) -> dict[str, Any]:
    if type(network) is PolicyValueNetwork or type(network) is SlotNetwork:
        return asdict(network.architecture)
    return {"kind": "custom", "class": type(network).__qualname__}


def load_network(folder: str | Path, game: Game, network: nn.Module | None = None) -> nn.Module:
    """Open a saved agent's network. A user's own module must be passed in, and gets the saved weights."""
    folder = user_path(folder)
    saved = _read_description(folder, game)
    if network is None and isinstance(saved, str):
        raise PlylensError(
            f"{folder} holds weights for your own module {saved}. "
            f"Open it from Python: load_agent(game, folder, network={saved}(...))."
        )
    weights = _read_weights(folder / WEIGHTS)
    misfit = PlylensError(f"The weights in {folder / WEIGHTS} do not fit the network.")
    if network is None:
        assert isinstance(saved, Architecture)
        # Each block has a square matrix, so a wrong description is caught before it takes gigabytes.
        if saved.blocks * saved.width**2 > sum(each.numel() for each in weights.values()):
            raise misfit
        with torch.random.fork_rng(devices=[]):  # its first weights are random, and about to be replaced
            network = new_network(game, saved)
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise misfit from error
    return network


def _read_description(folder: Path, game: Game) -> Architecture | str:
    """Check that the agent belongs to `game`. Return its architecture, or the name of its own module."""
    path = folder / DESCRIPTION
    if not path.is_file():
        raise PlylensError(f"{folder} holds no agent: it has no {DESCRIPTION}. Name a run's folder.")
    text = read_typed_text(path)
    try:
        description = json.loads(text)
        version = description["format"]
        if version == FORMAT:
            trained_for = {key: description["game"][key] for key in game.identity}
            spec, network = format_spec(trained_for["name"], trained_for["options"]), description["network"]
            saved = str(network["class"]) if network["kind"] == "custom" else Architecture(**network)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise PlylensError(f"{path} is damaged ({error!r}). Restore it, or train again.") from error
    check_format(path, version, FORMAT)
    if changed := [key for key, value in game.identity.items() if trained_for[key] != value]:
        key = changed[0]
        detail = "" if key in ("name", "options") else f" with {key} {trained_for[key]}"
        current = "" if key in ("name", "options") else f" with {key} {game.identity[key]}"
        raise PlylensError(f"The agent in {folder} was trained for {spec}{detail}, not {game}{current}.")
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
