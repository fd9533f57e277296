"""Search is refused wherever it would see what the mover cannot, and nowhere else."""

import copy
import random
from dataclasses import replace

import numpy as np
import pytest

import plylens
from plylens import PlylensError, Rules, next_player, randint, shuffle, win
from plylens.envs.chance import random as draw
from plylens.envs.chance import streams

STATE = {"deck": (np.int8, 40), "hands": (np.int8, (2, 4)), "pick": np.int8, "total": np.int32}


def cards(fault="none", wait=0):
    """After `wait` idle moves four cards each are dealt. Then player 0 guesses the top card's parity."""
    forgets_deck, stops_at = fault == "forgets the deck", wait + 2 if fault == "stops early" else 10**6

    def legal(s, mask):
        mask[0] = mask[1] = True

    def deal(s, rng):
        for card in range(40):
            s.deck[card] = card
        shuffle(rng, s.deck)
        for index in range(8):
            s.hands[index // 4, index % 4] = s.deck[39 - index]
        s.total = s.hands[0].sum()

    def step(s, move, rng):
        if s.ply == wait:
            deal(s, rng)
        elif s.ply == wait + 2:
            win(s, (s.deck[0] + move) % 2)
        next_player(s)

    def resample(s, player, rng):
        if wait < s.ply < stops_at:
            unseen = np.array([card for card in range(40) if card not in s.hands[player]])
            shuffle(rng, unseen)
            s.hands[1 - player] = unseen[32:]
            s.total = s.hands[0].sum()
            if not forgets_deck:
                s.deck[:32] = unseen[:32]  # the rest still holds the true hands, but is never read again

    def observe(s, player, out):
        out[:4], out[4] = s.hands[player], s.ply

    parts = {"legal": legal, "step": step, "observe": observe}
    return Rules(
        state=STATE, moves=2, observation=(5,), resample=None if fault == "no resample" else resample, **parts
    )


def sealed_bid(wait=0, shown=False):
    """After `wait` forced moves a player picks one of six numbers, and the other must guess it."""

    def legal(s, mask):
        mask[: 6 if s.ply >= wait else 1] = True

    def step(s, move):
        if s.ply == wait + 1:
            win(s, s.player if move == s.pick else 1 - s.player)
        s.pick = move
        next_player(s)

    def observe(s, player, out):
        out[0], out[1] = s.ply, s.pick * shown

    return Rules(state=STATE, moves=6, observation=(2,), legal=legal, step=step, observe=observe)


def open_dice():
    """Both see all the dice. `total` caches their sum, and `pick` a roll that nothing reads."""

    def step(s, move, rng):
        s.deck[s.ply], s.pick = randint(rng, 6), randint(rng, 100)
        s.total += s.deck[s.ply] * move
        s.deck[20 + s.ply] = move
        if s.ply == 9:
            win(s, s.total % 2)
        next_player(s)

    def observe(s, player, out):
        out[:] = s.deck

    return replace(cards("no resample"), step=step, observe=observe, observation=(40,))


@pytest.mark.parametrize(
    ("rules", "options", "field"),
    [
        (cards, {"fault": "no resample"}, "s.deck"),
        (cards, {"fault": "forgets the deck", "wait": 200}, "s.deck"),
        (cards, {"fault": "stops early", "wait": 200}, "s.deck"),
        (cards, {"fault": "forgets the deck", "compile": False}, "s.deck"),
        (sealed_bid, {"wait": 300}, "s.pick"),
        (sealed_bid, {"wait": 40, "compile": False}, "s.pick"),
    ],
)
def test_a_secret_that_resampling_leaves_is_refused_by_name(rules, options, field, tmp_path):
    game = plylens.load_game(rules, **options)
    for attempt in (
        lambda: plylens.load_agent(game, "uct"),
        lambda: plylens.load_agent(game, "hard"),
        lambda: plylens.train(game, tmp_path / "run"),
    ):
        with pytest.raises(PlylensError, match=f"hidden information in {field},"):
            attempt()
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("rules", "field"), [(lambda: cards("no resample", 30), "s.deck"), (sealed_bid, "s.pick")]
)
def test_the_checker_names_the_secret_too(rules, field):
    with pytest.raises(PlylensError, match=f"hidden information in {field}"):
        plylens.check_game(rules, positions=20, compile=False)


def test_a_game_that_resamples_everything_that_matters_is_searched_blind():
    game = plylens.load_game(cards, wait=200)
    guesses = game.wander(game.start(100, 0), 202, 0)
    ends = game.step(guesses, plylens.load_agent(game, "uct:simulations=30").act(guesses, 0), 0)
    assert abs(ends["returns"][:, 0].mean()) < 0.35


@pytest.mark.parametrize("rules", [open_dice, lambda: sealed_bid(40, shown=True)])
def test_caches_and_idle_fields_are_no_secrets(rules):
    assert plylens.load_game(rules).can_look_ahead


def test_a_field_can_be_declared_public():
    def declared(name):
        return plylens.load_game(lambda: replace(sealed_bid(), known=[name]), compile=False)

    assert declared("pick").can_look_ahead and not declared("total").can_look_ahead
    with pytest.raises(PlylensError, match="'picks' is none"):
        declared("picks")


def test_a_countdown_alters_one_draw_and_no_other():
    plain, altered = streams(5, 1), streams(5, 1)
    altered["countdown"] = 3
    assert [draw(plain[0]) == draw(altered[0]) for _ in range(6)] == [True, True, False, True, True, True]


