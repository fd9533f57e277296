"""A position, and what can be read off it."""

from typing import Any

import numpy as np

from plylens.envs.dtypes import Record, record
from plylens.envs.games.hearthstone.cards.catalog import ALL, CARDS
from plylens.envs.games.hearthstone.cards.dsl import CHARGE, FROZEN, WINDFURY, Scope, Wound
from plylens.envs.rules import State

MAX_MINIONS, MAX_HAND, MAX_MANA, MAX_OFFERS, DECK, COPIES = 7, 10, 10, 3, 30, 2
PLACES = 1 + MAX_MINIONS
"""On each side: the hero, then the minions from the left. A *spot* is a place, plus this for an enemy's."""
MAX_TASKS = 80

DRAWN, SHOWN, COPIED = 0, 1, 2
"""How a card came to a hand: unseen from the deck, in plain sight, or unseen from the enemy's cards."""

UNIT = record(
    card=np.int16,
    born=np.int16,  # tells it from all others, whatever its place
    attack=np.int16,
    surge=np.int16,
    health=np.int16,
    max_health=np.int16,
    keywords=np.int16,
    aura_attack=np.int16,
    aura_health=np.int16,
    aura_keywords=np.int16,
    lent_health=np.int16,  # how much of `max_health` is from auras
    attacks=np.int16,  # this turn
    asleep=np.bool_,
    leaving=np.bool_,
    doomed_by=np.int16,  # 1 more than the player at whose next turn it dies
)
HELD = record(card=np.int16, origin=np.int8, swapped=np.bool_)
SIDE = record(
    units=(UNIT, PLACES),
    weapon=UNIT,
    hand=(HELD, MAX_HAND),
    deck=(np.int16, DECK),  # drawn from the end
    offers=(np.int16, MAX_OFFERS),
    unseen=(np.int8, len(ALL)),  # how many of each card the deck may have begun with, less those seen since
    **dict.fromkeys(("hero", "minions", "held", "undrawn", "offered", "turns"), np.int16),
    **dict.fromkeys(("mana", "crystals", "armor", "fatigue", "power_used"), np.int16),
)
TASK = record(effect=np.int16, owner=np.int16, source=np.int16, target=np.int16)
FIELDS: dict[str, Any] = {
    "sides": (SIDE, 2),
    "tasks": (TASK, MAX_TASKS),  # effects that wait to happen, the next last. It is empty between moves
    "pending": np.int16,
    "births": np.int16,
    "slot": np.int16,  # the place that has been chosen for the next minion, or 0 for the right end
}
BLANK = np.zeros(1, UNIT)


def in_mulligan(s: State) -> bool:
    return s.sides[0].turns == 0


def unit_at(s: State, owner: int, spot: int) -> Record:
    return s.sides[owner ^ (spot >= PLACES)].units[spot % PLACES]


def has(unit: Record, keyword: int) -> bool:
    return (unit.keywords | unit.aura_keywords) & keyword != 0


def attack_of(s: State, player: int, place: int) -> int:
    """A hero holds its weapon only on its own turn."""
    side = s.sides[player]
    unit, armed = side.units[place], place == 0 and player == s.player
    return unit.attack + unit.surge + unit.aura_attack + (side.weapon.attack if armed else 0)


def attacks_left(unit: Record) -> int:
    """Before any frost."""
    return 0 if unit.asleep and not has(unit, CHARGE) else max(0, 1 + has(unit, WINDFURY) - unit.attacks)


def can_attack(s: State, player: int, place: int) -> bool:
    unit = s.sides[player].units[place]
    return (
        player == s.player
        and attacks_left(unit) > 0
        and not has(unit, FROZEN)
        and attack_of(s, player, place) > 0
    )


def place_of(side: Record, born: int) -> int:
    """Return 0 for a minion that is not there."""
    place = side.minions
    while place and side.units[place].born != born:
        place -= 1
    return place


def select(s: State, who: Record, owner: int, source: int, target: int) -> int:
    """Return a bit for each spot that `who` takes in. `source` and `target` are births, or 0."""
    spots, beside = 0, place_of(s.sides[owner], source) if who.scope == Scope.ADJACENT else 0
    for enemy in range(0 if who.friends else 1, 2 if who.enemies else 1):
        player = owner ^ enemy
        side = s.sides[player]
        for place in range(0 if who.heroes else 1, side.minions + 1 if who.minions else 1):
            unit = side.units[place]
            if (
                _in_scope(who.scope, unit.born == source, unit.born == target, abs(place - beside) == 1)
                and (who.tribe == 0 or who.tribe == CARDS[unit.card].tribe)
                and _is_wounded(unit, who.wound)
                and who.least_attack <= attack_of(s, player, place) <= who.most_attack
            ):
                spots |= 1 << PLACES * enemy + place
    return spots


def _in_scope(scope: int, is_source: bool, is_target: bool, adjacent: bool) -> bool:
    if scope == Scope.TARGET or scope == Scope.NOT_TARGET:
        return is_target == (scope == Scope.TARGET)
    if scope == Scope.SELF or scope == Scope.NOT_SELF:
        return is_source == (scope == Scope.SELF)
    return scope == Scope.ALL or adjacent


def _is_wounded(unit: Record, wound: int) -> bool:
    if wound == Wound.MORTAL:
        return unit.health <= 0
    return wound == Wound.ANY or (unit.health < unit.max_health) == (wound == Wound.DAMAGED)
