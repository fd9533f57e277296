"""From a name, a folder or a file to an `Agent`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from plylens.agents.baselines.epsilon_greedy import EpsilonGreedy
from plylens.agents.baselines.greedy import GreedyAgent
from plylens.agents.baselines.minimax import MinimaxAgent
from plylens.agents.baselines.scripted import ScriptedAgent
from plylens.agents.catalog import LEVELS, PRETRAINED, Level, pretrained_folders
from plylens.agents.contract import Agent
from plylens.agents.search.agent import SearchAgent
from plylens.agents.search.policies import Puct, Uct
from plylens.agents.user_files import UserFile
from plylens.envs.game import Game
from plylens.envs.identity import mismatch
from plylens.envs.loading import GameLike, load_game
from plylens.errors import PlylensError, check_count, unknown
from plylens.files import user_path
from plylens.specs import fill_options, parse_spec

if TYPE_CHECKING:
    from torch import nn

AgentLike: TypeAlias = str | Path | Agent

NAMED: dict[str, Callable[..., Agent]] = {
    "blind": lambda game: ScriptedAgent(game, "blind"),
    "random": lambda game: ScriptedAgent(game, "random"),
    "easy": lambda game: ScriptedAgent(game, "easy"),
    "medium": lambda game: ScriptedAgent(game, "medium"),
    "hard": lambda game: ScriptedAgent(game, "hard"),
    "greedy": lambda game: GreedyAgent(game),
    "optimal": lambda game: MinimaxAgent(game),
    "minimax": lambda game, depth=5: MinimaxAgent(game, depth),
    "uct": lambda game, simulations=None, level=None: _uct(game, simulations, level),
}
PLAY_OPTIONS = "simulations", "proofs", "level", "device"
"""How any network plays. The other options of a user's network go to its file."""


def load_agent(
    game: GameLike,
    agent: AgentLike,
    *,
    network: "nn.Module | str | Path | None" = None,
    device: str | None = "cpu",
    **options: Any,
) -> Agent:
    """Make an agent from a name such as "uct:simulations=200", a run's folder, or a `.py` file.

    The file defines `agent(game, ...)` or `network(game, ...)`. `network` is needed only for a folder that
    holds the weights of a user's own module: it is that module, or such a file. A network goes on `device`,
    where None stands for an NVIDIA GPU if there is one.
    """
    game = load_game(game)
    if not isinstance(agent, (str, Path)):
        if not hasattr(agent, "analyze") or isinstance(agent, type):
            raise PlylensError(f"An agent is a name, a folder, a file or a plylens.Agent, not {agent!r}.")
        if agent.game is not game and (other := mismatch(agent.game.identity, agent.game.behaviour, game)):
            raise PlylensError(f"{agent.name} plays {other}.")
        if options or network is not None:
            raise PlylensError(f"{agent.name} is already made, so it takes no options.")
        return agent

    name, written = parse_spec(agent)
    options = written | options
    if isinstance(agent, str) and (named := NAMED.get(name.lower())):
        make = partial(named, game)
        return make(**fill_options(name, make, options))
    if name.lower().endswith(".py") and not user_path(name).is_dir():
        folder, file = None, UserFile(name)
        if file.defines("agent"):
            return load_agent(game, file.agent(game, options))
        if not file.defines("network"):
            raise PlylensError(f"{name} must define a function agent(game) or network(game).")
    else:
        folder, file = agent_folder(game, name if isinstance(agent, str) else agent), None
        network = str(options.pop("network")) if network is None and "network" in options else network
        if isinstance(network, (str, Path)):
            path, written = parse_spec(network)
            file, options = UserFile(path), written | options
    if file:
        network = file.network(game, options, reserved=PLAY_OPTIONS)
        options = {key: options[key] for key in PLAY_OPTIONS if key in options}
    assert not isinstance(network, (str, Path))
    make = partial(_network_agent, game, name, folder, network, device=device)
    return make(**fill_options(name, make, options))


def agent_folder(game: Game, name: str | Path) -> Path:
    """Find a saved agent, which is `pretrained` or a folder."""
    if isinstance(name, Path) or name.lower() != PRETRAINED:
        if not (folder := user_path(name)).exists():
            raise unknown("agent", str(name), [*NAMED, PRETRAINED], ", or give a run's folder or a .py file")
        return folder
    if game.name not in pretrained_folders():
        raise PlylensError(
            f"There is no pretrained agent for {game}, only for {', '.join(pretrained_folders())}. "
            "Make one with `plylens train`."
        )
    return pretrained_folders()[game.name]


def _network_agent(
    game: Game,
    name: str,
    folder: Path | None,
    network: "nn.Module | None",
    simulations: int | None = None,
    proofs: bool = True,
    level: int | None = None,
    device: str | None = "cpu",
) -> Agent:
    # Importing torch takes over a second, and only these agents need it.
    from plylens.agents.network_agent import NetworkAgent
    from plylens.agents.networks.devices import choose_device
    from plylens.agents.networks.storage import load_network

    chosen = _level(level, simulations)
    simulations = chosen.simulations * game.can_look_ahead if chosen else simulations
    if folder:
        network = load_network(folder, game, network)
    assert network is not None
    algorithm = Puct(proofs=proofs)
    agent = NetworkAgent(game, network, simulations, algorithm, name, folder, device=choose_device(device))
    return _weakened(agent, chosen, f"{name}:level={level}")


def _uct(game: Game, simulations: int | None, level: int | None) -> Agent:
    chosen = _level(level, simulations)
    simulations = chosen.uct_simulations if chosen else 1000 if simulations is None else simulations
    return _weakened(SearchAgent(game, "rollouts", Uct(), simulations, "uct"), chosen, f"uct:level={level}")


def _level(level: int | None, simulations: int | None) -> Level | None:
    if level is None:
        return None
    check_count("level", level, 1, len(LEVELS))
    if simulations is not None:
        raise PlylensError("Give a level or simulations, not both.")
    return LEVELS[level]


def _weakened(agent: Agent, level: Level | None, name: str) -> Agent:
    return EpsilonGreedy(agent, level.epsilon, name) if level and level.epsilon else agent
