"""Explanations of the pretrained Connect Four network: Shapley error and subset-LIME's cost, beside peers.

Every peer gets the same function of masks that our methods use. Times are medians.
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import cyclopts
import numpy as np
import shap
import torch
from captum.attr import Lime
from lime.lime_tabular import LimeTabularExplainer

import plylens

GAME = plylens.load_game("connect_four")
METHOD = "subset-lime"  # whose masks and scores are like the peers'


def positions_with(stones, count, seed):
    """Games of the medium opponent against itself, which run longer than random ones."""
    rng, player, positions = (
        np.random.default_rng(seed),
        plylens.load_agent(GAME, "medium"),
        GAME.start(4 * count + 20),
    )
    for _ in range(stones):
        positions = GAME.step(positions, player.act(positions, rng))
        positions = positions[~positions["over"]]
    return positions[:count]


def probability_of_the_move(agent, position):
    present, move = GAME.pieces(position)[0], agent.act(position)[0]

    def score(masks):
        dropped = np.zeros((len(masks), len(present)), np.bool_)
        dropped[:, present] = np.asarray(masks) < 0.5
        return agent.analyze(GAME.remove(position.repeat(len(masks)), dropped)).policy[:, move]

    return score


def timed(work):
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def medians(jobs, turns):
    """The jobs take turns, after one round that is not timed."""

    def rested(job):
        time.sleep(0.15)  # until the last job's idle threads have stopped spinning
        return timed(job)[1]

    times = [[rested(job) for job in jobs.values()] for _ in range(turns + 1)][1:]
    return dict(zip(jobs, np.median(times, axis=0).tolist(), strict=True))


def kernel_shap(score, pieces, budget):
    explainer = shap.KernelExplainer(score, np.zeros((1, pieces)))
    return explainer.shap_values(np.ones(pieces), nsamples=budget, l1_reg=0, silent=True)


def shapley_errors(agent, count):
    """The mean relative L2 error against exact values, with 14 stones."""
    rows = {512: [], 2048: []}
    for position in positions_with(14, count, seed=100)[:, None]:
        score = probability_of_the_move(agent, position)
        exact = plylens.shapley(score, 14, budget=2**14).values
        for budget, results in rows.items():
            found, seconds = timed(lambda: plylens.shapley(score, 14, budget=budget))  # noqa: B023
            misses = np.linalg.norm([found.values - exact, kernel_shap(score, 14, budget) - exact], axis=1)
            covered = np.mean(np.abs(found.values - exact) <= 1.96 * found.errors)
            results.append((*misses / np.linalg.norm(exact), covered, seconds))
    for budget, results in rows.items():
        ours, theirs, covered, _ = np.mean(results, axis=0)
        seconds = np.array(results)[1:, -1]  # the first call imports SciPy
        figures = {"ours": ours, "shap": theirs, "ratio": ours / theirs, "covered": covered}
        yield {"shapley": budget} | figures | {"seconds": np.median(seconds), "slowest": seconds.max()}


def shapiq_errors(agent, count, python):
    """The same positions and measure. The peer prints its own lines."""
    scores = [probability_of_the_move(agent, each) for each in positions_with(14, count, seed=100)[:, None]]
    tables = [score(np.arange(2**14)[:, None] >> np.arange(14) & 1).astype(float) for score in scores]
    exact = [plylens.shapley(score, 14, budget=2**14).values for score in scores]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "tables.npz"), tables, exact)
        subprocess.run([python, Path(__file__).with_name("shapiq_peer.py"), path], check=True)


def overhead(agent):
    """Subset-LIME over positions of 4 to 33 stones, against bare forward passes over as many rows."""
    positions = np.concatenate([positions_with(stones, 2, stones) for stones in range(4, 34)])
    rows = sum(found.subsets for found in plylens.explain_moves(GAME, agent, positions, method=METHOD))
    batch = torch.from_numpy(GAME.observe(positions.repeat(9)[:512]))

    def bare():
        with torch.inference_mode():
            for _ in range(rows // len(batch)):
                agent.network(batch)

    seconds = medians(
        {"ours": lambda: plylens.explain_moves(GAME, agent, positions, method=METHOD), "bare": bare}, 7
    )
    yield {"positions": len(positions)} | seconds | {"ratio": seconds["ours"] / seconds["bare"]}


def peers(agent):
    """One position of 25 stones, with captum's default of 50 samples and with our default of 4,096."""
    position = positions_with(25, 1, seed=0)
    score, stones = probability_of_the_move(agent, position), torch.ones(1, 25)
    captum = Lime(lambda masks: torch.from_numpy(score(masks)))
    tabular = LimeTabularExplainer(
        np.array([[0] * 25, [1] * 25]), "regression", categorical_features=range(25)
    )
    for count in (50, 4096):
        jobs = {
            "ours": lambda n=count: plylens.explain_move(GAME, agent, position, method=METHOD, budget=n),
            "captum": lambda n=count: captum.attribute(stones, n_samples=n),
            "captum batched": lambda n=count: captum.attribute(
                stones, n_samples=n, perturbations_per_eval=512
            ),
            "lime": lambda n=count: tabular.explain_instance(
                np.ones(25), score, num_features=25, num_samples=n
            ),
            "shap": lambda n=count: kernel_shap(score, 25, n),
        }
        yield {"samples": count} | medians(jobs, 5 if count == 50 else 3)


def main(*, agent: str = "pretrained", positions: int = 50, shapiq_python: str = sys.executable):
    warnings.simplefilter("ignore")
    np.random.seed(0)  # shap and lime draw from it
    network = plylens.load_agent(GAME, agent, simulations=0)
    shapiq_errors(network, positions, shapiq_python)
    for lines in (shapley_errors(network, positions), overhead(network), peers(network)):
        for line in lines:
            print(json.dumps({name: round(value, 4) for name, value in line.items()}), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
