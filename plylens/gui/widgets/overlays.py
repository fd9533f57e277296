"""What is drawn over the board for each topic."""

from collections import defaultdict
from dataclasses import replace

from plylens.envs.card_table import CardTable
from plylens.gui.coach import Coach
from plylens.gui.records import Layout, Reason, View
from plylens.gui.widgets.board_painting import Picture
from plylens.gui.widgets.tiles import Marks


def plain_picture(view: View) -> Picture:
    return Picture(view.owners or (), last=view.last_cell, winning=view.winning_cells)


def picture_of(layout: Layout, view: View, coach: Coach) -> Picture:
    cells = {option.move: option.cell for option in view.options if option.cell is not None}
    picture = replace(plain_picture(view), hint=cells.get(coach.hint or ""))
    advice, reason, what_if = coach.advice.content, coach.reason.content, coach.what_if.content
    if coach.topic == "why" and reason and reason.view.owners and coach.reason_is_fresh:
        heat = {
            layout.names.index(piece): shown
            for piece, shown in heat_of(reason).items()
            if piece in layout.names
        }
        return replace(picture, owners=reason.view.owners, heat=heat, marked=reason.marked, winning=())
    if coach.topic == "what if" and what_if:
        return replace(
            picture,
            removed=frozenset(layout.names.index(piece) for piece in coach.removed if piece in layout.names),
            odds={cells[move]: after for move, (_, after) in what_if.policy.items() if move in cells},
        )
    if coach.topic == "analysis" and advice and coach.live:
        odds = {cells[each.move]: each.probability for each in advice.candidates if each.move in cells}
        line = next((each.line for each in advice.candidates if each.move == coach.pointed_move), ())
        return replace(picture, odds=odds, line=line)
    return picture


def table_of(table: CardTable, coach: Coach) -> tuple[CardTable, Marks]:
    advice, reason, what_if = coach.advice.content, coach.reason.content, coach.what_if.content
    if coach.topic == "why" and reason and reason.view.table and coach.reason_is_fresh:
        table, heat = reason.view.table, heat_of(reason)
        shown = {tile.key: heat[tile.piece] for tile in table.tiles if tile.piece in heat}
        return table, Marks(heat=shown, shown=table.clicks.get(reason.move, ()))
    policy = {each.move: each.probability for each in advice.candidates} if advice and coach.live else {}
    if coach.topic == "what if" and what_if:
        policy = {move: after for move, (_, after) in what_if.policy.items()}
    odds = defaultdict[str, float](float)
    for move in policy.keys() & table.clicks.keys():
        odds[table.clicks[move][0]] += policy[move]
    taken = coach.removed if coach.topic == "what if" else frozenset()
    removed = frozenset(tile.key for tile in table.tiles if tile.piece in taken)
    pointed_out = coach.pointed_move or coach.hint or ""
    return table, Marks(odds=odds, removed=removed, shown=table.clicks.get(pointed_out, ()))


def heat_of(reason: Reason) -> dict[str, tuple[float, str]]:
    largest = max(map(abs, reason.numbers.values()), default=0) or 1
    return {piece: (number / largest, reason.labels[piece]) for piece, number in reason.numbers.items()}
