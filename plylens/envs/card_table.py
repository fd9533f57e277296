"""How a card game looks to one player, as plain data for the window to draw."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Shape: TypeAlias = Literal["hero", "unit", "card", "tool", "back", "gap"]


@dataclass(frozen=True)
class Tile:
    key: str
    shape: Shape
    title: str = ""
    text: str = ""
    cost: int | None = None
    attack: int | None = None
    health: int | None = None
    armor: int = 0
    hurt: bool = False
    badges: tuple[str, ...] = ()
    piece: str | None = None
    """The name under which explanations know it."""
    label: str = ""
    """What a sentence calls it, if the title leaves unsaid whose it is."""


@dataclass(frozen=True)
class Row:
    shape: Shape
    """Of its tallest tiles, for which it keeps room."""
    tiles: tuple[Tile, ...]
    left: str = ""
    right: str = ""
    """Notes at its two ends."""


@dataclass(frozen=True)
class CardTable:
    rows: tuple[Row, ...]
    """From the top."""
    clicks: dict[str, tuple[str, ...]]
    """By move, the keys of the tiles to click in turn. A move that is not here gets a button."""
    prompt: str = ""

    @property
    def tiles(self) -> list[Tile]:
        return [tile for row in self.rows for tile in row.tiles]
