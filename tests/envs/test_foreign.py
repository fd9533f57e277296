"""Games from PettingZoo, OpenSpiel and Gymnasium, and other Python objects."""

import copy
import pickle
from functools import cache

import gymnasium
import numpy as np
import pettingzoo
import pytest

import plylens
from plylens import PlylensError

CONNECT_FOUR = "pettingzoo:classic/connect_four-v3"
load = cache(plylens.load_game)

CARD_GAME = '''
import random
import threading

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class env(AECEnv):
    """The first player shows 0 or 1, and the second wins by matching it."""

    metadata = {}
    possible_agents = ["first", "second"]

    def __init__(self, twist="none"):
        self.twist = twist
        self.lock = threading.Lock() if twist == "uncopyable" else None

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observation_space(self, agent):
        return spaces.Box(0, 9, (2,))

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = self.possible_agents[:], "first"
        self.rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        dealer = {"card": random.Random(seed), "unseeded": random}.get(self.twist, random.Random(0))
        self.card = dealer.randrange(8)
        shown = self.shown = []
        self.show = (lambda move: shown.append(move)) if self.twist == "shared" else None  # a copy shares it

    def observe(self, agent):
        blind = agent == "second" and self.twist == "secret move"
        card = self.card if agent == "first" else 0
        return np.array([0 if blind or not self.shown else 1 + self.shown[0], card], np.float32)

    def step(self, move):
        if self.agent_selection == "first":
            (self.show or self.shown.append)(move)
            self.agent_selection = "second"
        else:
            result = 1 if move == self.shown[0] else -1
            self.rewards = {"first": -result, "second": result}
            self.terminations = dict.fromkeys(self.agents, True)
'''


@pytest.fixture
def card_game(tmp_path):
    (tmp_path / "cards.py").write_text(CARD_GAME)
    return lambda **options: plylens.load_game(tmp_path / "cards.py", **options)


@pytest.mark.parametrize("twist", ["none", "uncopyable", "shared"])
def test_an_open_environment_is_searched_rightly_however_badly_it_copies(card_game, twist):
    game = card_game(twist=twist)
    assert plylens.load_agent(game, "uct:simulations=50").analyze(game.start(), 0).value < -0.5
    positions = np.concatenate([game.position("0"), game.position("1")])
    assert plylens.load_agent(game, "optimal").act(positions).tolist() == [0, 1]


@pytest.mark.parametrize("twist", ["card", "secret move"])
def test_search_is_refused_where_it_would_see_secrets(card_game, tmp_path, twist):
    game = card_game(twist=twist)
    for attempt in (
        *(lambda name=name: plylens.load_agent(game, name) for name in ("uct", "hard", "minimax")),
        lambda: plylens.train(game, tmp_path / "run"),
    ):
        with pytest.raises(PlylensError, match=r"hidden information.*actor-critic"):
            attempt()
    assert not (tmp_path / "run").exists()
    assert plylens.match(game, "random", "random", games=10).draws == 0


def test_detection_can_be_overruled_either_way(card_game):
    assert (
        plylens.match(card_game(twist="secret move", open=True), "uct:simulations=20", "random").score > 0.65
    )
    with pytest.raises(PlylensError, match="open=false"):
        plylens.load_agent(card_game(open=False), "uct")


def test_an_environment_that_ignores_its_seed_is_refused(card_game):
    with pytest.raises(PlylensError, match="differently under one seed"):
        card_game(twist="unseeded")


