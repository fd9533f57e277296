"""A position's removable pieces, its named features, and the heuristic value that `greedy` goes by."""

import math
from collections.abc import Callable

from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.cards.catalog import CARDS, COIN, EFFECTS, HEROES, NO_CARD, UNKNOWN
from plylens.envs.games.hearthstone.cards.dsl import CHARGE, DIVINE_SHIELD, FROZEN, TAUNT, WINDFURY, Kind, Op
from plylens.envs.games.hearthstone.engine import board, state
from plylens.envs.games.hearthstone.engine.moves import POWER, SPOTS
from plylens.envs.games.hearthstone.engine.state import PLACES, attack_of, can_attack, has
from plylens.envs.games.hearthstone.engine.turns import aims_of, is_guarded
from plylens.envs.rules import Pieces, State

FIRST_CARD = len(SPOTS)  # among the pieces, where each hero's spot stands for its weapon


def is_present(s: State, piece: int) -> bool:
    if piece >= FIRST_CARD:
        return s.sides[s.player].hand[piece - FIRST_CARD].card > UNKNOWN
    side = s.sides[s.player ^ (piece >= PLACES)]
    return (side.units[piece % PLACES].card if piece % PLACES else side.weapon.card) > UNKNOWN


def remove(s: State, piece: int) -> None:
    """A blank stays in a card's or a minion's place, so that every move keeps its meaning."""
    side, place = s.sides[s.player ^ (PLACES <= piece < FIRST_CARD)], piece % PLACES
    if piece >= FIRST_CARD:
        side.hand[piece - FIRST_CARD].card = UNKNOWN
    elif place:
        born, side.units[place] = side.units[place].born, state.BLANK[0]
        unit = side.units[place]
        unit.card, unit.born, unit.health, unit.max_health = UNKNOWN, born, 1, 1
        board.refresh_auras(s)
    else:
        board.disarm(side)


PIECES = Pieces(
    [*(spot.replace("0", "-weapon") for spot in SPOTS), *(f"card{n + 1}" for n in range(state.MAX_HAND))],
    is_present,
    remove,
    hides_owner=True,
)


def life(side: Record) -> int:
    return side.units[0].health + side.armor


def strength(side: Record) -> int:
    """Its minions' attack and health, added up."""
    total = 0
    for unit in side.units[1 : side.minions + 1]:
        total += unit.attack + unit.aura_attack + unit.health
    return total


def ready_damage(s: State) -> int:
    total = 0
    for place in range(s.sides[s.player].minions + 1):
        if can_attack(s, int(s.player), place):
            total += attack_of(s, int(s.player), place) * state.attacks_left(s.sides[s.player].units[place])
    return total


def threatened_damage(s: State) -> int:
    enemy = s.sides[1 - s.player]
    total = 0 if has(enemy.units[0], FROZEN) else int(enemy.weapon.attack)
    for unit in enemy.units[1 : enemy.minions + 1]:
        total += 0 if has(unit, FROZEN) else (unit.attack + unit.aura_attack) * (1 + has(unit, WINDFURY))
    return total


def effective_health(side: Record) -> int:
    """The damage that it takes to kill the hero, with its taunts in the way."""
    total = life(side)
    for unit in side.units[1 : side.minions + 1]:
        total += unit.health if has(unit, TAUNT) else 0
    return total


def damage_in_hand(s: State) -> int:
    """What the cards that can be paid for add at once, each as if it were played alone."""
    side, total = s.sides[s.player], 0
    for held in side.hand[: side.held]:
        card = CARDS[held.card]
        if card.cost <= side.mana:
            total += card.attack if card.kind == Kind.WEAPON or card.keywords & CHARGE else 0
            for effect in EFFECTS[card.first_effect : card.end_of_effects]:
                hits_hero = effect.op == Op.DAMAGE and effect.who.heroes != 0 and effect.who.enemies != 0
                if hits_hero or effect.op == Op.SURGE:
                    total += effect.amount if card.aim.heroes or not card.aims else 0
    return total


