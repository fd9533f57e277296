"""The motifs that are present in one position."""

from collections.abc import Iterable

import numpy as np

from plylens.envs.loading import GameLike, load_game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError
from plylens.explain.concepts.motifs.motif import Motif, MotifMatch
from plylens.explain.concepts.motifs.sample import move_table


def match_motifs(game: GameLike, motifs: Iterable[Motif], position: Positions | str) -> list[MotifMatch]:
    """Find every way in which a motif fits a legal move, in a batch of one position or after a move list."""
    game = load_game(game)
    position = game.position(position) if isinstance(position, str) else position
    game.check_positions(position)
    if len(position) != 1:
        raise PlylensError(f"Motifs are matched in one position, not {len(position)}. Take positions[[row]].")
    table = move_table(game, position)
    return [
        MotifMatch(motif, game.notation.names[table.moves[entry]], *table.locate(entry, items))
        for motif in motifs
        for items in table.forms(motif)
        for entry in np.flatnonzero(table.holds(items)).tolist()
    ]
