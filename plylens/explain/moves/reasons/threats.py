"""Threats, found as in chess engines: hand the turn over with a null move, and look for a forced win."""

from collections.abc import Sequence

import numpy as np

from plylens.agents.analysis import PROOF_STEPS
from plylens.agents.search.proofs import best_proven, can_prove, proof_line, prove
from plylens.envs.game import Game
from plylens.envs.positions import Positions
from plylens.envs.render.names import move_cell
from plylens.explain.moves.reasons.lines import NULL_MOVE, play, ply_of, winning_pieces
from plylens.explain.moves.reasons.result import Ply, Threat

MAX_PLIES = 3  # of a threat: a win at once, or by a double threat
MAX_THREATS = 3


def has_threats(game: Game) -> bool:
    return game.players == 2 and game.rules.hand_over is not None and can_prove(game)


def threats_after(game: Game, root: Positions, line: Sequence[int], depth: int = MAX_PLIES) -> list[Threat]:
    """The quickest threats of the player who is not to move after `line`."""
    if not has_threats(game) or game.finished(end := play(game, root, line)[-1:])[0]:
        return []
    position, steps = game.hand_over(end), PROOF_STEPS.of(game)
    (q,), (plies,), _ = prove(game, position, game.legal(position), steps, depth)
    threats = []
    for move in np.flatnonzero(best_proven(q, plies) & (q > 0))[:MAX_THREATS].tolist():
        lines = [*line, NULL_MOVE], proof_line(game, position, move, plies[move], steps)
        threats.append(
            Threat(ply_of(game, position, move), int(plies[move]), pieces_of_win(game, root, *lines))
        )
    return threats


def pieces_of_win(game: Game, root: Positions, before: Sequence[int], line: Sequence[int]) -> list[str]:
    """The pieces at the root that a won line needs, for its last move and for each threat on the way."""
    moves = [*before, *line]
    positions = play(game, root, moves)
    winner = int(positions["returns"][-1].argmax())
    pieces = []
    for ply in range(len(before), len(moves) - 1):
        if positions["player"][ply] == winner != positions["player"][ply + 1]:
            pieces += [
                piece for each in threats_after(game, root, moves[: ply + 1], 1) for piece in each.pieces
            ]
    return list(dict.fromkeys(pieces + winning_pieces(game, root, moves, winner)))


def stopped(game: Game, root: Positions, move: int, threats: list[Threat]) -> list[Threat]:
    """Those of the opponent's `threats` whose move no longer wins as quickly after `move`."""
    after = game.step(root, [move])
    if game.finished(after)[0]:
        cell = move_cell(game, root, move)
        return [each for each in threats if cell and each.ply.cell == cell]
    if not threats or after["player"] == root["player"]:
        return []
    (q,), _, (depth,) = prove(game, after, game.legal(after), PROOF_STEPS.of(game), threats[0].plies)
    if depth < threats[0].plies:
        return []
    # Where pieces drop, the same move may now win in another cell.
    wins = {ply_of(game, after, reply) for reply in np.flatnonzero(q > 0).tolist()}
    return [each for each in threats if each.ply not in wins]


def forced_reply(game: Game, root: Positions, move: int, threats: list[Threat]) -> Ply | None:
    """The one reply to `move` that meets its `threats`, if there is just one."""
    if not threats:
        return None
    after = game.step(root, [move])
    (q,), _, _ = prove(game, after, legal := game.legal(after), PROOF_STEPS.of(game), threats[0].plies + 1)
    replies = np.flatnonzero(legal[0] & ~(q < 0))
    return ply_of(game, after, replies[0]) if len(replies) == 1 else None
