"""Following one recorded game, and looking at it before each of the recording player's decisions."""

import logging
import re
from collections import defaultdict
from contextlib import suppress
from itertools import takewhile
from typing import Any

from hearthstone.enums import BlockType, CardType, GameTag, State, Step, Zone
from hslog import LogParser
from hslog.export import BaseExporter, FriendlyPlayerExporter
from hslog.player import coerce_to_entity_id
from hsreplay.elements import GameNode
from hsreplay.utils import ElementTree

from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.importers.views import FLAGS, entity_fields, new_view
from plylens.errors import PlylensError

CLASSES = dict(zip("123456789", (10, 8, 7, 5, 3, 2, 9, 4, 6), strict=True))  # old games have only a hero's id
GAME = 1  # its entity
DURABILITY = 187  # the tag that weapons had before they had health
HINDRANCES = GameTag.EXHAUSTED, GameTag.FROZEN, GameTag.CANT_ATTACK, GameTag.DORMANT


def parse_xml(text: str) -> Any:
    """What a game that was cut off has so far is kept."""
    body, closing_tag, _ = text.partition("</Game>")
    game = ElementTree.fromstring(body + closing_tag, ElementTree.XMLParser(recover=not closing_tag))
    if not closing_tag:
        del game[len(game) - 1 :]  # it may be incomplete
    return GameNode.from_xml(game).export()


def parse_log(text: str) -> Any:
    """A game is read up to its end, or up to the first line that makes no sense."""
    parser = LogParser()
    lines = filter(None, map(str.strip, text.split("\n")))
    parse_errors: list[str] = []

    def intercept(record: logging.LogRecord) -> bool:
        parse_errors.extend(re.findall(r"Could not correctly parse '(?!META_DATA)", record.getMessage()))
        return False

    logging.root.addFilter(intercept)  # hslog logs such lines and goes on, which would give wrong numbers
    try:
        with suppress(Exception):
            parser.read(takewhile(lambda _: not parse_errors, lines))
    finally:
        logging.root.removeFilter(intercept)
    parser.flush()
    return parser.games[0]


def decisions(packets: Any) -> tuple[list[tuple[str, Record]], bool]:
    """Return a name and a view for each play, attack and end of a turn, and whether the game is whole."""
    if (recorder := FriendlyPlayerExporter(packets).export()) is None:
        raise PlylensError("neither player's hand is shown")
    exporter = DecisionExporter(packets, recorder).export()
    return exporter.decisions, exporter.tags[GAME][GameTag.STATE] == State.COMPLETE


def _entity_id(entity: Any) -> int:
    return int(coerce_to_entity_id(entity))


