"""Self-play on one and on two one-core Ray workers, and how many such workers one learner can keep up with.

    python benchmarks/cluster.py [GAME]

The settings are the defaults, and each figure is a median over the turns, in positions a second.
"""

import json
import pickle
import statistics
import time

import cyclopts
import ray
import torch

import plylens
from plylens.training.actors.actor import Horizon
from plylens.training.cluster.serialization import serialize
from plylens.training.cluster.tasks import Cluster, kept_to_this_machine
from plylens.training.config import Resources, requested, resolve
from plylens.training.hardware.detection import Hardware
from plylens.training.trainer import new_trainer


def trainer_for(game, cluster=None):
    config = resolve(requested(), game, Resources(cluster_cores=2))
    return new_trainer(game, plylens.build_network(game), config, Hardware(cluster=cluster))


def rate(work, positions, turns):
    work()
    times = []
    for _ in range(turns):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return round(positions / statistics.median(times))


def playing_rate(trainer, turns):
    moves = 4 * trainer.algo.moves  # as in all but the beginning of a run
    job = trainer.job(trainer.best)
    return rate(lambda: trainer.pool.play(job, Horizon(moves)), moves * trainer.algo.games, turns)


def on_workers(game, count, turns):
    with kept_to_this_machine():
        ray.init("local", num_cpus=count, num_gpus=0, include_dashboard=False, logging_level="ERROR")
    try:
        return playing_rate(trainer_for(game, Cluster("auto")), turns)
    finally:
        ray.shutdown()


def main(name: str = "connect_four", /, *, turns: int = 7):
    torch.set_num_threads(1)
    game = plylens.load_game(name)
    trainer = trainer_for(game)
    algo, job = trainer.algo, trainer.job(trainer.best)
    samples = trainer.pool.play(job, Horizon(algo.moves))[0].samples
    trainer.replay.add(samples)
    figures = {
        "one_thread": playing_rate(trainer, turns),
        "one_worker": on_workers(game, 1, turns),
        "two_workers": on_workers(game, 2, turns),
        "intake": rate(
            lambda: trainer.learner.descend(trainer.replay.draw(4 * algo.batch_size, trainer.rng), 0),
            4 * algo.batch_size / algo.epochs,
            5 * turns,
        ),
        "bytes_a_position": round(len(pickle.dumps(samples)) / len(samples["legal"])),
        "bytes_of_weights": len(serialize(job)),
    }
    figures["speedup"] = round(figures["two_workers"] / figures["one_worker"], 2)
    figures["workers_a_learner"] = round(figures["intake"] / figures["one_worker"], 1)
    print(json.dumps({"game": name} | figures))


if __name__ == "__main__":
    cyclopts.run(main)
