"""The run folder. The checkpoint is the truth, and the other files follow it."""

import json
import platform
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, is_dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
from torch import nn

from plylens.agents.networks.storage import (
    DESCRIPTION,
    RECORD,
    SNAPSHOTS,
    WEIGHTS,
    describe_network,
    write_agent,
)
from plylens.envs.game import Game
from plylens.envs.identity import SHAPES, mismatch
from plylens.errors import PlylensError, check_format
from plylens.files import DRAFTS, read_typed_text, user_path, write_atomically
from plylens.specs import parse_spec
from plylens.training.config import Config, Resources, resolve
from plylens.training.runs.checkpoint import read_checkpoint, write_checkpoint
from plylens.training.trainer import Trainer

FORMAT = 1
CHECKPOINT, LOCK = "checkpoint.safetensors", ".lock"
CHANGEABLE = {"seconds", "iterations", "save_seconds", "tensorboard", "device", "ray", "threads"}
PACKAGES = "plylens", "numba", "numpy", "torch"


class RunFolder:
    """A new folder, or that of a run with the same game and settings. Any other is refused."""

    def __init__(
        self, path: Path, game: Game, request: Config, resources: Resources, own_network: nn.Module | None
    ) -> None:
        self.path, self.game, self.resources, self.config = (
            path,
            game,
            resources,
            resolve(request, game, resources),
        )
        self._given, self._own_network = request, own_network
        wanted = {
            "game": game.identity | {"deal": [str(game.options[name]) for name in game.rules.deal_options]},
            "behaviour": game.behaviour,
            "network": own_network and describe_network(own_network),
            "settings": self.config.flat(),
            "opponent_checksums": _checksums(self.config),
        }
        self._request = _as_json(wanted)
        self.iterations, self.seconds = self._read_progress()

    def fitted(self, sizes: dict[str, Any]) -> "RunFolder":
        return RunFolder(
            self.path, self.game, self._given, replace(self.resources, fitted=sizes), self._own_network
        )

    @property
    def begun(self) -> bool:
        return (self.path / CHECKPOINT).exists()

    @property
    def finished(self) -> bool:
        return (
            self.config.share_done(self.iterations, self.seconds) == 1 and (self.path / DESCRIPTION).exists()
        )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the folder's only writer. The system releases the lock if the process dies."""
        self.path.resolve().mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / LOCK)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise PlylensError(
                f"Another process is training in {self.path}. Wait, or choose another folder."
            ) from None
        try:
            self.iterations, self.seconds = self._read_progress()
            for draft in self.path.rglob(DRAFTS):
                draft.unlink()
            yield
        finally:
            lock.release()

    def resume(self, trainer: Trainer) -> None:
        """Put the trainer in the state of the last checkpoint."""
        if self.begun:
            state = read_checkpoint(self.path / CHECKPOINT)
            trainer.restore(state["trainer"])
            self.iterations, self.seconds = trainer.iterations, state["seconds"]
        elif self.iterations:
            raise PlylensError(
                f"{self.path} has lost its {CHECKPOINT}. Start a new run with --init {self.path}."
            )
        else:  # there is nothing to lose, and an earlier try may have had other settings
            self._write_record()  # it marks the folder as a run, so it comes before any other file
            shutil.rmtree(self.path / SNAPSHOTS, ignore_errors=True)
            for name in (DESCRIPTION, WEIGHTS):
                (self.path / name).unlink(missing_ok=True)

    def save(self, trainer: Trainer, seconds: float, *, trained: bool) -> None:
        """The folder holds an agent only once there is a `trained` one."""
        write_checkpoint(self.path / CHECKPOINT, {"seconds": seconds, "trainer": trainer.state()})
        if trained:
            self._save_agents(trainer)
        self.iterations, self.seconds = trainer.iterations, seconds
        self._write_record()

    def _save_agents(self, trainer: Trainer) -> None:
        write_agent(self.path, self.game, trainer.agent)
        kept = {
            self.path / SNAPSHOTS / f"{when:06}": agent for when, agent in trainer.league.snapshots.items()
        }
        for folder, agent in kept.items():
            if not (folder / DESCRIPTION).exists():
                write_agent(folder, self.game, agent.network)
        for folder in set(self.path.glob(f"{SNAPSHOTS}/{'[0-9]' * 6}*")) - kept.keys():
            if folder.name.isdigit():
                shutil.rmtree(folder)

    def _write_record(self) -> None:
        versions = {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
        progress = {"iterations": self.iterations, "seconds": self.seconds}
        resources = asdict(self.resources)
        record = {"format": FORMAT, **self._request, "fitted": resources.pop("fitted"), "means": resources}
        record |= {"versions": versions, "progress": progress}
        write_atomically(self.path / RECORD, json.dumps(record, indent=2).encode() + b"\n")

    def _read_progress(self) -> tuple[int, float]:
        path = self.path / RECORD
        if not path.is_file():
            entries = self.path.iterdir() if self.path.is_dir() else [self.path] * self.path.exists()
            if any(entry.name != LOCK and not entry.match(DRAFTS) for entry in entries):
                raise PlylensError(f"{self.path} exists and is not a run. Choose a new or empty folder.")
            return 0, 0.0
        with _reading(path) as record:
            if _has_work(self.path, record) and (difference := self._difference(record)):
                raise PlylensError(f"{self.path} holds a run with {difference}. {self._advice(record)}")
            return int(record["progress"]["iterations"]), float(record["progress"]["seconds"])

    def _advice(self, record: dict[str, Any]) -> str:
        fits = all(record["game"][key] == self._request["game"][key] for key in SHAPES)
        fits &= (self.path / DESCRIPTION).exists()
        return f"Choose another folder{f', with --init {self.path} to go on from its agent' * fits}."

    def _difference(self, record: dict[str, Any]) -> str | None:
        if other := mismatch(record["game"], record.get("behaviour"), self.game):
            return f"another game, {other}"
        if record["game"]["deal"] != self._request["game"]["deal"]:
            return "another game, which is dealt differently"
        if record["network"] != self._request["network"]:
            return "another network"
        saved, wanted = record["settings"], self._request["settings"]
        if saved["algo"] == wanted["algo"] and (
            newer := wanted.keys() - saved.keys()
        ):  # it had their defaults
            saved = (
                _as_json(
                    resolve(self._given.changed(**dict.fromkeys(newer)), self.game, self.resources).flat()
                )
                | saved
            )
        for name in wanted:
            if name not in CHANGEABLE and saved[name] != wanted[name]:
                return f"{name} {saved[name]}, not {wanted[name]}"
        budget = "iterations" if saved["seconds"] is None else "seconds"
        if (wanted[budget] or 0) < saved[budget]:
            return f"a budget of {saved[budget]:g} {budget}, which can only be raised"
        for name, checksum in self._request["opponent_checksums"].items():
            if record["opponent_checksums"].get(name) != checksum:
                return f"other weights for its opponent {name}"
        return None


def first_resources(folder: Path) -> Resources | None:
    """What the run in this folder had when it began, if it has begun."""
    if not (folder / RECORD).is_file():
        return None
    with _reading(folder / RECORD) as record:
        resources = Resources(**record["means"], fitted=record.get("fitted", {}))
        return resources if _has_work(folder, record) else None


def _has_work(folder: Path, record: dict[str, Any]) -> bool:
    """Until it has, a run is bound to neither its settings nor its resources."""
    return bool(record["progress"]["iterations"]) or (folder / CHECKPOINT).exists()


@contextmanager
def _reading(path: Path) -> Iterator[dict[str, Any]]:
    try:
        record = json.loads(read_typed_text(path))
        check_format(path, record["format"], FORMAT)
        yield record
    except PlylensError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise PlylensError(f"{path} is damaged ({error!r}). Choose another folder.") from error


def _checksums(config: Config) -> dict[str, int]:
    """A saved opponent is known by its weights, since its folder may be trained on or replaced."""
    files = {name: user_path(parse_spec(name)[0]) / WEIGHTS for name in config.opponents}
    return {name: zlib.crc32(path.read_bytes()) for name, path in files.items() if path.is_file()}


def _as_json(contents: dict[str, Any]) -> dict[str, Any]:
    """As JSON would give it back. A value is recorded by its class and fields, and a function by its name."""

    def describe(value: Any) -> Any:
        if is_dataclass(value) and not isinstance(value, type):
            return {"class": type(value).__name__} | {
                each.name: getattr(value, each.name) for each in fields(value)
            }
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        return (
            value.tolist() if hasattr(value, "tolist") else getattr(value, "__name__", type(value).__name__)
        )

    return json.loads(json.dumps(contents, default=describe))
