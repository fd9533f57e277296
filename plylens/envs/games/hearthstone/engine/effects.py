"""Carrying effects out."""

from plylens.envs.chance import Stream, randint
from plylens.envs.dtypes import Record
from plylens.envs.games.bits import count
from plylens.envs.games.hearthstone.cards.catalog import CARDS, EFFECTS, NO_CARD
from plylens.envs.games.hearthstone.cards.dsl import Op
from plylens.envs.games.hearthstone.engine import board, hands, state
from plylens.envs.games.hearthstone.engine.state import PLACES, place_of, select, unit_at
from plylens.envs.rules import State


def resolve(s: State, rng: Stream) -> None:
    """Carry out all waiting effects, each followed by those that it sets off. Only then do the dead leave."""
    while s.pending:
        s.pending -= 1
        task = s.tasks[s.pending]
        effect = EFFECTS[task.effect]
        owner = int(task.owner)
        source = int(task.source)
        target = int(task.target)
        task.effect = task.owner = task.source = task.target = 0
        times, amount = _times(s, effect, owner, source, target), int(effect.amount)
        if effect.op == Op.DAMAGE and effect.of_spell:
            amount += spell_damage(s.sides[owner])
        for _ in range(times * amount if effect.split else times):
            spots = select(s, effect.who, owner, source, target)
            if effect.split or effect.random:
                spots = _some(s, owner, spots, max(1, effect.random), rng)
            for spot in range(2 * PLACES):
                if spots >> spot & 1:
                    player = owner ^ (spot >= PLACES)
                    if effect.op < Op.ARMOR:
                        portion = 1 if effect.split else amount
                        _affect_character(s, effect, portion, owner, player, spot % PLACES)
                    else:
                        _affect_player(s, effect, player, source, rng)
    board.process_deaths(s)


def is_possible(s: State, effect: Record, player: int) -> bool:
    """Whether a spell or a power that begins with this effect may be used."""
    side = s.sides[player]
    if effect.op == Op.SUMMON or effect.op == Op.STEAL:
        return side.minions < state.MAX_MINIONS and (effect.op == Op.STEAL or _options(side, effect) != 0)
    if effect.random:
        return count(select(s, effect.who, player, 0, 0)) >= effect.random
    return effect.op != Op.SHARPEN or side.weapon.card != NO_CARD


def spell_damage(side: Record) -> int:
    total = 0
    for unit in side.units[1 : side.minions + 1]:
        total += CARDS[unit.card].spell_damage
    return total


def draw(s: State, player: int) -> None:
    side = s.sides[player]
    if side.undrawn:
        hands.give(side, hands.take_top(side), state.DRAWN)
    else:
        side.fatigue += 1
        board.damage(s, player, 0, int(side.fatigue), False)


def _times(s: State, effect: Record, owner: int, source: int, target: int) -> int:
    if _is_given(effect.provided) and not select(s, effect.provided, owner, source, target):
        return 0
    if _is_given(effect.unless) and select(s, effect.unless, owner, source, target):
        return 0
    return count(select(s, effect.per, owner, source, target)) if _is_given(effect.per) else 1


def _is_given(who: Record) -> bool:
    return who.friends != 0 or who.enemies != 0


def _some(s: State, owner: int, spots: int, wanted: int, rng: Stream) -> int:
    """Draw different spots. Chance spares those who are dying already."""
    for spot in range(2 * PLACES):
        if spots >> spot & 1 and unit_at(s, owner, spot).health <= 0:
            spots ^= 1 << spot
    chosen = 0
    for _ in range(min(wanted, count(spots))):
        chosen |= 1 << _any_bit(spots ^ chosen, rng)
    return chosen


def _any_bit(bits: int, rng: Stream) -> int:
    skip, bit = randint(rng, count(bits)), -1
    while skip >= 0:
        bit += 1
        skip -= bits >> bit & 1
    return bit


def _options(side: Record, effect: Record) -> int:
    """Return a bit for each of the effect's cards that it may summon."""
    options = (1 << int(effect.options)) - 1
    for unit in side.units[1 : 1 + side.minions * effect.new_only]:
        for option in range(effect.options):
            if unit.card == effect.cards[option]:
                options &= ~(1 << option)
    return options


def _affect_character(s: State, effect: Record, amount: int, owner: int, player: int, place: int) -> None:
    side, op = s.sides[player], effect.op
    unit = side.units[place]
    if op == Op.DAMAGE:
        board.damage(s, player, place, amount, False)
    elif op == Op.HEAL:
        board.heal(s, unit, amount)
    elif op == Op.BUFF or op == Op.DOUBLE_HEALTH:
        health = effect.health if op == Op.BUFF else unit.health
        unit.attack += amount
        unit.health += health
        unit.max_health += health
        unit.keywords |= effect.keywords
    elif op == Op.SURGE:
        unit.surge += amount
    elif op == Op.SET_ATTACK:
        unit.attack, unit.surge = amount, 0
    elif op == Op.SET_HEALTH:
        unit.health = unit.max_health = amount + unit.lent_health
    elif op == Op.DOOM:
        unit.doomed_by = 1 + owner
    elif op == Op.TRANSFORM:
        side.units[place] = state.BLANK[0]
        board.instantiate(s, unit, effect.cards[0])
        board.refresh_auras(s)
    else:
        if op == Op.BOUNCE:
            hands.give(side, unit.card, state.SHOWN)
        elif op == Op.STEAL:
            thief = s.sides[owner]
            thief.minions += 1
            thief.units[thief.minions] = unit
            thief.units[thief.minions].asleep, thief.units[thief.minions].attacks = True, 0
        unit.leaving = True


def _affect_player(s: State, effect: Record, player: int, source: int, rng: Stream) -> None:
    side, enemy, op = s.sides[player], s.sides[1 - player], effect.op
    if op == Op.ARMOR:
        side.armor += effect.amount
    elif op == Op.DRAW:
        for _ in range(effect.amount):
            draw(s, player)
    elif op == Op.DISCARD and side.held:
        hands.take(side, randint(rng, side.held))
    elif op == Op.COPY and enemy.held:
        hands.give(side, enemy.hand[randint(rng, enemy.held)].card, state.COPIED)
    elif op == Op.TRACK:
        side.offered = min(effect.amount, side.undrawn)
        for index in range(side.offered):
            side.offers[index] = hands.take_top(side)
    elif op == Op.MANA:
        side.mana = min(state.MAX_MANA, side.mana + effect.amount)
    elif op == Op.CRYSTAL and side.crystals == state.MAX_MANA:
        hands.give(side, effect.cards[0], state.SHOWN)
    elif op == Op.CRYSTAL:
        side.crystals += effect.amount
    elif op == Op.SUMMON:  # beside the minion that calls it, or else at the right end
        beside, option = place_of(side, source), _any_bit(_options(side, effect), rng)
        board.summon(s, player, effect.cards[option], 1 + (beside if beside else side.minions))
    elif op == Op.EQUIP:
        board.equip(s, side, effect.cards[0])
    elif op == Op.SHARPEN:
        side.weapon.attack += effect.amount
    elif op == Op.DISARM:
        board.disarm(side)
