"""A position laid out on a table."""

import numpy as np

from plylens.envs.card_table import CardTable, Row, Shape, Tile
from plylens.envs.games.hearthstone import moves, turns
from plylens.envs.games.hearthstone.cards import ALL
from plylens.envs.games.hearthstone.vocabulary import Hero, Kind
from plylens.envs.games.hearthstone.words import badges, card_text, view_of
from plylens.envs.records import Record
from plylens.envs.rules import State


def lay_out(s: State, player: int) -> CardTable:
    view, mask = view_of(s, player), np.zeros(len(moves.NAMES), np.bool_)
    if view.to_move and not s.over:
        turns.legal(s, mask)
    clicks = {
        moves.NAMES[move]: _clicks(move) for move in np.flatnonzero(mask).tolist() if move >= moves.SWAP
    }
    own, enemy = view.camps
    offers = [_tile(f"offer{n}", "card", it) for n, it in enumerate(view.offers, start=1) if it.card]
    hand = [_tile(f"card{n}", "card", it, f"card{n}") for n, it in enumerate(view.hand, start=1) if it.card]
    minions = []
    for place, tile in enumerate(_minions(own, "f"), start=1):
        minions += [Tile(f"gap{place}", "gap", badges=("chosen",) * bool(view.slot == place)), tile]
    rows = (
        Row("back", tuple(Tile(f"back{n}", "back") for n in range(enemy.hand_size))),
        Row("hero", _hero(enemy, "e"), f"Mana {enemy.crystals}", _deck(enemy)),
        Row("unit", _minions(enemy, "e")),
        Row("unit", tuple(minions)),
        Row(
            "hero",
            (*_hero(own, "f"), _tile("power", "tool", view.power)),
            f"Mana {view.mana} of {own.crystals}",
            _deck(own),
        ),
        Row("card", tuple(offers or hand)),
    )
    prompt = (
        "Click the cards to swap, then keep the rest."
        if view.mulligan
        else "Pick a card."
        if offers
        else "Choose the minion to place there."
        if view.slot
        else ""
    )
    return CardTable(rows, clicks, prompt if view.to_move else "")


def _clicks(move: int) -> tuple[str, ...]:
    kind, index, target = moves.decode(move)
    if kind == moves.ATTACK:
        return moves.SPOTS[index], moves.SPOTS[target]
    tile = {moves.SLOT: "gap", moves.PICK: "offer"}.get(kind, "card")
    return "power" if index == moves.POWER else f"{tile}{index + 1}", *moves.SPOTS[target : target + 1]


def _hero(camp: Record, letter: str) -> tuple[Tile, ...]:
    it = camp.units[0]
    hero = Tile(
        f"{letter}0",
        "hero",
        Hero(camp.hero).name.title(),
        attack=int(it.attack) or None,
        health=int(it.health),
        armor=int(camp.armor),
        hurt=bool(it.health < it.max_health),
        badges=tuple(badges(it)),
    )
    return (
        (_tile(f"{letter}-weapon", "tool", camp.weapon, f"{letter}-weapon"), hero)
        if camp.weapon.card
        else (hero,)
    )


def _minions(camp: Record, letter: str) -> tuple[Tile, ...]:
    return tuple(
        _tile(f"{letter}{n}", "unit", it, f"{letter}{n}") for n, it in enumerate(camp.units) if n and it.card
    )


def _tile(key: str, shape: Shape, it: Record, piece: str | None = None) -> Tile:
    card, fights = ALL[it.card], it.kind in (Kind.MINION, Kind.WEAPON)
    return Tile(
        key,
        shape,
        card.name,
        card_text(card),
        cost=card.cost if shape == "card" or it.kind == Kind.POWER else None,
        attack=int(it.attack) if fights else None,
        health=int(it.health) if fights else None,
        hurt=bool(it.health < it.max_health),
        badges=("Swap",) * bool(it.marked) if shape == "card" else tuple(badges(it)),
        piece=piece,
    )


def _deck(camp: Record) -> str:
    return f"Deck {camp.deck_size}" + f", fatigue {camp.fatigue}" * bool(camp.fatigue)
