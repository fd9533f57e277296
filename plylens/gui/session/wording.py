"""What the window calls seats, and how it says what is going on."""

from pathlib import Path

from plylens.agents.catalog import LEVELS, PRETRAINED, level_of
from plylens.gui.records import PERSON, Info
from plylens.gui.session.game import Session
from plylens.gui.session.move_tree import Node
from plylens.specs import parse_spec

COLOURS = {"drops": ("Red", "Yellow"), "discs": ("Black", "White")}


def side_name(info: Info, seat: int) -> str:
    colours = COLOURS.get(info.layout.style, ()) if info.layout and len(info.players) == 2 else ()
    return colours[seat] if colours else info.players[seat]


def seat_name(info: Info, seat: int) -> str:
    """Who sits there."""
    if (occupant := info.setup.seats[seat]) == PERSON:
        return "You" if len(info.setup.people) == 1 else side_name(info, seat)
    name, level = level_of(occupant)
    if level:
        return f"{LEVELS[level].title} {'bot' if name in (PRETRAINED, 'uct') else Path(name).name}"
    return Path(parse_spec(name)[0]).name


def player_name(info: Info, seat: int) -> str:
    """The seat's name, unless another seat has the same."""
    names = [seat_name(info, each) for each in range(len(info.players))]
    return names[seat] if names.count(names[seat]) == 1 else side_name(info, seat)


def status(session: Session) -> str:
    info, view = session.info, session.node.view
    if session.opening:
        return "Preparing the game… The first time takes a few seconds."
    if info is None or view is None:
        return "" if info else "Choose New game to begin."
    if view.finished:
        return "The game was cut off at its move limit" if view.cut_off else _result(info, view.returns)
    name = player_name(info, view.player)
    if session.bots_turn:
        return f"{name} is thinking…" if session.thinking or not session.held else f"{name} is waiting"
    if session.view and view.table and view.table.prompt:
        return view.table.prompt
    return "Your move" if name == "You" else f"{name} to move"


def verdict(info: Info, node: Node) -> str:
    """What a review says about the move that follows a position."""
    after = node.children[0] if node.children else None
    if not (after and after.ply and after.mistake):
        return ""
    mover, lost, better = player_name(info, after.ply.player), after.mistake.lost, after.mistake.best_label
    return f"{mover} played {after.ply.label} here and lost {lost:.2f}. Better was {better}."


def _result(info: Info, returns: tuple[float, ...]) -> str:
    if len(returns) == 1:
        return f"The game is over, with a return of {returns[0]:g}"
    if returns.count(max(returns)) > 1:
        return "It is a draw"
    name = player_name(info, returns.index(max(returns)))
    wins = "You win" if name == "You" else f"{name} wins"
    return wins if info.max_return == 1 else f"{wins} {max(returns):g}"
