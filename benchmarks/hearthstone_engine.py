"""Random Hearthstone on one core: actions a second with the legal moves listed, and a test of invariants.

python benchmarks/hearthstone_engine.py [--games 1000000]
"""

import json
import time

import cyclopts
import numpy as np

import plylens
from plylens.envs.chance import streams
from plylens.envs.compiler.specialise import rules
from plylens.envs.games.hearthstone.engine.moves import SLOT, USE
from plylens.envs.games.hearthstone.engine.state import COPIES, DECK, MAX_HAND, MAX_MANA, MAX_MINIONS
from plylens.envs.kernels import fill_legal, finished, random_move
from plylens.progress import progress_bar

BATCH = 2000


def is_sound(s):
    sound = s.pending == 0
    for side in s.sides:
        sound &= 0 <= side.minions <= MAX_MINIONS and 0 <= side.held <= MAX_HAND and 0 <= side.undrawn <= DECK
        sound &= 0 <= side.mana <= MAX_MANA and 0 <= side.crystals <= MAX_MANA and side.armor >= 0
        sound &= (side.weapon.card != 0) == (side.weapon.health > 0) and (s.over or side.units[0].health > 0)
        for place, unit in enumerate(side.units):
            sound &= (unit.card != 0) == (place <= side.minions) and unit.health <= unit.max_health
            sound &= not 0 < place <= side.minions or (
                unit.health > 0 and unit.attack >= 0 and unit.attacks <= 2
            )
        for index, held in enumerate(side.hand):
            sound &= (held.card != 0) == (index < side.held)
        for copies in side.unseen:
            sound &= 0 <= copies <= COPIES
    return sound


def play_out(positions, rngs, mask, checking):
    """Return the number of actions, not counting where a minion goes, or -1 if an invariant broke."""
    actions = 0
    for row in range(len(positions)):
        s = positions[row]
        while not finished(s):
            fill_legal(s, mask)
            move = random_move(mask, rngs[row])
            rules.play(s, move, rngs[row])
            actions += not SLOT <= move < USE
            if checking and not is_sound(s):
                return -1
    return actions


def soak(game, games, rng, checking=True):
    kernel, mask, actions, cut_off = game.kernel(play_out), np.zeros(game.moves, np.bool_), 0, 0
    with progress_bar(games, "games") as bar:
        for count in map(len, np.split(range(games), range(BATCH, games, BATCH))):
            positions = game.start(count, rng)
            played = kernel(positions, streams(rng, count), mask, checking)
            assert played >= 0, "an invariant broke"
            actions, cut_off = actions + played, cut_off + int((~positions["over"]).sum())
            bar.update(count)
    return {"games": games, "actions": actions, "cut_off": cut_off}


def main(*, games: int = 1_000_000, seed: int = 0):
    """Print one JSON line for the speed, as a median of five turns, and one for the checked games."""
    game, rng, speeds = plylens.load_game("hearthstone"), np.random.default_rng(seed), []
    for _ in range(6):  # the first compiles
        began = time.perf_counter()
        speeds.append(soak(game, 10_000, rng, checking=False)["actions"] / (time.perf_counter() - began))
    print(json.dumps({"actions_a_second": round(np.median(speeds[1:]))}), flush=True)
    print(json.dumps(soak(game, games, rng)))


if __name__ == "__main__":
    cyclopts.run(main)
