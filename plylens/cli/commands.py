"""One function a command. Its signature and docstring are the command's flags and help."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import plylens
from plylens.agents.networks.kinds import Device
from plylens.cli import reports
from plylens.envs.games.catalog import BUILT_IN
from plylens.errors import PlylensError, check_seed
from plylens.explain.moves.methods.registry import DEFAULT_METHOD, METHODS
from plylens.files import HTML, check_folder, check_output

if TYPE_CHECKING:
    from plylens.envs.game import Game
    from plylens.envs.positions import Positions

GameName = Annotated[
    str,
    Parameter(
        help="A name from `plylens games`, a .py file, pettingzoo:ID, openspiel:NAME or gymnasium:ID. "
        "Options follow as in othello:size=6."
    ),
]
AgentName = Annotated[
    str,
    Parameter(
        help="random, blind, medium, hard, greedy, optimal, minimax:depth=5, uct:simulations=1000, "
        "pretrained, a run's folder, or a .py file that defines agent(game) or network(game). "
        "FOLDER:simulations=0 is the network alone, and FOLDER:network=FILE.py opens a run "
        "of your own network."
    ),
]
Moves = Annotated[str | None, Parameter(help='The moves so far, such as "b2 a1".', allow_leading_hyphen=True)]
PositionsFile = Annotated[Path | None, Parameter(help="A file with one move list a line. - is the start.")]
Seed = Annotated[int, Parameter(help="The same seed gives the same result.")]
MethodName = Annotated[
    str,
    Parameter(help=f"How to find the pieces that matter: {', '.join(METHODS)}, or a .py file with your own."),
]
DeviceName = Annotated[
    Device | None, Parameter(help="Where the network runs. The default is cuda, if present.")
]
HtmlFile = Annotated[Path | None, Parameter(help="Also save one self-contained HTML page.")]
Json = Annotated[bool, Parameter(help="Print one JSON object a line.")]


def games(*, json: Json = False) -> None:
    """List the built-in games."""
    for name in BUILT_IN:
        reports.game(plylens.load_game(name)).show(json)


def check(game: GameName, /, *, positions: int = 600, seed: Seed = 0, json: Json = False) -> None:
    """Test a game's rules, plain and compiled, and show the shortest line to any fault.

    Args:
        positions: How many positions to inspect in full.
    """
    report = plylens.check_game(game, positions=positions, seed=seed)
    reports.Report(asdict(report), str(report)).show(json)


def match(
    game: GameName,
    first: AgentName,
    second: AgentName,
    /,
    *others: Annotated[str, Parameter(help="More agents, for a round robin with ratings.")],
    games: int = 100,
    openings: int | None = None,
    ray: str | None = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Play agents against each other, from every seat.

    Args:
        games: How many games each pair plays.
        openings: Random plies that begin each game. The default is 2 if nothing else would vary the games.
        ray: Play on Ray: local, or a cluster's HOST:PORT.
    """
    result = plylens.tournament(
        game, first, second, *others, games=games, openings=openings, seed=seed, ray=ray
    )
    reports.tournament(result, openings_chosen=openings is None).show(json)


