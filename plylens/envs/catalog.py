"""The names of the built-in games, known without importing any of them."""

BUILT_IN = {
    "tictactoe": "TicTacToe",
    "connect_four": "ConnectFour",
}
"""Each game's module in `plylens.envs.games`, with its name in Gymnasium's registry."""
