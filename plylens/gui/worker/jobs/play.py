"""Jobs that run the game: opening it, showing a position, and choosing a bot's move."""

import time
from dataclasses import replace

from plylens.agents.catalog import DEFAULT_LEVEL, PRETRAINED, has_pretrained
from plylens.envs.game import Game
from plylens.envs.render.names import game_title, player_name
from plylens.errors import PlylensError
from plylens.explain.moves.reasons.variations import win_chance
from plylens.gui.records import AUTO, Info, Mark, Moves, Ply, View
from plylens.gui.saved_games import SavedGame
from plylens.gui.worker.context import ROLLOUTS, JobContext
from plylens.gui.worker.jobs.review import restore_mark
from plylens.gui.worker.views import hides_information, is_open, layout_of, ply_of, view_of
from plylens.specs import parse_spec


def open_game(
    context: JobContext, saved: SavedGame
) -> tuple[Info, list[list[Ply]], dict[tuple[int, int], Mark]]:
    """Also return the marks that are sound, by their line and number."""
    game = context.cache.reload(saved.setup.game)
    rules = game.rules
    if saved.version not in (None, rules.version):
        raise PlylensError(
            f"This game was saved under version {saved.version} of {game_title(game)}, not {rules.version}."
        )
    setup = replace(saved.setup, seats=_seats(game, saved.setup.seats))
    titles = {name: method.title for name, method in context.cache.methods.items()}
    info = Info(
        setup=setup,
        title=game_title(game),
        version=rules.version,
        players=tuple(player_name(game, player) for player in range(game.players)),
        moves=tuple(game.notation.names),
        layout=layout_of(rules.board) if rules.board else None,
        secret=hides_information(game),
        zero_sum=game.zero_sum,
        max_return=rules.max_return,
        has_win_chances=win_chance(game, 0) is not None,
        methods=titles | {title: title for title in context.cache.objects.explainers},
    )
    lines, marks, written = [], {}, {(each.line, each.number): each for each in saved.marks if each}
    for index, line in enumerate(saved.lines):
        history, moves = game.history(line, context.setup.seed)
        plies = [ply_of(game, history[ply : ply + 1], move, setup.people) for ply, move in enumerate(moves)]
        lines.append(plies)
        for number, ply in enumerate(plies, start=1):
            each, position = written.get((index, number)), history[number - 1 : number]
            fits = each and each.move == ply.move and is_open(game, position, setup.people)
            if each and fits and (mark := restore_mark(game, position, each)):
                marks[index, number] = mark
    return info, lines, marks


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
