"""How soon a command answers, and one step of our PettingZoo Connect Four beside PettingZoo's own.

Each figure is a median of alternating turns, after one that compiles.
"""

import json
import statistics
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pettingzoo

import plylens

TURNS, STEPS = 9, 3000
COMMANDS = (
    "--help",
    "games",
    "match connect_four hard random",
    "analyze connect_four uct --moves 4453",
    "explain tictactoe optimal --moves a1,b2,c3",
    "analyze connect_four pretrained --moves 4453",
    "explain connect_four pretrained:simulations=0 --moves 4453",
    "review connect_four pretrained --moves 4453621",
)


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def medians(*works):
    turns = [[seconds(work) for work in works] for _ in range(1 + TURNS)][1:]
    return [statistics.median(each) for each in zip(*turns, strict=True)]


def play(env):
    rng = np.random.default_rng(0)
    env.reset(seed=0)
    for luck in rng.random(STEPS):
        seen, _, ended, _, _ = env.last()
        legal = seen["action_mask"].nonzero()[0]
        env.reset() if ended else env.step(legal[int(luck * len(legal))])


def main():
    envs = plylens.aec_env("connect_four"), pettingzoo.make("aec", "classic/connect_four-v3")
    ours, peer = (round(1e6 * each / STEPS, 1) for each in medians(*(partial(play, env) for env in envs)))
    print(json.dumps({"step_microseconds": ours, "peer": peer, "ratio": round(peer / ours, 2)}), flush=True)
    for command in COMMANDS:
        words = [sys.executable, "-m", "plylens", *command.split()]
        (taken,) = medians(partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL))
        print(json.dumps({"command": command, "seconds": round(taken, 2)}), flush=True)


if __name__ == "__main__":
    main()
