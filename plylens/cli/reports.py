"""What the commands print, for people and as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict
from math import inf, isnan
from typing import TYPE_CHECKING, Any, NamedTuple

import plylens
from plylens.cli.waiting import CLOCK
from plylens.envs.games.catalog import BUILT_IN

if TYPE_CHECKING:
    from plylens import Analysis, Explanation, Game, MatchResult, Tournament
    from plylens.envs.positions import Positions

MAX_MOVES_SHOWN = 10
VERBS = {"win": "wins", "draw": "draws", "loss": "loses"}


class Report(NamedTuple):
    data: dict[str, Any]
    text: str

    def show(self, as_json: bool) -> None:
        CLOCK.stop()
        print(json.dumps(self.data, allow_nan=False) if as_json else self.text)


def game(game: Game) -> Report:
    summary = BUILT_IN[game.name].summary
    return Report(game.identity | {"summary": summary}, f"{game!s:26}{summary}")


def tournament(result: Tournament, *, openings_chosen: bool) -> Report:
    """Two agents get their match, and more get ratings and a cross table."""
    first = result.matches[0]
    lines = _match_lines(first) if len(result.matches) == 1 else _cross_table(result)
    if openings_chosen and first.openings:
        lines.append(
            f"Deterministic agents would repeat one game, so each began with {first.openings} random plies, "
            "which can decide it. --openings 0 turns that off."
        )
    for match in result.matches:
        for name, rival, count in zip(match.agents, match.agents[::-1], match.forfeits, strict=True):
            lines += [f"{name} forfeited {count} games to {rival} by illegal moves."] if count else []
    if truncated := sum(match.truncated for match in result.matches):
        lines.append(f"{truncated} games were cut off at the move limit.")
    return Report(asdict(first if len(result.matches) == 1 else result), "\n".join(lines))


def _match_lines(match: MatchResult) -> list[str]:
    (first, second), distinct = match.agents, f"{match.distinct_games} distinct games"
    tally = f"{match.wins} wins, {match.draws} draws, {match.losses} losses"
    if not match.stakes_vary:
        low, high = match.interval
        score = f"Score {match.score:.1%} (95% interval {low:.1%} to {high:.1%})"
        return [f"{first} against {second}: {tally}", f"{score}, {distinct}"]
    low, high = match.return_interval
    return [
        f"{first} against {second}: mean return {match.mean_return:+.4g} "
        f"(95% interval {low:+.4g} to {high:+.4g}), against {match.rival_return:+.4g}",
        f"{tally} of varying size, {distinct}",
    ]


def _cross_table(result: Tournament) -> list[str]:
    order, by_return = result.ranking, result.stakes_vary
    table, cell, rated = (result.returns, "+.3f", "+.3f") if by_return else (result.scores, ".0%", "+.0f")
    rows = [
        ["", "", "Mean return" if by_return else "Elo", "95% interval", *map(str, range(1, len(order) + 1))]
    ]
    for place, agent in enumerate(order, start=1):
        rating, against = result.ratings[agent], (table[agent][rival] for rival in order)
        merit, (low, high) = (
            (rating.mean_return, rating.return_interval) if by_return else (rating.elo, rating.interval)
        )
        figures = [f"{merit:{rated}}", f"{low:{rated}} to {high:{rated}}"]
        rows.append(
            [f"{place:2}", rating.agent, *figures, *("-" if e is None else f"{e:{cell}}" for e in against)]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(f"{text:{'<' if index == 1 else '>'}{widths[index]}}" for index, text in enumerate(row))
        for row in rows
    ]


def analyses(
    game: Game, lists: list[str], positions: Positions, analysis: Analysis, *, with_text: bool
) -> Iterator[Report]:
    from plylens.agents.analysis import outcomes  # --help does not wait for this

    names = game.notation.names
    for row, legal in enumerate(game.legal(positions)):
        moves = (legal | (analysis.policy[row] > 0)).nonzero()[0]
        data: dict[str, Any] = {
            "moves": lists[row],
            "move": names[analysis.move[row]],
            "policy": {names[move]: float(analysis.policy[row, move]) for move in moves},
            "value": None if analysis.value is None else float(analysis.value[row]),
        }
        position, q = positions[row : row + 1], analysis.q
        data["outcomes"] = {
            names[move]: {"result": result, "plies": plies} | ({} if exact else {"at_most": True})
            for move, (result, plies, exact) in outcomes(game, positions, analysis, row).items()
        }
        if analysis.visits is not None and analysis.variation is not None:
            data["visits"] = {names[move]: int(analysis.visits[row, move]) for move in moves}
            data["variation"] = [names[move] for move in analysis.variation[row] if move >= 0]
        if q is not None:
            data["q"] = {names[move]: float(q[row, move]) for move in moves if not isnan(q[row, move])}
        board = plylens.position_text(game, position) if with_text else ""
        yield Report(data, f"{board}\n\n{_analysis_text(data)}\n")


def explanation(moves: str, found: Explanation, *, signed: bool, with_text: bool) -> Report:
    return Report({"moves": moves} | found.to_dict(), f"{found.text(signed=signed)}\n" if with_text else "")


def _analysis_text(data: dict[str, Any]) -> str:
    value = "" if data["value"] is None else f", value {data['value']:+.2f}"
    lines = [f"Best move {data['move']}{value}"]
    if len(data.get("variation", ())) > 1:
        lines.append(f"Expected line: {' '.join(data['variation'])}")
    values, visits = data.get("q", {}), data.get("visits", {})
    ranked = sorted(data["policy"], key=lambda name: (-data["policy"][name], -values.get(name, -inf)))
    ranked = ranked if len(values) == len(ranked) else ranked[:MAX_MOVES_SHOWN]
    width = max(map(len, ranked))
    for name in ranked:
        columns = [f"{name:{width}}", f"{data['policy'][name]:6.1%}"]
        if name in values:
            columns += [f"{visits[name]:7} visits"] if visits else []
            columns.append(f"{values[name]:+.2f}")
        if outcome := data["outcomes"].get(name):
            columns.append(
                f"{VERBS[outcome['result']]} {'within' if 'at_most' in outcome else 'in'} {outcome['plies']}"
            )
        lines.append(f"  {'  '.join(columns)}")
    return "\n".join(lines)