class DecisionExporter(BaseExporter):  # type: ignore[misc]
    """hslog's own entities load the card database, which it downloads if need be. These are only tags."""

    def __init__(self, packets: Any, recorder: int) -> None:
        super().__init__(packets)
        self._recorder = recorder  # the other hand is not on record
        self.tags: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        self.decisions: list[tuple[str, Record]] = []
        self._cards: dict[int, str] = {}
        self._players: dict[int, dict[int, int]] = {}
        self._depth = 0

    def handle_create_game(self, packet: Any) -> None:
        self.tags[GAME].update(packet.tags)
        for player in packet.players:
            tags = self.tags[_entity_id(player.entity)]
            tags.update(player.tags)
            self._players[int(player.player_id)] = tags

    def handle_full_entity(self, packet: Any) -> None:
        entity = _entity_id(packet.entity)
        self.tags[entity].update(packet.tags)
        self._cards[entity] = packet.card_id or ""

    handle_show_entity = handle_change_entity = handle_full_entity

    def handle_tag_change(self, packet: Any) -> None:
        if packet.tag == GameTag.STEP and packet.value == Step.MAIN_END and self._is_acting():
            self._note("end")
        self.tags[_entity_id(packet.entity)][packet.tag] = packet.value

    def handle_block(self, packet: Any) -> None:
        if self._depth == 0 and packet.type in (BlockType.PLAY, BlockType.ATTACK) and self._is_acting():
            card = self._cards.get(_entity_id(packet.entity))
            verb = "play" if packet.type == BlockType.PLAY else "attack with"
            self._note(f"{verb} {card}")
        self._depth += 1
        super().handle_block(packet)
        self._depth -= 1

    def _is_acting(self) -> bool:
        if self.tags[GAME][GameTag.STEP] != Step.MAIN_ACTION:
            return False
        return bool(self._players[self._recorder][GameTag.CURRENT_PLAYER])

    def _note(self, move: str) -> None:
        mover, enemy = sorted(self._players, key=lambda player: player != self._recorder)
        own = self._players[mover]
        mana = own[GameTag.RESOURCES] + own[GameTag.TEMP_RESOURCES] - own[GameTag.RESOURCES_USED]

        def is_affordable(entity: int) -> bool:
            return self.tags[entity][GameTag.COST] <= mana

        hand = [self._entity(card, ready=is_affordable(card)) for card in self._find(mover, Zone.HAND)]
        power = None
        if powers := self._find(mover, Zone.PLAY, CardType.HERO_POWER):
            is_usable = is_affordable(powers[-1]) and not self.tags[powers[-1]][GameTag.EXHAUSTED]
            power = self._entity(powers[-1], ready=is_usable)
        sides = [self._side(mover, to_move=True), self._side(enemy, to_move=False)]
        view = new_view(sides, hand=hand, power=power, mana=max(mana, 0), to_move=True)
        self.decisions.append((f"turn {self.tags[GAME][GameTag.TURN]}, {move}", view))

    def _side(self, player: int, *, to_move: bool) -> dict[str, Any]:
        own = self._players[player]
        hero = own[GameTag.HERO_ENTITY]
        minions = self._find(player, Zone.PLAY, CardType.MINION)
        weapons = self._find(player, Zone.PLAY, CardType.WEAPON)
        return {
            "units": [self._unit(each, to_move) for each in (hero, *minions)],
            "weapon": self._entity(weapons[-1]) if weapons else None,
            "hero": self._class_of(hero),
            "crystals": own[GameTag.RESOURCES],
            "armor": self.tags[hero][GameTag.ARMOR],
            "hand_size": len(self._find(player, Zone.HAND)),
            "deck_size": len(self._find(player, Zone.DECK)),
            "fatigue": own[GameTag.FATIGUE],
        }

    def _class_of(self, hero: int) -> int | None:
        if tagged := int(self.tags[hero][GameTag.CLASS]):
            return tagged
        old = re.match(r"HERO_0(\d)", self._cards.get(hero, ""))
        return CLASSES.get(old[1]) if old else None

    def _unit(self, entity: int, to_move: bool) -> dict[str, Any]:
        tags = self.tags[entity]
        ready = to_move and tags[GameTag.ATK] > 0 and not any(tags[each] for each in HINDRANCES)
        attacks = 2 if tags[GameTag.WINDFURY] else 1
        left = max(1, attacks - tags[GameTag.NUM_ATTACKS_THIS_TURN])
        return self._entity(entity, ready=ready, attacks_left=left if ready else 0)

    def _entity(self, entity: int, **more: Any) -> dict[str, Any]:
        tags = self.tags[entity]
        most = tags[GameTag.HEALTH] or tags[DURABILITY]
        in_play_as_hero = (tags[GameTag.CARDTYPE], tags[GameTag.ZONE]) == (CardType.HERO, Zone.PLAY)
        numbers = {
            "attack": tags[GameTag.ATK],
            "health": most - tags[GameTag.DAMAGE],
            "max_health": most,
            "spell_damage": tags[GameTag.SPELLPOWER],
        }
        flags = {flag: bool(tags[GameTag[flag.upper()]]) for flag in FLAGS}
        cost = {} if in_play_as_hero else {"cost": tags[GameTag.COST]}
        return entity_fields(self._cards.get(entity), tags[GameTag.CARDTYPE], **numbers | flags | cost | more)

    def _find(self, player: int, zone: int, kind: int | None = None) -> list[int]:
        found = [
            (tags[GameTag.ZONE_POSITION], entity)
            for entity, tags in self.tags.items()
            if (tags[GameTag.CONTROLLER], tags[GameTag.ZONE]) == (player, zone)
            and kind in (None, tags[GameTag.CARDTYPE])
        ]
        return [entity for _, entity in sorted(found)]
