"""An explanation as a picture: the board, with each piece's cell coloured by its relevance."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from plylens.envs.picture import INK, centre, draw_board
from plylens.envs.rules import Board
from plylens.errors import PlylensError

if TYPE_CHECKING:
    from plylens.explain.moves.explanation import Explanation

# One hue from light to dark reads the same with any colour vision. The darkest end would hide the pieces.
HEAT = ListedColormap(colormaps["Oranges"](range(170)))


def heat_map(explanation: "Explanation") -> Figure:
    """Draw the board, or a bar chart where the pieces are not cells."""
    figure = Figure(figsize=(6, 5.4), layout="constrained")
    axes, board = figure.subplots(), explanation.game.rules.board
    whole_percents = MaxNLocator(6, steps=[1, 2, 5, 10])
    scale = ScalarMappable(Normalize(0, max(explanation.relevance.values(), default=0) or 1), HEAT)
    if board and explanation.relevance.keys() <= set(board.names):
        _draw_cells(axes, explanation, board, scale)
        figure.colorbar(
            scale,
            ax=axes,
            shrink=0.7,
            ticks=whole_percents,
            format=PercentFormatter(1, decimals=0),
            label="relevance",
        )
    else:
        axes.barh(range(len(explanation.relevance)), list(explanation.relevance.values()), color=HEAT(1.0))
        axes.set_yticks(range(len(explanation.relevance)), explanation.relevance, parse_math=False)
        axes.invert_yaxis()
        axes.xaxis.set_major_locator(whole_percents)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.suptitle(f"Why {explanation.move}?\n{explanation.summary}", parse_math=False, color=INK)
    return figure


def save_heat_map(explanation: "Explanation", path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg"):
        raise PlylensError(f"Cannot tell the picture format of {path}. End its name in .png or .svg.")
    figure = heat_map(explanation)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)


def _draw_cells(axes: Axes, explanation: "Explanation", board: Board, scale: ScalarMappable) -> None:
    game, position, relevance = explanation.game, explanation.position, explanation.relevance
    owners = game.owners(position)[0]
    fills = {name: scale.to_rgba(np.array(share)) for name, share in relevance.items()}
    draw_board(axes, board, owners, fills, {name: f"{share:.0%}" for name, share in relevance.items()})

    move = game.notation.move(explanation.move)
    if game.predictable and game.legal(position)[0, move]:
        placed = (owners < 0) & (game.owners(game.step(position, [move]))[0] >= 0)
        for row, column in zip(*placed.nonzero(), strict=True):
            axes.plot(*centre(board, row, column), "*", color=INK, markersize=120 / max(board.shape))
