"""Rules, masks, atoms, probes and the report."""

import csv
import json
import operator
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.decomposition import sparse_encode
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

import plylens
from plylens.explain.concepts.clusters.kmeans import find_prototypes
from plylens.explain.concepts.datasets.self_play import named_features, urgent_moves
from plylens.explain.concepts.dictionary import Dictionary
from plylens.explain.concepts.probes.tcav import Tcav
from plylens.explain.concepts.rules.entropy_mask import entropy_mask
from plylens.explain.concepts.rules.learner import RuleLearner
from plylens.explain.reports import concept_text
from tests import planted

RNG = np.random.default_rng(0)
TABLE = {
    "age": RNG.integers(20, size=4000),
    "tall": RNG.integers(2, size=4000),
    "luck": RNG.normal(size=4000),
}
HELD_OUT = np.arange(4000) >= 3000


def test_a_planted_rule_is_found_without_idle_conditions():
    members = (TABLE["age"] >= 5) & (TABLE["age"] <= 12) & (TABLE["tall"] == 0)
    rule = RuleLearner(TABLE, ~HELD_OUT, HELD_OUT)(members ^ (np.arange(4000) % 50 == 0))
    assert str(rule) == "age >= 5 AND age <= 12 AND NOT tall" and 0.9 < rule.f1 < 1


def test_a_rule_is_learned_without_the_held_out_rows_and_scored_on_them():
    rule = RuleLearner(TABLE, ~HELD_OUT, HELD_OUT)((TABLE["tall"] == 1) ^ HELD_OUT)
    assert str(rule) == "tall" and rule.f1 == 0


def test_a_mask_takes_the_steadiest_features_while_four_fifths_match():
    rows = np.arange(200)
    members = rows < 100
    features = {
        "coin": rows % 2,
        "often": rows >= 15,
        "never": ~members,
        "mostly": (rows < 90) * 3,
        "constant": rows * 0,
    }
    mask = entropy_mask(features, members, held_out=rows >= 200)
    assert str(mask.rule) == "never = 0 AND mostly = 3"  # with `often`, only 75 would match
    assert (mask.entropies["coin"], mask.entropies["mostly"]) == pytest.approx((1, 0.469), abs=1e-3)


def test_prototypes_are_the_middles_of_a_clusters_parts():
    points = np.array(
        [
            [centre + step]
            for centre, reach in ((0, 1), (100, 4), (200, 2), (300, 3), (900, 9))
            for step in range(-reach, reach + 1)
        ]
    )
    assert points[find_prototypes(points, points[:, 0] < 500, RNG), 0].tolist() == [100, 300, 200, 0]


@pytest.mark.slow
def test_a_table_is_described_by_its_columns_which_stay_text(tmp_path):
    model, inputs, _ = planted.clustered(3)
    names = ["<b>$x_{$</b>", "hot", "=wet", *(f"noise {each}" for each in range(12))]
    report = plylens.find_model_concepts(model, pd.DataFrame(inputs, columns=names), layer="mix")
    assert {each.feature for concept in report.concepts for each in concept.rule.conditions} == set(names[:3])
    assert min(concept.rule.f1 for concept in report.concepts) > 0.9
    assert report.probes.best("hot") > 0.95
    report.save(tmp_path)
    assert ",hot,'=wet," in (tmp_path / "held_out.csv").read_text()
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;$x_{$" in page and "<b>" not in page and not re.search(r"(src|href)=\"(?!data:)", page)


def test_rules_are_compared_with_those_for_an_untrained_network():
    model, inputs, kinds = planted.clustered(3)
    report = plylens.find_model_concepts(model, inputs, features={"kind": kinds}, layer="mix", k=3)
    assert report.untrained_f1 < 0.6 and min(concept.rule.f1 for concept in report.concepts) > 0.95
    assert "no sign of learning" not in concept_text.control(report)
    plain = plylens.find_model_concepts(model, inputs * (np.arange(15) < 3), features={"kind": kinds}, k=3)
    assert "no sign of learning" in concept_text.control(plain)  # any weights keep these kinds apart


def test_a_blind_spots_total_is_the_mean_of_its_parts():
    lapses = plylens.find_concepts("connect_four", "pretrained", positions=4000, layer="blocks.1", k=2).lapses
    for lapse in lapses:
        parts, sizes = (
            [lapse.rule.precision, lapse.elsewhere],
            [lapse.matched, lapse.positions - lapse.matched],
        )
        assert np.average(parts, weights=sizes) == pytest.approx(lapse.share)
        assert str(lapse.rule) in concept_text.lapse_text(replace(lapse, p=0.01))
        assert str(lapse.rule) not in concept_text.lapse_text(replace(lapse, p=0.2))
    assert len(lapses) == 2


def test_tcav_is_worded_by_its_slope_and_not_by_its_score():
    text = concept_text.effect("the value", Tcav(score=0.65, slope=-2.5, p=0.01, vector=None))
    assert "lowers the value, 2.5 times as fast" in text and "0.65" not in text


def test_an_atoms_weights_are_the_lassos():
    atoms, vectors = normalize(RNG.normal(size=(24, 60))), RNG.normal(size=(50, 60)).astype(np.float32) / 8
    weights = Dictionary("", np.zeros(60), 1, atoms).weights(torch.tensor(vectors))[:, 0]
    assert weights.any() and np.allclose(
        weights,
        sparse_encode(vectors.astype(float), atoms, algorithm="lasso_cd", alpha=0.1, positive=True),
        atol=1e-4,
    )


