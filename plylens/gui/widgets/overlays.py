"""What is drawn over the board for each topic."""

from collections import defaultdict
from dataclasses import replace

from plylens.envs.card_table import CardTable
from plylens.gui.records import ExplanationView, Layout, Line, MotifView, View
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.widgets.board.painter import Badge, Picture
from plylens.gui.widgets.cards.painter import Marks
from plylens.gui.widgets.theme import GRADES, LIGHT

THREAT = Badge("!", "#1f2430")
RIGHT, WRONG = Badge("✓", GRADES["best"]), Badge("✗", GRADES["blunder"])
PLAYED, AVOIDED = LIGHT.helps, LIGHT.hurts  # dark enough for white letters under either theme


def plain_picture(view: View) -> Picture:
    return Picture(view.owners or (), last=view.last_cell, winning=view.winning_cells)


def picture_of(layout: Layout, view: View, controller: AnalysisController) -> Picture:
    cells = {option.move: option.cell for option in view.options if option.cell is not None}
    numbers = {name: cell for cell, name in enumerate(layout.names)}
    picture = replace(plain_picture(view), hint=cells.get(controller.hint or ""))
    if controller.solving:
        return _puzzle(view, controller, numbers)
    if motif := controller.shown_motif:
        return replace(
            picture,
            heat={},
            rings=frozenset(numbers[name] for name in motif.pieces),
            vacant=frozenset(numbers[name] for name in motif.empty),
            tags=_tags(controller, motif),
        )
    line, mark = controller.shown_line, controller.mark
    if (why := controller.shown_explanation) and why.view.owners and line:
        picture = replace(_explained(why, line, numbers), hint=picture.hint)
        is_played = controller.topic == "review" and line is why.lines[-1]
        graded = line.plies[0].cell if is_played else None
    else:
        mark, graded = controller.session.node.mark, view.last_cell
        picture = replace(
            picture,
            removed=frozenset(numbers[piece] for piece in controller.shown_removed if piece in numbers),
            odds={cells[move]: odds for move, odds in controller.policy.items() if move in cells},
            line=line.plies if line else (),
        )
    if mark and graded is not None:
        return replace(picture, badges={**picture.badges, graded: Badge(mark.symbol, GRADES[mark.grade])})
    return picture


def _explained(why: ExplanationView, line: Line, numbers: dict[str, int]) -> Picture:
    """The pieces' effects are those on the first line's move, so no other line has them."""
    heat = why.heat if line is why.lines[0] else {}
    return Picture(
        why.view.owners or (),
        line=line.plies,
        heat={numbers[piece]: shown for piece, shown in heat.items() if piece in numbers},
        rings=frozenset(numbers[piece] for piece in line.pieces if piece in numbers),
        badges={numbers[cell]: THREAT for cell in line.threats if cell in numbers},
    )


def _puzzle(view: View, controller: AnalysisController, numbers: dict[str, int]) -> Picture:
    """The answer is marked at once, before its reason has come."""
    solution, line, answer = controller.solution.content, controller.shown_line, controller.puzzles.answer
    picture = _explained(solution, line, numbers) if solution and line else plain_picture(view)
    cell = next((option.cell for option in view.options if option.move == answer), None)
    if cell is None or (line and line.move != answer):
        return picture
    return replace(picture, badges={**picture.badges, cell: RIGHT if controller.is_right else WRONG})


def _tags(controller: AnalysisController, shown: MotifView) -> dict[int, Badge]:
    """A cell has the motif on show, or else its first."""
    tags: dict[int, Badge] = {}
    families = controller.families.content or ()
    for motif in (shown, *(controller.motifs.content or ())):
        avoid = families[motif.family].avoid
        text = f"{'avoid' if avoid else motif.name or 'play'}\n{motif.precision:.0%}"
        if motif.ply.cell is not None:
            tags.setdefault(motif.ply.cell, Badge(text, AVOIDED if avoid else PLAYED))
    return tags


def table_of(table: CardTable, controller: AnalysisController) -> tuple[CardTable, Marks]:
    if (why := controller.shown_explanation) and why.view.table and (line := controller.shown_line):
        table, heat = why.view.table, why.heat if line is why.lines[0] else {}
        return table, Marks(
            heat={tile.key: heat[tile.piece] for tile in table.tiles if tile.piece in heat},
            rings=frozenset(tile.key for tile in table.tiles if tile.piece in line.pieces),
            shown=table.clicks.get(line.move, ()),
        )
    odds, policy = defaultdict[str, float](float), controller.policy
    for move in policy.keys() & table.clicks.keys():
        odds[table.clicks[move][0]] += policy[move]
    removed = frozenset(tile.key for tile in table.tiles if tile.piece in controller.shown_removed)
    motif = controller.shown_motif
    pointed_out = controller.pointed_move or controller.hint or (motif.ply.move if motif else "")
    return table, Marks(odds=odds, removed=removed, shown=table.clicks.get(pointed_out, ()))
