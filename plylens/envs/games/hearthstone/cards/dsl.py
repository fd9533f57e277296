"""The language in which cards are written: whom an effect reaches, what it does, and when."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple


class Hero(IntEnum):
    """Numbered as in the game's own data."""

    NEUTRAL = 0
    DRUID = 2
    HUNTER = 3
    MAGE = 4
    PALADIN = 5
    PRIEST = 6
    ROGUE = 7
    SHAMAN = 8
    WARLOCK = 9
    WARRIOR = 10


class Kind(IntEnum):
    HERO = 1
    MINION = 2
    SPELL = 3
    WEAPON = 4
    POWER = 5


class Tribe(IntEnum):
    NONE = 0
    MURLOC = 14
    DEMON = 15
    MECH = 17
    BEAST = 20
    TOTEM = 21


TAUNT, CHARGE, WINDFURY, DIVINE_SHIELD, FREEZES, FROZEN = (1 << bit for bit in range(6))
"""Keywords, as bits. A character with FREEZES freezes what it damages."""


class Scope(IntEnum):
    ALL = 0
    TARGET = 1  # or, in a trigger, the character that set it off
    NOT_TARGET = 2
    SELF = 3
    NOT_SELF = 4
    ADJACENT = 5


class Wound(IntEnum):
    ANY = 0
    DAMAGED = 1
    UNDAMAGED = 2
    MORTAL = 3


class Who(NamedTuple):
    """Some characters, seen from the side that owns the effect."""

    friends: bool = True
    enemies: bool = True
    heroes: bool = True
    minions: bool = True
    scope: Scope = Scope.ALL
    tribe: Tribe = Tribe.NONE
    wound: Wound = Wound.ANY
    least_attack: int = 0
    most_attack: int = 2**15 - 1


ANYONE = Who()
NOBODY = Who(friends=False, enemies=False)
TARGET, SELF = Who(scope=Scope.TARGET), Who(scope=Scope.SELF)
FRIENDS, ENEMIES, MINIONS = Who(enemies=False), Who(friends=False), Who(heroes=False)
OWN_MINIONS, ENEMY_MINIONS = FRIENDS._replace(heroes=False), ENEMIES._replace(heroes=False)
OWN_HERO, ENEMY_HERO = FRIENDS._replace(minions=False), ENEMIES._replace(minions=False)


def other(who: Who) -> Who:
    return who._replace(scope=Scope.NOT_SELF)


def own(tribe: Tribe) -> Who:
    return OWN_MINIONS._replace(tribe=tribe)


class Event(IntEnum):
    PLAYED = 0  # a spell, a power or a battlecry
    ALWAYS = 1  # an aura
    SUMMONED = 2
    DAMAGED = 3
    HEALED = 4
    ATTACKING = 5
    TURN_ENDING = 6  # it happens to the hero whose turn it is


class Op(IntEnum):
    # These act on each character that is reached,
    DAMAGE = 0
    HEAL = 1
    BUFF = 2
    SURGE = 3  # attack, until the turn ends
    SET_ATTACK = 4
    SET_HEALTH = 5
    DOUBLE_HEALTH = 6
    DESTROY = 7
    DOOM = 8
    TRANSFORM = 9
    BOUNCE = 10
    STEAL = 11
    # and these on its player.
    ARMOR = 12
    DRAW = 13
    DISCARD = 14
    COPY = 15
    TRACK = 16
    MANA = 17
    CRYSTAL = 18
    SUMMON = 19
    EQUIP = 20
    SHARPEN = 21
    DISARM = 22


FULLY = 2**14  # an amount of healing


@dataclass(frozen=True)
class Effect:
    op: Op
    who: Who
    amount: int = 0
    health: int = 0
    keywords: int = 0
    cards: tuple[str, ...] = ()
    """By name. Of several, one is drawn."""
    new_only: bool = False
    """Whether a card that is on the board already is left out of that draw."""
    random: int = 0
    """If not 0, only so many of `who` are reached."""
    split: bool = False
    """Whether `amount` is dealt one point at a time, each at random."""
    per: Who = NOBODY
    """It happens once for each of these."""
    provided: Who = NOBODY
    unless: Who = NOBODY
    event: Event = Event.PLAYED
    watched: Who = NOBODY
    """To whom the event must happen."""


def damage(amount: int, who: Who = TARGET, **more: Any) -> Effect:
    return Effect(Op.DAMAGE, who, amount, **more)


def heal(amount: int, who: Who = TARGET) -> Effect:
    return Effect(Op.HEAL, who, amount)


def buff(attack: int, health: int, who: Who = TARGET, keywords: int = 0, per: Who = NOBODY) -> Effect:
    return Effect(Op.BUFF, who, attack, health, keywords, per=per)


def grant(keywords: int, who: Who = TARGET) -> Effect:
    return buff(0, 0, who, keywords)


def surge(attack: int, who: Who = TARGET) -> Effect:
    return Effect(Op.SURGE, who, attack)


def to_target(op: Op, amount: int = 0, *cards: str) -> Effect:
    return Effect(op, TARGET, amount, cards=cards)


def to_player(op: Op, amount: int = 0, *cards: str) -> Effect:
    return Effect(op, OWN_HERO, amount, cards=cards)


def draw(cards: int = 1, provided: Who = NOBODY) -> Effect:
    return Effect(Op.DRAW, OWN_HERO, cards, provided=provided)


def summon(*cards: str, new_only: bool = False) -> Effect:
    return Effect(Op.SUMMON, OWN_HERO, cards=cards, new_only=new_only)


def aura(effect: Effect) -> Effect:
    return replace(effect, event=Event.ALWAYS)


def when(watched: Who, event: Event, effect: Effect) -> Effect:
    return replace(effect, event=event, watched=watched)


@dataclass(frozen=True)
class Card:
    kind: Kind
    ids: str
    """The card's own id, then the numbers by which deck codes know it. Only a card for decks has those."""
    name: str
    cost: int
    attack: int = 0
    health: int = 0
    """Or a weapon's durability."""
    effects: tuple[Effect, ...] = ()
    aim: Who = NOBODY
    tribe: Tribe = Tribe.NONE
    keywords: int = 0
    spell_damage: int = 0
    hero: Hero = Hero.NEUTRAL

    @property
    def id(self) -> str:
        return self.ids.split()[0]

    @property
    def numbers(self) -> list[int]:
        return [int(number) for number in self.ids.split()[1:]]


def minion(ids: str, name: str, cost: int, attack: int, health: int, *effects: Effect, **more: Any) -> Card:
    return Card(Kind.MINION, ids, name, cost, attack, health, effects, **more)


def spell(ids: str, name: str, cost: int, *effects: Effect, aim: Who = NOBODY) -> Card:
    return Card(Kind.SPELL, ids, name, cost, effects=effects, aim=aim)


def weapon(ids: str, name: str, cost: int, attack: int, durability: int, *effects: Effect) -> Card:
    return Card(Kind.WEAPON, ids, name, cost, attack, durability, effects)


def power(ids: str, name: str, *effects: Effect, aim: Who = NOBODY) -> Card:
    return Card(Kind.POWER, ids, name, 2, effects=effects, aim=aim)