def short_of_lethal(s: State) -> int:
    return effective_health(s.sides[1 - s.player]) - ready_damage(s) - damage_in_hand(s)


def health_to_spare(s: State) -> int:
    return effective_health(s.sides[s.player]) - threatened_damage(s)


def playable_cards(s: State) -> int:
    total = 0
    for index in range(0 if state.in_mulligan(s) or s.sides[s.player].offered else POWER):
        total += aims_of(s, index) != 0
    return total


def heuristic(s: State, player: int) -> float:
    """Minions count their attack and health, cards about half their cost, and health more as it runs out."""
    own, enemy = s.sides[player], s.sides[1 - player]
    value = _side_value(s, player) - _side_value(s, 1 - player) - 2 * (enemy.held - enemy.turns)
    for held in own.hand[: own.held]:
        cost = CARDS[held.card].cost
        value += 0 if held.card == COIN else 1 + cost / 2
        value += 5 * (cost - 3.5) * held.swapped
    for card in own.offers[: own.offered]:
        value += (2 + CARDS[card].cost / 2) / own.offered
    return value


def _side_value(s: State, player: int) -> float:
    side = s.sides[player]
    arms = 0.7 * side.weapon.attack * side.weapon.health**0.5
    value = 4 * math.sqrt(max(0, life(side))) + strength(side) + arms
    value += 2 * (side.crystals - min(side.turns, 10))
    for place in range(side.minions + 1):
        unit = side.units[place]
        value += 0.3 * unit.surge * can_attack(s, player, place)
        if place:
            extra_attacks = int(has(unit, DIVINE_SHIELD)) + has(unit, WINDFURY) - has(unit, FROZEN)
            value += 1 + has(unit, TAUNT) + 0.5 * unit.attack * extra_attacks
            value -= 0.6 * (unit.attack + unit.health) * (unit.doomed_by != 0)
    return value


def _plays(hero: int) -> Callable[[State], bool]:
    return lambda s: s.sides[s.player].hero == hero


FEATURES: dict[str, Callable[[State], float]] = {
    "lethal on board": lambda s: (
        ready_damage(s) >= life(s.sides[1 - s.player]) and not is_guarded(s.sides[1 - s.player])
    ),
    "facing lethal": lambda s: (
        threatened_damage(s) >= life(s.sides[s.player]) and not is_guarded(s.sides[s.player])
    ),
    "damage short of lethal": short_of_lethal,
    "health to spare": health_to_spare,
    "lead in the race": lambda s: health_to_spare(s) - short_of_lethal(s),
    "overall advantage": lambda s: int(_side_value(s, int(s.player)) - _side_value(s, 1 - s.player)),
    "facing taunt": lambda s: is_guarded(s.sides[1 - s.player]),
    "board advantage": lambda s: strength(s.sides[s.player]) - strength(s.sides[1 - s.player]),
    "card advantage": lambda s: s.sides[s.player].held - s.sides[1 - s.player].held,
    "lead in health": lambda s: life(s.sides[s.player]) - life(s.sides[1 - s.player]),
    "own health": lambda s: life(s.sides[s.player]),
    "enemy health": lambda s: life(s.sides[1 - s.player]),
    "own minions": lambda s: s.sides[s.player].minions,
    "enemy minions": lambda s: s.sides[1 - s.player].minions,
    "damage ready to attack": ready_damage,
    "enemy attack on board": threatened_damage,
    "cards in hand": lambda s: s.sides[s.player].held,
    "playable cards": playable_cards,
    "mana left": lambda s: s.sides[s.player].mana,
    "turn": lambda s: s.sides[s.player].turns,
    "has a weapon": lambda s: s.sides[s.player].weapon.card != NO_CARD,
    "in the mulligan": state.in_mulligan,
    "placing a minion": lambda s: s.slot != 0,
    **{f"plays {hero.name.lower()}": _plays(int(hero)) for hero in HEROES},
}
