"""What `find_motifs` finds with its defaults, against known tactics. Prints one JSON line for each run.

python benchmarks/motifs.py [--seeds 3] [--hex RUN] [--no-untrained]

RUN is from `plylens train examples/hex.py --out RUN --seconds 420 --threads 1`.
"""

import json
import time
from pathlib import Path

import cyclopts
import numpy as np
import torch
from sklearn.metrics import f1_score

import plylens
from plylens.explain.concepts.datasets.self_play import named_features, play_positions, urgent_moves
from plylens.explain.concepts.motifs.sample import move_table
from plylens.explain.concepts.probes.linear import untrained as reinitialised

HEX = Path(__file__).parents[1] / "examples" / "hex.py"
HEX_NEIGHBOURS = [(-1, 0), (-1, 1), (0, 1), (1, 0), (1, -1), (0, -1)]  # in a ring
QUADRANTS = [(down, right) for down in (1, -1) for right in (1, -1)]


def line(down, right, start, side):
    return frozenset((down * step, right * step, side) for step in range(start, start + 4) if step)


def mirrored(shape):
    return frozenset((down, -right, side) for down, right, side in shape)


def turned(shape):
    return frozenset((-down, -right, side) for down, right, side in shape)


def count_found(motifs, known, image, avoid=False):
    """How many of the `known` shapes are motifs exactly, where a shape and its `image` are one."""
    found = {frozenset(motif.cells) for motif in motifs if motif.avoid == avoid}
    classes = {frozenset([shape, image(shape)]) for shape in known}
    return f"{sum(bool(each & found) for each in classes)} of {len(classes)}"


def connect_four(report, seed):
    game, rng, sides = report.game, np.random.default_rng([seed, 1]), ("own", "opponent")
    lines = [(1, 0, 0), *((down, 1, start) for down in (-1, 0, 1) for start in range(-3, 1))]
    figures = {
        "shapes": count_found(report.motifs, [line(*each, s) for each in lines for s in sides], mirrored)
    }
    # New games, without the random openings among which the motifs were found.
    positions = play_positions(report.agent, 10_000, rng).positions
    features = named_features(game, positions, urgent_moves(game, positions, rng))
    table = move_table(game, positions)
    for name in ("can win now", "must block"):
        family = next((each for each in report.families if each.feature == name), None)
        fits = np.isin(np.arange(len(positions)), table.rows[table.fits(*family.motifs if family else ())])
        figures[name] = {"held_out_f1": family and family.f1, "new_games_f1": f1_score(features[name], fits)}
    names = [motif.name for motif in report.motifs]
    return figures | {name: names.count(name) for name in ("double threat", "allowing a win")}


def othello(report, seed):
    corners = [frozenset([(y, 0, "edge"), (0, x, "edge")]) for y, x in QUADRANTS]
    beside = [frozenset([(2 * y, 0, "edge"), (0, 2 * x, "edge"), (y, x, "empty")]) for y, x in QUADRANTS]
    return {
        "corners": count_found(report.motifs, corners, turned),
        "x_squares": count_found(report.motifs, beside, turned, avoid=True),
    }


def hex_bridges(report, seed):
    def bridges(ends, middle):
        triples = ([HEX_NEIGHBOURS[(first + each) % 6] for each in range(3)] for first in range(6))
        return [frozenset([(*a, ends), (*b, middle), (*c, ends)]) for a, b, c in triples]

    return {
        "bridges_saved": count_found(report.motifs, bridges("own", "opponent"), turned),
        "bridges_cut": count_found(report.motifs, bridges("opponent", "own"), turned),
    }


def breaking(report):
    """Held out, for the motifs to play: over them all by their support, and the weakest."""
    tested = [motif for motif in report.motifs if motif.ablation and not motif.avoid]
    if not tested:
        return {}
    tests, weights = [motif.ablation for motif in tested], [motif.support for motif in tested]
    means = np.average([(each.intact, each.broken, each.control) for each in tests], axis=0, weights=weights)
    ratios = [each.ratio for each in tests]
    return {
        "intact_broken_control": means.round(3).tolist(),
        "ratio": type(tests[0])(*means).ratio,
        "ratios_of_3": f"{sum(each >= 3 for each in ratios)} of {len(ratios)}",
        "least_ratio": min(ratios),
    }


def show(figures):
    print(
        json.dumps(json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 3))),
        flush=True,
    )


def main(*, seeds: int = 3, hex: Path | None = None, untrained: bool = True):
    runs = [("connect_four", "pretrained", connect_four), ("othello", "pretrained", othello)]
    for name, agent_name, known in runs + ([(str(HEX), hex, hex_bridges)] if hex else []):
        game = plylens.load_game(name)
        agent = plylens.load_agent(game, agent_name)
        for seed in range(seeds):
            began, cpu = time.perf_counter(), time.process_time()
            report = plylens.find_motifs(game, agent, seed=seed)
            found = time.perf_counter()
            report.to_dict(), report._repr_html_()
            cost = {
                "seconds_to_find": found - began,
                "seconds_with_all_parts": time.perf_counter() - began,
                "cpu_seconds": time.process_time() - cpu,
            }
            sizes = {"motifs": len(report.motifs), "with_puzzles": sum(map(bool, report.puzzles.values()))}
            show({"game": game.name, "seed": seed} | sizes | known(report, seed) | breaking(report) | cost)
        for seed in range(seeds * untrained):
            torch.manual_seed(seed)
            networks = {"new": plylens.build_network(game), "reset": reinitialised(agent.network, seed)}
            counts = {
                kind: len(plylens.find_motifs(game, plylens.NetworkAgent(game, each, 0), seed=seed).motifs)
                for kind, each in networks.items()
            }
            show({"game": game.name, "seed": seed, "untrained_motifs": counts})


if __name__ == "__main__":
    cyclopts.run(main)
