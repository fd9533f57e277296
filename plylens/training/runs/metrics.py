"""A run's metrics: one JSON line an iteration, a learning curve, and TensorBoard if asked."""

import io
import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

from plylens.errors import PlylensError, install_hint
from plylens.files import write_atomically

METRICS, CURVE, TENSORBOARD = "metrics.jsonl", "curve.png", "tensorboard"
MAX_LOSS_POINTS = 2000


class Metrics:
    def __init__(self, folder: Path, iterations: int, *, tensorboard: bool) -> None:
        """Keep the lines of the first `iterations`. Any later ones were lost with their iterations."""
        self._folder, self._path = folder, folder / METRICS
        from matplotlib.figure import Figure  # slow to import, which must not come after the budget is spent

        self._new_figure = Figure
        self.latest: dict[str, float] = {}
        self._board = _summary_writer(folder / TENSORBOARD, iterations) if tensorboard else None
        lines = self._path.read_bytes().splitlines(keepends=True) if self._path.exists() else []
        write_atomically(self._path, b"".join(line for line in lines if _iteration_of(line) <= iterations))

    def add(self, line: dict[str, float]) -> None:
        self.latest |= line
        with self._path.open("a") as file:
            file.write(json.dumps(line) + "\n")
        if self._board:
            for name in line.keys() - {"iteration"}:
                self._board.add_scalar(name, line[name], line["iteration"])

    def close(self) -> None:
        if self._board:
            self._board.close()

    def draw(self, title: str) -> None:
        """Plot strength and losses against training time."""
        lines = [json.loads(line) for line in self._path.read_text().splitlines()]
        figure = self._new_figure(figsize=(9, 3.6), layout="constrained")
        strength, losses = figure.subplots(1, 2)
        names = dict.fromkeys(name for line in lines for name in line)
        returns = [name for name in names if f"{name}_low" in names or name == "mean_return"]
        for name in returns or [name for name in names if name.startswith("against_")]:
            label = name.removeprefix("return_").replace("_", " ")
            (curve,) = strength.plot(*_series(lines, name), marker=".", label=label)
            (seconds, lows), (_, highs) = _series(lines, f"{name}_low"), _series(lines, f"{name}_high")
            strength.fill_between(seconds, lows, highs, color=curve.get_color(), alpha=0.2, linewidth=0)
        for name in names:
            if name.endswith("loss") or name == "entropy":
                thinned = lines[:: 1 + len(lines) // MAX_LOSS_POINTS]
                losses.plot(*_series(thinned, name), label=name.replace("_", " "))
        for axes, heading in ((strength, "Strength of the network alone"), (losses, "Learning")):
            axes.set(title=heading, xlabel="seconds of training", xlim=(0, None))
            axes.grid(alpha=0.3)
            if axes.lines:
                axes.legend()
        if returns:
            strength.set(ylabel="mean return, with 95% intervals")
        else:
            strength.set(ylabel="score", ylim=(0, 1.03))
        figure.suptitle(title, parse_math=False)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
        with suppress(PermissionError):  # Windows cannot replace a file that a viewer holds open
            write_atomically(self._folder / CURVE, picture.getvalue())


def status(latest: dict[str, float]) -> str:
    """The metrics that the progress bar shows."""
    layouts = {"games": "{:,} games", "value_loss": "value loss {:.2f}", "mean_return": "mean return {:.4g}"}
    for name in ("random", "hard", "greedy", "best"):
        by_return = f"return_against_{name}" in latest
        key, layout = (f"return_against_{name}", "{:+.3g}") if by_return else (f"against_{name}", "{:.0%}")
        layouts[key] = f"{layout} against {name}"
    return ", ".join(layout.format(latest[name]) for name, layout in layouts.items() if name in latest)


def _series(lines: list[dict[str, float]], name: str) -> tuple[list[float], list[float]]:
    having = [line for line in lines if name in line]
    return [line["seconds"] for line in having], [line[name] for line in having]


def _iteration_of(line: bytes) -> float:
    """A line that a crash has torn counts as later than all."""
    try:
        return float(json.loads(line)["iteration"]) if line.endswith(b"\n") else math.inf
    except (ValueError, LookupError, TypeError):
        return math.inf


def _summary_writer(folder: Path, iterations: int) -> Any:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise PlylensError(f"TensorBoard is not installed. {install_hint('tensorboard')}") from None
    return SummaryWriter(str(folder), purge_step=iterations + 1)
