"""Algorithms as values, their settings, and heads."""

import ast
import json
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pytest
import torch

import plylens
from examples import own_head
from examples.own_algorithm import Klent
from plylens import PPO, AlphaZero, Head, PlylensError, Puct, Target, TrainSettings, load_agent, train
from plylens.agents.networks.architectures import Architecture
from plylens.agents.networks.onnx_runtime import RuntimeEvaluator
from plylens.training.config import ALGORITHMS
from plylens.training.hardware.detection import Hardware
from plylens.training.trainer import new_trainer
from tests import truth
from tests.training.actors import config_of

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"iterations": 3, "games": 16, "moves": 6, "batch_size": 32}


def weights(folder):
    return (folder / "agent.safetensors").read_bytes()


@pytest.mark.parametrize("name", ["own_algorithm", "own_head", "own_search"])
def test_an_example_is_short_and_needs_only_the_top_level(name):
    source = (EXAMPLES / f"{name}.py").read_text()
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, (ast.Import, ast.ImportFrom))]
    modules = [getattr(node, "module", None) or each.name for node in imports for each in node.names]
    assert len(source.splitlines()) <= 100 and not any(each.startswith("plylens.") for each in modules)


def test_a_users_learner_cannot_be_beaten_at_tictactoe(tmp_path):
    optimal, lines_lost = truth.strength(train("tictactoe", tmp_path, algo=Klent()).alone)
    assert optimal > 0.98 and lines_lost == 0


def centre(s, player, out):
    out[0] = s.board[4] == player + 1


@pytest.mark.parametrize(
    "algo",
    [
        Klent(kl=0.2),
        AlphaZero(value_target="outcome", optimizer="sgd", simulations=4),
        PPO(heads=Head("centre", Target(centre)), optimizer=torch.optim.RMSprop, schedule=lambda done: 0.1),
    ],
    ids=lambda algo: algo.name,
)
def test_any_algorithm_resumes_exactly(tmp_path, algo):
    train("tictactoe", tmp_path / "whole", algo=algo, **SMALL)
    for _ in range(3):
        train("tictactoe", tmp_path / "parts", algo=algo, on_iteration=lambda _: True, **SMALL)
    assert weights(tmp_path / "parts") == weights(tmp_path / "whole")


def test_a_value_keywords_flags_and_a_file_say_the_same(tmp_path, cli):
    train("tictactoe", tmp_path / "value", algo=PPO(clip=0.1, gae_lambda=0.5), **SMALL)
    train("tictactoe", tmp_path / "keywords", algo="ppo", clip=0.1, gae_lambda=0.5, **SMALL)
    (tmp_path / "a.toml").write_text('algo = "ppo"\ngae-lambda = 0.5')
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    cli(
        "train",
        "tictactoe",
        "--out",
        tmp_path / "flags",
        "--config",
        tmp_path / "a.toml",
        "--clip",
        0.1,
        *flags,
    )
    assert weights(tmp_path / "value") == weights(tmp_path / "keywords") == weights(tmp_path / "flags")


def test_a_users_algorithm_takes_keywords_and_is_named_by_its_file(tmp_path, cli):
    train("tictactoe", tmp_path / "python", algo=Klent(), kl=0.3, **SMALL)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    cli(
        "train",
        "tictactoe",
        "--out",
        tmp_path / "cli",
        "--algo",
        f"{EXAMPLES}/own_algorithm.py:kl=0.3",
        *flags,
    )
    (tmp_path / "a.toml").write_text(f"kl = 0.3\nalgo = '{EXAMPLES}/own_algorithm.py'")
    cli("train", "tictactoe", "--out", tmp_path / "file", "--config", tmp_path / "a.toml", *flags)
    assert weights(tmp_path / "python") == weights(tmp_path / "cli") == weights(tmp_path / "file")
    with pytest.raises(PlylensError, match=r"kl 0\.3, not 0\.1"):
        train("tictactoe", tmp_path / "python", algo=Klent(), **SMALL)
    with pytest.raises(PlylensError, match="kl must be a number from"):
        Klent(kl=-1)


ABLATIONS = {
    "alphazero": {
        "optimizer": "adamw",
        "schedule": "cosine",
        "warmup_steps": 0,
        "weight_decay": 0,
        "max_grad_norm": 0.01,
        "replay_size": 50,
        "replay_window": 1,
        "symmetries": False,
        "search": Puct(noise=0.5),
        "root_noise": 0,
        "exploration": 0.5,
        "value_target": "outcome",
        "td_lambda": 1,
    },
    "ppo": {"clip": 0.001, "gae_lambda": 0, "discount": 0.5, "entropy": 1},
}


@pytest.mark.parametrize("algo", ABLATIONS)
def test_every_setting_changes_what_is_learned(tmp_path, algo):
    train("tictactoe", tmp_path / "default", algo=algo, **SMALL)
    for name, value in ABLATIONS[algo].items():
        train("tictactoe", tmp_path / name, algo=algo, **SMALL, **{name: value})
        assert weights(tmp_path / name) != weights(tmp_path / "default"), name


def test_every_setting_has_a_flag_with_help_and_a_row_in_the_manual(cli):
    shown, manual = cli("train", "--help")[1], (EXAMPLES.parent / "docs" / "training.md").read_text()
    names = {each.name for each in fields(TrainSettings)}
    assert names >= {each.name for kind in ALGORITHMS.values() for each in fields(kind)}
    assert [
        name for name in names if f"--{name.replace('_', '-')}" not in shown or f"`{name}`" not in manual
    ] == []
    assert "estimation. For ppo and a2c." in " ".join(shown.split())


