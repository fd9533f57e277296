"""Removing and adding directions that were planted."""

import json

import numpy as np
import pytest
import torch
from torch import nn

import plylens
from tests import planted

ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 10)))[0]


class Moody(nn.Module):
    """Plays its best moves in the first seat and its worst in the second, by one direction of `mood`."""

    def __init__(self, player):
        super().__init__()
        self.player, self.mood = player, planted.linear(ROTATION)

    def forward(self, observations):
        own, opponent = observations.flatten(2)[:, :2].unbind(1)
        first = own.sum(dim=1, keepdim=True) == opponent.sum(dim=1, keepdim=True)
        mood = self.mood(torch.cat([first, (own - opponent) / 10], dim=1)) @ self.mood.weight[:, :1]
        logits, values = self.player(observations)
        return logits * (2 * mood - 1), values


@pytest.fixture
def moody(tictactoe):
    return plylens.NetworkAgent(tictactoe, Moody(plylens.load_agent(tictactoe, "pretrained").network), 0)


@pytest.mark.parametrize(
    "concept", ["in the first seat", lambda positions: positions["player"] == 0, ROTATION[:, 0]]
)
def test_a_planted_direction_changes_moves_and_strength_where_random_ones_do_not(moody, concept):
    found = plylens.intervene(moody.game, moody, concept, "mood", positions=600, games=200)
    assert found.direction @ ROTATION[:, 0] > 0.99
    for effect in (found.removed, found.added):
        assert effect.changes_moves and not effect.changes_value and effect.change.moves > 0.7
        assert max(each.moves for each in effect.random_changes) < 0.05
        assert effect.random_match.score == pytest.approx(0.5, abs=0.02)
    assert found.removed.match.interval[1] < 0.5 < found.added.match.interval[0]
    assert "Removing it costs more games" in str(found)
    assert json.loads(json.dumps(found.to_dict()))["added"]["changes_moves"]


def test_a_direction_that_nothing_reads_does_not_matter(moody):
    found = plylens.intervene(moody.game, moody, ROTATION[:, 5], "mood", positions=600, games=20)
    assert found.removed.change.moves == found.added.change.moves == 0 and found.removed.match.score == 0.5
    assert "Neither removing nor adding it" in str(found)


def test_a_factor_moves_the_value_by_its_weight():
    model, inputs, factors = planted.factored([2, 0, 0])
    report = plylens.find_model_concepts(model[:2], inputs, layer="0", k=2, features={})
    used, idle = (report.intervene(factors[:, each]) for each in (0, 1))
    assert (used.removed.change.value, used.added.change.value) == pytest.approx((-2, 2), abs=0.15)
    assert used.added.changes_value and not idle.added.changes_value and used.added.match is None


def test_a_cluster_or_an_atom_is_removed_at_every_place_of_an_image():
    model, images, *_ = planted.shapes(rows=600)
    report = plylens.find_model_concepts(model, images, layer="0")
    atom = max(report.dictionary.atoms, key=lambda each: each.direction[0] + each.direction[3])  # the reddest
    for found in (*report.interventions.values(), report.intervene(atom)):
        assert found.direction.shape == (6,) and found.removed.change.moves > 0.5
    assert len(report.interventions) == 3


@pytest.mark.parametrize(
    ("concept", "settings", "message"),
    [
        ("can win", {}, "Did you mean can win now"),
        (np.ones(3), {}, "a direction in mood: 10 finite numbers"),
        (lambda positions: positions["ply"] > 9, {}, "at least 6 positions with it"),
        ("can win now", {"games": -1}, "games must be"),
    ],
)
def test_bad_concepts_are_refused_by_name(moody, concept, settings, message):
    with pytest.raises(plylens.PlylensError, match=message):
        plylens.intervene(moody.game, moody, concept, "mood", positions=200, **settings)
