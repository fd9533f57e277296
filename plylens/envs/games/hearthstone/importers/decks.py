"""Reading decks as people share them: by class, by code, or as a list of names."""

import difflib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from plylens.envs.games.hearthstone.cards.catalog import ALL, FOR_DECKS, HEROES
from plylens.envs.games.hearthstone.cards.dsl import Hero
from plylens.envs.games.hearthstone.engine.state import COPIES, DECK
from plylens.envs.games.hearthstone.importers.extra import needing_extra
from plylens.errors import PlylensError
from plylens.files import read_typed_text, user_path

PRESETS = {"thesis": ("priest", "rogue")}
MAX_LENGTH = 20_000  # characters
CODE = re.compile(r"AA[A-Za-z0-9+/]{10,}=*")
ENTRY = re.compile(
    r"""[-*•\s]*(?:(?P<before>\d{1,3})\s*[x\u00d7]?\s+|(?P<tight>\d{1,3})[x\u00d7])?\s*(?:\(\d+\)\s*)?
    (?P<name>.+?)(?:\s+[x\u00d7]\s*(?P<after>\d{1,3})|\s+(?P<bare>\d{1,3})[x\u00d7]?)?\s*""",
    re.IGNORECASE | re.VERBOSE,
)
COUNT_COLUMN = re.compile(r"[,;\t][,;\s]*(\d+)$|^(\d+)\s*[,;\t]+")
PORTRAITS = dict(zip((274, 31, 637, 671, 813, 930, 1066, 893, 7), HEROES, strict=True))
"""The numbers by which deck codes know the nine first heroes."""


