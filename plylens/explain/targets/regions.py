"""Pieces grouped into regions, each of which is kept or removed as one."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from plylens.envs.render.text import axis_names
from plylens.errors import PlylensError, unknown
from plylens.explain.targets.contract import ExplanationTarget

Regions: TypeAlias = Mapping[str, Sequence[str]] | str
"""The pieces of each region by name, or "rows" or "columns" of a board."""


class Grouping:
    """The units that an explanation credits: the regions, and each piece that is in none."""

    def __init__(self, target: ExplanationTarget, regions: Regions | None) -> None:
        self.members = _members(target, regions or {})
        self.names = np.array(list(self.members), object)
        unit_of = {piece: unit for unit, pieces in enumerate(self.members.values()) for piece in pieces}
        units = np.array([unit_of[piece] for piece in target.pieces], np.int64)
        self.present = np.zeros((len(target.present), len(self.names)), np.bool_)
        """[instances, units]"""
        instances, pieces = target.present.nonzero()
        self.present[instances, units[pieces]] = True
        self._columns = np.where(target.present, self.present.cumsum(axis=1)[:, units] - 1, -1)

    def dropped(self, instances: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """[subsets * instances, pieces]: what masks over each instance's own units leave out."""
        absent = np.zeros((len(masks), masks.shape[1] + 1), np.bool_)
        absent[:, :-1] = ~masks
        return absent.take(self._columns[instances], axis=1).reshape(len(masks) * len(instances), -1)


def _members(target: ExplanationTarget, regions: Regions) -> dict[str, list[str]]:
    known = {piece.casefold(): piece for piece in target.pieces}
    members: dict[str, list[str]] = {}
    region_of: dict[str, str] = {}
    for region, names in (_lines(target, regions) if isinstance(regions, str) else regions).items():
        members[region] = []
        for name in names.replace(",", " ").split() if isinstance(names, str) else names:
            if (piece := known.get(name.strip().casefold())) is None:
                raise unknown("piece", name, target.pieces)
            if region_of.setdefault(piece, region) != region:
                raise PlylensError(f"{piece} is in two regions: {region_of[piece]} and {region}.")
            members[region].append(piece)
    for piece in target.pieces:
        if piece not in region_of and members.setdefault(piece, [piece]) != [piece]:
            raise PlylensError(f"The region {piece} has the name of a piece that is not in it. Rename it.")
    return members


def _lines(target: ExplanationTarget, kind: str) -> dict[str, list[str]]:
    if kind not in ("rows", "columns"):
        raise unknown("kind of region", kind, ("rows", "columns"))
    if target.board is None:
        raise PlylensError(f"These pieces are not the cells of a board, so they have no {kind}.")
    pieces, cells = set(target.pieces), np.array(target.board.cells, object)
    rows, columns = axis_names(target.board)
    lines, names = (cells, rows) if kind == "rows" else (cells.T, columns)
    if len(set(names)) < len(names):
        names = [str(number + 1) for number in range(len(names))]
    return {
        f"{kind[:-1]} {name}": [cell for cell in line if cell in pieces]
        for name, line in zip(names, lines, strict=True)
    }