def analyze(
    game: GameName,
    agent: AgentName,
    /,
    *,
    moves: Moves = None,
    positions: PositionsFile = None,
    every_move: bool = False,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Show an agent's best move, policy and value, and the moves that are proven to win, draw or lose.

    Args:
        every_move: Search each legal move by itself, and give its value.
    """
    loaded = plylens.load_game(game)
    lists, batch = _positions(loaded, moves, positions, seed)
    analysis = plylens.analyze(loaded, agent, batch, every_move=every_move, seed=seed)
    for report in reports.analyses(loaded, lists, batch, analysis, with_text=not json):
        report.show(json)


def explain(
    game: GameName,
    agent: AgentName,
    /,
    *,
    moves: Moves = None,
    positions: PositionsFile = None,
    move: str | None = None,
    versus: str | None = None,
    value: bool = False,
    method: MethodName = DEFAULT_METHOD,
    regions: Literal["rows", "columns"] | None = None,
    budget: int | None = None,
    tolerance: float | None = None,
    signed: bool = False,
    image: Path | None = None,
    html: HtmlFile = None,
    device: DeviceName = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Give the reason for an agent's move, and the pieces that it rests on.

    Args:
        move: The move to explain. The default is the agent's best.
        versus: Explain why that move and not this one.
        value: Explain the value instead of a move.
        regions: Credit whole rows or columns.
        budget: The most subsets to score in each position.
        tolerance: The share of the probability that a sufficient set may lose.
            Without it, a network gets an anchor.
        signed: Show subset-LIME's signed values instead of its shares.
        image: Save a picture to this PNG or SVG file. Several positions get numbered files.
    """
    loaded = plylens.load_game(game)
    lists, batch = _positions(loaded, moves, positions, seed)
    if html:
        from plylens.explain.reports.pages import check_cards  # slow to import

        check_cards(len(lists))
        check_output(html, HTML)
    images = _numbered(image, len(lists)) if image else []
    for each in images:
        _check_figure_or_page(each)
    found = plylens.explain_moves(
        loaded,
        agent,
        batch,
        move=move,
        versus=versus,
        value=value,
        method=method,
        regions=regions,
        budget=budget,
        tolerance=tolerance,
        device=device,
        seed=seed,
    )
    for written, explanation in zip(lists, found, strict=True):
        reports.explanation(written, explanation, signed=signed, with_text=not json).show(json)
    for each, explanation in zip(images, found, strict=False):
        explanation.save(each, signed=signed)
    if html:
        plylens.save_explanations(html, found, [f"Moves: {written}" for written in lists], signed=signed)


def review(
    game: GameName,
    agent: AgentName,
    /,
    *,
    moves: Annotated[str, Parameter(help="The game's moves.")],
    threshold: float = 0.2,
    method: MethodName = DEFAULT_METHOD,
    html: HtmlFile = None,
    device: DeviceName = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Grade every move of a game, and show the better line and the refutation for each mistake.

    Args:
        threshold: The least value that a mistake loses, where a win is worth 1.
    """
    if html:
        _check_figure_or_page(html)
    found = plylens.review_game(
        game, agent, moves, threshold=threshold, method=method, device=device, seed=seed
    )
    reports.Report(found.to_dict(), str(found)).show(json)
    if html:
        found.save(html)


def concepts(
    game: GameName,
    agent: AgentName,
    /,
    *,
    out: Path,
    positions: int | None = None,
    against: str | None = None,
    table: Path | None = None,
    layer: str | None = None,
    pooling: Literal["none", "mean", "max"] | None = None,
    k: int | None = None,
    preset: Literal["thesis"] | None = None,
    move: str | None = None,
    set_aside: Annotated[bool, Parameter(negative="--no-set-aside")] = True,
    device: DeviceName = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Show what an agent's network has learned: its motifs, and the clusters of its activations.

    Args:
        out: The folder for the report, the held-out positions, the datasets and the fitted finder.
        positions: How many to collect from its games. By default 40,000 for motifs, and 20,000 for clusters.
        against: A second agent, to show the motifs that one has and the other lacks.
        table: A CSV file of observations to use instead, such as `plylens encode` writes.
        layer: The layer to cluster. By default this, the pooling and k are chosen for you.
        pooling: How to pool a layer over the board.
        k: The number of concepts.
        preset: The settings of Corbugy and Septon's thesis.
        move: Also test each concept's effect on this move.
        set_aside: Keep the clusters from following the seat and the stage of the game.
    """
    from plylens.explain.concept_report import DATASETS, REPORT_FILES  # slow to import

    check_folder(out, REPORT_FILES | {"datasets.npz": DATASETS})
    chosen: dict[str, Any] = {
        name: value
        for name, value in {"layer": layer, "pooling": pooling, "k": k}.items()
        if value is not None
    }
    found = plylens.find_concepts(
        game,
        agent,
        positions=positions,
        observations=plylens.read_sheet(table) if table else None,
        move=move,
        against=against,
        set_aside=None if set_aside else (),
        preset=preset,
        device=device,
        seed=seed,
        **chosen,
    )
    found.save(out)
    found.export(out / "datasets.npz")
    reports.Report(found.to_dict(), f"{found}\n\nThe report is in {out / 'report.html'}.").show(json)


def encode(
    *replays: Annotated[Path, Parameter(help="HSReplay XML files, Power.log files, or folders of them.")],
    out: Path,
    encoding: Literal["complete", "alphastone"] = "complete",
    json: Json = False,
) -> None:
    """Turn real Hearthstone games into a table of encoded decisions.

    Args:
        out: The CSV file to write.
        encoding: All that a player sees, or Alphastone's 263 values.
    """
    from plylens.sheets import TABLE  # NumPy is slow to import

    check_output(out, TABLE)
    if out.suffix.lower() in (".xml", ".log") or any(out.resolve() == each.resolve() for each in replays):
        raise PlylensError(f"{out} may be a replay. Name a .csv file for the table.")
    found = plylens.encode_replays(replays, encoding)
    if not found.games:
        raise PlylensError(f"No game was found. {' '.join(found.skipped[:3])}")
    found.decisions.save(out)
    totals = {"games": found.games, "decisions": len(found.decisions.index), "skipped": found.skipped}
    lines = [
        *(f"Skipped {each}" for each in found.skipped),
        f"{totals['decisions']} decisions from {found.games} games are in {out}.",
    ]
    reports.Report(totals, "\n".join(lines)).show(json)


def play(
    game: GameName | None = None, agent: AgentName | None = None, /, *, method: MethodName = DEFAULT_METHOD
) -> None:
    """Open a window, play against a bot, and see why it moves."""
    plylens.gui.play(game, agent, method=method)


def _numbered(path: Path, count: int) -> list[Path]:
    if count == 1:
        return [path]
    return [path.parent / f"{path.stem}-{number}{path.suffix}" for number in range(1, count + 1)]


def _check_figure_or_page(path: Path) -> None:
    from plylens.explain.reports.pages import check_path  # matplotlib is slow to import

    check_path(path)


def _positions(
    game: "Game", moves: str | None, file: Path | None, seed: int
) -> tuple[list[str], "Positions"]:
    check_seed(seed)
    if file is None:
        return [moves or "-"], game.position(moves or "", seed)
    if moves is not None:
        raise PlylensError("Give --moves or --positions, not both.")
    return plylens.read_positions(game, file, seed)


ALL: tuple[Callable[..., None], ...] = (
    games,
    check,
    match,
    analyze,
    explain,
    review,
    concepts,
    encode,
    play,
)
