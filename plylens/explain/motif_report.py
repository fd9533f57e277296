"""Finding an agent's motifs: the small patterns around a move that make it play the move, or avoid it."""

import math
from pathlib import Path
from typing import Any

from plylens.agents.contract import Agent
from plylens.agents.loading import AgentLike, load_agent
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.loading import GameLike, load_game
from plylens.errors import check_count, check_seed
from plylens.explain.concepts.motifs.analysis import MotifAnalysis
from plylens.explain.reports import motif_text
from plylens.files import HTML, write_file

POSITIONS = CompiledOrPlain(40_000, 6000)
MIN_POSITIONS, MAX_POSITIONS = 100, 1_000_000
USUAL_BYTES, MAX_BYTES = 2**28, 2**32  # of the positions' observations and tables
BYTES_A_CELL = 64  # of a position's table, with about as many legal moves as empty cells


class MotifReport(MotifAnalysis):
    """What `find_motifs` finds, and the ways to show and save it."""

    def __str__(self) -> str:
        return motif_text.report_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return motif_text.report_data(self)

    def save(self, path: str | Path) -> None:
        """Write one HTML page."""
        from plylens.explain.reports.motif_page import motifs_page  # matplotlib is slow to import

        write_file(path, motifs_page(self).encode(), HTML)

    def _repr_html_(self) -> str:
        from plylens.explain.reports.motif_page import motifs_page

        return motifs_page(self, whole_page=False)


def find_motifs(
    game: GameLike,
    agent: AgentLike,
    *,
    positions: int | None = None,
    against: AgentLike | None = None,
    device: str | None = None,
    seed: int | None = 0,
) -> MotifReport:
    """Find an agent's motifs in up to `positions` from its own games. A network plays without its search.

    `against` is a second agent, to set beside it in the report.
    """
    game = load_game(game)
    check_seed(seed)
    if positions is None:
        positions = min(POSITIONS.of(game), _capacity(game, USUAL_BYTES))
    check_count("positions", positions, MIN_POSITIONS, _capacity(game, MAX_BYTES))
    rival = None if against is None else load_agent(game, against, device=device)
    return MotifReport(load_agent(game, agent, device=device), positions, seed, rival)


def find_motifs_within(game: Game, agent: Agent, positions: int | None, **others: Any) -> MotifReport:
    """As `find_motifs`, with the nearest number of positions that it accepts."""
    if positions is not None:
        positions = min(max(positions, MIN_POSITIONS), _capacity(game, MAX_BYTES))
    return find_motifs(game, agent, positions=positions, **others)


def _capacity(game: Game, memory: int) -> int:
    cells = len(game.rules.board.names) if game.rules.board else 0
    size = 4 * math.prod(game.rules.observation) + BYTES_A_CELL * cells
    return min(max(memory // size, MIN_POSITIONS), MAX_POSITIONS)
