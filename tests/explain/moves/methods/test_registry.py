"""A user's own explanation method, in Python and on the command line."""

import json
import subprocess
import sys

import numpy as np
import pytest

import plylens
from plylens import PlylensError, explain_model, explain_move, register_method
from plylens.explain.moves.methods.registry import METHODS
from tests.explain.occlusion import FILE, occlusion

THREAT = "tictactoe", "hard", "a1 c2 b1"  # without a1 or b1, the block c1 is one of 7 equal moves


@pytest.fixture(autouse=True)
def restored_table():
    before = METHODS.copy()
    yield
    METHODS.clear()
    METHODS.update(before)


def linear(inputs):
    return inputs @ np.array([3.0, -5.0, 0.0, 1.0])


def test_a_registered_method_explains_a_move_in_every_form(tmp_path):
    assert register_method(occlusion) is occlusion
    found = explain_move(*THREAT, method="occlusion")
    assert found.values == found.relevance == pytest.approx({"a1": 6 / 7, "b1": 6 / 7, "c2": 0})
    assert (found.method, found.subsets, found.exact, found.errors) == ("occlusion", 4, False, None)
    assert found.summary == "It rests most on a1 (+0.86) and b1 (+0.86)."
    assert "Occlusion, over a sample of 4 subsets" in str(found)
    found.save(tmp_path / "why.html")
    assert "+0.857" in (page := (tmp_path / "why.html").read_text()) and "Standard error" not in page


def test_a_function_recovers_each_inputs_linear_terms_the_largest_first():
    first, second, empty = explain_model(linear, [[1, 1, 1, 1], [2, 1, 1, 7], [0] * 4], method=occlusion)
    assert list(first.values.values()) == [-5, 3, 1, 0] and list(second.values.values()) == [7, 6, -5, 0]
    assert first.faithfulness == pytest.approx(1) and empty.summary == "There is no piece to credit."


def test_a_review_explains_its_mistakes_by_a_registered_method():
    register_method(occlusion, "loo", "Leave one out")
    (mistake,) = plylens.review_game("tictactoe", "optimal", "b2 b1", method="loo").mistakes
    assert mistake.why.method == "loo" and "Leave one out" in str(mistake.why)


def test_a_method_gets_the_budget_and_a_generator_that_follows_the_seed():
    def sampled(score, pieces, budget, rng, decay="its own"):
        assert decay == "its own"
        masks = rng.random((budget, pieces)) < 0.5
        return score(masks) @ (masks - 0.5)

    a, b, c = (explain_model(linear, [[1] * 4], method=sampled, budget=9, seed=seed)[0] for seed in (1, 1, 2))
    assert a.subsets == 9 and a.values == b.values != c.values


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (lambda score, pieces: [1.0], "one finite number for each of the 3 pieces"),
        (lambda score, pieces: None, "one finite number"),
        (lambda score, pieces: [np.nan] * pieces, "one finite number"),
        (lambda score, pieces: score(np.ones(pieces)), r"shape \[subsets, 3\]"),
        (lambda score, pieces: score(np.ones((4097, pieces))), "more than 4,096 subsets"),
        (lambda game, agent, position, move: {}, r"must take \(score, pieces\)"),
        ("missing.py", "There is no file"),
    ],
)
def test_a_faulty_method_is_told_its_fault(method, cause):
    with pytest.raises(PlylensError, match=cause):
        explain_move(*THREAT, method=method)


def test_a_built_in_method_cannot_be_replaced():
    with pytest.raises(PlylensError, match="built-in"):
        register_method(occlusion, "shapley")


def test_a_file_names_a_method_on_the_command_line(cli, tmp_path):
    (path := tmp_path / "mine.py").write_text(FILE)
    _, out, _ = cli("explain", *THREAT[:2], "--moves", THREAT[2], "--method", path, "--json")
    assert json.loads(out)["values"] == pytest.approx({"a1": 6 / 7, "b1": 6 / 7, "c2": 0})
    _, out, _ = cli("review", "tictactoe", "optimal", "--moves", "b2 b1", "--method", path)
    assert "Occlusion" in out and "occlusion" not in METHODS


@pytest.mark.parametrize(
    ("code", "cause"),
    [("", "register_method once, not 0 times"), (FILE.replace("return", "return 1 // 0 +"), "mine.py, line")],
)
@pytest.mark.parametrize("command", ["explain", "review"])
def test_a_faulty_file_gets_one_line(cli, tmp_path, command, code, cause):
    (path := tmp_path / "mine.py").write_text(code)
    status, _, errors = cli(command, "tictactoe", "optimal", "--moves", "b2 b1", "--method", path)
    assert status == 2 and cause in errors and len(errors.splitlines()) == 1


def test_help_lists_the_methods_without_importing_them():
    script = (
        "import sys; from plylens.cli import main; main(['explain', '--help']);"
        "assert not {'numpy', 'numba', 'torch'} & sys.modules.keys()"
    )
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "subset-lime, shapley, sarfa, sufficient, counterfactual" in " ".join(shown.split())
