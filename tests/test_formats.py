"""Files that were saved in each format still open. They are never regenerated: a new format adds its own."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import save_file

import plylens
from plylens import ConceptFinder, PlylensError
from plylens.gui.records import Setup
from plylens.gui.saved_games import SavedGame, read_game

KEPT = Path(__file__).parent / "data" / "formats"
CONCEPTS = KEPT / "concepts_1"


@pytest.fixture
def network(tictactoe):
    return plylens.load_agent(tictactoe, KEPT / "agent_1").network


def test_an_agent_answers_as_it_did_when_it_was_saved(tictactoe, network):
    logits, values = network(torch.tensor(tictactoe.observe(tictactoe.position("b2 a1"))))
    expected = [0.584, 0.6055, 1.1441, -0.0785, -1.5204, -0.9717, 0.3809, 0.253, 1.0117]
    assert logits[0].tolist() == pytest.approx(expected, abs=1e-3)
    assert values[0].tolist() == pytest.approx([0.6892, 0.7998], abs=1e-3)


@pytest.mark.parametrize(("algo", "own"), [("alphazero", {"simulations": 2}), ("ppo", {})])
def test_a_run_that_stopped_after_two_iterations_does_only_its_third(tictactoe, tmp_path, algo, own):
    kept, seen = KEPT / f"{algo}_run_1", []
    run = shutil.copytree(kept, tmp_path / "é run")
    sizes = {"iterations": 3, "games": 4, "moves": 4, "batch_size": 8, "width": 8, "blocks": 1}
    plylens.train(tictactoe, run, algo=algo, device="cpu", on_iteration=seen.append, **sizes, **own)
    *earlier, last = (run / "metrics.jsonl").read_text().splitlines()
    assert [progress.iteration for progress in seen] == [3]
    assert earlier == (kept / "metrics.jsonl").read_text().splitlines()
    assert json.loads(last)["samples"] > json.loads(earlier[-1])["samples"]


def test_a_saved_game_opens_whole():
    setup = Setup("pig:target=20", ("person", "hard"), 3)
    assert read_game(KEPT / "game_1.plylens") == SavedGame(setup, 1, ("roll roll hold", "roll hold"), 2)


def test_a_finder_sorts_its_datasets_and_held_out_positions_as_it_did(tictactoe, network):
    finder = ConceptFinder.load(CONCEPTS / "finder.safetensors", network)
    with np.load(CONCEPTS / "datasets.npz") as datasets:
        labels = {name: finder.predict(inputs).tolist() for name, inputs in datasets.items()}
    assert labels == {"concept_1": [0] * 40, "concept_2": [1] * 37, "concept_3": [2] * 23}
    rows = list(csv.DictReader((CONCEPTS / "held_out.csv").read_text().splitlines()))
    positions = np.concatenate([tictactoe.position(row["moves"]) for row in rows])
    assert (finder.predict(tictactoe.observe(positions)) + 1).tolist() == [int(r["concept"]) for r in rows]


def test_a_concept_report_still_has_every_key_that_it_had(tictactoe):
    kept = json.loads((CONCEPTS / "concepts.json").read_text())
    now = plylens.find_concepts(tictactoe, KEPT / "agent_1", positions=100, k=3, device="cpu").to_dict()
    assert kept.keys() <= now.keys() and kept["concepts"][0].keys() <= now["concepts"][0].keys()


def test_an_encoded_table_has_the_columns_that_are_written_now():
    table = plylens.read_sheet(KEPT / "table_1.csv")
    assert table.columns == list(plylens.encode_replays([]).decisions.columns)
    assert table.index == [f"Power.log, game 1, turn 7, {move}" for move in ("play CORE_CS2_029", "end")]
    assert table.values[:, table.columns.index("mana left")].tolist() == [4, 0]


def test_a_later_format_of_a_run_a_table_or_a_finder_asks_for_an_upgrade(tictactoe, network, tmp_path):
    (tmp_path / "run.json").write_text('{"format": 2}')
    (tmp_path / "table.csv").write_text("name (format 2),a\nx,1")
    with safe_open(CONCEPTS / "finder.safetensors", "np") as file:
        save_file(file.get_tensors(), tmp_path / "finder", {"concepts": '{"format": 2}'})
    for read in (
        lambda: plylens.train(tictactoe, tmp_path),
        lambda: plylens.read_sheet(tmp_path / "table.csv"),
        lambda: ConceptFinder.load(tmp_path / "finder", network),
    ):
        with pytest.raises(PlylensError, match=r"format 2.*Upgrade"):
            read()


def test_a_table_whose_columns_were_moved_is_refused():
    table = plylens.read_sheet(KEPT / "table_1.csv")
    table.columns[:2] = table.columns[1::-1]
    with pytest.raises(PlylensError, match=f"has the column '{table.columns[0]}'"):
        plylens.find_concepts("hearthstone", "pretrained", observations=table)
