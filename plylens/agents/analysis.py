"""Analysis for people: an agent's own, with proofs of exact length and a value for any legal move."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from plylens.agents.contract import Agent, Analysis
from plylens.agents.loading import AgentLike, load_agent
from plylens.agents.search.proofs import prove, with_proofs
from plylens.envs.chance import Seed
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.loading import GameLike, load_game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError, check_seed

Result: TypeAlias = Literal["win", "draw", "loss"]

PROOF_STEPS = CompiledOrPlain(200_000, 2_000)  # for one position
QUICK = 10  # times fewer, where no move is searched by itself


class Outcome(NamedTuple):
    result: Result
    plies: int
    exact: bool  # whether every shorter proof is ruled out


class MoveValues(NamedTuple):
    analysis: Analysis
    lines: dict[tuple[int, int], list[int]]  # by row and move, for the moves that were searched by themselves


def analyze(
    game: GameLike,
    agent: AgentLike,
    positions: Positions | Sequence[str] = "",
    *,
    every_move: bool = False,
    seed: int = 0,
) -> Analysis:
    """Analyse positions, or lists of moves. With `every_move`, each legal move gets a search and a `q`."""
    game = load_game(game)
    check_seed(seed)
    agent, positions = load_agent(game, agent), game.batch(positions, seed)
    found = agent.analyze(positions, seed)
    if every_move:
        return value_moves(agent, positions, found, game.legal(positions), seed).analysis
    if agent.capabilities.search:
        return with_proofs(
            found, prove(game, positions, game.legal(positions), PROOF_STEPS.of(game) // QUICK)
        )
    return found


def value_moves(
    agent: Agent, positions: Positions, found: Analysis, moves: np.ndarray, rng: Seed
) -> MoveValues:
    """Prove what can be proven, and search each other of `moves` [rows, moves] by itself.

    `found` is the agent's analysis of the positions, in which a poor move has had few visits or none.
    """
    game = agent.game
    if found.value is None:
        raise PlylensError(f"{agent.name} does not judge positions. Ask a trained agent, uct or minimax.")
    proofs = prove(game, positions, game.legal(positions), PROOF_STEPS.of(game))
    found = with_proofs(found, proofs)
    assert found.q is not None and found.plies is not None
    q, plies, lines = found.q, found.plies, {}
    rows, columns = (moves & (proofs.plies == 0)).nonzero()
    each = agent.analyze_only(positions.take(rows), columns, rng) if len(rows) else None
    if each and each.value is None and np.isnan(q[rows, columns]).all():
        raise PlylensError(f"In {game}, only an agent that searches can tell bad moves from bad luck.")
    if each and each.value is not None:
        for index, place in enumerate(zip(rows.tolist(), columns.tolist(), strict=True)):
            length = 0 if each.plies is None else each.plies[index, place[1]]
            if length or not plies[place]:
                value = each.q[index, place[1]] if length and each.q is not None else each.value[index]
                q[place], plies[place] = value, length
                lines[place] = line_of(each, index)
    return MoveValues(replace(found, q=q, plies=plies), lines)


def line_of(found: Analysis, row: int) -> list[int]:
    line = found.move[row : row + 1] if found.variation is None else found.variation[row]
    return line[line >= 0].tolist()


def result_of(game: Game, total: float) -> Result | None:
    """What a final return is called. Unless the returns cancel out, only the largest is a win or a loss."""
    if game.players > 1 and game.playthroughs.zero_sum:
        return "win" if total > 0 else "loss" if total < 0 else "draw"
    return None if abs(total) < game.win_value else "win" if total > 0 else "loss"


def outcomes(game: Game, positions: Positions, found: Analysis, row: int) -> dict[int, Outcome]:
    """Those of one position's moves that are proven."""
    if found.q is None or found.plies is None:
        return {}
    earned, proven = positions["returns"][row, positions["player"][row]], {}
    for move in np.flatnonzero(found.plies[row]).tolist():
        if result := result_of(game, earned + found.q[row, move]):
            plies = int(found.plies[row, move])
            proven[move] = Outcome(
                result, plies, plies <= 1 + (0 if found.depth is None else int(found.depth[row]))
            )
    return proven
