"""The library's variations and reasons as the lines that the window draws."""

from collections.abc import Sequence
from dataclasses import replace

from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.explain.moves.reasons import result
from plylens.explain.moves.reasons.lines import ply_of
from plylens.explain.moves.reasons.phrases import MAX_PLIES_TOLD, percent
from plylens.explain.moves.reasons.result import Reason, Variation
from plylens.explain.moves.reasons.variations import win_chance
from plylens.gui.records import Line, Ply, Worth
from plylens.gui.worker.views import cell_number


def worth_of(game: Game, value: float, *, estimated: bool = False) -> Worth:
    if (chance := win_chance(game, value)) is None:
        return Worth(value, f"{value:+z.2f}")
    return Worth(value, percent(chance, estimated=estimated))


def line_of(game: Game, variation: Variation) -> Line:
    worth = worth_of(game, variation.value, estimated=True)
    if variation.result == "draw":
        worth = worth._replace(text="draws")
    elif variation.result or variation.is_lethal:
        verb = "loses" if variation.result == "loss" else "wins"
        length = variation.plies or len(variation.line)
        at_most = "≤ " if variation.result and not variation.exact else ""
        worth = worth._replace(text=f"{verb} in {at_most}{length}")
    plies = tuple(_numbered(game, ply) for ply in variation.line[:MAX_PLIES_TOLD])
    return Line(plies, worth, tuple(variation.pieces))


def reason_lines(game: Game, reason: Reason) -> tuple[Line, ...]:
    """The move's own, then any foil's, and then the others from the most tempting."""
    threats = [each.ply.cell for each in (*reason.stops, *reason.threats) if each.plies == 1]
    main = replace(
        line_of(game, reason.main), pieces=tuple(reason.pieces), threats=tuple(filter(None, threats))
    )
    return main, *(line_of(game, each) for each in reason.alternatives)


def played_out(game: Game, position: Positions, moves: Sequence[int]) -> tuple[Ply, ...]:
    """Any chance in it is drawn afresh, so that it tells nothing of the game's own dice."""
    plies = []
    for move in moves:
        if game.finished(position)[0] or not game.legal(position)[0, move]:
            break
        plies.append(_numbered(game, ply_of(game, position, move)))
        if len(plies) < len(moves):
            position = game.step(position, [move], 0)
    return tuple(plies)


def _numbered(game: Game, ply: result.Ply) -> Ply:
    return Ply(ply.move, ply.label, ply.player, cell_number(game, ply.cell))
