"""What is drawn over the board for each topic."""

from collections import defaultdict
from dataclasses import replace

from plylens.envs.card_table import CardTable
from plylens.gui.records import Layout, View
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.board.painter import Picture
from plylens.gui.widgets.cards.painter import Marks


def plain_picture(view: View) -> Picture:
    return Picture(view.owners or (), last=view.last_cell, winning=view.winning_cells)


def picture_of(layout: Layout, view: View, controller: AnalysisController) -> Picture:
    cells = {option.move: option.cell for option in view.options if option.cell is not None}
    pieces = {name: cell for cell, name in enumerate(layout.names)}
    picture = replace(plain_picture(view), hint=cells.get(controller.hint or ""))
    if (why := controller.shown_explanation) and why.view.owners:
        heat = {pieces[piece]: shown for piece, shown in why.heat.items() if piece in pieces}
        return replace(picture, owners=why.view.owners, heat=heat, marked=why.marked, winning=())
    return replace(
        picture,
        removed=frozenset(pieces[piece] for piece in controller.shown_removed if piece in pieces),
        odds={cells[move]: odds for move, odds in controller.policy.items() if move in cells},
        line=controller.pointed_line,
    )


def table_of(table: CardTable, controller: AnalysisController) -> tuple[CardTable, Marks]:
    if (why := controller.shown_explanation) and why.view.table:
        table = why.view.table
        heat = {tile.key: why.heat[tile.piece] for tile in table.tiles if tile.piece in why.heat}
        return table, Marks(heat=heat, shown=table.clicks.get(why.marked.move, ()))
    odds, policy = defaultdict[str, float](float), controller.policy
    for move in policy.keys() & table.clicks.keys():
        odds[table.clicks[move][0]] += policy[move]
    removed = frozenset(tile.key for tile in table.tiles if tile.piece in controller.shown_removed)
    pointed_out = controller.pointed_move or controller.hint or ""
    return table, Marks(odds=odds, removed=removed, shown=table.clicks.get(pointed_out, ()))
