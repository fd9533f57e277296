"""Nested state in one safetensors file: arrays as tensors, and the rest as JSON in its metadata."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from plylens.errors import PlylensError
from plylens.files import write_atomically

TENSOR, ARRAY = "$tensor", "$array"


def write_checkpoint(path: Path, state: Mapping[str, Any]) -> None:
    tensors: dict[str, torch.Tensor] = {}

    def set_aside(value: np.ndarray | torch.Tensor) -> dict[str, str]:
        name = str(len(tensors))
        if isinstance(value, np.ndarray):
            tensors[name] = torch.from_numpy(np.ascontiguousarray(value))
            return {ARRAY: name}
        tensors[name] = value.cpu().clone(
            memory_format=torch.contiguous_format
        )  # safetensors refuses sharing
        return {TENSOR: name}

    text = json.dumps(state, default=set_aside)
    write_atomically(
        path, safetensors.torch.save(tensors, {"state": text, "crc32": _checksum(text, tensors)})
    )


def read_checkpoint(path: Path) -> dict[str, Any]:
    def fetch(entry: dict[str, Any]) -> Any:
        if entry.keys() == {ARRAY}:
            return tensors[entry[ARRAY]].numpy()
        return tensors[entry[TENSOR]] if entry.keys() == {TENSOR} else entry

    try:
        with safetensors.safe_open(path, framework="pt") as file:
            # Copies, because the file is mapped and will be replaced.
            tensors, metadata = (
                {name: each.clone() for name, each in file.get_tensors().items()},
                file.metadata() or {},
            )
        intact = metadata.get("crc32") == _checksum(metadata.get("state", ""), tensors)
    except safetensors.SafetensorError:
        intact = False
    if not intact:
        raise PlylensError(f"{path} is damaged. Start a new run from its agent with --init {path.parent}.")
    return json.loads(metadata["state"], object_hook=fetch)


def _checksum(text: str, tensors: Mapping[str, torch.Tensor]) -> str:
    crc = zlib.crc32(text.encode())
    for name in sorted(tensors):
        crc = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, crc)
    return str(crc)
