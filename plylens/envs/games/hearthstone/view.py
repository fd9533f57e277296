"""The neutral view: what one player sees of a position, whichever program or real game it comes from."""

import numpy as np

from plylens.envs.dtypes import Record, record
from plylens.envs.games.hearthstone.cards import ALL, CARDS, NO_CARD, POWERS, UNKNOWN
from plylens.envs.games.hearthstone.moves import POWER
from plylens.envs.games.hearthstone.state import (
    MAX_HAND,
    MAX_OFFERS,
    PLACES,
    attack_of,
    attacks_left,
    can_attack,
    has,
    in_mulligan,
)
from plylens.envs.games.hearthstone.turns import aims_of
from plylens.envs.games.hearthstone.vocabulary import CHARGE, DIVINE_SHIELD, FROZEN, TAUNT, WINDFURY, Kind
from plylens.envs.rules import State

THING = record(
    card=np.int16,  # its number in our table, UNKNOWN for any other card, or NO_CARD if the place is empty
    kind=np.int16,
    **dict.fromkeys(("cost", "attack", "health", "max_health", "spell_damage"), np.int16),
    surge=np.int16,  # the part of its attack that ends with the turn
    attacks_left=np.int16,
    ready=np.bool_,  # it can attack, or be played or used, right now
    **dict.fromkeys(("taunt", "charge", "windfury", "divine_shield", "frozen"), np.bool_),
    **dict.fromkeys(("deathrattle", "stealth", "silenced"), np.bool_),
    marked=np.bool_,  # to be swapped in the mulligan, or to die next turn
)
"""A character, a weapon, a power or a card. A weapon's health is its durability."""
CAMP = record(
    units=(THING, PLACES),
    weapon=THING,
    **dict.fromkeys(("hero", "crystals", "armor", "hand_size", "deck_size", "fatigue"), np.int16),
)
VIEW = record(
    camps=(CAMP, 2),  # the viewer's first
    hand=(THING, MAX_HAND),
    offers=(THING, MAX_OFFERS),
    power=THING,
    deck=(np.int8, len(ALL)),  # how many of each card are left in the viewer's, where that is known
    mana=np.int16,
    slot=np.int16,
    to_move=np.bool_,
    mulligan=np.bool_,
)


def look(s: State, player: int, view: Record) -> None:
    """Fill a blank view from our engine."""
    own, to_move = s.sides[player], player == s.player
    acting = to_move and not in_mulligan(s) and not own.offered
    for rival in range(2):
        seat = player ^ rival
        side, camp = s.sides[seat], view.camps[rival]
        camp.hero, camp.crystals, camp.armor = side.hero, side.crystals, side.armor
        camp.hand_size, camp.deck_size, camp.fatigue = side.held, side.undrawn, side.fatigue
        _show_unit(side.weapon, camp.weapon, side.weapon.attack, False)
        for place in range(side.minions + 1):
            attack = attack_of(s, seat, place)
            _show_unit(side.units[place], camp.units[place], attack, can_attack(s, seat, place))
    for index in range(own.held):
        _show_card(own.hand[index].card, view.hand[index])
        view.hand[index].ready = acting and aims_of(s, index) != 0
        view.hand[index].marked = own.hand[index].swapped
    for index in range(own.offered):
        _show_card(own.offers[index], view.offers[index])
    _show_card(POWERS[own.hero], view.power)
    view.power.ready = acting and aims_of(s, POWER) != 0
    for card in own.deck[: own.undrawn]:
        view.deck[card] += 1
    view.mana, view.slot, view.to_move, view.mulligan = own.mana, s.slot, to_move, in_mulligan(s)


def _show_card(number: int, thing: Record) -> None:
    thing.card, card = number, CARDS[number]
    if number > UNKNOWN:
        thing.kind, thing.cost, thing.spell_damage = card.kind, card.cost, card.spell_damage
        thing.attack, thing.health, thing.max_health = card.attack, card.health, card.health
        thing.taunt, thing.charge = card.keywords & TAUNT != 0, card.keywords & CHARGE != 0
        thing.windfury = card.keywords & WINDFURY != 0
        thing.divine_shield = card.keywords & DIVINE_SHIELD != 0


def _show_unit(unit: Record, thing: Record, attack: int, ready: bool) -> None:
    _show_card(unit.card, thing)
    if unit.card == UNKNOWN:
        thing.kind = Kind.MINION
    elif unit.card != NO_CARD:
        thing.attack = attack
        thing.health = unit.health
        thing.max_health = unit.max_health
        thing.ready = ready
        thing.taunt, thing.charge, thing.windfury = has(unit, TAUNT), has(unit, CHARGE), has(unit, WINDFURY)
        thing.divine_shield, thing.frozen = has(unit, DIVINE_SHIELD), has(unit, FROZEN)
        thing.marked = unit.doomed_by != 0
        thing.surge = unit.surge
        thing.attacks_left = ready * attacks_left(unit)
