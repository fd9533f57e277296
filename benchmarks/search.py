"""Simulations a second in self-play on one core or one GPU: plylens beside mctx + Pgx, in one run.

Both sides search the same number of games with 64 simulations a move, by PUCT with root noise, and play a
move drawn from the visits. Games begin at mixed stages and restart when they end. The untrained networks
have the same shapes. Ours run as in training: in 8 bits, or on a GPU in bfloat16. With proofs a search
stops once its root is solved, and only the simulations that ran are counted. Compiling is not timed. The
sides take turns, and each figure is a median over the turns.
"""

import json as json_format
import math
import os
import sys
import time
from functools import partial

if "--gpu" in sys.argv:
    os.environ |= {"JAX_PLATFORMS": "cuda", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
else:
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before any library counts the cores

import cyclopts
import numpy as np
import torch
from mctx_peer import peer_self_play
from torch import nn

import plylens
from plylens.agents.networks.architectures import random_observations
from plylens.agents.networks.inference import NetworkEvaluator
from plylens.agents.networks.onnx_runtime import RuntimeEvaluator
from plylens.agents.search.cuda.search import GpuSearch
from plylens.agents.search.driver import Search
from plylens.training.actors.actor import Horizon
from plylens.training.actors.league import League
from plylens.training.config import requested, resolve

SIMULATIONS, OPENING_PLIES = 64, 20
MOVES_A_TURN = {"uniform": 32, "mlp": 8, "resnet": 1}
VARIANTS = {
    "default": {},
    "cache off": {"cache": False},
    "proofs off": {"proofs": False},
    "plain": {"cache": False, "proofs": False, "int8": False},
}


class Mlp(nn.Module):
    def __init__(self, cells, moves):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(2 * cells, 256),
            nn.ReLU(True),
            nn.Linear(256, 256),
            nn.ReLU(True),
            nn.Linear(256, moves + 1),
        )

    def forward(self, observations):
        outputs = self.layers(observations[:, :2].flatten(1))
        return outputs[:, :-1], outputs[:, -1].tanh()


class ResNet(nn.Module):
    def __init__(self, cells, moves):
        super().__init__()
        self.stem = nn.Conv2d(2, 64, 3, padding=1)
        self.convolutions = nn.ModuleList(nn.Conv2d(64, 64, 3, padding=1) for _ in range(8))
        self.head = nn.Linear(64 * cells, moves + 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, observations):
        x = self.stem(observations[:, :2].contiguous(memory_format=torch.channels_last)).relu_()
        for first, second in zip(self.convolutions[::2], self.convolutions[1::2], strict=True):
            x = second(first(x).relu_()).add_(x).relu_()
        outputs = self.head(x.movedim(1, -1).flatten(1))
        return outputs[:, :-1], outputs[:, -1].tanh()


def our_search(game, kind, trees, gpu, *, cache=True, proofs=True, int8=True):
    algorithm = plylens.Puct(1.25, noise=0.25, proofs=proofs, temperature=1)
    if kind == "uniform":
        return Search(game, kind, algorithm, SIMULATIONS, trees, cache=cache)
    torch.manual_seed(0)
    network = {"mlp": Mlp, "resnet": ResNet}[kind](math.prod(game.rules.board.shape), game.moves)
    if gpu:
        return GpuSearch(
            game, NetworkEvaluator(game, network.cuda().bfloat16()), algorithm, SIMULATIONS, trees
        )
    evaluator = RuntimeEvaluator(game, network, random_observations(game)[::4], int8=int8, threads=1)
    return Search(game, evaluator, algorithm, SIMULATIONS, trees, cache=cache)


def our_self_play(name, kind, trees, gpu, **options):
    game, rng = plylens.load_game(name), np.random.default_rng(0)
    search, simulations = our_search(game, kind, trees, gpu, **options), []
    run, algo = search.run, plylens.AlphaZero(search=search.policy)

    def counted(positions, rng):
        found = run(positions, rng)
        simulations.append(int(found.visits.sum()))
        return found

    search.run, config = counted, resolve(requested(algo=algo), game)
    actor = plylens.Actor(League(game, config), trees, rng)
    actor.positions = game.wander(actor.positions, rng.integers(OPENING_PLIES, size=trees), rng)

    def play(moves):
        simulations.clear()
        actor.play(partial(config.algo.collect, search), Horizon(moves))
        return sum(simulations)

    return play


def rate(play, moves):
    began = time.perf_counter()
    return play(moves) / (time.perf_counter() - began)


def compare(game, evaluator, trees, gpu, turns):
    moves, precisions, variants = MOVES_A_TURN[evaluator], ["float32", "bfloat16"], VARIANTS
    if evaluator == "uniform":
        precisions, variants = ["float32"], {name: VARIANTS[name] for name in ("default", "plain")}
    if gpu:
        moves, precisions = 16, ["float16", "bfloat16"]
        variants = {name: VARIANTS[name] for name in ("default", "proofs off")}
    peers = [peer_self_play(game, evaluator, each, trees, SIMULATIONS, OPENING_PLIES) for each in precisions]
    ours = [our_self_play(game, evaluator, trees, gpu, **options) for options in variants.values()]
    for play in peers + ours:
        play(1)
    sides = [max(peers, key=lambda play: rate(play, moves)), *ours]
    peer, *rates = np.median([[rate(play, moves) for play in sides] for _ in range(turns)], axis=0)
    for variant, own in zip(variants, rates, strict=True):
        figures = {"ours": round(own), "peer": round(peer), "ratio": round(own / peer, 2)}
        yield {"game": game, "evaluator": evaluator, "trees": trees, "variant": variant} | figures


def main(
    *,
    game: str = "connect_four",
    evaluator: list[str] | None = None,
    trees: int = 256,
    gpu: bool = False,
    turns: int = 5,
    json: bool = False,
):
    """Print one line for each evaluator and variant. Plain search has no cache, no proofs and no 8 bits."""
    torch.set_num_threads(1)
    layout = "{game} {evaluator:8} {trees} {variant:10}  ours {ours:>10,}  peer {peer:>8,}  ratio {ratio}"
    for name in evaluator or (["mlp", "resnet"] if gpu else MOVES_A_TURN):
        for line in compare(game, name, trees, gpu, turns):
            print(json_format.dumps(line) if json else layout.format(**line), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
