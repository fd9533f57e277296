"""What is drawn over the board for each topic."""

from collections import defaultdict
from dataclasses import replace

from plylens.envs.card_table import CardTable
from plylens.gui.records import ExplanationView, Layout, View
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.board.painter import Picture
from plylens.gui.widgets.cards.painter import Marks


def plain_picture(view: View) -> Picture:
    return Picture(view.owners or (), last=view.last_cell, winning=view.winning_cells)


def picture_of(layout: Layout, view: View, controller: AnalysisController) -> Picture:
    cells = {option.move: option.cell for option in view.options if option.cell is not None}
    picture = replace(plain_picture(view), hint=cells.get(controller.hint or ""))
    analysis, explanation, what_if = (
        controller.analysis.content,
        controller.explanation.content,
        controller.what_if.content,
    )
    if (
        controller.topic == "why"
        and explanation
        and explanation.view.owners
        and controller.explanation_is_current
    ):
        heat = {
            layout.names.index(piece): shown
            for piece, shown in heat_of(explanation).items()
            if piece in layout.names
        }
        return replace(
            picture, owners=explanation.view.owners, heat=heat, marked=explanation.marked, winning=()
        )
    if controller.topic == "what if" and what_if:
        return replace(
            picture,
            removed=frozenset(
                layout.names.index(piece) for piece in controller.removed if piece in layout.names
            ),
            odds={cells[move]: after for move, (_, after) in what_if.policy.items() if move in cells},
        )
    if controller.topic == "analysis" and analysis and controller.live:
        odds = {cells[each.move]: each.probability for each in analysis.candidates if each.move in cells}
        line = next((each.line for each in analysis.candidates if each.move == controller.pointed_move), ())
        return replace(picture, odds=odds, line=line)
    return picture


def table_of(table: CardTable, controller: AnalysisController) -> tuple[CardTable, Marks]:
    analysis, explanation, what_if = (
        controller.analysis.content,
        controller.explanation.content,
        controller.what_if.content,
    )
    if (
        controller.topic == "why"
        and explanation
        and explanation.view.table
        and controller.explanation_is_current
    ):
        table, heat = explanation.view.table, heat_of(explanation)
        shown = {tile.key: heat[tile.piece] for tile in table.tiles if tile.piece in heat}
        return table, Marks(heat=shown, shown=table.clicks.get(explanation.move, ()))
    policy = (
        {each.move: each.probability for each in analysis.candidates} if analysis and controller.live else {}
    )
    if controller.topic == "what if" and what_if:
        policy = {move: after for move, (_, after) in what_if.policy.items()}
    odds = defaultdict[str, float](float)
    for move in policy.keys() & table.clicks.keys():
        odds[table.clicks[move][0]] += policy[move]
    taken = controller.removed if controller.topic == "what if" else frozenset()
    removed = frozenset(tile.key for tile in table.tiles if tile.piece in taken)
    pointed_out = controller.pointed_move or controller.hint or ""
    return table, Marks(odds=odds, removed=removed, shown=table.clicks.get(pointed_out, ()))


def heat_of(explanation: ExplanationView) -> dict[str, tuple[float, str]]:
    largest = max(map(abs, explanation.numbers.values()), default=0) or 1
    return {
        piece: (number / largest, explanation.labels[piece]) for piece, number in explanation.numbers.items()
    }
