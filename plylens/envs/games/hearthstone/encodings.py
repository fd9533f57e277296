"""Two ways to write a view as numbers, each with a name for every number."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.cards.catalog import ALL, FOR_DECKS, NO_CARD
from plylens.envs.games.hearthstone.cards.dsl import Hero, Kind
from plylens.envs.games.hearthstone.engine.moves import NAMES, NO_TARGET, PICK, SLOT, SWAP, USE, decode
from plylens.envs.games.hearthstone.engine.state import MAX_HAND, MAX_MINIONS, MAX_OFFERS
from plylens.envs.rules import Slots
from plylens.errors import unknown

CLASSES = ["death knight", *(hero.name.lower() for hero in Hero if hero)]  # from class 1 on
CLASS_COUNT = len(CLASSES)
SIDES = "own", "enemy"

# What a network sees as entities, in this order. A move joins the one that acts to the one acted upon.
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
ENTITIES = [group if size == 1 else f"{group} {n + 1}" for group, size in GROUPS.items() for n in range(size)]
ACTORS = {USE: ("hand 1", -1), SLOT: ("own minion 1", -2), PICK: ("offer 1", -3), SWAP: ("hand 1", -4)}


@dataclass(frozen=True)
class Encoding:
    write: Callable[[Record, np.ndarray], None]
    """`write(view, out)` fills `out`, which arrives zeroed."""
    names: list[str]

    @property
    def slots(self) -> Slots:
        """The numbers that are named after one of `ENTITIES` belong to it."""
        owned = [self._entries_of(entity) for entity in ENTITIES]
        columns = list(dict.fromkeys(column for each in owned for column in each if column != "card"))
        return Slots(
            entries=np.array([[each.get(column, -1) for column in columns] for each in owned]),
            identities=np.array([each.get("card", -1) for each in owned]),
            kinds=len(ALL),
            groups=list(GROUPS.values()),
            moves=np.array([_joined(move) for move in range(len(NAMES))]),
        )

    def _entries_of(self, entity: str) -> dict[str, int]:
        prefix = f"{entity}: "
        return {name.removeprefix(prefix): n for n, name in enumerate(self.names) if name.startswith(prefix)}


def _joined(move: int) -> tuple[int, int]:
    """Negative numbers stand for what is not an entity: no target, or the kind of a move."""
    kind, index, target = decode(move)
    first, kind_code = ACTORS.get(kind, ("own hero", -5))
    return ENTITIES.index(first) + index, kind_code if target == NO_TARGET else target


def write_alphastone(view: Record, out: np.ndarray) -> None:
    own, enemy = view.sides[0], view.sides[1]
    out[20], out[21], out[22] = own.units[0].health, enemy.units[0].health, view.power.ready
    out[23], out[24], out[25], out[32] = own.crystals, enemy.crystals, view.mana, enemy.hand_size
    for whose in range(2):
        side = view.sides[whose]
        _write_class(side, out[10 * whose :])
        arms = out[26 + 3 * whose :]
        arms[0], arms[1], arms[2] = side.weapon.card != NO_CARD, side.weapon.attack, side.weapon.health
        for index in range(MAX_MINIONS):
            it, row = side.units[1 + index], out[33 + 70 * whose + 10 * index :]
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


def _write_class(side: Record, out: np.ndarray) -> None:
    """Classes that came later have no entry."""
    if 1 <= side.hero <= CLASS_COUNT:
        out[side.hero - 1] = 1


def _named(entity: str, columns: str) -> list[str]:
    return [f"{entity}: {column}" for column in columns.split(", ")]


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
        *(name for entity in ENTITIES if "minion" in entity for name in _named(entity, MINION_COLUMNS)),
        *(name for entity in ENTITIES if "hand" in entity for name in _named(entity, HAND_COLUMNS)),
    ],
)

ENTITY_COLUMNS = (
    "card, present, is minion, cost, attack, health, damage taken, spell damage, ready, taunt, charge, "
    "windfury, divine shield, frozen, deathrattle, stealth, silenced, marked, "
    "attack this turn only, attacks left"
)
CLASS_COLUMNS = [f"class is {name}" for name in CLASSES]
SIDE_COLUMNS = [*CLASS_COLUMNS, "crystals", "armor", "hand size", "deck size", "fatigue"]
ENTITY_WIDTH = len(ENTITY_COLUMNS.split(", "))
SIDE_WIDTH = len(SIDE_COLUMNS)


def write_complete(view: Record, out: np.ndarray) -> None:
    for whose in range(2):
        out = _write_entities(view.sides[whose].units, out)
    out = _write_entities(view.hand, out)
    out = _write_entity(view.power, out)
    out = _write_entities(view.offers, out)
    for whose in range(2):
        out = _write_entity(view.sides[whose].weapon, out)
    for side in view.sides:
        _write_class(side, out)
        row, out = out[CLASS_COUNT:], out[SIDE_WIDTH:]
        row[0] = side.crystals
        row[1] = side.armor
        row[2] = side.hand_size
        row[3] = side.deck_size
        row[4] = side.fatigue
    out[0], out[1], out[2], out[3] = view.mana, view.slot, view.to_move, view.mulligan
    for index in range(len(FOR_DECKS)):
        out[4 + index] = view.deck[FOR_DECKS[index]]


def _write_entities(entities: np.ndarray, out: np.ndarray) -> np.ndarray:
    for entity in entities:
        out = _write_entity(entity, out)
    return out


def _write_entity(it: Record, out: np.ndarray) -> np.ndarray:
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
    return out[ENTITY_WIDTH:]


COMPLETE = Encoding(
    write_complete,
    [
        *(name for entity in ENTITIES for name in _named(entity, ENTITY_COLUMNS)),
        *(f"{side} {name}" for side in SIDES for name in SIDE_COLUMNS),
        *("mana left", "chosen slot", "to move", "mulligan"),
        *(f"{ALL[number].name} in deck" for number in FOR_DECKS),
    ],
)
ENCODINGS = {"complete": COMPLETE, "alphastone": ALPHASTONE}


def encoding_named(name: str) -> Encoding:
    if str(name).lower() not in ENCODINGS:
        raise unknown("encoding", str(name), ENCODINGS)
    return ENCODINGS[name.lower()]
