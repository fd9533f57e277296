"""A position laid out on a table."""

import numpy as np

from plylens.envs.card_table import CardTable, Row, Shape, Tile
from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.cards.catalog import ALL
from plylens.envs.games.hearthstone.cards.dsl import Hero, Kind
from plylens.envs.games.hearthstone.display.text import badges, card_text
from plylens.envs.games.hearthstone.engine import moves, turns
from plylens.envs.games.hearthstone.observation.view import view_of
from plylens.envs.rules import State

LABELS = {"c": "{} in hand", "f": "{}", "e": "the enemy's {}"}  # by the first letter of a piece's name


def lay_out(s: State, player: int) -> CardTable:
    view = view_of(s, player)
    mask = np.zeros(len(moves.NAMES), np.bool_)
    if view.to_move and not s.over:
        turns.legal(s, mask)
    legal = np.flatnonzero(mask).tolist()
    clicks = {moves.NAMES[move]: _clicks(move) for move in legal if move >= moves.SWAP}
    own, enemy = view.sides
    offers = [_tile(f"offer{n}", "card", it) for n, it in enumerate(view.offers, start=1) if it.card]
    hand = [_tile(f"card{n}", "card", it, f"card{n}") for n, it in enumerate(view.hand, start=1) if it.card]
    minions = []
    for place, tile in enumerate(_minions(own, "f"), start=1):
        gap = Tile(f"gap{place}", "gap", badges=("chosen",) if view.slot == place else ())
        minions += [gap, tile]
    power = _tile("power", "tool", view.power)
    rows = (
        Row("back", tuple(Tile(f"back{n}", "back") for n in range(enemy.hand_size))),
        Row("hero", _hero(enemy, "e"), f"Mana {enemy.crystals}", _deck(enemy)),
        Row("unit", _minions(enemy, "e")),
        Row("unit", tuple(minions)),
        Row("hero", (*_hero(own, "f"), power), f"Mana {view.mana} of {own.crystals}", _deck(own)),
        Row("card", tuple(offers or hand)),
    )
    return CardTable(rows, clicks, _prompt(view) if view.to_move else "")


def _prompt(view: Record) -> str:
    if view.mulligan:
        return "Click the cards to swap, then keep the rest."
    if any(it.card for it in view.offers):
        return "Pick a card."
    return "Choose the minion to place there." if view.slot else ""


def _clicks(move: int) -> tuple[str, ...]:
    kind, index, target = moves.decode(move)
    if kind == moves.ATTACK:
        return moves.SPOTS[index], moves.SPOTS[target]
    tile = {moves.SLOT: "gap", moves.PICK: "offer"}.get(kind, "card")
    source = "power" if index == moves.POWER else f"{tile}{index + 1}"
    return (source,) if target == moves.NO_TARGET else (source, moves.SPOTS[target])


def _hero(side: Record, letter: str) -> tuple[Tile, ...]:
    it = side.units[0]
    hero = Tile(
        f"{letter}0",
        "hero",
        Hero(side.hero).name.title(),
        attack=int(it.attack) or None,
        health=int(it.health),
        armor=int(side.armor),
        hurt=bool(it.health < it.max_health),
        badges=tuple(badges(it)),
    )
    if not side.weapon.card:
        return (hero,)
    key = f"{letter}-weapon"
    return _tile(key, "tool", side.weapon, key), hero


def _minions(side: Record, letter: str) -> tuple[Tile, ...]:
    return tuple(
        _tile(f"{letter}{n}", "unit", it, f"{letter}{n}") for n, it in enumerate(side.units) if n and it.card
    )


def _tile(key: str, shape: Shape, it: Record, piece: str | None = None) -> Tile:
    card = ALL[it.card]
    fights = it.kind in (Kind.MINION, Kind.WEAPON)
    card_badges = ("Swap",) if it.marked else ()
    return Tile(
        key,
        shape,
        card.name,
        card_text(card),
        cost=card.cost if shape == "card" or it.kind == Kind.POWER else None,
        attack=int(it.attack) if fights else None,
        health=int(it.health) if fights else None,
        hurt=bool(it.health < it.max_health),
        badges=card_badges if shape == "card" else tuple(badges(it)),
        piece=piece,
        label=LABELS[key[0]].format(card.name) if piece else "",
    )


def _deck(side: Record) -> str:
    size = f"Deck {side.deck_size}"
    return f"{size}, fatigue {side.fatigue}" if side.fatigue else size
