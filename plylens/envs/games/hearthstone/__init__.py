"""Hearthstone with the Basic cards of 2014."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from plylens.envs.chance import Stream, randint
from plylens.envs.games.hearthstone.display import table, text
from plylens.envs.games.hearthstone.encodings import encoding_named
from plylens.envs.games.hearthstone.engine import hands, turns
from plylens.envs.games.hearthstone.engine.moves import NAMES
from plylens.envs.games.hearthstone.engine.state import FIELDS
from plylens.envs.games.hearthstone.importers.decks import PRESETS, read_deck
from plylens.envs.games.hearthstone.observation import features
from plylens.envs.games.hearthstone.observation.move_features import MOVE_FEATURES
from plylens.envs.games.hearthstone.observation.view import VIEW, fill_view
from plylens.envs.rules import Rules, State
from plylens.errors import PlylensError, unknown


def rules(
    first: str | Path | Sequence[str] = "random",
    second: str | Path | Sequence[str] = "random",
    preset: str = "none",
    open_decks: bool = False,
    encoding: str = "complete",
) -> Rules:
    """Each deck is "random", a class, a deck code, card names, or a file with one of those."""
    if str(preset).lower() not in ("none", *PRESETS):
        raise unknown("preset", str(preset), PRESETS)
    if (tossed := preset.lower() in PRESETS) and (first, second) != ("random", "random"):
        raise PlylensError("Give a preset or decks, not both.")
    plans = np.stack([read_deck(deck) for deck in PRESETS.get(preset.lower(), (first, second))])
    chosen = encoding_named(encoding)
    write = chosen.write

    def start(s: State, rng: Stream) -> None:
        toss = randint(rng, 2) if tossed else 0
        for player in range(2):
            hands.set_up_side(s, player, plans[player ^ toss], open_decks, rng)
        hands.deal(s)

    def observe(s: State, player: int, out: np.ndarray) -> None:
        # Compiled code frees an array after its last use, even while one of its records is still being read.
        # As an argument, it lasts for the whole call.
        encode(s, player, np.zeros(1, VIEW), out)

    def encode(s: State, player: int, view: np.ndarray, out: np.ndarray) -> None:
        fill_view(s, player, view[0])
        write(view[0], out)

    return Rules(
        state=FIELDS,
        moves=NAMES,
        observation=(len(chosen.names),),
        start=start,
        legal=turns.legal,
        step=turns.step,
        observe=observe,
        resample=hands.resample,
        known=tuple(FIELDS),  # no encoding shows which cards have been played, though both players saw them
        deal_options=("first", "second", "preset", "open_decks"),
        entries=chosen.names,
        slots=chosen.slots,
        pieces=features.PIECES,
        features=features.FEATURES,
        changes=text.CHANGES,
        move_features=MOVE_FEATURES,
        heuristic=features.heuristic,
        passes=("end", "keep"),
        describe=text.describe,
        table=table.lay_out,
        narrate=text.narrate,
    )
