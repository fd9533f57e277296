"""The `train` command. Its flags are made from all the settings, so it loads only when it is used."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import plylens
from plylens.cli import reports
from plylens.cli.commands import GameName, Json
from plylens.cli.waiting import CLOCK
from plylens.training.config import TrainSettings

NO_SETTINGS = TrainSettings()


@CLOCK.around
def train(
    game: GameName,
    /,
    *,
    out: Path,
    settings: Annotated[TrainSettings, Parameter(name="*", consume_multiple=True)] = NO_SETTINGS,
    network: str | None = None,
    config: Path | None = None,
    json: Json = False,
) -> None:
    """Train an agent.

    Args:
        out: The run's folder.
        network: A .py file whose function network(game) makes a torch module of your own.
        config: A TOML file of settings. Flags override it.
    """
    loaded = plylens.load_game(game)
    written, games = TrainSettings.from_toml(config) if config else None, list[float]()
    plylens.train(
        loaded,
        out,
        written,
        network=network,
        on_iteration=lambda done: games.append(done.metrics["games"]),
        **settings.given(),
    )
    text = f"The trained agent is in {out}."
    if not games:
        text = f"The run was already finished. Raise its budget, or choose another folder.\n{text}"
    elif not games[-1]:
        text = f"No game has ended yet, so the agent in {out} can have learned little. Raise the budget."
    reports.Report({"game": str(loaded), "out": str(out), "new_iterations": len(games)}, text).show(json)
