"""Two ways to write a view as numbers, each with a name for every number."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.cards import ALL, FOR_DECKS, NO_CARD
from plylens.envs.games.hearthstone.moves import NAMES, NO_TARGET, PICK, SLOT, SWAP, USE, decode
from plylens.envs.games.hearthstone.state import MAX_HAND, MAX_MINIONS, MAX_OFFERS
from plylens.envs.games.hearthstone.vocabulary import Hero, Kind
from plylens.envs.rules import Slots
from plylens.errors import unknown

CLASSES = ["death knight", *(hero.name.lower() for hero in Hero if hero)]  # from class 1 on
CLASS_COUNT = len(CLASSES)
SIDES = "own", "enemy"

# What a network sees as like things, in this order. A move joins the one that acts to the one acted upon.
GROUPS = {
    "own hero": 1,
    "own minion": MAX_MINIONS,
    "enemy hero": 1,
    "enemy minion": MAX_MINIONS,
    "hand": MAX_HAND,
    "power": 1,
    "offer": MAX_OFFERS,
    "own weapon": 1,
    "enemy weapon": 1,
}
THINGS = [group if size == 1 else f"{group} {n + 1}" for group, size in GROUPS.items() for n in range(size)]
ACTORS = {USE: ("hand 1", -1), SLOT: ("own minion 1", -2), PICK: ("offer 1", -3), SWAP: ("hand 1", -4)}


@dataclass(frozen=True)
class Encoding:
    write: Callable[[Record, np.ndarray], None]
    """`write(view, out)` fills `out`, which arrives zeroed."""
    names: list[str]

    @property
    def slots(self) -> Slots:
        """The numbers that are named after one of `THINGS` belong to it."""
        owned = [self._entries_of(thing) for thing in THINGS]
        columns = list(dict.fromkeys(column for each in owned for column in each if column != "card"))
        return Slots(
            entries=np.array([[each.get(column, -1) for column in columns] for each in owned]),
            identities=np.array([each.get("card", -1) for each in owned]),
            kinds=len(ALL),
            groups=list(GROUPS.values()),
            moves=np.array([_joined(move) for move in range(len(NAMES))]),
        )

    def _entries_of(self, thing: str) -> dict[str, int]:
        prefix = f"{thing}: "
        return {name.removeprefix(prefix): n for n, name in enumerate(self.names) if name.startswith(prefix)}


def _joined(move: int) -> tuple[int, int]:
    """Negative numbers stand for what is not a thing: no target, or the kind of a move."""
    kind, index, target = decode(move)
    first, deed = ACTORS.get(kind, ("own hero", -5))
    return THINGS.index(first) + index, deed if target == NO_TARGET else target


def write_alphastone(view: Record, out: np.ndarray) -> None:
    own, enemy = view.camps[0], view.camps[1]
    out[20], out[21], out[22] = own.units[0].health, enemy.units[0].health, view.power.ready
    out[23], out[24], out[25], out[32] = own.crystals, enemy.crystals, view.mana, enemy.hand_size
    for rival in range(2):
        camp = view.camps[rival]
        _write_class(camp, out[10 * rival :])
        arms = out[26 + 3 * rival :]
        arms[0], arms[1], arms[2] = camp.weapon.card != NO_CARD, camp.weapon.attack, camp.weapon.health
        for index in range(MAX_MINIONS):
            it, row = camp.units[1 + index], out[33 + 70 * rival + 10 * index :]
            row[0] = it.card != NO_CARD
            row[1] = it.attack
            row[2] = it.max_health
            row[3] = it.health
            row[4] = it.ready
            row[5] = it.deathrattle
            row[6] = it.divine_shield
            row[7] = it.taunt
            row[8] = it.stealth
            row[9] = it.silenced
    for index in range(MAX_HAND):
        it, row = view.hand[index], out[173 + 9 * index :]
        row[0] = it.card != NO_CARD
        row[6] = it.kind == Kind.WEAPON
        row[7] = it.kind == Kind.SPELL
        row[8] = it.cost
        if it.kind == Kind.MINION:
            row[1], row[2], row[3], row[4], row[5] = 1, it.health, it.divine_shield, it.deathrattle, it.taunt


def _write_class(camp: Record, out: np.ndarray) -> None:
    """Classes that came later have no entry."""
    if 1 <= camp.hero <= CLASS_COUNT:
        out[camp.hero - 1] = 1


def _named(thing: str, columns: str) -> list[str]:
    return [f"{thing}: {column}" for column in columns.split(", ")]


MINION_COLUMNS = (
    "present, attack, maximum health, health, can attack, "
    "deathrattle, divine shield, taunt, stealth, silenced"
)
HAND_COLUMNS = "present, is minion, health, divine shield, deathrattle, taunt, is weapon, is spell, cost"
ALPHASTONE = Encoding(
    write_alphastone,
    [
        *(f"{side} class is {name}" for side in SIDES for name in CLASSES),
        *("own hero: health", "enemy hero: health", "power: usable"),
        *("own crystals", "enemy crystals", "mana left"),
        *(name for side in SIDES for name in _named(f"{side} weapon", "present, attack, durability")),
        "enemy hand size",
        *(name for thing in THINGS if "minion" in thing for name in _named(thing, MINION_COLUMNS)),
        *(name for thing in THINGS if "hand" in thing for name in _named(thing, HAND_COLUMNS)),
    ],
)

THING_COLUMNS = (
    "card, present, is minion, cost, attack, health, damage taken, spell damage, ready, taunt, charge, "
    "windfury, divine shield, frozen, deathrattle, stealth, silenced, marked, "
    "attack this turn only, attacks left"
)
CLASS_COLUMNS = [f"class is {name}" for name in CLASSES]
CAMP_COLUMNS = [*CLASS_COLUMNS, "crystals", "armor", "hand size", "deck size", "fatigue"]
THING_WIDTH = len(THING_COLUMNS.split(", "))
CAMP_WIDTH = len(CAMP_COLUMNS)


def write_complete(view: Record, out: np.ndarray) -> None:
    for rival in range(2):
        out = _write_things(view.camps[rival].units, out)
    out = _write_things(view.hand, out)
    out = _write_thing(view.power, out)
    out = _write_things(view.offers, out)
    for rival in range(2):
        out = _write_thing(view.camps[rival].weapon, out)
    for camp in view.camps:
        _write_class(camp, out)
        row, out = out[CLASS_COUNT:], out[CAMP_WIDTH:]
        row[0] = camp.crystals
        row[1] = camp.armor
        row[2] = camp.hand_size
        row[3] = camp.deck_size
        row[4] = camp.fatigue
    out[0], out[1], out[2], out[3] = view.mana, view.slot, view.to_move, view.mulligan
    for index in range(len(FOR_DECKS)):
        out[4 + index] = view.deck[FOR_DECKS[index]]


def _write_things(things: np.ndarray, out: np.ndarray) -> np.ndarray:
    for thing in things:
        out = _write_thing(thing, out)
    return out


def _write_thing(it: Record, out: np.ndarray) -> np.ndarray:
    """Return the rest of `out`."""
    if it.card != NO_CARD:
        out[0], out[1], out[2], out[3], out[4] = it.card, 1, it.kind == Kind.MINION, it.cost, it.attack
        out[5], out[6], out[7], out[8] = it.health, it.max_health - it.health, it.spell_damage, it.ready
        out[9] = it.taunt
        out[10] = it.charge
        out[11] = it.windfury
        out[12] = it.divine_shield
        out[13] = it.frozen
        out[14], out[15], out[16], out[17] = it.deathrattle, it.stealth, it.silenced, it.marked
        out[18], out[19] = it.surge, it.attacks_left
    return out[THING_WIDTH:]


COMPLETE = Encoding(
    write_complete,
    [
        *(name for thing in THINGS for name in _named(thing, THING_COLUMNS)),
        *(f"{side} {name}" for side in SIDES for name in CAMP_COLUMNS),
        *("mana left", "chosen slot", "to move", "mulligan"),
        *(f"{ALL[number].name} in deck" for number in FOR_DECKS),
    ],
)
ENCODINGS = {"complete": COMPLETE, "alphastone": ALPHASTONE}


def encoding_named(name: str) -> Encoding:
    if str(name).lower() not in ENCODINGS:
        raise unknown("encoding", str(name), ENCODINGS)
    return ENCODINGS[name.lower()]
