"""The kinds of network and of device, known without importing torch."""

from typing import Literal, TypeAlias

NetworkKind: TypeAlias = Literal["mlp", "resnet", "slots"]
Device: TypeAlias = Literal["cpu", "cuda", "mps"]
