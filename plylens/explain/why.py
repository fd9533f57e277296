"""The ways in: an agent in a game, or a model of one's own. Their keywords are the fields of `Inquiry`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from plylens.agents.loading import AgentLike, load_agent
from plylens.envs.loading import GameLike, load_game
from plylens.envs.positions import Positions
from plylens.errors import MAX_SEED, PlylensError, check_count, unknown
from plylens.explain.moves.answers import answer
from plylens.explain.moves.explanation import Explanation
from plylens.explain.moves.inquiry import Inquiry
from plylens.explain.targets.arrays import ArraySubject
from plylens.explain.targets.games import subject_of


def explain_move(
    game: GameLike, agent: AgentLike, position: str | Sequence[str] | Positions = "", **options: Any
) -> Explanation:
    """Explain an agent's move or value, in a batch of one position or after a list of moves."""
    if isinstance(position, (list, tuple)):
        position = " ".join(map(str, position))
    if not isinstance(position, str) and np.shape(position) != (1,):
        raise PlylensError("explain_move takes a batch of one position. For more, use explain_moves.")
    return explain_moves(game, agent, position, **options)[0]


def explain_moves(
    game: GameLike,
    agent: AgentLike,
    positions: Positions | Sequence[str],
    *,
    device: str | None = None,
    **options: Any,
) -> list[Explanation]:
    """Explain many positions, or lists of moves, at once. `device` is as for `load_agent`."""
    game, inquiry = load_game(game), _inquiry(options)
    if not isinstance(positions, np.ndarray):
        lists = [positions] if isinstance(positions, str) else positions
        positions = np.concatenate([game.start(0), *(game.position(each, inquiry.seed) for each in lists)])
    rng = np.random.default_rng(inquiry.seed)
    agent = load_agent(game, agent, device=device).without_noise()
    return answer(subject_of(agent, positions.copy(), rng), inquiry, rng)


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
    **options: Any,
) -> list[Explanation]:
    """Explain a torch module, a Stable-Baselines3 model or a function, for each row of `inputs`.

    `pieces` maps names to NumPy indices into one input, and removing a piece sets those entries to
    `baseline`. `legal` masks the outputs, and `moves` names them.
    """
    from plylens.explain.targets.models import as_inputs, as_model, is_network  # only models need torch

    inquiry, inputs = _inquiry(options), as_inputs(inputs)
    subject = ArraySubject(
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
    return answer(subject, inquiry, np.random.default_rng(inquiry.seed))


def _inquiry(options: Mapping[str, Any]) -> Inquiry:
    known = [field.name for field in fields(Inquiry)]
    for name in options.keys() - known:
        raise unknown("option", name, known)
    check_count("seed", options.get("seed", 0), 0, MAX_SEED)
    return Inquiry(**options)
