"""Kuhn poker: three cards, one each, an ante of 1 and at most one bet of 1."""

import numpy as np

from plylens.envs.chance import Stream, randint
from plylens.envs.rules import Rules, State, next_player

MOVES = "pass", "bet"  # facing a bet, to pass is to fold and to bet is to call
PASS, BET = 0, 1
CARDS = "jack", "queen", "king"


def start(s: State, rng: Stream) -> None:
    s.cards[0] = randint(rng, 3)
    resample(s, 0, rng)


def resample(s: State, player: int, rng: Stream) -> None:
    s.cards[1 - player] = (s.cards[player] + 1 + randint(rng, 2)) % 3


def legal(s: State, mask: np.ndarray) -> None:
    mask[PASS] = mask[BET] = True


def step(s: State, move: int) -> None:
    s.history[s.ply] = move
    if s.ply > 0 and move == s.history[s.ply - 1]:
        pay(s, 0 if s.cards[0] > s.cards[1] else 1, 2 if move == BET else 1)
    elif s.ply > 0 and move == PASS:
        pay(s, 1 - s.player, 1)
    next_player(s)


def pay(s: State, winner: int, chips: int) -> None:
    s.returns[winner], s.returns[1 - winner], s.over = chips, -chips, True


def observe(s: State, player: int, out: np.ndarray) -> None:
    """The player's card, then each move so far, all one-hot."""
    out[s.cards[player]] = 1
    for ply in range(s.ply):
        out[3 + 2 * ply + s.history[ply]] = 1


def faces_a_bet(s: State) -> bool:
    return s.ply > 0 and s.history[s.ply - 1] == BET


def narrate(s: State, move: int) -> str:
    return (("check", "bet"), ("fold", "call"))[int(faces_a_bet(s))][move]


def describe(s: State, player: int) -> str:
    moves = " ".join(MOVES[move] for move in s.history[: s.ply])
    return f"Player {player + 1} holds the {CARDS[s.cards[player]]}. Moves: {moves or 'none'}."


def rules() -> Rules:
    return Rules(
        state={"cards": (np.int8, 2), "history": (np.int8, 3)},
        moves=MOVES,
        observation=(9,),
        start=start,
        legal=legal,
        step=step,
        observe=observe,
        max_return=2,
        resample=resample,
        features={
            "holds the jack": lambda s: s.cards[s.player] == 0,
            "holds the king": lambda s: s.cards[s.player] == 2,
            "faces a bet": faces_a_bet,
        },
        entries=[*CARDS, *(f"{move} at move {ply}" for ply in (1, 2, 3) for move in MOVES)],
        describe=describe,
        narrate=narrate,
    )
