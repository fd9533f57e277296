"""Users' own agents and networks, which declare what they can do."""

import pickle

import numpy as np
import pytest
import torch

import plylens
from plylens import PlylensError


class Named(torch.nn.Module):
    """It returns its outputs by name, with one more than plylens needs."""

    def __init__(self, game):
        super().__init__()
        torch.manual_seed(0)
        self.body = torch.nn.Sequential(torch.nn.Linear(np.prod(game.rules.observation), 16), torch.nn.Tanh())
        self.policy, self.value = torch.nn.Linear(16, game.moves), torch.nn.Linear(16, 1)
        self.score = torch.nn.Linear(16, 3)

    def forward(self, observations):
        hidden = self.body(observations.flatten(1))
        return {"score": self.score(hidden), "logits": self.policy(hidden), "value": self.value(hidden)[:, 0]}


class Pair(Named):
    def forward(self, observations):
        outputs = super().forward(observations)
        return outputs["logits"], outputs["value"]


class Mine(plylens.Agent):
    name, deterministic = "mine", True
    capabilities = plylens.Capabilities(values=True, activations=True)

    def __init__(self, game, network):
        self.game, self.network = game, network

    def analyze(self, positions, rng=None):
        return plylens.NetworkAgent(self.game, self.network, 0).analyze(positions)


def test_an_agent_that_declares_a_network_is_explained_by_its_observation():
    game = plylens.load_game("kuhn_poker")
    mine, ours = Mine(game, Pair(game)), plylens.NetworkAgent(game, Pair(game), 0)
    found = plylens.explain_move(game, mine, "pass")
    assert found.explains == "network" and found.values == plylens.explain_move(game, ours, "pass").values
    seen = game.observe(position := game.position("pass"))
    assert plylens.PolicyClassifier(mine).predict_proba(seen) == pytest.approx(ours.analyze(position).policy)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_concepts_of_a_users_agent_are_the_same_with_gradients_off(tictactoe, mode):
    def find():
        agent = Mine(tictactoe, Pair(tictactoe))
        return plylens.find_concepts(tictactoe, agent, positions=200, layer="body", k=2, move="b2").to_dict()

    expected = find()
    with mode():
        assert find() == expected and plylens.explain_move(tictactoe, "pretrained", "a1 c2 b1").move == "c1"
    assert all(concept["tcav"]["the value"]["slope"] != 0 for concept in expected["concepts"])


def test_named_outputs_give_the_concepts_and_tcav_of_a_pair(tictactoe):
    inputs = np.random.default_rng(0).random((120, *tictactoe.rules.observation), np.float32)
    named, pair = (
        plylens.find_model_concepts(network(tictactoe), inputs, layer="body", k=2)
        for network in (Named, Pair)
    )
    assert named.tcav["the value"] == pair.tcav["the value"] and named.concepts == pair.concepts


def test_an_agent_without_its_declared_network_is_told_to_set_it(tictactoe):
    with pytest.raises(PlylensError, match="mine declares activations, so it must set `network`"):
        plylens.find_concepts(tictactoe, Mine(tictactoe, None))


def test_explanations_and_reviews_can_be_pickled():
    found = plylens.explain_move("tictactoe", "hard", "a1 c2 b1")
    for result in (found, plylens.review_game("tictactoe", "optimal", "b2 b1")):
        copy = pickle.loads(pickle.dumps(result))
        assert copy == result and str(copy) == str(result)


def test_an_agent_whose_network_names_its_outputs_has_the_concepts_of_a_pair(tictactoe):
    named, pair = (
        plylens.find_concepts(
            tictactoe, Mine(tictactoe, network(tictactoe)), positions=200, layer="body", k=2
        )
        for network in (Named, Pair)
    )
    assert named.to_dict() == pair.to_dict()
