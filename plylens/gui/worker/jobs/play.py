"""Jobs that run the game: opening it, showing a position, and choosing a bot's move."""

import time
from dataclasses import replace
from pathlib import Path

from plylens.agents.catalog import DEFAULT_LEVEL, PRETRAINED, has_pretrained
from plylens.envs.game import Game
from plylens.envs.games.catalog import BUILT_IN
from plylens.envs.render.names import player_name
from plylens.errors import PlylensError
from plylens.gui.records import AUTO, Info, Moves, Ply, View
from plylens.gui.saved_games import SavedGame
from plylens.gui.worker.context import ROLLOUTS, JobContext
from plylens.gui.worker.views import hides_information, layout_of, ply_of, view_of
from plylens.specs import parse_spec


def open_game(context: JobContext, saved: SavedGame) -> tuple[Info, list[list[Ply]]]:
    game = context.cache.reload(saved.setup.game)
    rules = game.rules
    if saved.version not in (None, rules.version):
        raise PlylensError(
            f"This game was saved under version {saved.version} of {game}, not {rules.version}."
        )
    setup = replace(saved.setup, seats=_seats(game, saved.setup.seats))
    titles = {name: method.title for name, method in context.cache.methods.items()}
    info = Info(
        setup=setup,
        title=BUILT_IN[game.name].title if game.name in BUILT_IN else Path(game.name).name,
        version=rules.version,
        players=tuple(player_name(game, player) for player in range(game.players)),
        moves=tuple(game.notation.names),
        layout=layout_of(rules.board) if rules.board else None,
        secret=hides_information(game),
        max_return=rules.max_return,
        methods=titles | {title: title for title in context.cache.objects.explainers},
    )
    lines = []
    for line in saved.lines:
        history, moves = game.history(line, context.setup.seed)
        plies = [ply_of(game, history[ply : ply + 1], move, setup.people) for ply, move in enumerate(moves)]
        lines.append(plies)
    return info, lines


def _seats(game: Game, written: tuple[str, ...]) -> tuple[str, ...]:
    """Name who sits in each of the game's seats."""
    seats = (written + written[-1:] * game.players)[: game.players]
    if has_pretrained(game.identity):
        default = f"{PRETRAINED}:level={DEFAULT_LEVEL}"
    elif any(name == PRETRAINED for name, _ in map(parse_spec, seats)):
        raise PlylensError(f"There is no pretrained agent for {game}. Choose another bot.")
    elif game.can_look_ahead:
        default = f"uct:level={DEFAULT_LEVEL}" if game.compiled else ROLLOUTS.plain
    else:
        default = "random"
    return tuple(default if seat == AUTO else seat for seat in seats)


def show(context: JobContext, moves: Moves) -> View:
    return view_of(context.game, context.history(moves), context.setup.people)


def make_move(context: JobContext, moves: Moves) -> tuple[Ply, View]:
    """Play the last of `moves`."""
    game, before = context.game, context.history(moves)[-2:-1]
    return ply_of(game, before, game.notation.move(moves[-1]), context.setup.people), show(context, moves)


def choose(context: JobContext, moves: Moves, least_seconds: float) -> str:
    began = time.monotonic()
    game, position = context.game, context.history(moves)[-1:]
    agent = context.agent(context.setup.seats[position["player"][0]])
    move = int(agent.act(position.copy())[0])
    if not (0 <= move < game.moves and game.legal(position)[0, move]):
        raise PlylensError(f"{agent.name} chose an illegal move. Let it try again, or take a move back.")
    context.superseded.wait(began + least_seconds - time.monotonic())
    return game.notation.names[move]
