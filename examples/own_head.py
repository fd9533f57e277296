"""A head and a loss of your own: who will hold each cell when a game of Othello ends.

Such an auxiliary target, as in KataGo, tells the network far more than the one bit of who won.
"""

import numpy as np
import torch

import plylens

SIZE = 6
GAME = plylens.load_game("othello", size=SIZE)
owner = GAME.rules.board.owner


def final_holdings(s, player, out):
    """It is compiled, as rules are."""
    for row in range(SIZE):
        for column in range(SIZE):
            out[row, column] = owner(s, row, column) == player


def cross_entropy(logits, held):
    return torch.nn.functional.binary_cross_entropy_with_logits(logits, held, reduction="none")


HOLDINGS = plylens.Head("holdings", plylens.Target(final_holdings, (SIZE, SIZE), "board"), cross_entropy)


def train(out, **settings):
    """A built-in network gets a layer for each head. Your own module returns it by name."""
    return plylens.train(GAME, out, algo=plylens.AlphaZero(heads=[HOLDINGS], simulations=8), **settings)


def forecast(agent, positions):
    """[positions, rows, columns]: the chance that the mover will hold each cell."""
    with torch.no_grad():
        return agent.network(torch.tensor(GAME.observe(positions)))["holdings"].sigmoid().numpy()


if __name__ == "__main__":
    position = GAME.wander(GAME.start(), 24, 0)
    print(plylens.position_text(GAME, position))
    print(np.round(forecast(train("runs/holdings", iterations=10), position)[0], 1))
