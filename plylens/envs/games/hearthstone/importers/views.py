"""Building and encoding views of games that other programs hold, such as Fireplace."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.cards.catalog import ALL, HERO, POWERS, UNKNOWN
from plylens.envs.games.hearthstone.cards.dsl import Hero, Kind
from plylens.envs.games.hearthstone.encodings import encoding_named
from plylens.envs.games.hearthstone.observation.view import VIEW

OLD_POWERS = {
    "CS2_017": Hero.DRUID,
    "DS1h_292": Hero.HUNTER,
    "CS2_034": Hero.MAGE,
    "CS2_101": Hero.PALADIN,
    "CS1h_001": Hero.PRIEST,
    "CS2_083b": Hero.ROGUE,
    "CS2_049": Hero.SHAMAN,
    "CS2_056": Hero.WARLOCK,
    "CS2_102": Hero.WARRIOR,
}
BY_ID = {card.id: number for number, card in enumerate(ALL)}
BY_ID |= {old_id: int(POWERS[hero]) for old_id, hero in OLD_POWERS.items()}
VARIANT = re.compile(r"^(VAN|CORE)_|_H\d+$|(?<=HERO_\d\d)[a-z]+(?=bp$)")  # of a set, or of a hero's portrait
KINDS = {3: Kind.HERO, 4: Kind.MINION, 5: Kind.SPELL, 7: Kind.WEAPON, 10: Kind.POWER}
"""By the game's own types."""
FLAGS = "taunt", "charge", "windfury", "divine_shield", "frozen", "deathrattle", "stealth", "silenced"


def encode_views(views: Iterable[Record], encoding: str = "complete") -> np.ndarray:
    """[views, numbers]: what a network for `hearthstone:encoding=...` takes."""
    chosen = encoding_named(encoding)
    listed = list(views)
    rows = np.zeros((len(listed), len(chosen.names)), np.float32)
    for view, row in zip(listed, rows, strict=True):
        chosen.write(view, row)
    return rows


def entity_fields(card_id: str | None, card_type: int, **numbers: Any) -> dict[str, Any]:
    """The fields of one `ENTITY`. A card that is not in our table keeps its numbers all the same."""
    kind = KINDS.get(card_type, 0)
    is_hero_in_play = kind == Kind.HERO and "cost" not in numbers
    card = HERO if is_hero_in_play else BY_ID.get(VARIANT.sub("", card_id or ""), UNKNOWN)
    return {"card": card, "kind": kind} | numbers


def new_view(sides: Sequence[Mapping[str, Any]], **fields: Any) -> Record:
    view = np.zeros(1, VIEW)[0]
    _fill(view, {"sides": sides, **fields})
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
    to_move = player.game.current_player is player
    acting = to_move and not player.choice
    sides = [_fireplace_side(player), _fireplace_side(player.opponent)]
    hand = [_fireplace_entity(card, ready=acting and card.is_playable()) for card in player.hand]
    power = _fireplace_entity(player.hero.power, ready=acting and player.hero.power.is_usable())
    view = new_view(sides, hand=hand, power=power, mana=player.mana, to_move=to_move)
    for card in player.deck:
        view.deck[BY_ID.get(card.id, UNKNOWN)] += 1
    return view


def _fireplace_side(player: Any) -> dict[str, Any]:
    return {
        "units": [_fireplace_unit(each) for each in (player.hero, *player.field)],
        "weapon": player.weapon and _fireplace_entity(player.weapon),
        "hero": int(player.hero.card_class),
        "crystals": player.max_mana,
        "armor": player.hero.armor,
        "hand_size": len(player.hand),
        "deck_size": len(player.deck),
        "fatigue": player.fatigue_counter,
    }


def _fireplace_unit(entity: Any) -> dict[str, Any]:
    ready = bool(entity.can_attack())
    left = entity.max_attacks - entity.num_attacks
    return _fireplace_entity(entity, ready=ready, attacks_left=left if ready else 0)


def _fireplace_entity(entity: Any, **more: Any) -> dict[str, Any]:
    aliases = {"deathrattle": "has_deathrattle", "stealth": "stealthed"}
    flags = {flag: bool(getattr(entity, aliases.get(flag, flag), False)) for flag in FLAGS}
    health = "durability" if KINDS.get(entity.type) == Kind.WEAPON else "health"
    names = {"attack": "atk", "spell_damage": "spellpower", "health": health, "max_health": f"max_{health}"}
    numbers = {ours: getattr(entity, theirs, 0) for ours, theirs in names.items()}
    cost = {} if entity is entity.controller.hero else {"cost": entity.cost}
    return entity_fields(entity.id, entity.type, **flags | numbers | cost | more)
