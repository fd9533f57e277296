"""Reasons and attributions of trained agents with default settings, against answers from the rules.

The true lines come from the board's geometry, and wins in several plies from trying every move.
"""

import json
import time
from pathlib import Path

import cyclopts
import numpy as np
import torch
from captum.attr import IntegratedGradients, Lime

import plylens

HEX = Path(__file__).parents[1] / "examples" / "hex.py"
RANDOM_SHARE = 0.3  # of the moves in the agent's games, which would otherwise hold few tactics
SQUARE, HEXAGONAL = ((0, 1), (1, 0), (1, 1), (1, -1)), ((0, 1), (1, 0), (1, -1), (0, -1), (-1, 0), (-1, 1))
IN_A_ROW = {"connect_four": 4, "tictactoe": 3}


def own_positions(agent, games, seed):
    """Distinct positions with a choice of moves, in random order."""
    game, rng, seen = agent.game, np.random.default_rng(seed), []
    positions = game.start(games, rng)
    while len(positions):
        legal = game.legal(positions)
        seen.append(positions[legal.sum(axis=1) > 1])
        at_random = rng.random((len(legal), 1)) < RANDOM_SHARE
        weights = np.where(at_random, legal, agent.alone.analyze(positions, rng).policy)
        positions = game.step(positions, (weights / rng.exponential(size=legal.shape)).argmax(axis=1), rng)
        positions = positions[~game.finished(positions)]
    positions = np.concatenate(seen)
    rows = np.unique(game.observe(positions).reshape(len(positions), -1), axis=0, return_index=True)[1]
    return positions[rng.permutation(rows)]


def wins_within(game, positions, plies):
    """[rows, moves]: the moves that force a win, in a game whose players alternate."""
    wins = game.legal(positions)
    rows, moves = wins.nonzero()
    after = game.step(positions[rows], moves)
    won = after["returns"][np.arange(len(rows)), positions["player"][rows]] > 0
    if plies > 1:
        each, replies = game.legal(after).nonzero()
        escapes = ~wins_within(game, game.step(after[each], replies), plies - 2).any(axis=1)
        won |= ~after["over"] & (np.bincount(each, escapes, len(rows)) == 0)
    wins[rows, moves] = won
    return wins


def lines_won(game, position, move):
    """Each minimal set of stones with which the move wins. In Hex, only one that all of them share."""
    before, after = game.owners(np.concatenate([position, game.step(position, [move])]))
    (cell,), names = map(tuple, np.argwhere(before != after)), np.array(game.rules.board.cells)
    player = after[cell]
    stones = set(map(tuple, np.argwhere(after == player)))
    if length := IN_A_ROW.get(game.name):
        runs = [
            {(cell[0] + down * step, cell[1] + right * step) for step in range(start, start + length)}
            for down, right in SQUARE
            for start in range(1 - length, 1)
        ]
        lines = [run for run in runs if run <= stones]
    else:
        needed = {stone for stone in stones if not joins(stones - {stone}, player, len(after))}
        lines = [needed] if joins(needed, player, len(after)) else []
    return [{str(names[stone]) for stone in line - {cell}} for line in lines]


def joins(stones, axis, size):
    reached = {stone for stone in stones if stone[axis] == 0}
    while more := {(y + dy, x + dx) for y, x in reached for dy, dx in HEXAGONAL} & stones - reached:
        reached |= more
    return any(stone[axis] == size - 1 for stone in reached)


def single_lines(agent, positions, count):
    """Positions in which there is just one line to complete or to block, and the agent does so."""
    game, cases = agent.game, []
    passed = game.hand_over(positions)
    wins, blocks = wins_within(game, positions, 1), wins_within(game, passed, 1)
    for row in np.flatnonzero(wins.sum(axis=1) + blocks.sum(axis=1) == 1):
        move = (wins | blocks)[row].argmax()
        lines = lines_won(game, (positions if wins[row].any() else passed)[[row]], move)
        if len(lines) == 1 and len(cases) < count:
            cases.append((positions[[row]], move, lines[0]))
    return [case for case in cases if agent.act(case[0])[0] == case[1]], len(cases)


