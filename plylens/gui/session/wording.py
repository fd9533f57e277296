"""What the window calls seats, and how it says what is going on."""

from pathlib import Path

from plylens.agents.catalog import LEVELS, PRETRAINED, level_of
from plylens.gui.records import PERSON, Info
from plylens.gui.session.analysis import AnalysisController
from plylens.gui.session.game import Session
from plylens.specs import parse_spec

BOTS = {
    PRETRAINED: "Pretrained bot",
    "uct": "Tree search",
    **{name: f"{name.title()} bot" for name in ("random", "medium", "hard", "greedy", "optimal", "minimax")},
}


def agent_name(agent: str) -> str:
    name, level = level_of(agent)
    if level:
        return f"{LEVELS[level].title} {'bot' if name in (PRETRAINED, 'uct') else Path(name).name}"
    name = parse_spec(name)[0]
    return BOTS.get(name, Path(name).name)


def seat_name(info: Info, seat: int) -> str:
    """Who sits there."""
    if (occupant := info.setup.seats[seat]) == PERSON:
        return "You" if len(info.setup.people) == 1 else info.players[seat]
    return agent_name(occupant)


def player_name(info: Info, seat: int) -> str:
    """The seat's name, unless another seat has the same."""
    names = [seat_name(info, each) for each in range(len(info.players))]
    return names[seat] if names.count(names[seat]) == 1 else info.players[seat]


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


def puzzle_status(controller: AnalysisController) -> str:
    info, view = controller.session.info, controller.view
    if controller.is_right is not None:
        return "Right" if controller.is_right else "Wrong"
    return f"Puzzle: {info.players[view.player]} to move" if info and view else "Puzzle"


def _result(info: Info, returns: tuple[float, ...]) -> str:
    if len(returns) == 1:
        return f"The game is over, with a return of {returns[0]:g}"
    if returns.count(max(returns)) > 1:
        return "It is a draw"
    name = player_name(info, returns.index(max(returns)))
    wins = "You win" if name == "You" else f"{name} wins"
    return wins if info.max_return == 1 else f"{wins} {max(returns):g}"
