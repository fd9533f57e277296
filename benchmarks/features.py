"""Every feature's time and memory, at a small size and at ten times that, on games it was not tuned for.

    python benchmarks/features.py [--game GAME] [--feature NAME]

Each feature runs once beforehand, so compiling is not timed. Networks are untrained. Memory is how far the
process grew beyond where it stood, and needs Linux.
"""

import json
import math
import re
import tempfile
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import cyclopts

import plylens
from plylens.cli import main as command_line
from plylens.specs import format_spec

HEX = Path(__file__).parents[1] / "examples" / "hex.py"
GAMES = f"{HEX}:size=11", "pig:players=3", "openspiel:breakthrough:rows=6,columns=6"
FOREIGN_SHARE = 0.05  # of each size
PLIES = 12


def positions(game, count):
    return game.wander(game.start(count, 0), PLIES, 0)


def network(game, simulations=0):
    return plylens.NetworkAgent(game, plylens.build_network(game), simulations)


def step_a_batch(game, count):
    batch = positions(game, count)
    game.observe(game.step(batch, game.legal(batch).argmax(axis=1), 0))


def step_pettingzoo(game, steps):
    env = plylens.aec_env(game)
    env.reset(seed=0)
    for _ in range(steps):
        seen, _, ended, cut_off, _ = env.last()
        env.reset() if ended or cut_off else env.step(seen["action_mask"].argmax())


def step_gymnasium(game, steps):
    env = plylens.gym_env(game)
    _, info = env.reset(seed=0)
    for _ in range(steps):
        _, _, ended, cut_off, info = env.step(info["action_mask"].argmax())
        info = env.reset()[1] if ended or cut_off else info


def step_vector(game, count):
    env = plylens.vector_env(game, count)
    _, infos = env.reset(seed=0)
    for _ in range(20):
        infos = env.step(infos["action_mask"].argmax(axis=1))[-1]


def match(agent, game, games):
    plylens.match(game, agent, "random", games=games)


def analyze(simulations, game, count):
    network(game, simulations).analyze(positions(game, count), 0)


def train(algo, game, games):
    with tempfile.TemporaryDirectory() as folder:
        plylens.train(game, folder, algo=algo, iterations=1, games=games, moves=4)


def explain(method, game, count):
    plylens.explain_moves(game, network(game), positions(game, count), method=method, budget=512)


def concepts(game, count):
    plylens.find_concepts(game, network(game), positions=max(count, 50))


def check(game, count):
    plylens.check_game(game, positions=count)


def analyze_a_file(game, count):
    first = game.notation.names[game.legal(game.position("")).argmax()]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "out").open("w") as out, redirect_stdout(out):
        Path(folder, "positions").write_text(f"{first}\n" * count)
        spec = format_spec(str(game.reload.args[0]), game.options)
        assert command_line(["analyze", spec, "random", "--positions", f"{folder}/positions", "--json"]) == 0


FEATURES = {
    "batch of steps": (step_a_batch, 10_000),
    "PettingZoo steps": (step_pettingzoo, 1000),
    "Gymnasium steps": (step_gymnasium, 400),
    "vector environment": (step_vector, 100),
    **{
        f"match, {name}": (partial(match, name), 20)
        for name in ("hard", "minimax:depth=2", "uct:simulations=20")
    },
    "network alone": (partial(analyze, 0), 500),
    "search": (partial(analyze, 32), 20),
    "analyze --positions": (analyze_a_file, 500),
    **{f"train, {algo}": (partial(train, algo), 40) for algo in ("alphazero", "ppo")},
    **{
        name: (partial(explain, name), 1)
        for name in ("subset-lime", "shapley", "sufficient", "counterfactual")
    },
    "concepts": (concepts, 300),
    "check": (check, 60),
}


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def cost(work):
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak
    before, began = megabytes("VmRSS"), time.perf_counter()
    work()
    return round(time.perf_counter() - began, 3), megabytes("VmHWM") - before


def main(*, game: list[str] | None = None, feature: list[str] | None = None):
    """Print one JSON line for each game and feature that it has."""
    for spec in game or GAMES:
        loaded = plylens.load_game(spec)
        for name in feature or FEATURES:
            work, size = FEATURES[name]
            size = size if loaded.compiled else math.ceil(size * FOREIGN_SHARE)
            line = {"game": loaded.name, "feature": name, "size": size}
            try:
                work(loaded, size)
                seconds, memory = zip(*(cost(partial(work, loaded, n * size)) for n in (1, 10)), strict=True)
                line |= {"seconds": seconds, "megabytes": memory}
            except plylens.PlylensError as error:
                line["refused"] = str(error)
            print(json.dumps(line), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