def reasons_for_lines(agent, positions, count):
    cases, offered = single_lines(agent, positions, count)
    right = [set(plylens.explain_move(agent.game, agent, case[0]).reason.pieces) == case[2] for case in cases]
    return {"wins and blocks": len(cases), "not played": offered - len(cases), "pieces": np.mean(right)}


def quiet(game, positions):
    """Those in which neither side could win at once."""
    urgent = wins_within(game, positions, 1) | wins_within(game, game.hand_over(positions), 1)
    return positions[~urgent.any(axis=1)]


def double_threats(agent, positions, count):
    """The reason must give both lines' stones, and a line in which the defender blocks one and loses."""
    game, names, results = agent.game, agent.game.notation.names, []
    for position in quiet(game, positions)[:, None]:
        if not (wins := wins_within(game, position, 3)[0]).any():
            continue
        move = agent.act(position)[0]
        passed = game.hand_over(game.step(position, [move]))
        threats = np.flatnonzero(wins_within(game, passed, 1))
        lines = [lines_won(game, passed, threat) for threat in threats]
        if wins[move] and (len(lines) != 2 or any(len(each) != 1 for each in lines)):
            continue
        reason = plylens.explain_move(game, agent, position).reason
        present = set(np.array(game.rules.pieces.names)[game.pieces(position)[0]])
        both = wins[move] and set(reason.pieces) == (lines[0][0] | lines[1][0]) & present
        results.append(both and set(reason.line[1:]) == {names[threat] for threat in threats})
        if len(results) == count:
            break
    return {"double threats": len(results), "both lines and a block": np.mean(results)}


def wins_in_five(agent, positions, count):
    """The agent must take the win, and the reason must prove it in five plies against a longest defence."""
    game, played, results = agent.game, [], []
    for position in quiet(game, positions)[:, None]:
        if wins_within(game, position, 3).any() or not (wins := wins_within(game, position, 5)[0]).any():
            continue
        found = plylens.explain_move(game, agent, position)
        line, end = [game.notation.move(name) for name in found.reason.line], position
        for ply, move in enumerate(line):
            gives_up_early = ply == 2 and wins_within(game, end, 1).any()
            end = game.step(end, [move])
            if gives_up_early:
                line = []
        played.append(wins[game.notation.move(found.move)])
        won = end["returns"][0, position["player"][0]] > 0
        results.append(played[-1] and found.reason.proven and won and len(line) == 5)
        if len(results) == count:
            break
    return {"wins in five": len(results), "played": np.mean(played), "proven and shown": np.mean(results)}


def corners(agent, positions, count):
    """A move that newly lets the opponent take a corner, set against the agent's own, which does not."""
    game, results = agent.game, []
    cells = [game.notation.move(name) for name in ("a1", "h1", "a8", "h8")]
    for position in positions[positions["ply"] < 45][:, None]:
        moves = np.flatnonzero(game.legal(position))
        opens = game.legal(game.step(position.repeat(len(moves)), moves))[:, cells].any(axis=1)
        if opens.any() and agent.act(position)[0] not in moves[opens]:
            reason = plylens.explain_move(game, agent, position, versus=int(moves[opens][0])).reason
            refuted = reason.foil.move in reason.refutations
            results.append((refuted, refuted and "corner" in " ".join(reason.foil.changes)))
        if len(results) == count:
            break
    refuted, named = np.mean(results, axis=0)
    return {"corners given up": len(results), "refuted": refuted, "refuted by naming the corner": named}


def occlusion(score, pieces):
    scores = score(~np.eye(pieces + 1, pieces, -1, dtype=bool))
    return scores[0] - scores[1:]


def captum_lime(score, pieces):
    lime = Lime(lambda masks: torch.from_numpy(score(masks.numpy() > 0.5)))
    return lime.attribute(torch.ones(1, pieces), n_samples=2048, perturbations_per_eval=512)[0].numpy()


def integrated_gradients(network, position, move):
    game, present = network.game, network.game.pieces(position)
    seen, baseline = (
        torch.from_numpy(game.observe(each)) for each in (position, game.remove(position, present))
    )
    method = IntegratedGradients(plylens.PolicyModule(network, game.legal(position)[0]))
    sizes = method.attribute(seen, baseline, target=int(move))[0].sum(0).abs().ravel().numpy()
    return [game.rules.pieces.names[cell] for cell in np.argsort(-sizes) if present[0, cell]]