def key_of(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


CLASSES = {key_of(hero.name): hero for hero in HEROES}
BY_KEY = {key_of(ALL[number].name): int(number) for number in FOR_DECKS}
BY_KEY["succubus"] = BY_KEY["felstalker"]  # its name in 2014
BY_NUMBER = {each: int(number) for number in FOR_DECKS for each in ALL[number].numbers}


def read_deck(deck: str | Path | Sequence[str]) -> np.ndarray:
    """Return the hero and the 30 cards, with zeros for what is left to chance."""
    if isinstance(deck, Sequence) and not isinstance(deck, str):
        return _parse("\n".join(map(str, deck)))
    text = str(deck)
    if isinstance(deck, Path) or (not _is_word(text) and _is_file(text)):
        written = read_typed_text(deck)
        try:
            return _parse(written)
        except PlylensError as error:
            raise PlylensError(f"{deck}: {error}") from None
    if _is_word(text) or re.search(r"[\n;,]", text) or CODE.fullmatch(text.strip()):
        return _parse(text)
    raise PlylensError(
        f"The deck {text[:60]!r} is not random, a class, a deck code, a list of cards or a file."
    )


def _is_file(text: str) -> bool:
    """Unlike `Path.is_file`, this takes text that is too long for a path."""
    return "\0" not in text and os.path.isfile(user_path(text))  # noqa: PTH113


def _is_word(text: str) -> bool:
    return text.strip().lower() in ("random", *CLASSES)


def _parse(text: str) -> np.ndarray:
    """What the game itself copies has the code on one line, and the cards in comments."""
    if len(text) > MAX_LENGTH:
        raise PlylensError(f"A deck is at most {MAX_LENGTH:,} characters long.")
    if key_of(text) in ("random", *CLASSES):
        return np.array([CLASSES.get(key_of(text), 0), *[0] * DECK], np.int16)
    if codes := [line.strip() for line in text.splitlines() if CODE.fullmatch(line.strip())]:
        if len(set(codes)) > 1:
            raise PlylensError("There are several deck codes. Keep one.")
        heroes, cards = _decode(codes[0])
        # Other text around a code is a title, or cards in another language.
        _, listed = _listed(each for each in _entries(text) if key_of(_name_in(each[1])) in BY_KEY)
        for number in listed - cards:
            raise PlylensError(f"The deck code and the list differ in {ALL[number].name}. Keep one of them.")
        return _checked(heroes, cards)
    return _checked(*_listed(_entries(text)))


def _name_in(entry: str) -> str:
    return found["name"] if (found := ENTRY.fullmatch(entry)) else ""


def _listed(entries: Iterable[tuple[int, str]]) -> tuple[set[Hero], Counter[int]]:
    heroes: set[Hero] = set()
    cards: Counter[int] = Counter()
    for line, entry in entries:
        if (key := key_of(entry).removeprefix("class")) in CLASSES:
            heroes.add(CLASSES[key])
        elif (found := ENTRY.fullmatch(entry)) and key_of(found["name"]):
            counts = {int(each) for each in found.group("before", "tight", "after", "bare") if each}
            if len(counts) > 1:
                raise PlylensError(f"Line {line}: {entry[:60]!r} has two counts. Keep one.")
            cards[_card_named(found["name"], line)] += max(counts, default=1)
    return heroes, cards


def _card_named(name: str, line: int) -> int:
    key = key_of(name)
    if key in BY_KEY:
        return BY_KEY[key]
    close = difflib.get_close_matches(key, BY_KEY, n=1, cutoff=0.8)
    hint = (
        f"Did you mean {ALL[BY_KEY[close[0]]].name}?"
        if close
        else f"Only the {len(FOR_DECKS)} Basic cards are."
    )
    raise PlylensError(f"Line {line}: {name[:60]!r} is not a supported card. {hint}")


def _entries(text: str) -> Iterator[tuple[int, str]]:
    """No card's name has a comma. Of comments, only those in the game's own form count."""
    for number, line in enumerate(text.splitlines(), start=1):
        copied = re.match(r"\s*#\s*(\d+x \(\d+\) .*|Class:.*)", line)
        content = copied[1] if copied else line.partition("#")[0]
        content = COUNT_COLUMN.sub(r" \1\2 ", content.replace('"', "").strip(",; \t"))
        for entry in re.split("[,;]", content):
            yield number, " ".join(entry.split())


def _decode(code: str) -> tuple[set[Hero], Counter[int]]:
    with needing_extra("Reading a deck code"):
        from hearthstone.deckstrings import parse_deckstring
    unpadded = code.rstrip("=")
    try:
        cards, portraits, *_ = parse_deckstring(unpadded + "=" * (-len(unpadded) % 4))
    except (ValueError, EOFError, TypeError, IndexError):
        raise PlylensError(f"The deck code {code[:20]}... is damaged or cut off.") from None
    if unsupported := [number for number, _ in cards if number not in BY_NUMBER]:
        names = ", ".join(_names(unsupported))
        raise PlylensError(f"Only the {len(FOR_DECKS)} Basic cards are supported, and not {names}.")
    counts = Counter[int]()
    for number, copies in cards:
        counts[BY_NUMBER[number]] += copies
    return {PORTRAITS[each] for each in portraits if each in PORTRAITS}, counts


def _names(numbers: list[int]) -> list[str]:
    with needing_extra(f"Naming the unsupported cards {numbers}"):
        from hearthstone import cardxml
        from hearthstone_data import get_carddefs_path
    known, _ = cardxml.load_dbf(get_carddefs_path())  # with a path, it downloads nothing
    return [known[number].name if number in known else f"card number {number}" for number in numbers]


def _checked(heroes: set[Hero], cards: Counter[int]) -> np.ndarray:
    for number, copies in cards.items():
        if copies > COPIES:
            raise PlylensError(
                f"A deck holds at most {COPIES} of each card, but has {copies} of {ALL[number].name}."
            )
    if cards.total() != DECK:
        raise PlylensError(f"A deck holds {DECK} cards, not {cards.total()}.")
    implied = {ALL[number].hero for number in cards.elements()} - {Hero.NEUTRAL}
    heroes = heroes | implied
    if not heroes:
        raise PlylensError("This deck has only neutral cards. Add a line such as Class: Mage.")
    if len(heroes) > 1:
        classes = " and ".join(sorted(each.name.lower() for each in heroes))
        raise PlylensError(f"A deck belongs to one class, but this one mixes {classes}.")
    return np.array([*heroes, *sorted(cards.elements())], np.int16)