LATE = '''
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class env(AECEnv):
    """Forced moves, a pick, and then a guess at a number that is dealt, rolled or picked."""

    metadata, possible_agents = {}, ["a", "b"]

    def __init__(self, source):
        self.source = source

    def action_space(self, agent):
        return spaces.Discrete(8)

    def observation_space(self, agent):
        return spaces.Box(0, 999, (1,))

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.ply, self.seed = ["a", "b"], "a", 0, seed
        self.rewards, self.infos = {"a": 0, "b": 0}, {"a": {}, "b": {}}
        self.terminations, self.truncations = {"a": False, "b": False}, {"a": False, "b": False}
        self.rng = np.random.default_rng(seed)
        self.number = int(self.rng.integers(1000)) if self.source == "dealt" else 0

    def observe(self, agent):
        self.infos[agent] = {"action_mask": np.arange(8) < (8 if self.ply >= 170 else 1)}
        return np.array([self.ply], np.float32)

    def step(self, move):
        if self.ply == 170 and self.source == "picked":
            self.number = move
        if self.ply == 171:
            number = self.rng.integers(8) if self.source == "rolled" else self.number
            self.rewards = {"a": -1, "b": 1} if move == number % 8 else {"a": 1, "b": -1}
            self.terminations = {"a": True, "b": True}
        self.ply += 1
        self.agent_selection = "ab"[self.ply % 2]
'''


@pytest.fixture
def late(tmp_path):
    (tmp_path / "late.py").write_text(LATE)
    return lambda source, **options: plylens.load_game(tmp_path / "late.py", source=source, **options)


@pytest.mark.parametrize(
    ("source", "cause"), [("dealt", "number"), ("picked", "number"), ("rolled", "chance")]
)
def test_a_late_secret_of_an_environment_is_refused(late, source, cause):
    with pytest.raises(PlylensError, match=f"Cannot look ahead.*{cause}"):
        plylens.load_agent(late(source), "uct")


def test_an_environments_secret_is_dealt_anew_in_each_game_and_fails_the_check_until_declared(late):
    assert len({each.game.env.number for each in late("dealt").start(5, 0)["snapshot"]}) > 1
    with pytest.raises(PlylensError, match="hidden information in number"):
        plylens.check_game(late("dealt"), positions=1)
    assert "open=false" in str(plylens.check_game(late("dealt", open=False), positions=1))


def test_an_environment_that_only_keeps_its_seed_is_searched(late):
    assert late("none").deterministic and late("none").can_look_ahead


class Coin(plylens.GameObject):
    def __init__(self, seed):
        self.player, self.over, self.returns, self.side = 0, False, [0], random.Random(seed).randrange(2)

    def legal(self):
        return [0, 1]

    def observe(self, player):
        return np.zeros(1)

    def step(self, move, seed):
        self.over, self.returns = True, [float(move == self.side)]

    def clone(self):
        return copy.copy(self)


def test_an_object_with_a_secret_is_refused_by_name():
    with pytest.raises(PlylensError, match="hidden information in side,"):
        plylens.load_agent(lambda: plylens.object_rules(Coin, moves=2, chance=True), "uct")


class Dealt(Coin):
    """The player sees the first cards of a deck, and guesses at the last."""

    def __init__(self, seed, shown, size):
        class Card(int):
            """Pickle cannot import such a class."""

        super().__init__(0)
        self.deck, self.shown = [Card(each) for each in random.Random(seed).sample(range(size), size)], shown

    def observe(self, player):
        return np.array(self.deck[: self.shown], float)

    def step(self, move, seed):
        self.over, self.returns = True, [float(move == self.deck[-1] % 2)]


@pytest.mark.parametrize(("shown", "size", "honest"), [(5, 52, False), (2, 20, False), (5, 5, True)])
def test_an_objects_deal_is_judged_however_large_it_is(shown, size, honest):
    rules = plylens.object_rules(lambda seed: Dealt(seed, shown, size), moves=2, chance=True)
    assert plylens.load_game(lambda: rules).can_look_ahead == honest


def test_an_object_that_ignores_its_seed_is_refused():
    seeds = random.Random(0)
    with pytest.raises(PlylensError, match="differently under one seed"):
        plylens.load_agent(lambda: plylens.object_rules(lambda _: Coin(seeds.random()), moves=2), "optimal")


TOSS = """
import random
import numpy as np
from numpy.random import randint as roll
import plylens

GENERATOR = np.random.default_rng(0)
TABLE = GENERATOR.integers(2, size=4)

def helper():
    return {}

def step(s, move):
    plylens.win(s, helper() if s.ply == 5000 else 0)

def legal(s, mask):
    mask[:] = True

def rules():
    return plylens.Rules(
        state={{}}, moves=2, observation=(1,), legal=legal, step=step, observe=lambda s, player, out: None
    )
"""


@pytest.mark.parametrize(
    "toss",
    [
        "np.random.randint(2)",
        "roll(2)",
        "np.random.seed(0) or roll(2)",
        "random.getrandbits(1)",
        "GENERATOR.integers(2)",
        "random.Random().randrange(2)",
    ],
)
def test_rules_that_draw_from_another_generator_are_refused_on_loading(tmp_path, toss):
    (tmp_path / "toss.py").write_text(TOSS.format(toss))
    with pytest.raises(PlylensError, match=r"no seed reaches \(toss.py, line 11"):
        plylens.load_game(tmp_path / "toss.py")


def test_a_random_table_is_no_chance(tmp_path):
    (tmp_path / "toss.py").write_text(TOSS.format("TABLE[0]"))
    assert plylens.load_game(tmp_path / "toss.py").deterministic
