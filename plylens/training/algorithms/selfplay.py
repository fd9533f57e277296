"""AlphaZero's games, played by search on CPU cores or on a GPU, and the samples that they yield."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import nn

from plylens.agents.networks.architectures import random_observations
from plylens.agents.networks.inference import NetworkEvaluator
from plylens.agents.networks.onnx_runtime import RuntimeEvaluator
from plylens.agents.networks.precision import playing_evaluator
from plylens.agents.search.driver import Search
from plylens.envs.game import CompiledOrPlain, Game
from plylens.envs.rules import State, Target
from plylens.training.actors.actor import Actor, Job
from plylens.training.actors.pools import ActorPool
from plylens.training.actors.returns import lambda_returns, mover_first
from plylens.training.actors.rollout import Rollout, Step

if TYPE_CHECKING:
    from plylens.training.algorithms.alphazero import AlphaZero

# A value target looks this share of a game ahead, on average. Looking further is noisier. But a result
# reaches the opening only by being relayed from one network to the next, and a run has time for few relays.
HORIZON_SHARE = CompiledOrPlain(0.12, 0.5)
MIN_HORIZON = 2.0  # plies
EXPLORATION = 0.1
EXAMPLES = 256  # positions in play, by which 8-bit activations are scaled
MAX_EXAMPLE_BYTES = 2**20  # a large board has many cells to scale them by, and a slow network


def self_play(algo: "AlphaZero", evaluator: Any, actor: Actor) -> Rollout:
    game, policy, exploration = actor.game, algo.search_policy, algo.exploration
    search = evaluator
    if not isinstance(search, Search):
        search = Search(game, evaluator, policy, algo.simulations, len(actor.positions))
    if exploration is None:
        exploration = EXPLORATION if game.predictable and actor.config.opening_share else 0.0

    def act(step: Step) -> dict[str, np.ndarray]:
        """An exploring move is drawn uniformly from those that are not proven to lose."""
        found = search.run(step.positions, step.rng)
        moves = found.move if policy.samples_move else step.sample(found.policy)
        explores = step.rng.random(len(moves)) < exploration
        hopeless = ((found.q <= -game.rules.max_return) | ~step.legal).all(axis=1, keepdims=True)
        moves = np.where(explores, step.sample(found.policy > 0), moves)
        return {
            "moves": moves,
            "policy": found.policy * ~hopeless,
            "final": found.returns,
            "explores": explores,
        }

    rollout = actor.rollout(act)
    before, after, trace = rollout.before, rollout.after, _lambda(algo, actor)
    # Where nothing follows a move, the search's own estimate stands.
    searched, bootstrap = rollout["final"] - before["returns"], rollout["final"] - after["returns"]
    played = lambda_returns(game, before, after, searched, bootstrap, trace, cut=rollout["explores"])
    fields = {"value": searched + trace * (played - searched)}
    if algo.value_target == "outcome":
        fields["earned"] = before["returns"]
    scaled = {name: mover_first(each, before) / game.rules.max_return for name, each in fields.items()}
    return rollout.samples("policy", **scaled)


def _lambda(algo: "AlphaZero", actor: Actor) -> float:
    if algo.value_target == "search":
        return 0.0
    share = HORIZON_SHARE.of(actor.game)
    return 1 - 1 / max(MIN_HORIZON, share * actor.mean_length) if algo.td_lambda is None else algo.td_lambda


def outcome(game: Game) -> Target:
    players, max_return = game.players, game.rules.max_return

    def write(s: State, player: int, out: np.ndarray) -> None:
        for offset in range(players):
            out[offset] = s.returns[(player + offset) % players] / max_return

    return Target(write, (players,))


def cpu_job(algo: "AlphaZero", network: nn.Module, pool: ActorPool, device: torch.device) -> Job:
    """The trees are on the CPU. The network is on `device`, and in 8 bits if that is the CPU too."""
    game, positions = pool.actors[0].game, pool.actors[0].positions[:EXAMPLES]
    examples = np.concatenate([random_observations(game)[::4], game.observe(positions)])
    examples = examples[:: 1 + examples.nbytes // MAX_EXAMPLE_BYTES]
    evaluator = RuntimeEvaluator(game, network, examples, int8=True, threads=pool.threads, device=device)
    return partial(algo.collect, evaluator)


class GpuJobs:
    """Each actor keeps its search, whose captured graph reads one shared copy of the network."""

    def __init__(self, algo: "AlphaZero", pool: ActorPool) -> None:
        self._algo, self._actors = algo, pool.actors
        self._evaluator: NetworkEvaluator | None = None

    def __call__(self, network: nn.Module) -> Job:
        from plylens.agents.search.cuda.search import GpuSearch  # imports CUDA

        algo, game = self._algo, self._actors[0].game
        if self._evaluator is None:
            self._evaluator = playing_evaluator(game, network)
            new_search = partial(GpuSearch, game, self._evaluator, algo.search_policy, algo.simulations)
            self._searches = {actor: new_search(len(actor.positions)) for actor in self._actors}
        self._evaluator.network.load_state_dict(network.state_dict())
        if self._evaluator.device.type == "cuda":
            torch.cuda.synchronize()  # the searches run on other streams
        return lambda actor: algo.collect(self._searches[actor], actor)
