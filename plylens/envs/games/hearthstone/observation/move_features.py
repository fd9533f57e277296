"""Named facts about a move, its source and its target, in the order in which a sentence would give them."""

from collections.abc import Callable

from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.cards.catalog import CARDS, COIN, EFFECTS, NO_CARD
from plylens.envs.games.hearthstone.cards.dsl import TAUNT, Event, Kind, Op
from plylens.envs.games.hearthstone.engine.moves import ATTACK, END, NO_TARGET, POWER, SWAP, USE, decode
from plylens.envs.games.hearthstone.engine.state import PLACES, has, place_of, unit_at
from plylens.envs.games.hearthstone.engine.turns import aims_of, card_at
from plylens.envs.games.hearthstone.observation.features import life, ready_damage
from plylens.envs.rules import State

CHEAP, STRONG = 3, 4  # the most mana, and the least attack


def card_used(s: State, move: int) -> int:
    kind, index, _ = decode(move)
    return card_at(s.sides[s.player], index) if kind == USE else NO_CARD


def uses(s: State, move: int, kind: Kind) -> bool:
    card = card_used(s, move)
    return card != NO_CARD and card != COIN and CARDS[card].kind == kind


def has_effect(s: State, move: int, op: Op) -> bool:
    card, found = CARDS[card_used(s, move)], False
    for effect in EFFECTS[card.first_effect : card.end_of_effects]:
        found |= effect.op == op and effect.event == Event.PLAYED
    return found


def swapped_cost(s: State, move: int) -> int:
    """Or -1, if the move swaps no card."""
    kind, index, _ = decode(move)
    return CARDS[s.sides[s.player].hand[index].card].cost if kind == SWAP else -1


def dearest_playable(s: State) -> int:
    """The cost of a card in hand that can be played now, or -1."""
    side, cost = s.sides[s.player], -1
    for index in range(POWER):
        if side.hand[index].card != COIN and aims_of(s, index):
            cost = max(cost, CARDS[side.hand[index].card].cost)
    return cost


def target(move: int) -> int:
    return decode(move)[2]


def at_enemy_minion(move: int) -> bool:
    return PLACES < target(move) < NO_TARGET


def target_unit(s: State, move: int) -> Record:
    return unit_at(s, int(s.player), target(move))


def worth(side: Record, born: int) -> int:
    """A character's attack, health and Taunt, added up. It is 0 for one that is not there."""
    place = place_of(side, born)
    unit = side.units[place]
    if unit.born != born:
        return 0
    return unit.attack + unit.surge + has(unit, TAUNT) + (unit.health if place else life(side))


def target_gain(s: State, move: int, after: State) -> int:
    if target(move) == NO_TARGET:
        return 0
    player, born = s.player ^ (target(move) >= PLACES), int(target_unit(s, move).born)
    return worth(after.sides[player], born) - worth(s.sides[player], born)


def removes_target(s: State, move: int, after: State) -> bool:
    return at_enemy_minion(move) and not place_of(after.sides[1 - s.player], int(target_unit(s, move).born))


def minions_fight(move: int) -> bool:
    return move >= ATTACK and decode(move)[1] > 0 and at_enemy_minion(move)


def attacker(s: State, move: int) -> Record:
    return s.sides[s.player].units[decode(move)[1]]


def attacker_lives(s: State, move: int, after: State) -> bool:
    return place_of(after.sides[s.player], int(attacker(s, move).born)) > 0


def trades_up(s: State, move: int) -> bool:
    return minions_fight(move) and CARDS[target_unit(s, move).card].cost > CARDS[attacker(s, move).card].cost


def enemies_lost(s: State, after: State) -> int:
    return s.sides[1 - s.player].minions - after.sides[1 - s.player].minions


def health_missing(side: Record) -> int:
    total = 0
    for unit in side.units[: side.minions + 1]:
        total += unit.max_health - unit.health
    return total


def heals_nothing(s: State, move: int, after: State) -> bool:
    own, later = s.sides[s.player], after.sides[s.player]
    return has_effect(s, move, Op.HEAL) and health_missing(later) == health_missing(own)


def replaces_weapon(s: State, move: int, after: State) -> bool:
    old, new = s.sides[s.player].weapon, after.sides[s.player].weapon
    return old.card != NO_CARD and new.card != NO_CARD and new.born != old.born


MOVE_FEATURES: dict[str, Callable[[State, int, State], bool]] = {
    "ends the turn with an attack unused": lambda s, move, after: move == END and ready_damage(s) > 0,
    "ends the turn with a playable card": lambda s, move, after: move == END and dearest_playable(s) >= 0,
    "attacks the enemy hero": lambda s, move, after: move >= ATTACK and target(move) == PLACES,
    "attacks a minion": lambda s, move, after: move >= ATTACK and at_enemy_minion(move),
    "strikes with the hero": lambda s, move, after: move >= ATTACK and decode(move)[1] == 0,
    "summons a minion from hand": lambda s, move, after: uses(s, move, Kind.MINION),
    "casts a spell": lambda s, move, after: uses(s, move, Kind.SPELL),
    "equips a weapon": lambda s, move, after: uses(s, move, Kind.WEAPON),
    "uses the hero power": lambda s, move, after: uses(s, move, Kind.POWER),
    "plays The Coin": lambda s, move, after: card_used(s, move) == COIN,
    f"mulligans a card that costs up to {CHEAP}": lambda s, move, after: 0 <= swapped_cost(s, move) <= CHEAP,
    f"mulligans a card that costs over {CHEAP}": lambda s, move, after: swapped_cost(s, move) > CHEAP,
    "uses the dearest card that it can afford": lambda s, move, after: (
        card_used(s, move) != NO_CARD
        and decode(move)[1] != POWER
        and CARDS[card_used(s, move)].cost == dearest_playable(s)
    ),
    f"targets an enemy minion with {STRONG} attack or more": lambda s, move, after: (
        at_enemy_minion(move) and target_unit(s, move).attack >= STRONG
    ),
    "targets a minion that cost more than the attacker": lambda s, move, after: trades_up(s, move),
    "hurts its own hero or minion": lambda s, move, after: (
        target(move) < PLACES and target_gain(s, move, after) < 0
    ),
    "heals or buffs its own minion": lambda s, move, after: (
        0 < target(move) < PLACES and target_gain(s, move, after) > 0
    ),
    "heals or buffs an enemy": lambda s, move, after: (
        target(move) >= PLACES and target_gain(s, move, after) > 0
    ),
    "aims a card or the power at the enemy hero": lambda s, move, after: (
        move < ATTACK and target(move) == PLACES
    ),
    "kills the enemy minion that it targets": removes_target,
    "targets an enemy minion without killing it": lambda s, move, after: (
        at_enemy_minion(move) and not removes_target(s, move, after)
    ),
    "keeps the attacker alive": lambda s, move, after: minions_fight(move) and attacker_lives(s, move, after),
    "loses the attacker": lambda s, move, after: minions_fight(move) and not attacker_lives(s, move, after),
    "clears two or more enemy minions": lambda s, move, after: enemies_lost(s, after) >= 2,
    "wastes a heal": heals_nothing,
    "replaces its weapon": replaces_weapon,
    "draws a card": lambda s, move, after: has_effect(s, move, Op.DRAW),
    "spends all its mana": lambda s, move, after: s.sides[s.player].mana > after.sides[s.player].mana == 0,
    "lets it afford a dearer card": lambda s, move, after: (
        card_used(s, move) != NO_CARD
        and after.sides[s.player].mana > s.sides[s.player].mana
        and dearest_playable(after) > dearest_playable(s)
    ),
}
