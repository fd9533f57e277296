"""The move rules of an agent in a game with no board: their scores, their proofs, and which seeds find them.

python benchmarks/move_rules.py [--game hearthstone] [--agent AGENT] [--seeds 3]
"""

import json
import time
from collections import Counter

import cyclopts

import plylens


def show(figures):
    print(
        json.dumps({key: round(v, 2) if isinstance(v, float) else v for key, v in figures.items()}),
        flush=True,
    )


def main(*, game: str = "hearthstone", agent: str = "pretrained", seeds: int = 3):
    """Print one JSON line for each seed, one for each rule of the first, and one for an untrained network."""
    reports = []
    for seed in range(seeds):
        began, cpu = time.perf_counter(), time.process_time()
        reports.append(report := plylens.find_motifs(game, agent, seed=seed))
        ratios = [motif.ablation.ratio for motif in report.motifs if motif.ablation]
        found = {
            "rules": len(report.motifs),
            "tested": len(ratios),
            "three_times": sum(r >= 3 for r in ratios),
        }
        cost = {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - cpu}
        show({"seed": seed} | found | cost)
    recurs = Counter((motif.terms, motif.avoid) for report in reports for motif in report.motifs)
    for motif in reports[0].motifs:
        score = {name: getattr(motif, name) for name in ("avoid", "support", "precision", "chance", "effect")}
        proof = vars(motif.ablation) | {"ratio": motif.ablation.ratio} if motif.ablation else {}
        show({"rule": motif.description, "seeds": recurs[motif.terms, motif.avoid]} | score | proof)
    untrained = plylens.NetworkAgent(game, plylens.build_network(game), 0)
    show({"untrained": len(plylens.find_motifs(game, untrained).motifs)})


if __name__ == "__main__":
    cyclopts.run(main)
