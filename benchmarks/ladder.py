"""Each level of strength against the one below, and the lowest against scripted beginners.

python benchmarks/ladder.py [GAME] [--bot pretrained] [--games 200]
"""

import json
from itertools import pairwise

import cyclopts

import plylens
from plylens.agents.catalog import LEVELS


def main(game: str = "connect_four", *, bot: str = "pretrained", games: int = 200):
    """Print one JSON line a match, with the first agent's score."""
    ladder = [f"{bot}:level={level}" for level in LEVELS]
    pairs = [
        (ladder[0], "random"),
        (ladder[0], "hard"),
        *((higher, lower) for lower, higher in pairwise(ladder)),
    ]
    for first, second in pairs:
        result = plylens.match(game, first, second, games=games)
        interval = [round(each, 2) for each in result.interval]
        print(
            json.dumps(
                {"game": game, "agents": [first, second], "score": result.score, "interval": interval}
            ),
            flush=True,
        )


if __name__ == "__main__":
    cyclopts.run(main)
