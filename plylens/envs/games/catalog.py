"""The built-in games, known without importing any of them."""

from typing import NamedTuple


class Listing(NamedTuple):
    title: str  # Gymnasium's registry has only its letters
    summary: str


BUILT_IN = {
    "tictactoe": Listing("Tic-Tac-Toe", "Three in a row. Moves are cells, with a1 at the top left."),
    "connect_four": Listing("Connect Four", "Four in a row. Moves are the columns 1 to 7."),
    "othello": Listing("Othello", "Outflank discs to turn them. The size is 4, 6 or 8."),
    "pig": Listing("Pig", "A dice race for 2 to 8 players. Moves are roll and hold."),
    "kuhn_poker": Listing("Kuhn Poker", "Poker with three cards. Moves are pass and bet."),
    "hearthstone": Listing("Hearthstone", "The card game, with its 133 Basic cards and random decks."),
}
"""By the name of each game's module in `plylens.envs.games`."""