def test_positions_of_pettingzoos_connect_four_branch_like_our_own(connect_four):
    original = pettingzoo.make("aec", "classic/connect_four-v3")
    original.reset()
    original.step(3)
    assert copy.deepcopy(original).unwrapped.board != original.unwrapped.board  # the trap is still there

    foreign, rng = load(CONNECT_FOUR), np.random.default_rng(0)
    theirs, ours = foreign.start(), connect_four.start()
    for _ in range(600):  # go on from any position so far, old or new
        row = rng.choice(np.flatnonzero(~ours["over"])[-rng.integers(1, 30) :], 1)
        move = rng.choice(connect_four.legal(ours[row])[0].nonzero()[0], 1)
        theirs, ours = (
            np.append(theirs, foreign.step(theirs[row], move)),
            np.append(ours, connect_four.step(ours[row], move)),
        )
    assert ours["over"].any() and np.array_equal(theirs["returns"], ours["returns"])
    assert np.array_equal(foreign.observe(theirs)[:, :2], connect_four.observe(ours)[:, :2])


@pytest.mark.parametrize("name", [CONNECT_FOUR, "openspiel:pig"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_our_environment_over_a_foreign_game_copies_in_mid_game(name, clone):
    env = plylens.aec_env(load(name), render_mode="ansi")
    env.reset(seed=1)
    for _ in range(3):
        env.step(0)
    twin, before = clone(env), env.render()
    twin.step(1)
    assert env.render() == before != twin.render()
    env.step(1)
    assert env.render() == twin.render()


@pytest.mark.parametrize("name", [CONNECT_FOUR, "openspiel:mancala", "openspiel:dots_and_boxes"])
def test_uct_beats_random(name):
    assert plylens.match(load(name), "uct:simulations=60", "random", games=4).score >= 0.875


def test_search_in_openspiels_poker_does_not_see_the_other_card():
    game = load("openspiel:kuhn_poker")
    deals = game.step(game.start(24, 0), [1] * 24)
    queens = deals[game.observe(deals)[:, 3] == 1]
    calls = plylens.load_agent(game, "uct:simulations=300").analyze(queens, 0).q[:, 1]
    assert len(queens) > 3 and np.abs(calls).max() < 0.6  # with the card known, calling is worth 2 or -2


@pytest.mark.slow
def test_a_foreign_game_trains_saves_and_plays(tmp_path):
    game = load("openspiel:tic_tac_toe")
    plylens.train(game, tmp_path, iterations=8)
    assert plylens.match(game, f"{tmp_path}:simulations=0", "random", games=200).score > 0.75


def test_a_deterministic_gymnasium_environment_is_solved_by_search():
    result = plylens.match(
        "gymnasium:FrozenLake-v1:is_slippery=false,max_moves=12", "uct:simulations=400", "random", games=1
    )
    assert result.mean_return == 1


def test_gymnasium_rewards_and_time_limits_carry_over():
    game = load("gymnasium:MountainCar-v0")
    position = game.position(" ".join("1" * 200))
    assert (position["returns"][0, 0], position["over"][0], game.finished(position)[0]) == (-200, False, True)
    assert gymnasium.spec("MountainCar-v0").max_episode_steps == game.rules.max_return


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gymnasium:Pendulum-v1", "continuous"),
        ("gymnasium:Nothing-v0", "doesn't exist"),
        ("gymnasium:FrozenLake-v1", "it has chance.*open=true"),
        ("pettingzoo:classic/rps-v2", "simultaneously"),
        ("pettingzoo:classic/nothing-v1", "nothing"),
        ("openspiel:goofspiel", "simultaneously"),
        ("openspiel:mancalla", "Did you mean mancala"),
        ("openspiel:go:sise=9", "Unknown go option 'sise'"),
        ("openspiel:liars_dice", "hidden information.*actor-critic"),
    ],
)
def test_what_cannot_be_searched_is_refused_with_the_reason(name, cause, capfd):
    with pytest.raises(PlylensError, match=cause):
        plylens.load_agent(name, "uct")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "name", ["pettingzoo:classic/tictactoe-v3", "openspiel:leduc_poker", "gymnasium:CartPole-v1"]
)
def test_the_checker_passes_sound_foreign_games(name):
    assert plylens.check_game(name, positions=60).positions >= 60


def test_a_misspelt_false_does_not_open_a_game_to_search():
    with pytest.raises(PlylensError, match="open must be true or false"):
        plylens.load_game("openspiel:phantom_ttt:open=no")
