"""What a run will ask of the GPU, tried in a child process and compared with the CPU."""

import copy
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import nn

from plylens.agents.networks.architectures import predict, random_observations
from plylens.agents.networks.devices import CPU
from plylens.agents.networks.inference import NetworkEvaluator, is_roughly
from plylens.agents.networks.precision import playing_evaluator
from plylens.agents.networks.trials import Outcome, run_trial
from plylens.agents.search.driver import Search
from plylens.agents.search.policies import SearchPolicy
from plylens.envs.game import Game
from plylens.errors import PlylensError
from plylens.training.cluster.serialization import serialize

ARRIVED, NETWORK, TREES = "arrived", "network", "trees"  # the stages
SECONDS = 300  # most of a trial is compiling, for both devices
TRIAL_TREES, TRIAL_SIMULATIONS = 16, 16
EXAMPLE_GAMES, EXAMPLE_PLIES = 2, 32
MAX_ERROR = 0.1  # as a share of the outputs' size
MAX_POLICY_ERROR = 0.02
MIN_AGREEING_TREES = 0.75  # rounding may settle a close choice the other way


def try_gpu(game: Game, network: nn.Module, device: torch.device, policy: SearchPolicy | None) -> Outcome:
    """Try the network, and then with a `policy` a search by it. The network is left as it is."""
    examples = random_observations(game, EXAMPLE_GAMES, EXAMPLE_PLIES)
    with torch.random.fork_rng(devices=[]):
        NetworkEvaluator(game, network, device=CPU)(examples)  # a broken network is no fault of the GPU's
    try:
        payload = serialize(partial(_stages, game, copy.deepcopy(network).cpu(), examples, device, policy))
    except PlylensError as error:
        return Outcome([], f"the game or the network cannot be sent to a trial: {error.__cause__}")
    return run_trial(payload, SECONDS)


def _stages(
    game: Game, network: nn.Module, examples: np.ndarray, device: torch.device, policy: SearchPolicy | None
) -> Iterator[str]:
    yield ARRIVED
    on_cpu = NetworkEvaluator(game, network)
    _compare_answers(NetworkEvaluator(game, network, device=device), on_cpu, examples)
    _learn(game, copy.deepcopy(network).to(device), examples)
    yield NETWORK
    if policy:
        playing = playing_evaluator(game, network.to(device))
        _compare_answers(playing, on_cpu, examples)
        _compare_searches(game, playing, policy)
        yield TREES


def _compare_answers(there: NetworkEvaluator, on_cpu: NetworkEvaluator, examples: np.ndarray) -> None:
    found, expected, again = (np.hstack(evaluate(examples)) for evaluate in (there, on_cpu, on_cpu))
    # A network that draws random numbers does not even agree with itself.
    if np.allclose(again, expected) and not is_roughly(found, expected, MAX_ERROR):
        raise PlylensError("the network's answers differ from the CPU's")


def _learn(game: Game, network: nn.Module, examples: np.ndarray) -> None:
    logits, values = predict(network.train(), torch.from_numpy(examples), game)
    (values.square().mean() - logits.amax(dim=1).mean()).backward()
    torch.optim.AdamW(network.parameters(), fused=True).step()
    NetworkEvaluator(game, network)(examples)  # a fault shows only once a result is fetched


def _compare_searches(game: Game, evaluator: NetworkEvaluator, policy: SearchPolicy) -> None:
    # CUDA's packages may not fit each other, or NumPy.
    from plylens.agents.search.cuda.search import GpuSearch

    def in_full_batches(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A network rounds alike only in batches of one size, and search magnifies small differences."""
        logits, values = evaluator(observations[np.arange(TRIAL_TREES) % len(observations)])
        return logits[: len(observations)], values[: len(observations)]

    plies = np.arange(TRIAL_TREES) ** 2 // TRIAL_TREES  # mostly few: a proven position needs no network
    positions = game.wander(game.start(TRIAL_TREES, 0), plies, 0)
    plan = policy, TRIAL_SIMULATIONS, TRIAL_TREES
    found = GpuSearch(game, evaluator, *plan).run(positions, np.random.default_rng(0))
    expected = Search(game, in_full_batches, *plan).run(positions, np.random.default_rng(0))
    agreeing = (found.visits == expected.visits) & (np.abs(found.policy - expected.policy) < MAX_POLICY_ERROR)
    if agreeing.all(axis=1).mean() < MIN_AGREEING_TREES:
        raise PlylensError("its searches differ from the CPU's")
