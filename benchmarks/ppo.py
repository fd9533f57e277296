"""PPO on Connect Four: plylens beside sb3-contrib's MaskablePPO on PettingZoo's version, in one run.

Both learn from either seat against a random opponent, on all cores, with the same network, games, batch,
epochs, entropy bonus and discount. A step is one move of the learner's. The peer's games are vectorised in
one process and in subprocesses, and its better figure counts. Measuring strength is not timed.
"""

import json
import tempfile
import time

import cyclopts
import gymnasium
import numpy as np
import pettingzoo
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv
from torch import nn

import plylens

GAMES, MOVES, BATCH, EPOCHS, WIDTH, ENTROPY = 512, 8, 1024, 4, 64, 0.01
FORKED_GAMES = 16  # each is a process, so the same steps are shared among fewer
RATES = (
    1e-3,
    3e-3,
)  # the peer's time to strength is its best over these learning rates. Ours is at our default.


class AgainstRandom(gymnasium.Env):
    """PettingZoo's Connect Four without its checking wrappers. The learner is charged for its losses."""

    observation_space, action_space = gymnasium.spaces.Box(0, 1, (2, 6, 7)), gymnasium.spaces.Discrete(7)

    def __init__(self):
        self.game = pettingzoo.make("aec", "classic/connect_four-v3").unwrapped

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.game.reset()
        self.me = self.game.possible_agents[self.np_random.integers(2)]
        return self.reply(), {}

    def step(self, action):
        self.game.step(action)
        return self.reply(), self.game.rewards[self.me], self.game.terminations[self.me], False, {}

    def reply(self):
        game = self.game
        if game.agent_selection != self.me and not game.terminations[self.me]:
            legal = game.observe(game.agent_selection)["action_mask"].nonzero()[0]
            game.step(legal[self.np_random.integers(len(legal))])
        self.seen = game.observe(self.me)
        return self.seen["observation"].transpose(2, 0, 1).astype(np.float32)

    def action_masks(self):
        return self.seen["action_mask"]


class TwoTowers(nn.Module):
    """MaskablePPO's default network: one tower for the policy and one for the value."""

    def __init__(self):
        super().__init__()
        self.policy, self.value = (
            nn.Sequential(
                nn.Linear(84, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, outputs)
            )
            for outputs in (7, 1)
        )

    def forward(self, observations):
        planes = observations[:, :2].flatten(1)
        return self.policy(planes), self.value(planes)


class Stopwatch:
    """Times training up to a score against random play, which it measures after every iteration."""

    def __init__(self, target, limit):
        self.target, self.limit, self.seconds, self.steps, self.reached = target, limit, 0.0, 0, None

    def lap(self, seconds, network):
        self.seconds, self.steps = self.seconds + seconds, self.steps + GAMES * MOVES
        game = plylens.load_game("connect_four")
        if (
            plylens.match(game, plylens.NetworkAgent(game, network, 0), "random", games=2000).score
            >= self.target
        ):
            self.reached = self.seconds
        return self.reached is not None or self.seconds > self.limit


def ours(watch, seed):
    resumed = None

    def lap(progress):
        nonlocal resumed
        stop = watch.lap(time.perf_counter() - resumed if resumed else progress.seconds, progress.network)
        resumed = time.perf_counter()
        return stop

    torch.manual_seed(seed)
    settings = {"games": GAMES, "moves": MOVES, "batch_size": BATCH, "epochs": EPOCHS, "entropy": ENTROPY}
    with tempfile.TemporaryDirectory() as folder:
        plylens.train(
            "connect_four",
            folder,
            network=TwoTowers(),
            on_iteration=lap,
            algo="ppo",
            opponents=["random"],
            opening_share=0,
            iterations=100_000,
            seed=seed,
            **settings,
        )
    return watch


def peer(watch, seed, vectoriser, rate, games=GAMES):
    envs = vectoriser([AgainstRandom] * games)
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        rate,
        GAMES * MOVES // games,
        BATCH,
        EPOCHS,
        gamma=1,
        gae_lambda=0.8,
        ent_coef=ENTROPY,
        seed=seed,
    )
    network, stop = TwoTowers(), False
    network.policy = nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)
    while not stop:
        began = time.perf_counter()
        model.learn(GAMES * MOVES, reset_num_timesteps=False)
        stop = watch.lap(time.perf_counter() - began, network)
    envs.close()
    return watch


def main(*, target: float = 0.95, limit: float = 120, seeds: int = 3):
    """Print steps a second, and the median seconds to score `target` against random play."""
    forked = peer(Stopwatch(1.1, 3), 0, lambda makers: SubprocVecEnv(makers, "fork"), RATES[0], FORKED_GAMES)
    own = [ours(Stopwatch(target, limit), seed) for seed in range(seeds)]
    others = [
        [peer(Stopwatch(target, limit), seed, DummyVecEnv, rate) for seed in range(seeds)] for rate in RATES
    ]

    def speed(watches):
        return round(np.median([watch.steps / watch.seconds for watch in watches]))

    def seconds(watches):
        return round(float(np.median([watch.reached or np.inf for watch in watches])), 1)

    fastest, soonest = max(map(speed, [[forked], *others])), min(map(seconds, others))
    print(
        json.dumps(
            {
                "measure": "steps a second",
                "ours": speed(own),
                "peer": fastest,
                "ratio": round(speed(own) / fastest, 1),
            }
        )
    )
    print(json.dumps({"measure": f"seconds to score {target}", "ours": seconds(own), "peer": soonest}))


if __name__ == "__main__":
    cyclopts.run(main)
