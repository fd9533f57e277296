"""Explaining an agent in a game, or a model of one's own. Further keywords are the fields of `Options`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from plylens.agents.loading import AgentLike, load_agent
from plylens.envs.loading import GameLike, load_game
from plylens.envs.positions import Positions
from plylens.errors import PlylensError, unknown
from plylens.explain.moves.methods.registry import Method, load_method
from plylens.explain.moves.pipeline import explain_instances
from plylens.explain.moves.query import Options
from plylens.explain.moves.result import ExplanationData
from plylens.explain.moves.searches import explain_search
from plylens.explain.reports.terminal import explanation_text
from plylens.explain.reports.text import summary
from plylens.explain.targets.arrays import ArrayTarget
from plylens.explain.targets.games import target_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Explanation(ExplanationData):
    """A move's reason, the pieces that a move or a value rests on, and the ways to show them."""

    @property
    def summary(self) -> str:
        """The finding, in one sentence."""
        return summary(self)

    def __str__(self) -> str:
        return self.text()

    def text(self, *, signed: bool = False) -> str:
        """Sentences and a board, for a terminal. `signed` shows `values`."""
        return explanation_text(self, signed=signed)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        given = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return given | {
            "reason": self.reason and self.reason.to_dict(),
            "network": self.network and asdict(self.network),
            "labels": dict(self.piece_labels),
            "summary": self.summary,
        }

    def figure(self, *, signed: bool = False) -> "Figure":
        """A line or a heat map on the board, or else a bar chart. `signed` shows `values`."""
        from plylens.explain.reports.figures import explanation_figure  # matplotlib is slow to import

        return explanation_figure(self, signed=signed)

    def save(self, path: str | Path, *, signed: bool = False) -> None:
        """Save a PNG or SVG picture, or a self-contained HTML page."""
        from plylens.explain.reports.pages import explanations_page, save

        save(path, lambda: self.figure(signed=signed), lambda: explanations_page([self], signed=signed))

    def _repr_html_(self) -> str:
        from plylens.explain.reports.pages import explanations_page

        return explanations_page([self], whole_page=False)


def explain_move(
    game: GameLike, agent: AgentLike, position: str | Sequence[str] | Positions = "", **keywords: Any
) -> Explanation:
    """Explain an agent's move or value, in a batch of one position or after a list of moves."""
    if isinstance(position, (list, tuple)):
        position = " ".join(map(str, position))
    if not isinstance(position, str) and np.shape(position) != (1,):
        raise PlylensError("explain_move takes a batch of one position. For more, use explain_moves.")
    return explain_moves(game, agent, position, **keywords)[0]


def explain_moves(
    game: GameLike,
    agent: AgentLike,
    positions: Positions | Sequence[str],
    *,
    device: str | None = None,
    **keywords: Any,
) -> list[Explanation]:
    """Explain many positions, or lists of moves, at once. `device` is as for `load_agent`."""
    game, (method, options) = load_game(game), _parse(keywords)
    positions = game.batch(positions, options.seed).copy()
    agent = load_agent(game, agent, device=device).without_noise()
    if agent.capabilities.search and agent.capabilities.values and len(positions):
        return explain_search(agent, positions, method, options, Explanation)
    rng = np.random.default_rng(options.seed)
    return explain_instances(target_of(agent, positions, rng), method, options, rng, Explanation)


def explain_model(
    model: Any,
    inputs: Any,
    *,
    pieces: Mapping[str, Any] | None = None,
    baseline: Any = 0,
    legal: Any = None,
    moves: Sequence[str] | None = None,
    planes_last: bool | None = None,
    batch_size: int = 512,
    **keywords: Any,
) -> list[Explanation]:
    """Explain a torch module, a Stable-Baselines3 model or a function, for each row of `inputs`.

    `pieces` maps names to NumPy indices into one input, and removing a piece sets those entries to
    `baseline`. `legal` masks the outputs, and `moves` names them.
    """
    from plylens.explain.targets.models import as_inputs, as_model, is_network  # only models need torch

    (method, options), inputs = _parse(keywords), as_inputs(inputs)
    target = ArrayTarget(
        as_model(model, inputs[:1], batch_size),
        inputs,
        name=getattr(model, "__name__", type(model).__name__),
        kind="network" if is_network(model) else "policy",
        baseline=baseline,
        pieces=pieces,
        legal=legal,
        moves=moves,
        planes_last=planes_last,
    )
    return explain_instances(target, method, options, np.random.default_rng(options.seed), Explanation)


def _parse(keywords: Mapping[str, Any]) -> tuple[Method, Options]:
    known = [field.name for field in fields(Options)]
    for name in keywords.keys() - known:
        raise unknown("option", name, known)
    papers: dict[str, Any] = {"method": "subset-lime"} if keywords.keys() & {"decay", "draw_moves"} else {}
    options = Options(**papers | dict(keywords))
    return load_method(options.method), options
