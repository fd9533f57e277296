"""Asking any agent about its network and its search, without importing torch."""

from plylens.agents.contract import Agent


def has_network(agent: Agent) -> bool:
    return hasattr(agent, "alone")


def searches(agent: Agent) -> bool:
    return getattr(agent, "simulations", 0) > 0


def with_simulations(agent: Agent, simulations: int) -> Agent:
    """Return an agent with another budget for its search, or itself if it has none to set."""
    searching = getattr(agent, "searching", None)
    return searching(simulations) if searching and agent.game.can_look_ahead else agent


def without_search(agent: Agent) -> Agent:
    """Return an agent's network alone, or the agent itself if it has none."""
    return getattr(agent, "alone", agent)
