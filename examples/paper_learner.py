"""The learner of Heckel's "XAI on Reinforcement Learning", and its experiment on changing opponents.

The network has no legality mask, so it can play a taken cell, which loses the game. The paper saw many
such moves whenever the opponent changed, and cured them by changing the opponent every game.

The paper names no gamma, optimiser or loss. This uses 0.9, Adam and cross-entropy, with 16 games an update.
"""

import cyclopts
import numpy as np
import torch
from torch import nn

import plylens

OPPONENTS = "easy", "medium", "hard", "optimal"
NEUTRAL, GAMMA, LEARNING_RATE = 0.5, 0.9, 0.001
GAMES_AN_UPDATE = 16


def new_network():
    layers = [nn.Flatten()]
    for inputs, activation in ((18, nn.Sigmoid), (512, nn.Sigmoid), (512, nn.ReLU), (512, nn.Sigmoid)):
        layers += [nn.Linear(inputs, 512), activation()]
    network = nn.Sequential(*layers, nn.Linear(512, 9), nn.Softmax(dim=1))
    for layer in network[1::2]:  # as Keras starts them
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    return network


def play(network, envs):
    """Play one game at each table, always the move with the highest output.

    Return the observations, the moves and their targets, and the games that ended in an illegal move.
    """
    observations, _ = envs.reset()
    live, turns = np.ones(envs.num_envs, bool), []
    results, lengths, illegal = np.zeros((3, envs.num_envs))
    while live.any():
        with torch.no_grad():
            moves = network(torch.from_numpy(observations)).argmax(dim=1).numpy()
        turns.append((observations, moves, live.copy()))
        observations, rewards, over, _, info = envs.step(moves)
        results, lengths, illegal = (
            results + live * rewards,
            lengths + live,
            illegal + live * info["illegal_move"],
        )
        live &= ~over
    observations, moves, played = map(np.stack, zip(*turns, strict=True))
    # A win is worth 1 and a loss 0. Each earlier move's target lies nearer to the neutral value.
    targets = NEUTRAL + results / 2 * GAMMA ** (lengths - 1 - np.arange(len(turns))[:, None])
    return observations[played], moves[played], targets[played].astype(np.float32), illegal


def tables(opponent, count, seed):
    envs = plylens.vector_env("tictactoe", count, opponent, seat=0)
    envs.reset(seed=seed)
    return envs


def train(opponents, games, seed):
    """Share the games of every update equally among `opponents`."""
    torch.manual_seed(seed)
    network = new_network()
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
    rooms = [tables(opponent, GAMES_AN_UPDATE // len(opponents), seed) for opponent in opponents]
    for _ in range(games // GAMES_AN_UPDATE):
        records = zip(*(play(network, envs)[:3] for envs in rooms), strict=True)
        observations, moves, targets = (torch.from_numpy(np.concatenate(each)) for each in records)
        outputs = network(observations)
        wanted = outputs.detach().scatter(1, moves[:, None], targets[:, None])  # the others keep their values
        optimizer.zero_grad()
        (-wanted * outputs.clamp(min=1e-7).log()).sum(dim=1).mean().backward()
        optimizer.step()
    return network


def illegal_rates(network, seed):
    return [play(network, tables(opponent, 2000, seed))[3].mean() for opponent in OPPONENTS]


def main(*, games: int = 96_000, seeds: int = 3):
    """Print the share of games that end in an illegal move, as a mean over the seeds."""
    print(f"{'trained against':16}" + "".join(f"{opponent:>9}" for opponent in OPPONENTS))
    schedules = {each: [each] for each in OPPONENTS} | {
        "the first three": OPPONENTS[:3],
        "all four": OPPONENTS,
    }
    for name, opponents in schedules.items():
        rates = np.mean([illegal_rates(train(opponents, games, seed), seed) for seed in range(seeds)], axis=0)
        print(f"{name:16}" + "".join(f"{rate:9.1%}" for rate in rates), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
