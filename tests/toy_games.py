"""Small games, each built around one thing that search or training could get wrong."""

import numpy as np

from plylens import Rules, next_player, randint, shuffle, win


def both(s, mask):
    mask[0] = mask[1] = True


def show_stage(s, player, out):
    out[min(s.stage, 2)] = 1


def toy(step, **others):
    defaults = {
        "state": {"stage": np.int32},
        "moves": 2,
        "observation": (3,),
        "legal": both,
        "observe": show_stage,
    }
    return Rules(step=step, **defaults | others)


def extra_turn():
    """Move 0 draws. Move 1 gives a second turn, in which move 1 wins and move 0 loses."""

    def step(s, move):
        if s.stage == 1:
            win(s, 1 - move)
        s.over |= move == 0
        s.stage += 1

    return toy(step)


def loop():
    """Two states that lead to each other for ever."""

    def step(s, move):
        s.stage = 1 - s.stage
        next_player(s)

    return toy(step, max_moves=20)


def chain():
    """5,000 moves, then a win for the only player."""

    def step(s, move):
        if s.ply == 4999:
            win(s, 0)

    def legal(s, mask):
        mask[0] = True

    return toy(step, legal=legal, players=1, max_moves=5000)


def coin(tossed="before"):
    """Take 0.4 with move 0, or guess a coin for +1 or -1. It is tossed before the game, or on the way."""

    def toss(s, player, rng):
        s.coin = randint(rng, 2)

    def start(s, rng):
        toss(s, 0, rng)

    def step(s, move):
        if s.stage == 1:
            s.returns[0], s.over = 1 if move == s.coin else -1, True
        elif move == 0:
            s.returns[0], s.over = 0.4, True
        s.stage += 1

    def step_with_toss(s, move, rng):
        toss(s, 0, rng)
        step(s, move)

    common = {"state": {"stage": np.int32, "coin": np.int8}, "players": 1}
    if tossed == "later":
        return toy(step_with_toss, **common)
    return toy(step, start=start, resample=toss if tossed == "before" else None, **common)


def secret_choice():
    """Player 0 takes 0.4, or lets player 1 look at a coin and wait, and must then guess it."""

    def resample(s, player, rng):
        if player == 0:
            s.coin = randint(rng, 2)

    def start(s, rng):
        resample(s, 0, rng)

    def step(s, move):
        if s.stage == 2:
            win(s, 0 if move == s.coin else 1)
        elif s.stage == 0 and move == 0:
            s.returns[0], s.returns[1], s.over = 0.4, -0.4, True
        s.stage += 1
        next_player(s)

    def observe(s, player, out):
        show_stage(s, player, out)
        out[3] = s.coin if player == 1 else 0

    state = {"stage": np.int32, "coin": np.int8}
    return toy(step, state=state, start=start, resample=resample, observe=observe, observation=(4,))


def large_deck():
    """The player sees five cards of 52, and guesses whether the sixth is high. There is no resample."""

    def start(s, rng):
        s.deck[:] = np.arange(52)
        shuffle(rng, s.deck)

    def step(s, move):
        s.returns[0], s.over = move == (s.deck[5] >= 26), True

    def observe(s, player, out):
        out[s.deck[:5]] = 1

    return toy(
        step, state={"deck": (np.int8, 52)}, start=start, observe=observe, observation=(52,), players=1
    )


def matching_pennies():
    """Player 1 wins by matching a move that only player 0 has seen. There is no resample."""

    def step(s, move):
        if s.player == 1:
            win(s, int(move + 1 == s.stage))
        s.stage = move + 1
        next_player(s)

    def observe(s, player, out):
        out[s.stage] = player == 0

    return toy(step, observe=observe)


def sparse():
    """Three of 8,000 moves are legal. Player 0 wins by playing 700 and then, after any reply, 7,999."""

    def legal(s, mask):
        mask[3] = mask[700] = mask[7999] = True

    def step(s, move):
        if s.stage == 0 and move != 700:
            win(s, 1)
        if s.stage == 2:
            win(s, 0 if move == 7999 else 1)
        s.stage += 1
        next_player(s)

    return toy(step, moves=8000, legal=legal)


def wide():
    """Both players pick one of 200 moves, twice. Only player 0's first pick counts, and 123 wins."""

    def legal(s, mask):
        mask[:] = True

    def step(s, move):
        s.stage += s.ply == 0 and move == 123
        if s.ply == 3:
            win(s, 1 - s.stage)
        next_player(s)

    return toy(step, moves=200, legal=legal)


def harvest():
    """Four turns for one player. Move 0 pays 1 now. Move 1 pays nothing now, and 3 on the next turn."""

    def step(s, move):
        s.returns[0] += 3 * s.stage + (move == 0)
        s.stage, s.over = move, s.ply == 3

    def observe(s, player, out):
        out[s.ply], out[5] = 1, s.stage

    return toy(step, observe=observe, observation=(6,), players=1, max_return=10)


def three_way():
    """Three players move once each. Each earns 0.2 for move 1, and player 2's move 1 costs player 0 0.5."""

    def step(s, move):
        s.returns[s.player] += 0.2 * move
        s.returns[0] -= 0.5 * move * (s.player == 2)
        s.stage, s.over = s.stage + 1, s.stage == 2
        next_player(s)

    return toy(step, players=3)
