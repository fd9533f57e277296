"""Decks and hands: dealing, drawing, and determinizing what a player cannot see."""

import numpy as np

from plylens.envs.chance import Stream, randint, shuffle
from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.cards.catalog import COIN, HERO, HEROES, NO_CARD, POOL_SIZES, POOLS
from plylens.envs.games.hearthstone.engine.board import instantiate
from plylens.envs.games.hearthstone.engine.state import COPIED, COPIES, DECK, DRAWN, MAX_HAND, SHOWN
from plylens.envs.rules import State

FIRST_HAND = 3
FIRST_HERO, HERO_COUNT = int(HEROES[0]), len(HEROES)


def set_up_side(s: State, player: int, plan: np.ndarray, open_list: bool, rng: Stream) -> None:
    """Set a side up from a hero and 30 cards. Where `plan` has zeros, chance fills them in."""
    side = s.sides[player]
    side.hero = plan[0] if plan[0] else FIRST_HERO + randint(rng, HERO_COUNT)
    side.undrawn = DECK
    instantiate(s, side.units[0], HERO)
    side.units[0].asleep = False
    pool = POOLS[side.hero, : POOL_SIZES[side.hero]]
    for card in pool:
        side.unseen[card] = COPIES
    for index in range(DECK):
        side.deck[index] = plan[1 + index] if plan[1] else _take_unseen(side, rng)
    for card in pool:
        side.unseen[card] = 0 if open_list else COPIES
    for card in side.deck:
        side.unseen[card] += open_list
    shuffle(rng, side.deck)


def deal(s: State) -> None:
    for player in range(2):
        for _ in range(FIRST_HAND + player):
            give(s.sides[player], take_top(s.sides[player]), DRAWN)


def finish_mulligan(side: Record, second: bool, rng: Stream) -> None:
    """The new cards are drawn before the old ones go back."""
    back, left = 0, side.undrawn
    for index in range(side.held):
        held = side.hand[index]
        if held.swapped:
            back += 1
            held.card, side.deck[left - back], held.swapped = side.deck[left - back], held.card, False
    if back:
        shuffle(rng, side.deck[:left])
    if second:
        give(side, COIN, SHOWN)


def take_top(side: Record) -> int:
    side.undrawn -= 1
    card, side.deck[side.undrawn] = side.deck[side.undrawn], NO_CARD
    return card


def give(side: Record, card: int, origin: int) -> None:
    """A card that does not fit is burned, for all to see."""
    if side.held < MAX_HAND:
        side.hand[side.held].card, side.hand[side.held].origin = card, origin
        side.held += 1
    else:
        _reveal(side, card, origin)


def take(side: Record, index: int) -> None:
    """Take a card out of the hand, for all to see."""
    _reveal(side, side.hand[index].card, side.hand[index].origin)
    side.held -= 1
    for later in range(index, side.held):
        side.hand[later] = side.hand[later + 1]
    side.hand[side.held].card, side.hand[side.held].origin = NO_CARD, DRAWN


def resample(s: State, player: int, rng: Stream) -> None:
    """Shuffle the player's deck. Deal the enemy's secret cards from those that they may still have."""
    own, enemy = s.sides[player], s.sides[1 - player]
    _sort(own.deck[: own.undrawn])
    shuffle(rng, own.deck[: own.undrawn])
    for held in enemy.hand[: enemy.held]:
        if held.origin == DRAWN:
            held.card = _take_unseen(enemy, rng)
        elif held.origin == COPIED:
            held.card = POOLS[own.hero, randint(rng, int(POOL_SIZES[own.hero]))]
    for index in range(enemy.offered):
        enemy.offers[index] = _take_unseen(enemy, rng)
    for index in range(enemy.undrawn):
        enemy.deck[index] = _take_unseen(enemy, rng)
    # Cards that were only sampled are still unseen.
    for held in enemy.hand[: enemy.held]:
        enemy.unseen[held.card] += held.origin == DRAWN
    for card in enemy.offers[: enemy.offered]:
        enemy.unseen[card] += 1
    for card in enemy.deck[: enemy.undrawn]:
        enemy.unseen[card] += 1


def _take_unseen(side: Record, rng: Stream) -> int:
    while True:
        drawn = randint(rng, COPIES * int(POOL_SIZES[side.hero]))
        card = POOLS[side.hero, drawn // COPIES]
        if drawn % COPIES < side.unseen[card]:
            side.unseen[card] -= 1
            return card


def _reveal(side: Record, card: int, origin: int) -> None:
    if origin == DRAWN and side.unseen[card]:
        side.unseen[card] -= 1


def _sort(cards: np.ndarray) -> None:
    for end in range(1, len(cards)):
        card, index = cards[end], end
        while index and cards[index - 1] > card:
            cards[index] = cards[index - 1]
            index -= 1
        cards[index] = card
