"""Search policies: the base class, and the three that are built in."""

from plylens.agents.search.policies.base import SearchContext, SearchPolicy
from plylens.agents.search.policies.gumbel import Gumbel
from plylens.agents.search.policies.puct import Puct
from plylens.agents.search.policies.uct import Uct

__all__ = ["Gumbel", "Puct", "SearchContext", "SearchPolicy", "Uct"]
