"""The thesis' chapter 6, and then the same with a complete encoding and readable rules.

    python examples/hearthstone_thesis.py --out DIR [--seconds 300]

For each encoding it trains an agent on Priest against Rogue, and writes two reports: the thesis' k = 5 with
entropies and masks over the encoded numbers, and our defaults with rules over named features. Both agents
get the same kind of network, the same algorithm and the same time.
"""

import json
from pathlib import Path

import cyclopts
import numpy as np

import plylens
from plylens.envs.games.hearthstone.encodings import ENCODINGS

TRAINING = {"algo": "ppo", "opponents": "self", "entropy": 0.03, "learning_rate": 0.005}


def study(encoding, out, seconds, positions, games):
    game = plylens.load_game("hearthstone", preset="thesis", encoding=encoding)
    agent = plylens.train(game, out / "agent", seconds=seconds, **TRAINING).alone
    ours = plylens.find_concepts(game, agent, positions=positions)
    inputs = ours.material.inputs.read(slice(None))
    numbers = dict(zip(ENCODINGS[encoding].names, inputs.T, strict=True))
    thesis = plylens.find_model_concepts(
        agent.network, inputs, features=numbers, layer="blocks", preset="thesis"
    )
    ours.save(out / "rules")
    thesis.save(out / "masks")

    def mean(report, measure):
        return round(float(np.mean([measure(concept) for concept in report.concepts] or 0)), 2)

    return {
        "encoding": encoding,
        "against_random": plylens.match(game, agent, "random", games=games).score,
        "against_greedy": plylens.match(game, agent, "greedy", games=games).score,
        "thesis_stability": round(thesis.stability, 2),
        "mask_f1": mean(thesis, lambda concept: concept.mask.rule.f1),
        "mask_conditions": mean(thesis, lambda concept: len(concept.mask.rule.conditions)),
        "k": ours.k,
        "stability": round(ours.stability, 2),
        "rule_f1": mean(ours, lambda concept: concept.rule.f1),
        "rule_conditions": mean(ours, lambda concept: len(concept.rule.conditions)),
    }


def main(*encodings: str, out: Path, seconds: float = 300, positions: int = 10_000, games: int = 2000):
    """Print one JSON line for each encoding, by default both."""
    for encoding in encodings or ("alphastone", "complete"):
        print(json.dumps(study(encoding, out / encoding, seconds, positions, games)), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