def test_a_stored_run_had_the_defaults_of_settings_that_came_later(tmp_path):
    train("tictactoe", tmp_path, algo="ppo", **SMALL)
    record = json.loads((tmp_path / "run.json").read_text())
    del record["settings"]["clip"]
    (tmp_path / "run.json").write_text(json.dumps(record))
    with pytest.raises(PlylensError, match=r"clip 0\.2, not 0\.3"):
        train("tictactoe", tmp_path, algo="ppo", clip=0.3, **SMALL)


def marks(s, player, out):
    for cell in range(9):
        out[cell // 3, cell % 3] = s.board[cell] == player + 1


def test_a_sample_gets_its_own_games_end_from_its_movers_side_under_every_symmetry(tictactoe):
    head = Head("marks", Target(marks, (3, 3), "board"))
    algo = AlphaZero(heads=head, value_target="outcome", games=32, moves=2, simulations=2, replay_window=1)
    config = config_of(tictactoe, algo=algo, opponents=["self", "random"])
    network = plylens.build_network(tictactoe, Architecture("mlp", 8, 1, {"marks": (3, 3)}))
    trainer = new_trainer(tictactoe, network, config, Hardware())
    for _ in range(8):
        trainer.iterate(0, np.inf)
    batch = {name: each.numpy() for name, each in trainer.replay.draw(2000, np.random.default_rng(0)).items()}
    ended, own, theirs = batch["ended"], batch["observations"][:, 0], batch["observations"][:, 1]
    assert 0.7 < ended.mean() < 1
    assert (batch["marks"] >= own)[ended].all() and not (batch["marks"] * theirs).any()
    lines = batch["marks"].reshape(-1, 9)[:, np.array(truth.LINES)].all(axis=2).any(axis=1)
    assert np.array_equal(lines[ended], batch["outcome"][ended, 0] == 1)


def test_a_users_head_learns_who_will_hold_each_cell(tmp_path):
    own_head.train(tmp_path, iterations=4, games=256)
    game, agent = own_head.GAME, load_agent(own_head.GAME, tmp_path, simulations=0)
    late = positions = game.wander(game.start(200), 26, 0)
    while (going := ~game.finished(positions)).any():
        positions = positions.copy()
        positions[going] = game.step(positions[going], agent.act(positions[going]))
    held = game.owners(positions) == late["player"][:, None, None]
    assert ((own_head.forecast(agent, late) > 0.5) == held).mean() > 0.65
    assert RuntimeEvaluator(game, agent.network, game.observe(late), threads=1)._graph


def test_a_games_targets_are_learned_by_name_also_after_a_start_without_them(tmp_path, cli):
    flags = "othello:size=4", "--iterations", 1, "--games", 8
    cli("train", *flags, "--out", tmp_path / "plain")
    cli(
        "train",
        *flags,
        "--out",
        tmp_path / "run",
        "--init",
        tmp_path / "plain",
        "--heads",
        "ownership",
        "score",
    )
    assert {"ownership_loss", "score_loss"} <= json.loads(
        (tmp_path / "run" / "metrics.jsonl").read_text()
    ).keys()
    assert cli("explain", "othello:size=4", f"{tmp_path / 'run'}:simulations=0")[0] == 0
    assert "Did you mean ownership?" in cli("train", *flags, "--out", tmp_path / "x", "--heads", "owner")[2]


NETWORK = """
import torch

class network(torch.nn.Linear):
    def __init__(self, game):
        super().__init__(18, 10)

    def forward(self, observations):
        outputs = super().forward(observations.flatten(1))
        return {"logits": outputs[:, :9], "value": outputs[:, 9].tanh()}
"""


def test_a_network_from_a_file_with_named_outputs_trains_and_plays(tmp_path, cli):
    (file := tmp_path / "mine.py").write_text(NETWORK)
    assert cli("train", "tictactoe", "--out", tmp_path / "run", "--network", file, "--iterations", 2)[0] == 0
    assert plylens.match("tictactoe", f"{tmp_path / 'run'}:network={file}", "random", games=20).score > 0.7
    with pytest.raises(PlylensError, match="must also return 'q'"):
        train("tictactoe", tmp_path / "klent", algo=Klent(), network=file)


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"collect": lambda self, network, actor: {}}, "must return rollout.samples"),
        ({"collect": lambda self, network, actor: actor.rollout(lambda step: {})}, "must return its moves"),
        ({"losses": lambda self, outputs, batch: outputs["value"].sum()}, "one of them named loss"),
        ({"losses": lambda self, outputs, batch: {"loss": outputs["q"].mean()}}, "plays by its logits"),
        (
            {"prepare": lambda self, samples: samples | {"action": samples["moves"]}},
            "symmetries change action",
        ),
        ({"defaults": lambda self, game, resources: {"learning_rat": 1}}, "Did you mean learning_rate"),
        ({"kl": 0.5}, "Broken.kl is no field"),
    ],
)
def test_a_mistake_in_an_algorithm_is_named(tmp_path, part, cause):
    broken = dataclass(frozen=True, kw_only=True)(type("Broken", (Klent,), part))
    with pytest.raises(PlylensError, match=cause):
        train("tictactoe", tmp_path, algo=broken(), **SMALL)
