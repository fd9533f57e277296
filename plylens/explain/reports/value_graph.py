"""A reviewed game's value, move by move."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plylens.envs.render.figure import GRID, INK

if TYPE_CHECKING:
    from plylens.explain.review import Review

MISTAKE = "#d55e00"


def value_graph(review: Review) -> Figure:
    figure = Figure(figsize=(8, 3), layout="constrained")
    axes = figure.subplots()
    for player in range(1 if review.zero_sum else len(review.players)):
        points = [(0, review.first_value)] * review.zero_sum
        for move in review.moves:
            if move.value is not None and (review.zero_sum or move.player == player):
                points.append((move.number, move.value if move.player == player else -move.value))
        axes.plot([x for x, _ in points], [y for _, y in points], marker=".", label=review.players[player])
        for move in review.mistakes:
            if (value := dict(points).get(move.number)) is not None:
                axes.plot(move.number, value, "v", color=MISTAKE, markersize=9)
                axes.annotate(
                    move.move,
                    (move.number, value),
                    (0, 9),
                    textcoords="offset points",
                    ha="center",
                    color=INK,
                    parse_math=False,
                )
    axes.axhline(0, color=GRID, linewidth=1, zorder=0)
    whose = f"value for {review.players[0]}" if review.zero_sum else "expected return"
    axes.set(xlabel="after move", ylabel=whose, ymargin=0.15)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    if not review.zero_sum:
        axes.legend()
    return figure
