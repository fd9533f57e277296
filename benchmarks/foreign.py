"""Search and training on games from PettingZoo and OpenSpiel, scored against random play."""

import json
import tempfile

import cyclopts

import plylens

GAMES = "pettingzoo:classic/connect_four-v3", "openspiel:dots_and_boxes", "openspiel:mancala"


def report(game, name, agent, games):
    result = plylens.match(game, agent, "random", games=games)
    print(json.dumps({"game": str(game), "agent": name, "games": games, "score": result.score}), flush=True)


def main(*names: str, seconds: float = 120, games: int = 40):
    """Print one JSON line for UCT and one for a trained network alone, for each game."""
    for game in map(plylens.load_game, names or GAMES):
        report(game, "uct:simulations=200", "uct:simulations=200", games)
        with tempfile.TemporaryDirectory() as folder:
            plylens.train(game, folder, seconds=seconds)
            report(game, f"network alone after {seconds:g} s", f"{folder}:simulations=0", 1000)


if __name__ == "__main__":
    cyclopts.run(main)
