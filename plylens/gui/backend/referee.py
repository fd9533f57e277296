"""Jobs that run the game: opening it, showing a position, and choosing a bot's move."""

import time
from dataclasses import replace
from pathlib import Path

from plylens.envs.games.catalog import BUILT_IN
from plylens.envs.render.text import player_name
from plylens.errors import PlylensError
from plylens.explain.reports.words import METHODS
from plylens.gui.backend.room import Call
from plylens.gui.backend.views import is_secret, layout_of, ply_of, view_of
from plylens.gui.records import Info, Moves, Ply, Setup, View
from plylens.gui.saved_games import SavedGame


def open_game(call: Call, saved: SavedGame) -> tuple[Info, list[list[Ply]]]:
    room, name = call.room, saved.setup.game
    game = room.reload(name)
    rules = game.rules
    if saved.version not in (None, rules.version):
        raise PlylensError(
            f"This game was saved under version {saved.version} of {game}, not {rules.version}."
        )
    setup = replace(saved.setup, seats=room.seats(saved.setup))
    info = Info(
        setup=setup,
        title=BUILT_IN[game.name].title if game.name in BUILT_IN else Path(game.name).name,
        version=rules.version,
        players=tuple(player_name(game, player) for player in range(game.players)),
        moves=tuple(game.notation.names),
        layout=layout_of(rules.board) if rules.board else None,
        secret=is_secret(game),
        max_return=rules.max_return,
        methods=METHODS | {title: title for title in room.own.explainers},
    )
    lines = []
    for line in saved.lines:
        history, moves = game.history(line, setup.seed)
        plies = [ply_of(game, history[ply : ply + 1], move, setup.people) for ply, move in enumerate(moves)]
        lines.append(plies)
    return info, lines


def show(call: Call, setup: Setup, moves: Moves) -> View:
    return view_of(call.room.game(setup.game), call.room.history(setup, moves), setup.people)


def make_move(call: Call, setup: Setup, moves: Moves) -> tuple[Ply, View]:
    """Play the last of `moves`."""
    game, before = call.room.game(setup.game), call.room.history(setup, moves)[-2:-1]
    return ply_of(game, before, game.notation.move(moves[-1]), setup.people), show(call, setup, moves)


def choose(call: Call, setup: Setup, moves: Moves, least_seconds: float) -> str:
    began = time.monotonic()
    game, position = call.room.game(setup.game), call.room.history(setup, moves)[-1:]
    agent = call.room.agent(game, setup.seats[position["player"][0]])
    move = int(agent.act(position.copy())[0])
    if not (0 <= move < game.moves and game.legal(position)[0, move]):
        raise PlylensError(f"{agent.name} chose an illegal move. Let it try again, or take a move back.")
    call.superseded.wait(began + least_seconds - time.monotonic())
    return game.notation.names[move]
