"""The built-in games, known without importing any of them."""

from typing import NamedTuple


class Listing(NamedTuple):
    title: str  # its name in Gymnasium's registry
    summary: str


BUILT_IN = {
    "tictactoe": Listing("TicTacToe", "Three in a row. Moves are cells, with a1 at the top left."),
    "connect_four": Listing("ConnectFour", "Four in a row. Moves are the columns 1 to 7."),
}
"""By the name of each game's module in `plylens.envs.games`."""
