"""Replay games that Fireplace recorded, and compare the state and the legal moves at every step.

    python benchmarks/hearthstone_oracle.py FILE

FILE has one JSON game a line, gzipped or not. docs/hearthstone.md gives the format, and Fireplace's faults.
`matching` counts the games with no difference at all. Where a difference is one of those faults, our position
is given the same fault and the comparison goes on. `matching_past_faults` also counts such games.
"""

import gzip
import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import cyclopts
import numpy as np

import plylens
from plylens.envs.chance import streams
from plylens.envs.games.hearthstone.cards.catalog import ALL
from plylens.envs.games.hearthstone.engine import board, hands
from plylens.envs.games.hearthstone.engine.state import attack_of
from plylens.envs.games.hearthstone.importers.decks import BY_KEY, CLASSES, key_of


def begin(game, record):
    """Deal the recorded decks in their order, and keep both hands."""
    position, keep = np.zeros(1, game.dtype), [game.notation.move("keep")]
    for player, (hero, deck) in enumerate(zip(record["classes"], record["decks"], strict=True)):
        cards = [BY_KEY[key_of(name)] for name in deck]
        hands.set_up_side(position[0], player, np.array([CLASSES[hero], *cards]), False, streams(0, 1)[0])
        position[0].sides[player].deck[:] = cards[::-1]
    hands.deal(position[0])
    return game.step(game.step(position, keep), keep)


def side_of(s, player):
    side = s.sides[player]
    return {
        "health": int(side.units[0].health),
        "armor": int(side.armor),
        "max_mana": int(side.crystals),
        "weapon": [int(side.weapon.attack), int(side.weapon.health)] if side.weapon.card else None,
        "deck": int(side.undrawn),
        "hand": [ALL[held.card].name for held in side.hand[: side.held]],
        "board": [
            [ALL[unit.card].name, int(attack_of(s, player, place)), int(unit.health)]
            for place, unit in enumerate(side.units[1 : side.minions + 1], start=1)
        ],
    } | ({"mana": int(side.mana)} if player == s.player else {})


def our_name(move):
    verb, *rest = move.lower().split()
    if verb == "attack":
        return "x".join(rest)
    return ":".join([f"play{rest[0]}", *rest[1:]] if verb == "play" else [verb, *rest])


def difference(game, position, step):
    """Our `slot` moves only say where the next minion goes, so they are not compared."""
    s, pairs = position[0], {"player": (int(position[0].player), step["player"])}
    for player, theirs in enumerate(step["state"]):
        pairs |= {
            f"{key} of player {player}": (ours, theirs[key]) for key, ours in side_of(s, player).items()
        }
    legal = {game.notation.names[move] for move in np.flatnonzero(game.legal(position))}
    own, others = {name for name in legal if not name.startswith("slot")}, set(map(our_name, step["legal"]))
    pairs["legal moves"] = sorted(own - others), sorted(others - own)
    return next(({"what": what, "ours": a, "theirs": b} for what, (a, b) in pairs.items() if a != b), None)


def misplace_returned_cards(position, step, story):
    if story.played in RETURNING:
        for player, side in enumerate(position[0].sides):
            ours, theirs = side_of(position[0], player)["hand"], step["state"][player]["hand"]
            if sorted(ours) == sorted(theirs):
                side.hand[np.argsort(theirs, kind="stable")] = side.hand[np.argsort(ours, kind="stable")]
        yield position


def wake_returned_minion(position, step, story):
    side = position[0].sides[step["player"]]
    for place in range(1, side.minions + 1):
        if ALL[side.units[place].card].name in story.returned:
            faulty = position.copy()
            faulty[0].sides[step["player"]].units[place].asleep = False
            yield faulty


def heal_and_misplace_stolen_minion(position, step, story):
    for place in range(
        position[0].sides[step["player"]].minions if story.played == "Mind Control" else 0, 0, -1
    ):
        faulty = position.copy()
        side = faulty[0].sides[step["player"]]
        side.units[side.minions].health = side.units[side.minions].max_health
        side.units[place : side.minions + 1] = np.roll(side.units[place : side.minions + 1], 1)
        board.refresh_auras(faulty[0])
        yield faulty


FAULTS = misplace_returned_cards, wake_returned_minion, heal_and_misplace_stolen_minion
"""Each yields the positions that Fireplace may have made of a copy of ours."""
RETURNING = "Sap", "Vanish"


@dataclass
class Story:
    played: str | None = None  # the card of the last move
    returned: set[str] = field(default_factory=set)  # the minions that have gone back to a hand

    def add(self, step):
        verb, *rest = step["move"].split()
        own, enemy = (step["state"][step["player"] ^ rival] for rival in range(2))
        self.played = own["hand"][int(rest[0]) - 1] if verb == "play" else None
        if self.played in RETURNING:
            minions = [enemy["board"][int(rest[1][1:]) - 1]] if rest[1:] else own["board"] + enemy["board"]
            self.returned |= {name for name, *_ in minions}


def compare(game, record):
    """Return the known faults that showed, and the first other difference or None."""
    position, faults, story = begin(game, record), set(), Story()
    for number, step in enumerate(record["steps"]):
        if found := difference(game, position, step):
            tries = ((fault, faulty) for fault in FAULTS for faulty in fault(position.copy(), step, story))
            fault, position = next(
                (each for each in tries if not difference(game, each[1], step)), (None, None)
            )
            if fault is None:
                return faults, {"step": number} | found
            faults.add(fault.__name__)
        story.add(step)
        placing = (
            [f"slot{step['slot']}"]
            if step.get("slot", 99) <= position[0].sides[step["player"]].minions
            else []
        )
        for move in (*placing, our_name(step["move"])):
            position = game.step(position, [game.notation.move(move)], 0)
    returns = position["returns"][0]
    winner = int(returns.argmax()) if returns.any() else None
    agreed = position["over"][0] and winner == record["winner"]
    return faults, None if agreed else {"what": "winner", "ours": winner, "theirs": record["winner"]}


def read_games(file):
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def main(file: Path):
    """Print one JSON line for each game that differs, then the totals."""
    game = plylens.load_game("hearthstone")
    results = [compare(game, record) for record in read_games(file)]
    for number, (faults, other) in enumerate(results):
        if faults or other:
            print(json.dumps({"game": number, "known_faults": sorted(faults)} | (other or {})))
    totals = {
        "games": len(results),
        "matching": sum(not faults and not other for faults, other in results),
        "matching_past_faults": sum(not other for _, other in results),
        "games_by_fault": Counter(card for faults, _ in results for card in faults),
    }
    print(json.dumps(totals))


if __name__ == "__main__":
    cyclopts.run(main)
