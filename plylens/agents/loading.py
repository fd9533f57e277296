"""From a name or a folder to an `Agent`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from plylens.agents.baselines.epsilon_greedy import EpsilonGreedy
from plylens.agents.baselines.greedy import GreedyAgent
from plylens.agents.baselines.minimax import MinimaxAgent
from plylens.agents.baselines.scripted import ScriptedAgent
from plylens.agents.catalog import LEVELS, PRETRAINED, Level, shipped
from plylens.agents.contract import Agent
from plylens.agents.search.agent import SearchAgent
from plylens.agents.search.policies import Puct, Uct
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


def load_agent(
    game: GameLike,
    agent: AgentLike,
    *,
    network: "nn.Module | None" = None,
    device: str | None = "cpu",
    **options: Any,
) -> Agent:
    """Make an agent from a name such as "uct:simulations=200", or open a run's folder.

    `network` is needed only for a folder that holds the weights of a user's own module. A saved network
    goes on `device`, where None stands for an NVIDIA GPU if there is one.
    """
    game = load_game(game)
    if not isinstance(agent, (str, Path)):
        if not hasattr(agent, "analyze") or isinstance(agent, type):
            raise PlylensError(f"An agent is a name, a folder or a plylens.Agent, not {agent!r}.")
        if agent.game is not game and (other := mismatch(agent.game.identity, agent.game.behaviour, game)):
            raise PlylensError(f"{agent.name} plays {other}.")
        if options or network is not None:
            raise PlylensError(f"{agent.name} is already made, so it takes no options.")
        return agent

    name, written = parse_spec(agent) if isinstance(agent, str) else (str(agent), {})
    make = NAMED.get(name.lower()) if isinstance(agent, str) else None
    if make is None:
        folder = agent_folder(game, name if isinstance(agent, str) else agent)
        make = partial(_open, name, folder, network, device=device)
    for_game = partial(make, game)
    return for_game(**fill_options(name, for_game, written | options))


def agent_folder(game: Game, name: str | Path) -> Path:
    """Find a saved agent, which is `pretrained` or a folder."""
    if isinstance(name, Path) or name.lower() != PRETRAINED:
        if not (folder := user_path(name)).exists():
            raise unknown("agent", str(name), [*NAMED, PRETRAINED], ", or give a run's folder")
        return folder
    if game.name not in shipped():
        raise PlylensError(
            f"There is no pretrained agent for {game}, only for {', '.join(shipped())}. "
            "Make one with `plylens train`."
        )
    return shipped()[game.name]


def _open(
    name: str,
    folder: Path,
    own: "nn.Module | None",
    game: Game,
    simulations: int | None = None,
    proofs: bool = True,
    level: int | None = None,
    device: str | None = "cpu",
) -> Agent:
    # Importing torch takes over a second, and only saved agents need it.
    from plylens.agents.network_agent import NetworkAgent
    from plylens.agents.networks.devices import choose_device
    from plylens.agents.networks.storage import load_network

    rung = _rung(level, simulations)
    simulations = rung.simulations * game.can_look_ahead if rung else simulations
    network, algorithm = load_network(folder, game, own), Puct(proofs=proofs)
    agent = NetworkAgent(game, network, simulations, algorithm, name, folder, device=choose_device(device))
    return _weakened(agent, rung, f"{name}:level={level}")


def _uct(game: Game, simulations: int | None, level: int | None) -> Agent:
    rung = _rung(level, simulations)
    simulations = rung.rollouts if rung else 1000 if simulations is None else simulations
    return _weakened(SearchAgent(game, "rollouts", Uct(), simulations, "uct"), rung, f"uct:level={level}")


def _rung(level: int | None, simulations: int | None) -> Level | None:
    if level is None:
        return None
    check_count("level", level, 1, len(LEVELS))
    if simulations is not None:
        raise PlylensError("Give a level or simulations, not both.")
    return LEVELS[level]


def _weakened(agent: Agent, rung: Level | None, name: str) -> Agent:
    return EpsilonGreedy(agent, rung.random_share, name) if rung and rung.random_share else agent
