"""What happens to characters: summoning, damage, healing, auras and death. Each sets off its triggers."""

from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.cards.catalog import CARDS, EFFECTS
from plylens.envs.games.hearthstone.cards.dsl import DIVINE_SHIELD, FREEZES, FROZEN, Event
from plylens.envs.games.hearthstone.engine.state import BLANK, MAX_MINIONS, PLACES, has, select, unit_at
from plylens.envs.rules import State


def queue(s: State, card: int, event: int, owner: int, source: int, target: int) -> None:
    """Make a card's effects on an event the next to happen, in their order."""
    for effect in range(CARDS[card].end_of_effects - 1, CARDS[card].first_effect - 1, -1):
        row = EFFECTS[effect]
        if row.event == event and (event == Event.PLAYED or _watches(s, row.watched, owner, source, target)):
            task = s.tasks[s.pending]
            task.effect, task.owner, task.source, task.target = effect, owner, source, target
            s.pending += 1


def announce(s: State, event: int, subject: int) -> None:
    """Tell all minions and weapons that something has happened to the character with this birth."""
    for player in range(2):
        side = s.sides[player]
        for place in range(side.minions + 1):
            listener = side.units[place] if place else side.weapon
            if CARDS[listener.card].events >> event & 1:
                queue(s, listener.card, event, player, listener.born, subject)


def _watches(s: State, watched: Record, owner: int, source: int, subject: int) -> bool:
    spots, found = select(s, watched, owner, source, subject), False
    for spot in range(2 * PLACES):
        found |= spots >> spot & 1 != 0 and unit_at(s, owner, spot).born == subject
    return found


def instantiate(s: State, unit: Record, card: int) -> None:
    """Make a blank unit a fresh copy of a card."""
    s.births += 1
    row = CARDS[card]
    unit.card, unit.born, unit.keywords, unit.asleep = card, s.births, row.keywords, True
    unit.attack, unit.health, unit.max_health = row.attack, row.health, row.health


def open_place(side: Record, place: int) -> Record:
    side.minions += 1
    for later in range(side.minions, place, -1):
        side.units[later] = side.units[later - 1]
    side.units[place] = BLANK[0]
    return side.units[place]


def summon(s: State, player: int, card: int, place: int) -> None:
    side = s.sides[player]
    if side.minions < MAX_MINIONS:
        instantiate(s, open_place(side, place), card)
        refresh_auras(s)
        announce(s, Event.SUMMONED.value, side.units[place].born)


def equip(s: State, side: Record, card: int) -> None:
    disarm(side)
    instantiate(s, side.weapon, card)


def disarm(side: Record) -> None:
    side.weapon = BLANK[0]


def damage(s: State, player: int, place: int, amount: int, freezes: bool) -> None:
    side = s.sides[player]
    unit = side.units[place]
    if amount > 0 and has(unit, DIVINE_SHIELD):
        unit.keywords &= ~DIVINE_SHIELD
    elif amount > 0:
        absorbed = 0 if place else min(side.armor, amount)
        side.armor -= absorbed
        unit.health -= amount - absorbed
        unit.keywords |= FROZEN * freezes
        announce(s, Event.DAMAGED.value, unit.born)


def strike(s: State, player: int, place: int, attacker: Record, amount: int) -> None:
    damage(s, player, place, amount, has(attacker, FREEZES))


def heal(s: State, unit: Record, amount: int) -> None:
    if unit.health < unit.max_health:
        unit.health = min(unit.max_health, unit.health + amount)
        announce(s, Event.HEALED.value, unit.born)


def refresh_auras(s: State) -> None:
    """Health from a new aura is gained at once. When an aura goes, only health above the maximum is lost."""
    for side in s.sides:
        for unit in side.units[1 : side.minions + 1]:
            unit.aura_attack = unit.aura_health = unit.aura_keywords = 0
    for player in range(2):
        for source in s.sides[player].units[1 : s.sides[player].minions + 1]:
            card = CARDS[source.card]
            for effect in EFFECTS[card.first_effect : card.end_of_effects]:
                if effect.event == Event.ALWAYS and not source.leaving:
                    _apply_aura(s, effect, player, source.born)
    for side in s.sides:
        for unit in side.units[1 : side.minions + 1]:
            change, unit.lent_health = unit.aura_health - unit.lent_health, unit.aura_health
            unit.max_health += change
            unit.health = min(unit.health + max(change, 0), unit.max_health)


def _apply_aura(s: State, effect: Record, owner: int, source: int) -> None:
    spots = select(s, effect.who, owner, source, 0)
    for spot in range(2 * PLACES):
        if spots >> spot & 1:
            unit = unit_at(s, owner, spot)
            unit.aura_attack += effect.amount
            unit.aura_health += effect.health
            unit.aura_keywords |= effect.keywords


def process_deaths(s: State) -> None:
    """Remove the minions that have died or left the board, all at once."""
    changed = False
    for side in s.sides:
        kept = 0
        for place in range(1, side.minions + 1):
            if side.units[place].health > 0 and not side.units[place].leaving:
                kept += 1
                side.units[kept] = side.units[place]
        for place in range(kept + 1, side.minions + 1):
            side.units[place], changed = BLANK[0], True
        side.minions = kept
    if changed:
        refresh_auras(s)
