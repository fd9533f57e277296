"""Pig: roll a die as often as you dare. A 1 loses the turn's points, and holding banks them."""

import numpy as np

from plylens.envs.chance import Stream, randint
from plylens.envs.rules import Rules, State, next_player, win
from plylens.errors import check_count

ROLL, HOLD = 0, 1
POINTS_A_UNIT = 20  # in observations


def legal(s: State, mask: np.ndarray) -> None:
    mask[ROLL], mask[HOLD] = True, s.at_stake > 0


def best_rival(s: State) -> int:
    best = 0
    for seat, score in enumerate(s.scores):
        best = best if seat == s.player else max(best, score)
    return best


def describe(s: State, player: int) -> str:
    return f"Scores: {', '.join(map(str, s.scores))}. Points at stake: {s.at_stake}."


def rules(target: int = 100, players: int = 2) -> Rules:
    check_count("target", target, 2, 1000)
    check_count("players", players, 2, 8)

    def step(s: State, move: int, rng: Stream) -> None:
        die = 1 + randint(rng, 6) if move == ROLL else 0
        if die > 1:
            s.at_stake += die
            if s.scores[s.player] + s.at_stake >= target:
                win(s, s.player)
        else:
            s.scores[s.player] += s.at_stake if move == HOLD else 0
            s.at_stake = 0
            next_player(s)

    def observe(s: State, player: int, out: np.ndarray) -> None:
        """For each seat, the player's first: its distance from half the target, and its points at stake."""
        for offset in range(players):
            seat = (player + offset) % players
            out[offset, 0] = (s.scores[seat] - target / 2) / POINTS_A_UNIT
            out[offset, 1] = s.at_stake / POINTS_A_UNIT if seat == s.player else 0

    seats = ["own", *("opponent's" if players == 2 else f"opponent {n}'s" for n in range(1, players))]
    return Rules(
        state={"scores": (np.int32, players), "at_stake": np.int32},
        moves=["roll", "hold"],
        observation=(players, 2),
        legal=legal,
        step=step,
        observe=observe,
        players=players,
        max_moves=10 * target * players,
        features={
            "points at stake": lambda s: s.at_stake,
            "points to go": lambda s: target - s.scores[s.player] - s.at_stake,
            "best rival's score": best_rival,
            "lead": lambda s: s.scores[s.player] - best_rival(s),
        },
        entries=[f"{seat} {what}" for seat in seats for what in ("score", "points at stake")],
        describe=describe,
    )
