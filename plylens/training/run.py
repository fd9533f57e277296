"""The run folder: what was asked for, how far it got, and the agent."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import nn

from plylens.agents.storage import describe_network, load_network, save_network
from plylens.envs.game import Game
from plylens.errors import PlylensError
from plylens.files import write_atomically
from plylens.training.settings import TrainSettings

FORMAT = 1
RECORD = "run.json"


class Run:
    """Opens a new or matching run folder, and refuses any other."""

    def __init__(self, folder: Path, game: Game, settings: TrainSettings, network: nn.Module) -> None:
        self.folder, self.game = folder, game
        self.iterations, self.seconds = 0, 0.0
        self._request = {"game": game.identity, "network": describe_network(network)} | asdict(settings)
        if (folder / RECORD).is_file():
            self._resume(network)
        elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise PlylensError(f"{folder} exists and is not a run. Choose a new or empty folder.")
        else:
            folder.mkdir(parents=True, exist_ok=True)
            self._write_record()

    def save(self, network: nn.Module) -> None:
        save_network(self.folder, self.game, network)
        self._write_record()

    def _write_record(self) -> None:
        record = {
            "format": FORMAT,
            "request": self._request,
            "iterations": self.iterations,
            "seconds": self.seconds,
        }
        write_atomically(self.folder / RECORD, json.dumps(record, indent=2).encode() + b"\n")

    def _resume(self, network: nn.Module) -> None:
        path = self.folder / RECORD
        try:
            record = json.loads(path.read_bytes())
            version, request = record["format"], dict(record["request"])
            self.iterations, self.seconds = int(record["iterations"]), float(record["seconds"])
        except (ValueError, LookupError, TypeError) as error:
            raise PlylensError(f"{path} is damaged ({error!r}). Choose another folder.") from error
        if version != FORMAT:
            raise PlylensError(
                f"{path} has format {version!r}, but this plylens reads {FORMAT}. Upgrade plylens."
            )
        self._check_same(request)
        if self.iterations:
            load_network(self.folder, self.game, network)

    def _check_same(self, saved: dict[str, Any]) -> None:
        for key, value in self._request.items():
            if saved.get(key) != value:
                difference = (
                    f"another {key}" if isinstance(value, dict) else f"{key} {saved.get(key)}, not {value}"
                )
                raise PlylensError(f"{self.folder} holds a run with {difference}. Choose another folder.")
