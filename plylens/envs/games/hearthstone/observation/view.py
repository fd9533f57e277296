"""The neutral view: what one player sees of a position, whichever program or real game it comes from."""

import numpy as np

from plylens.envs.dtypes import Record, record
from plylens.envs.games.hearthstone.cards.catalog import ALL, CARDS, NO_CARD, POWERS, UNKNOWN
from plylens.envs.games.hearthstone.cards.dsl import CHARGE, DIVINE_SHIELD, FROZEN, TAUNT, WINDFURY, Kind
from plylens.envs.games.hearthstone.engine import state
from plylens.envs.games.hearthstone.engine.moves import POWER
from plylens.envs.games.hearthstone.engine.state import MAX_HAND, MAX_OFFERS, PLACES
from plylens.envs.games.hearthstone.engine.turns import aims_of
from plylens.envs.rules import State

ENTITY = record(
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
SIDE_VIEW = record(
    units=(ENTITY, PLACES),
    weapon=ENTITY,
    **dict.fromkeys(("hero", "crystals", "armor", "hand_size", "deck_size", "fatigue"), np.int16),
)
VIEW = record(
    sides=(SIDE_VIEW, 2),  # the viewer's first
    hand=(ENTITY, MAX_HAND),
    offers=(ENTITY, MAX_OFFERS),
    power=ENTITY,
    deck=(np.int8, len(ALL)),  # how many of each card are left in the viewer's, where that is known
    mana=np.int16,
    slot=np.int16,
    to_move=np.bool_,
    mulligan=np.bool_,
)


def view_of(s: State, player: int) -> Record:
    view = np.zeros(1, VIEW)[0]
    fill_view(s, player, view)
    return view


def fill_view(s: State, player: int, view: Record) -> None:
    own, to_move = s.sides[player], player == s.player
    acting = to_move and not state.in_mulligan(s) and not own.offered
    for whose in range(2):
        seat = player ^ whose
        side, shown = s.sides[seat], view.sides[whose]
        shown.hero, shown.crystals, shown.armor = side.hero, side.crystals, side.armor
        shown.hand_size, shown.deck_size, shown.fatigue = side.held, side.undrawn, side.fatigue
        _show_unit(side.weapon, shown.weapon, side.weapon.attack, False)
        for place in range(side.minions + 1):
            attack = state.attack_of(s, seat, place)
            _show_unit(side.units[place], shown.units[place], attack, state.can_attack(s, seat, place))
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
    view.mana, view.slot, view.to_move, view.mulligan = own.mana, s.slot, to_move, state.in_mulligan(s)


def _show_card(number: int, entity: Record) -> None:
    entity.card, card = number, CARDS[number]
    if number > UNKNOWN:
        entity.kind, entity.cost, entity.spell_damage = card.kind, card.cost, card.spell_damage
        entity.attack, entity.health, entity.max_health = card.attack, card.health, card.health
        _show_keywords(card.keywords, entity)


def _show_unit(unit: Record, entity: Record, attack: int, ready: bool) -> None:
    _show_card(unit.card, entity)
    if unit.card == UNKNOWN:
        entity.kind = Kind.MINION
    elif unit.card != NO_CARD:
        entity.attack, entity.health, entity.max_health = attack, unit.health, unit.max_health
        entity.ready, entity.attacks_left = ready, ready * state.attacks_left(unit)
        entity.marked, entity.surge = unit.doomed_by != 0, unit.surge
        _show_keywords(unit.keywords | unit.aura_keywords, entity)


def _show_keywords(keywords: int, entity: Record) -> None:
    entity.taunt, entity.charge = keywords & TAUNT != 0, keywords & CHARGE != 0
    entity.windfury, entity.divine_shield = keywords & WINDFURY != 0, keywords & DIVINE_SHIELD != 0
    entity.frozen = keywords & FROZEN != 0
