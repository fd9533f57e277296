"""The network of any agent that declares one."""

import re

from plylens.agents.contract import Agent
from plylens.agents.network_agent import NetworkAgent
from plylens.errors import PlylensError


def network_alone(agent: Agent, purpose: str) -> NetworkAgent:
    """Return an agent that plays by a copy of `agent`'s network. `purpose` ends the error if it has none."""
    agent = agent.without_noise()
    if not agent.capabilities.activations:
        raise PlylensError(f"{agent.name} has no network {purpose}.")
    if agent.network is None:
        raise PlylensError(f"{agent.name} declares activations, so it must set `network` to a torch module.")
    title = re.sub(r":simulations=\d+$", "", agent.name)
    return NetworkAgent(agent.game, agent.network, 0, name=title, folder=agent.folder)
