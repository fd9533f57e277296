"""The course of a game: which moves are legal, and what each sets going."""

import numpy as np

from plylens.envs.chance import Stream
from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.cards.catalog import CARDS, EFFECTS, NO_CARD, POWERS
from plylens.envs.games.hearthstone.cards.dsl import FROZEN, TAUNT, Event, Kind
from plylens.envs.games.hearthstone.engine import board, effects, hands, moves, state
from plylens.envs.games.hearthstone.engine.state import PLACES, attack_of, can_attack, has, in_mulligan
from plylens.envs.rules import State, win


def legal(s: State, mask: np.ndarray) -> None:
    side = s.sides[s.player]
    if in_mulligan(s):
        mask[moves.KEEP] = True
        for index in range(side.held):
            mask[moves.SWAP + index] = not side.hand[index].swapped
        return
    for index in range(side.offered):
        mask[moves.PICK + index] = True
    if side.offered:
        return

    can_summon = False
    for index in range(moves.POWER + 1):
        aims = aims_of(s, index)
        can_summon |= aims != 0 and CARDS[card_at(side, index)].kind == Kind.MINION
        for aim in range(moves.AIMS if aims else 0):
            mask[moves.USE + moves.AIMS * index + aim] = aims >> aim & 1
    if s.slot:
        return
    mask[moves.END] = True
    for place in range(side.minions * can_summon):
        mask[moves.SLOT + place] = True
    enemy, guarded = s.sides[1 - s.player], is_guarded(s.sides[1 - s.player])
    for attacker in range(side.minions + 1):
        for defender in range(enemy.minions + 1 if can_attack(s, int(s.player), attacker) else 0):
            reachable = not guarded or has(enemy.units[defender], TAUNT)
            mask[moves.ATTACK + PLACES * attacker + defender] = reachable


def card_at(side: Record, index: int) -> int:
    if index == moves.POWER:
        return NO_CARD if side.power_used else POWERS[side.hero]
    return side.hand[index].card


def aims_of(s: State, index: int) -> int:
    """Return a bit for each way to use the mover's card or power. A minion may find no target."""
    player, side = int(s.player), s.sides[s.player]
    card = CARDS[card_at(side, index)]
    if card_at(side, index) == NO_CARD or card.cost > side.mana:
        return 0
    if card.kind == Kind.MINION:
        usable = side.minions < state.MAX_MINIONS
    else:
        usable = not s.slot and (
            card.kind == Kind.WEAPON or effects.is_possible(s, EFFECTS[card.first_effect], player)
        )
    spots = state.select(s, card.aim, player, 0, 0) if usable and card.aims else 0
    return spots if spots or not usable or (card.aims and card.kind != Kind.MINION) else 1 << moves.NO_TARGET


def is_guarded(side: Record) -> bool:
    guarded = False
    for unit in side.units[1 : side.minions + 1]:
        guarded |= has(unit, TAUNT)
    return guarded


def step(s: State, move: int, rng: Stream) -> None:
    """A move has two halves, and after each all effects are carried out."""
    side = s.sides[s.player]
    kind, index, target = moves.decode(move)
    for half in range(2):
        if kind == moves.ATTACK:
            _attack(s, index, target - PLACES, half)
        elif kind in (moves.END, moves.KEEP):
            _pass_turn(s, half, rng)
        elif half:
            break
        elif kind == moves.USE:
            _use(s, index, target)
        elif kind == moves.SLOT:
            s.slot = 1 + index
        elif kind == moves.PICK:
            hands.give(side, side.offers[index], state.DRAWN)
            side.offers[:], side.offered = NO_CARD, 0
        else:
            side.hand[index].swapped = True
        effects.resolve(s, rng)
    first_lives, second_lives = s.sides[0].units[0].health > 0, s.sides[1].units[0].health > 0
    s.over = not (first_lives and second_lives)
    if first_lives != second_lives:
        win(s, int(second_lives))


def _use(s: State, index: int, aim: int) -> None:
    player, side = int(s.player), s.sides[s.player]
    number = card_at(side, index)
    target = 0 if aim == moves.NO_TARGET else int(state.unit_at(s, player, aim).born)
    card = CARDS[number]
    side.mana -= card.cost
    if index == moves.POWER:
        side.power_used = True
    else:
        hands.take(side, index)
    # A minion's battlecry waits beneath whatever its arrival sets off.
    source = s.births + 1 if card.kind == Kind.MINION else 0
    board.queue(s, number, Event.PLAYED.value, player, source, target)
    if card.kind == Kind.MINION:
        board.summon(s, player, number, s.slot if s.slot else side.minions + 1)
        s.slot = 0
    elif card.kind == Kind.WEAPON:
        board.equip(s, side, number)


def _attack(s: State, place: int, defended: int, half: int) -> None:
    player, side = int(s.player), s.sides[s.player]
    attacker, defender = side.units[place], s.sides[1 - player].units[defended]
    if not half:
        board.announce(s, Event.ATTACKING.value, attacker.born)
        return
    dealt, taken = attack_of(s, player, place), attack_of(s, 1 - player, defended)
    attacker.attacks += 1
    board.strike(s, 1 - player, defended, attacker, dealt)
    board.strike(s, player, place, defender, taken)
    if place == 0 and side.weapon.card != NO_CARD:
        side.weapon.health -= 1
        if side.weapon.health == 0:
            board.disarm(side)


def _pass_turn(s: State, half: int, rng: Stream) -> None:
    side = s.sides[s.player]
    if not half and in_mulligan(s):
        hands.finish_mulligan(side, s.player == 1, rng)
    elif not half:
        board.announce(s, Event.TURN_ENDING.value, side.units[0].born)
    else:
        for unit in side.units[: side.minions + 1]:
            if state.attacks_left(unit):  # frost wears off once it has cost an attack
                unit.keywords &= ~FROZEN
            unit.surge, unit.attacks, unit.asleep = 0, 0, False
        s.player = 1 - s.player
        if s.player == 0 or not in_mulligan(s):
            _begin_turn(s)


def _begin_turn(s: State) -> None:
    side = s.sides[s.player]
    side.turns += 1
    side.mana = side.crystals = min(state.MAX_MANA, side.crystals + 1)
    side.power_used = False
    for each in s.sides:
        for unit in each.units[1 : each.minions + 1]:
            unit.leaving, unit.asleep = unit.doomed_by == 1 + s.player, False
    effects.draw(s, int(s.player))
