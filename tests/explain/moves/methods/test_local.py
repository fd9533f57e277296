"""The methods that stay near the position: local subset-LIME, anchors and SARFA."""

import numpy as np
import pytest
import torch

import plylens
from plylens import explain_move, explain_moves, local_lime
from plylens.explain.moves.methods.sarfa import sarfa

# Each is a win or a block by the one line that follows it.
LINES = {"4453621": "d1 e1 f1", "172736": "a1 b1 c1", "43434": "d1 d2 d3", "1223343447": "a1 b2 c3"}


class Planted(torch.nn.Module):
    """Column 1 gains 3 from the mover's stone on d1, and loses 5 from the opponent's on e1."""

    def forward(self, seen):
        logits = torch.zeros(len(seen), 7)
        logits[:, 0] = 4 + 3 * seen[:, 0, 5, 3] - 5 * seen[:, 1, 5, 4]
        return logits, logits[:, 1]


@pytest.mark.parametrize("pieces", [6, 30])
def test_planted_effects_are_recovered_with_their_signs(pieces):
    effects = np.zeros(pieces)
    effects[:4] = 0.01, 0.02, -0.03, 0.04
    found = local_lime(lambda masks: masks @ effects, pieces)
    assert found.values == pytest.approx(effects, abs=2e-4)
    assert found.shares == pytest.approx(np.abs(effects) / 0.1, abs=2e-3) and not found.shares[4:].any()


def test_pieces_that_work_together_outrank_one_that_is_a_little_weaker_alone():
    found = local_lime(lambda masks: masks[:, :3].all(axis=1) + 0.84 * masks[:, 3], 10)
    assert found.values[:3].min() > found.values[3] == pytest.approx(0.84)


def test_a_piece_with_no_effect_is_never_coloured_and_one_against_the_move_is(connect_four):
    agent = plylens.NetworkAgent(connect_four, Planted(), simulations=0)
    found = explain_move(
        connect_four, agent, "4533"
    )  # the mirror image has an opponent's stone on c2, not e1
    assert found.values == pytest.approx({"e1": -5, "d1": 3, "c1": 0, "c2": 0}, abs=1e-4)
    assert found.relevance == pytest.approx({"e1": 5 / 8, "d1": 3 / 8, "c1": 0, "c2": 0})
    assert sorted(each.get_text() for each in found.figure().axes[0].texts if "." in each.get_text()) == [
        "+3.0",
        "-5.0",
    ]
    assert "held back by e1" in found.summary


def test_a_network_under_a_symmetry_answers_as_in_the_rearranged_position(tictactoe):
    agent = plylens.load_agent(tictactoe, "pretrained:simulations=0")
    position = tictactoe.position("a1 b1")
    for view, order in zip(agent.under_symmetries(), tictactoe.symmetries[1], strict=True):
        turned = position.copy()
        turned["board"] = position["board"][:, order]
        assert view.analyze(position).policy[0, order] == pytest.approx(
            agent.analyze(turned).policy[0], abs=1e-6
        )


def test_the_trained_network_rests_on_the_line(connect_four):
    for found, line in zip(
        explain_moves(connect_four, "pretrained:simulations=0", list(LINES)), LINES.values(), strict=True
    ):
        assert sorted(list(found.relevance)[:3]) == line.split()


def test_an_anchor_is_small_and_holds_the_move(connect_four):
    agent, rng = plylens.load_agent(connect_four, "pretrained:simulations=0"), np.random.default_rng(0)
    for found, moves in zip(
        explain_moves(connect_four, agent, list(LINES), method="sufficient"), LINES, strict=True
    ):
        assert len(found.pieces) <= 4
        hidden = (rng.random((500, 42)) < 0.1) & ~np.isin(connect_four.rules.pieces.names, found.pieces)
        played = agent.act(connect_four.remove(connect_four.position(moves).repeat(500), hidden))
        assert np.mean(played == int(found.move) - 1) == pytest.approx(found.faithfulness, abs=0.07)
        assert found.faithfulness > 0.85


def test_sarfa_credits_only_what_lowers_this_move_and_leaves_the_others_alone():
    q = np.log([[0.5, 0.25, 0.25], [0.2, 0.4, 0.4], [0.2, 0.7, 0.1], [0.6, 0.2, 0.2], [np.nan, 0.5, 0.5]])
    values = sarfa(None, 4, preferences=lambda masks: q).values[:, 0]
    similarity = 1 / (1 + 7 / 8 * np.log(7 / 4) + 1 / 8 * np.log(1 / 4))
    assert values == pytest.approx([0.6 / 1.3, 0.6 * similarity / (0.3 + similarity), 0, 1])


@pytest.mark.parametrize("agent", ["hard", "pretrained"])
def test_sarfa_finds_the_line(agent):
    found = explain_move("connect_four", agent, "4453621", method="sarfa")
    assert sorted(list(found.relevance)[:3]) == ["d1", "e1", "f1"] and found.subsets == 8


def test_the_papers_settings_choose_the_papers_method():
    assert explain_move("tictactoe", "hard", "a1 c2 b1", decay=1).method == "subset-lime"


def test_sarfa_finds_the_line_of_a_win_that_ends_the_search_at_once():
    found = explain_move("connect_four", "pretrained", "6217141343311", method="sarfa")
    assert sorted(list(found.relevance)[:3]) == ["b1", "c1", "d1"]


def test_a_functions_logits_are_taken_as_they_are():
    (found,) = plylens.explain_model(lambda x: np.column_stack([x @ [5, 3, -4], 0 * x[:, 0]]), [[3.0, 9, 3]])
    assert sorted(found.values.values()) == pytest.approx([-12, 15, 27], abs=1e-3)
