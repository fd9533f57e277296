"""Plot error against training time.

python benchmarks/connect_four.py FOLDER --seconds 3600 --curve > hour.jsonl
python benchmarks/learning_curve.py hour.jsonl --out curve.png
"""

import json
from pathlib import Path

import cyclopts
from matplotlib.figure import Figure

ALPHAZERO_JL = {"middle_medium": 2.8, "begin_medium": 2.1, "begin_hard": 7.5}  # after 15 to 30 GPU hours


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def main(run: Path, /, *, out: Path):
    points = sorted((line for line in read(run) if "seconds" in line), key=lambda line: line["seconds"])
    figure = Figure(figsize=(9.6, 3.3), layout="constrained")
    panels = figure.subplots(1, 3)
    for axes, (name, peer) in zip(panels, ALPHAZERO_JL.items(), strict=True):
        minutes, errors = [line["seconds"] / 60 for line in points], [line[name] for line in points]
        axes.plot(minutes, errors, "o-", markersize=4, label="plylens")
        axes.axhline(peer, color="grey", linestyle="--", label="AlphaZero.jl, 15 to 30 GPU hours")
        axes.set(title=name, xscale="log", xlabel="minutes on two cores", ylim=(0, None))
        axes.set_xticks([0.25, 1, 3, 10, 60], ["0.25", "1", "3", "10", "60"])
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("errors at 600 simulations, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    cyclopts.run(main)
