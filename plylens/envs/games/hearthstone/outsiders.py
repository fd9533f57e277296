"""Views of games that other programs hold: their common parts, and the one of Fireplace."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from plylens.envs.games.hearthstone.cards import ALL, HERO, HEROES, POWERS, UNKNOWN
from plylens.envs.games.hearthstone.encodings import encoding_named
from plylens.envs.games.hearthstone.view import VIEW
from plylens.envs.games.hearthstone.vocabulary import Kind
from plylens.envs.records import Record

OLD_POWERS = (
    "CS2_017",
    "DS1h_292",
    "CS2_034",
    "CS2_101",
    "CS1h_001",
    "CS2_083b",
    "CS2_049",
    "CS2_056",
    "CS2_102",
)
BY_ID = {card.id: number for number, card in enumerate(ALL)} | dict(
    zip(OLD_POWERS, POWERS[HEROES].tolist(), strict=True)
)
VARIANT = re.compile(r"^(VAN|CORE)_|_H\d+$|(?<=HERO_\d\d)[a-z]+(?=bp$)")  # of a set, or of a hero's portrait
KINDS = {
    3: Kind.HERO,
    4: Kind.MINION,
    5: Kind.SPELL,
    7: Kind.WEAPON,
    10: Kind.POWER,
}  # by the game's own types
FLAGS = "taunt", "charge", "windfury", "divine_shield", "frozen", "deathrattle", "stealth", "silenced"


def encode_views(views: Iterable[Record], encoding: str = "complete") -> np.ndarray:
    """[views, numbers]: what a network for `hearthstone:encoding=...` takes."""
    chosen, listed = encoding_named(encoding), list(views)
    table = np.zeros((len(listed), len(chosen.names)), np.float32)
    for view, row in zip(listed, table, strict=True):
        chosen.write(view, row)
    return table


def thing(card_id: str | None, card_type: int, **numbers: Any) -> dict[str, Any]:
    """The fields of one `THING`. A card that is not in our table keeps its numbers all the same."""
    kind = KINDS.get(card_type, 0)
    card = BY_ID.get(VARIANT.sub("", card_id or ""), UNKNOWN)
    return {"card": HERO if kind == Kind.HERO and "cost" not in numbers else card, "kind": kind} | numbers


def new_view(camps: Sequence[Mapping[str, Any]], **fields: Any) -> Record:
    view = np.zeros(1, VIEW)[0]
    _fill(view, {"camps": camps, **fields})
    return view


def _fill(target: Record, fields: Mapping[str, Any]) -> None:
    """A list fills as many places as there are, and a number is cut to what its field holds."""
    for name, value in fields.items():
        if isinstance(value, Mapping):
            _fill(target[name], value)
        elif isinstance(value, Sequence):
            for place, item in zip(target[name], value, strict=False):
                _fill(place, item)
        elif value is not None:
            target[name] = np.clip(value, -(2**15), 2**15 - 1)


def fireplace_view(player: Any) -> Record:
    """Look at a live Fireplace game from the side of one of its players."""
    to_move = player.game.current_player is player and not player.choice

    def shown(entity: Any, **more: Any) -> dict[str, Any]:
        aliases = {"deathrattle": "has_deathrattle", "stealth": "stealthed"}
        flags = {flag: bool(getattr(entity, aliases.get(flag, flag), False)) for flag in FLAGS}
        health = (
            ("durability", "max_durability")
            if KINDS.get(entity.type) == Kind.WEAPON
            else ("health", "max_health")
        )
        names = dict(
            zip(
                ("attack", "spell_damage", "health", "max_health"),
                ("atk", "spellpower", *health),
                strict=True,
            )
        )
        numbers = {ours: getattr(entity, theirs, 0) for ours, theirs in names.items()}
        cost = {} if entity is entity.controller.hero else {"cost": entity.cost}
        return thing(entity.id, entity.type, **flags | numbers | cost | more)

    def unit(entity: Any) -> dict[str, Any]:
        ready = bool(entity.can_attack())
        return shown(entity, ready=ready, attacks_left=ready * (entity.max_attacks - entity.num_attacks))

    camps = [
        {
            "units": list(map(unit, (each.hero, *each.field))),
            "weapon": each.weapon and shown(each.weapon),
            "hero": int(each.hero.card_class),
            "crystals": each.max_mana,
            "armor": each.hero.armor,
            "hand_size": len(each.hand),
            "deck_size": len(each.deck),
            "fatigue": each.fatigue_counter,
        }
        for each in (player, player.opponent)
    ]
    hand = [shown(card, ready=to_move and card.is_playable()) for card in player.hand]
    power = shown(player.hero.power, ready=to_move and player.hero.power.is_usable())
    view = new_view(
        camps, hand=hand, power=power, mana=player.mana, to_move=player.game.current_player is player
    )
    for card in player.deck:
        view.deck[BY_ID.get(card.id, UNKNOWN)] += 1
    return view
