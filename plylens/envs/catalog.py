"""The built-in games, known without importing any of them."""

from typing import NamedTuple


class Listing(NamedTuple):
    title: str  # its name in Gymnasium's registry
    summary: str


BUILT_IN = {
    "tictactoe": Listing("TicTacToe", "Three in a row. Moves are cells, with a1 at the top left."),
    "connect_four": Listing("ConnectFour", "Four in a row. Moves are the columns 1 to 7."),
    "othello": Listing("Othello", "Outflank discs to turn them. The size is 4, 6 or 8."),
    "pig": Listing("Pig", "A dice race for 2 to 8 players. Moves are roll and hold."),
    "kuhn_poker": Listing("KuhnPoker", "Poker with three cards. Moves are pass and bet."),
}
"""By the name of each game's module in `plylens.envs.games`."""