def attributions(network, positions, count, *, peers):
    """How often the top stones are the line, and the mean share of them that lie on it."""
    game, (cases, _) = network.game, single_lines(network, positions, count)

    def ranking(**options):
        return lambda position, move: list(plylens.explain_move(game, network, position, **options).relevance)

    methods = {"default": ranking()}
    if peers:
        methods |= {name: ranking(method=name) for name in ("sarfa", "subset-lime")}
        methods |= {each.__name__: ranking(method=each) for each in (occlusion, captum_lime)}
        methods["captum_integrated_gradients"] = lambda *case: integrated_gradients(network, *case)
    for name, rank in methods.items():
        shares = [
            len(line & set(rank(position, move)[: len(line)])) / len(line) for position, move, line in cases
        ]
        yield {
            "method": name,
            "positions": len(cases),
            "top is the line": np.mean(np.equal(shares, 1)),
            "on the line": np.mean(shares),
        }
    sets = [plylens.explain_move(game, network, case[0], method="sufficient") for case in cases]
    right = [
        line <= set(each.pieces) and len(each.pieces) <= len(line) + 1
        for each, (_, _, line) in zip(sets, cases, strict=True)
    ]
    yield {
        "method": "sufficient",
        "the line, or one more": np.mean(right),
        "median size": np.median([len(each.pieces) for each in sets]),
        "precision": np.mean([each.faithfulness for each in sets]),
        "enough alone": np.mean([each.new_move == each.move for each in sets]),
    }


def times(agent, positions, seed):
    """Seconds for an explanation with search, for one of the network alone, and for a review of 40 moves."""
    game, figures = agent.game, {}

    def seconds(work, *arguments):
        began = time.perf_counter()
        work(game, *arguments)
        return time.perf_counter() - began

    for name, each in {"search": agent, "network": agent.alone}.items():
        taken = [seconds(plylens.explain_move, each, position) for position in positions[:45, None]][5:]
        figures |= {name: np.median(taken), f"{name}, slowest": max(taken)}
    rng, player = np.random.default_rng(seed), plylens.load_agent(game, "medium")
    for _ in range(1000):
        moves = []
        while len(moves) < 40 and not game.finished(position := game.position(" ".join(moves)))[0]:
            moves.append(game.notation.names[player.act(position, rng)[0]])
        if len(moves) == 40:
            return figures | {
                "review": np.median([seconds(plylens.review_game, agent, " ".join(moves)) for _ in range(3)])
            }
    return figures


def main(*parts: str, hex_run: Path | None = None, count: int = 500, peers: bool = True, seed: int = 100):
    """Run some of: reasons, attributions, times.

    Args:
        hex_run: A run of examples/hex.py.
    """
    parts = parts or ("reasons", "attributions", "times")
    agents = dict.fromkeys(("connect_four", "tictactoe", "othello", "hearthstone"), "pretrained")
    for name, source in (agents | ({HEX: hex_run} if hex_run else {})).items():
        game = plylens.load_game(name)
        agent = plylens.load_agent(game, source)
        has_lines = game.rules.hand_over is not None
        positions, results = own_positions(agent, 2 * count if has_lines else 64, seed), []
        if "reasons" in parts and has_lines:
            results += [
                reasons_for_lines(agent, positions, count),
                double_threats(agent, positions, count // 2),
            ]
            results.append(wins_in_five(agent, positions[game.legal(positions).sum(axis=1) < 20], count // 5))
        if "reasons" in parts and game.name == "othello":
            results.append(corners(agent, positions, count // 2))
        if "attributions" in parts and has_lines:
            results += attributions(agent.alone, positions, count, peers=peers)
        if "times" in parts:
            results.append(times(agent, positions, seed))
        for line in results:
            figures = {
                key: value if isinstance(value, str) else round(float(value), 3)
                for key, value in line.items()
            }
            print(json.dumps({"game": game.name} | figures), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