def test_atoms_lie_where_their_colour_is_and_recover_the_classes():
    model, images, colours, cells = planted.shapes()
    report = plylens.find_model_concepts(model, images, layer="0", classes=["red", "green", "blue"])
    assert {tuple(concept.moves) for concept in report.concepts} == {("red",), ("green",), ("blue",)}
    found = report.dictionary
    assert found.recovery.same_move == 1 and found.recovery.share > 0.9
    hits = [atom.example for atom in found.atoms if atom.example.heat.max() > 5]
    rows = [int(each.caption.split()[1]) for each in hits]
    assert [each.heat.argmax() for each in hits] == cells[rows].tolist() and set(colours[rows]) == {0, 1, 2}


@pytest.mark.parametrize(
    ("game", "moves", "expected"),
    [
        (
            "connect_four",
            "172736",
            {"can win now": 1, "must block": 0, "can complete a row": 1, "own threats": 1},
        ),
        (
            "connect_four",
            "12121",
            {"must block": 1, "opponent can complete a column": 1, "in the first seat": 0},
        ),
        (
            "connect_four",
            "1223343447",
            {"can complete a diagonal": 1, "can complete a row": 0, "stones in the centre": 3},
        ),
        (
            "connect_four",
            "3344",
            {"can make a double threat": 1, "can win now": 0, "lead in the centre": 0, "moves played": 4},
        ),
        (
            "tictactoe",
            "a1 b2 b1",
            {"must block": 1, "opponent's open pairs": 1, "holds the centre": 1, "legal moves": 6},
        ),
        ("othello", "d3", {"lead in discs": -3, "lead in corners": 0, "must block": 0, "legal moves": 3}),
    ],
)
def test_named_features_on_known_positions(game, moves, expected):
    game = plylens.load_game(game)
    position = game.position(moves)
    features = named_features(game, position, urgent_moves(game, position, RNG))
    assert {name: features[name][0] for name in expected} == expected


def test_connect_fours_threats_agree_with_trying_the_moves(connect_four):
    positions = connect_four.wander(connect_four.start(3000), np.arange(3000) % 40, 0)
    features = named_features(connect_four, positions, urgent_moves(connect_four, positions, RNG))
    wins = sum(features[f"can complete a {line}"] for line in ("row", "column", "diagonal")) > 0
    assert np.array_equal(wins, features["can win now"])
    assert np.array_equal((features["opponent's winning moves"] > 0) & ~wins, features["must block"])


def holds(condition, table):
    if found := re.fullmatch(r"(.*) (>=|<=) (\S+)", condition):
        return {">=": operator.ge, "<=": operator.le}[found[2]](table[found[1]], float(found[3]))
    return table[condition.removeprefix("NOT ")] == (not condition.startswith("NOT "))


@pytest.mark.slow
def test_the_command_writes_what_anyone_needs_to_rescore_it(cli, tmp_path, tictactoe):
    agent = plylens.train(tictactoe, tmp_path / "run", iterations=4, games=64)
    for folder in ("pretrained", tmp_path / "run"):  # nothing of the first model may be left for the second
        arguments = (
            "--out",
            tmp_path,
            "--positions",
            900,
            "--layer",
            "blocks.1",
            "--k",
            4,
            "--move",
            "B2",
            "--json",
        )
        status, output, _ = cli("concepts", "tictactoe", folder, *arguments)
    found, table = json.loads(output), pd.read_csv(tmp_path / "held_out.csv", quoting=csv.QUOTE_MINIMAL)
    assert status == 0 and found["k"] == 4 and 150 < len(table) < 300
    for concept in found["concepts"]:
        members = table["concept"] == concept["concept"]
        matched = np.all([np.ones(len(table)), *(holds(each, table) for each in concept["rule"])], axis=0)
        assert len(concept["rule"]) <= 4 and set(concept["tcav"]) == {"the value", "the move B2"}
        assert f1_score(members, matched) == pytest.approx(concept["f1"])
        assert f1_score(members, np.ones(len(table))) == pytest.approx(concept["baseline_f1"])

    finder = plylens.ConceptFinder.load(tmp_path / "finder.safetensors", agent.network)
    replayed = tictactoe.observe(np.concatenate([tictactoe.position(moves) for moves in table["moves"]]))
    assert np.array_equal(finder.predict(replayed) + 1, table["concept"])
    assert np.array_equal(finder.predict(replayed[..., ::-1]), finder.predict(replayed))
    assert set(finder.predict(np.load(tmp_path / "datasets.npz")["concept_3"])) == {2}


def test_probes_follow_a_run_from_an_untrained_control(tmp_path):
    plylens.train("tictactoe", tmp_path, iterations=6, games=256)
    report = plylens.find_concepts("tictactoe", str(tmp_path), layer="blocks.1", k=2, positions=3000)
    probes = report.probes
    assert probes.networks == ["untrained", *(f"iteration {each}" for each in range(1, 7)), "final"]
    assert probes.best("can win now") > probes.best("can win now", "untrained") + 0.1
    atom = report.dictionary.atoms[0]
    assert set(atom.where) == {
        name
        for name, owner in zip(atom.example.board.names, atom.example.owners.flat, strict=True)
        if owner >= 0
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tictactoe", "hard"], "hard has no network"),
        (["tictactoe", "pretrained", "--layer", "conv9"], "blocks.0.gate.*policy, value"),
        (["tictactoe", "pretrained", "--positions", 10**9], "positions must be"),
        (["tictactoe", "pretrained", "--move", "z9"], "not a move"),
    ],
)
def test_the_command_names_mistakes(cli, tmp_path, arguments, message):
    status, _, errors = cli("concepts", *arguments, "--out", tmp_path / "out")
    assert status == 2 and re.search(message, errors) and not (tmp_path / "out").exists()
