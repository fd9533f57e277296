"""The moves of a game and its variations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from plylens.gui.records import Mark, Moves, Ply, View


@dataclass(eq=False)
class Node:
    """A position. All that is known of it stays with it."""

    parent: Node | None = field(default=None, repr=False)
    ply: Ply | None = None
    """The move that led here."""
    moves: Moves = ()
    children: list[Node] = field(default_factory=list, repr=False)
    """The one that was visited last comes first."""
    view: View | None = None
    value: float | None = None
    """For the seat that is graphed."""
    valued: bool = False
    mark: Mark | None = None
    """A review's judgement of `ply`."""

    @property
    def is_fault(self) -> bool:
        return bool(self.mark and self.mark.fault)

    def child(self, ply: Ply) -> Node:
        for each in self.children:
            if each.moves[-1] == ply.move:
                return each
        self.children.append(Node(self, ply, (*self.moves, ply.move)))
        return self.children[-1]

    def path(self) -> list[Node]:
        """From the start to here."""
        nodes = [self]
        while nodes[-1].parent:
            nodes.append(nodes[-1].parent)
        return nodes[::-1]

    def line(self) -> list[Node]:
        """From the start through here, and on as far as redo leads."""
        nodes = self.path()
        while nodes[-1].children:
            nodes.append(nodes[-1].children[0])
        return nodes

    def promote(self) -> None:
        """Make the way here the one that redo takes."""
        for node in self.path():
            if node.parent:
                node.parent.children.remove(node)
                node.parent.children.insert(0, node)

    def ends(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            pending += reversed(node.children)
            if not node.children:
                yield node
