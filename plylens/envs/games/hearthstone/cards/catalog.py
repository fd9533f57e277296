"""Every card by its number, and the same as arrays that compiled rules can read."""

from dataclasses import replace
from itertools import accumulate

import numpy as np

from plylens.envs.dtypes import record
from plylens.envs.games.hearthstone.cards.basic import BASIC
from plylens.envs.games.hearthstone.cards.dsl import NOBODY, Card, Effect, Hero, Kind, Who

NO_CARD, UNKNOWN, HERO = 0, 1, 2
"""The second stands for a card that an explanation has removed, or that is not in this table."""

ALL: list[Card] = [
    Card(Kind.SPELL, "none", "Nothing", 0),
    Card(Kind.SPELL, "unknown", "Unknown", 99),
    Card(Kind.HERO, "hero", "Hero", 0, health=30),
    *(replace(card, hero=hero) for hero, cards in BASIC.items() for card in cards),
]
BY_NAME = {card.name: number for number, card in enumerate(ALL)}
"""Where a spell and its token share a name, it is the token's."""
COIN = BY_NAME["The Coin"]
HEROES = [hero for hero in Hero if hero != Hero.NEUTRAL]
FOR_DECKS = np.array([number for number, card in enumerate(ALL) if card.numbers], np.int16)
MAX_OPTIONS = 4

# Every field has one type, so that the records have no padding for the compile cache's digest to differ in.
WHO = record(**dict.fromkeys(Who._fields, np.int16))
EFFECT = record(
    **dict.fromkeys(("op", "event", "amount", "health", "keywords", "random", "split", "new_only"), np.int16),
    **dict.fromkeys(("who", "per", "provided", "unless", "watched"), WHO),
    of_spell=np.int16,
    options=np.int16,
    cards=(np.int16, MAX_OPTIONS),
)
CARD = record(
    **dict.fromkeys(("kind", "cost", "attack", "health", "tribe", "keywords", "spell_damage"), np.int16),
    aim=WHO,
    aims=np.int16,
    events=np.int16,  # a bit for each that it has an effect on
    first_effect=np.int16,
    end_of_effects=np.int16,
)


def _row(dtype: np.dtype, source: Card | Effect, **derived: object) -> tuple[object, ...]:
    fields = vars(source) | derived
    return tuple(fields[name] for name in dtype.names or ())


def _effect_row(card: Card, effect: Effect) -> tuple[object, ...]:
    cards = [BY_NAME[name] for name in effect.cards] + [NO_CARD] * (MAX_OPTIONS - len(effect.cards))
    return _row(EFFECT, effect, of_spell=card.kind == Kind.SPELL, options=len(effect.cards), cards=cards)


def _card_row(card: Card, end: int) -> tuple[object, ...]:
    events = sum({1 << effect.event for effect in card.effects})
    start = end - len(card.effects)
    return _row(CARD, card, aims=card.aim != NOBODY, events=events, first_effect=start, end_of_effects=end)


def _power_of(hero: int) -> int:
    return next(number for number, card in enumerate(ALL) if (card.kind, card.hero) == (Kind.POWER, hero))


def _pool_of(hero: int) -> list[int]:
    return [number for number in FOR_DECKS if ALL[number].hero in (hero, Hero.NEUTRAL)]


EFFECTS = np.array([_effect_row(card, effect) for card in ALL for effect in card.effects], EFFECT)
_ENDS = list(accumulate(len(card.effects) for card in ALL))
CARDS = np.array([_card_row(card, end) for card, end in zip(ALL, _ENDS, strict=True)], CARD)
_ROWS = [hero if hero in HEROES else Hero.DRUID for hero in range(max(HEROES) + 1)]  # 0 and 1 are never read
POWERS = np.array([_power_of(hero) for hero in _ROWS], np.int16)
_POOLS = [_pool_of(hero) for hero in _ROWS]
POOL_SIZES = np.array([len(pool) for pool in _POOLS], np.int16)
POOLS = np.array([pool + [NO_CARD] * (POOL_SIZES.max() - len(pool)) for pool in _POOLS], np.int16)
"""By hero: its power, how many cards its decks may choose from, and those cards, padded to one length."""
