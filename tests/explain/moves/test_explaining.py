"""Questions about agents in games, and the forms that the answers take."""

import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
import torch

import plylens
from plylens import PlylensError, explain_move, explain_moves, review_game
from plylens.envs.games import tictactoe as tictactoe_rules

METHODS = "subset-lime", "shapley", "sufficient", "counterfactual"
every_method = pytest.mark.parametrize("method", METHODS)


class Planted(torch.nn.Module):
    """After 1234, b1 argues for column 7, d1 for column 1, and a1 raises the value."""

    def forward(self, observations):
        logits = torch.zeros(len(observations), 7)
        logits[:, 6], logits[:, 0] = 3 * observations[:, 1, 5, 1], 2 * observations[:, 1, 5, 3]
        return logits, observations[:, 0, 5, 0] * 0.8 - 0.1


@pytest.fixture(scope="module")
def planted(connect_four):
    return plylens.NetworkAgent(connect_four, Planted(), 0)


@pytest.fixture(scope="module")
def pretrained(connect_four):
    return plylens.load_agent(connect_four, "pretrained:simulations=0")


@pytest.fixture(scope="module")
def middlegames(connect_four):
    return connect_four.wander(connect_four.start(24), 8 + np.arange(24) // 2, 0)


@every_method
@pytest.mark.parametrize(
    ("question", "piece"), [({}, "b1"), ({"versus": "2"}, "b1"), ({"value": True}, "a1")]
)
def test_each_method_answers_each_question_with_the_planted_piece(planted, method, question, piece):
    found = explain_move(planted.game, planted, "1234", method=method, **question)
    assert next(iter(found.relevance)) == piece and piece in found.summary
    assert found.informative and found.faithfulness > 0.8 and found.exact != (method == "sufficient")


def test_signed_values_show_the_piece_that_argues_against_a_move(planted):
    found = explain_move(planted.game, planted, "1234", move="1", method="subset-lime")
    assert found.values["d1"] > 0.1 and found.values["b1"] < -0.1 and found.values["a1"] == 0
    assert found.relevance["b1"] == 0 < found.relevance["a1"]  # the paper's shares hide it
    assert "held back by b1" in found.summary and "O-." in found.text(signed=True)


@pytest.mark.parametrize(
    ("agent", "explains"),
    [
        ("hard", "policy"),
        ("minimax:depth=2", "search"),
        ("pretrained:simulations=8", "search"),
        ("pretrained:simulations=0", "network"),
    ],
)
def test_it_says_whether_it_explains_the_network_or_the_search(agent, explains):
    found = explain_move("tictactoe", agent, "a1 c2 b1", method="subset-lime")
    assert found.explains == explains and re.search(f"It explains the .*{explains}", str(found))


def test_regions_are_kept_or_removed_whole():
    found = explain_move(
        "connect_four", "hard", "172736", regions={"line": ["A1", "b1", "c1"], "void": ["g6"]}
    )
    assert found.relevance == {"line": 1, "f1": 0, "g1": 0, "g2": 0} and found.subsets == 16
    assert explain_move("connect_four", "hard", "121312", regions="columns", method="sufficient").pieces == [
        "column a"
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"regions": {"one": ["a1"], "two": ["a1"]}}, "a1 is in two regions"),
        ({"regions": {"one": ["z9"]}}, "Unknown piece 'z9'"),
        ({"regions": {"a1": ["b1"]}}, "name of a piece"),
        ({"value": True}, "hard does not judge positions"),
        ({"value": True, "move": "c1"}, "not both"),
        ({"move": "c1", "versus": "C1"}, "another move"),
        ({"versus": "a1"}, "a1 is illegal"),
        ({"method": "shaply"}, "Did you mean shapley"),
        ({"budgets": 9}, "Did you mean budget"),
        ({"budget": 10**9}, "budget must be"),
    ],
)
def test_a_mistaken_question_names_its_cause(options, cause):
    with pytest.raises(PlylensError, match=cause):
        explain_move("tictactoe", "hard", "a1 c2 b1", **options)


@every_method
@pytest.mark.parametrize(
    ("game", "moves", "said"),
    [
        ("connect_four", "", "no piece to credit"),
        ("connect_four", "4", "No "),
        ("connect_four", "111111222222333333655555566666777777", "4 is the only legal move"),
    ],
)
def test_trivial_positions_get_a_sensible_answer(method, game, moves, said):
    found = explain_move(game, "hard", moves, method=method, budget=64)
    assert said in found.summary and not found.informative and "Uninformative" in str(found)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["move"] == found.move
    assert found.figure().axes


@every_method
def test_a_batch_gives_what_each_position_gives_alone(pretrained, middlegames, method):
    game, options = pretrained.game, {"method": method, "budget": 128, "tolerance": 0.05}
    together = explain_moves(game, pretrained, middlegames[:6], **options)
    for found, position in zip(together, middlegames[:6, None], strict=True):
        alone = explain_move(game, pretrained, position, **options)
        assert found.move == alone.move and found.relevance == pytest.approx(alone.relevance, abs=2e-3)


def test_positions_are_explained_in_shared_calls(tictactoe):
    agent, calls = plylens.load_agent(tictactoe, "hard"), []
    analyze = agent.analyze
    agent.analyze = lambda positions, rng: calls.append(len(positions)) or analyze(positions, rng)
    explain_moves(tictactoe, agent, tictactoe.wander(tictactoe.start(100), 4, 0))
    assert calls == [100, 1600]


def test_the_luck_of_rollouts_is_neither_a_finding_nor_exact(connect_four):
    found = explain_moves(connect_four, "uct:simulations=30", ["17"] * 40, move=3, method="subset-lime")
    assert found[0].move == "4" and all(each.errors["a1"] > 0 for each in found)
    assert np.mean([each.informative for each in found]) < 0.2
    assert not explain_move(connect_four, "uct:simulations=30", "17", method="counterfactual").exact


def test_faithfulness_is_low_where_pieces_do_not_add_up():
    def parity(inputs):
        return (inputs[:, :3].sum(axis=1) % 2) + 0.2 * inputs[:, 3]

    additive, tangled = (
        plylens.explain_model(f, np.ones((1, 20)), method="subset-lime")[0]
        for f in (lambda x: x[:, 0] - x[:, 7], parity)
    )
    assert additive.faithfulness > 0.99 and tangled.faithfulness < 0.2


def test_deleting_pieces_in_our_order_lowers_the_move_faster_than_a_random_order(pretrained, middlegames):
    game, rng, means = pretrained.game, np.random.default_rng(0), []
    for found, position in zip(
        explain_moves(game, pretrained, middlegames), middlegames[:, None], strict=True
    ):
        ours = [game.rules.pieces.names.index(name) for name in found.relevance]
        curves = []
        for order in (ours, *(rng.permutation(ours) for _ in range(5))):
            removed = np.eye(42, dtype=int)[order].cumsum(axis=0) > 0
            subsets = game.remove(position.repeat(len(order)), removed)
            curves.append(pretrained.analyze(subsets).policy[:, game.notation.move(found.move)].mean())
        means.append((curves[0], np.mean(curves[1:])))
    ours, random = np.transpose(means)
    assert ours.mean() < 0.6 * random.mean() and (ours < random).mean() > 0.9


def test_explanations_change_when_the_weights_are_randomised(pretrained, middlegames):
    game = pretrained.game
    trained = explain_moves(game, pretrained, middlegames, budget=512)
    moves = [found.move for found in trained]

    def agreement(others):
        pairs = [
            np.array([(a.values[name], b.values[name]) for name in a.values])
            for a, b in zip(trained, others, strict=True)
        ]
        return np.mean([np.corrcoef(pair.T)[0, 1] for pair in pairs])

    scrambled = plylens.NetworkAgent(game, plylens.build_network(game, pretrained.network.architecture), 0)
    assert agreement(explain_moves(game, pretrained, middlegames, budget=512, seed=1)) > 0.9
    assert abs(agreement(explain_moves(game, scrambled, middlegames, budget=512, move=moves))) < 0.3


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_pages_stand_alone_and_names_stay_text(tmp_path):
    name = '"><script>$\\x$</script>{{7*7}}'
    moves = [name, *map(str, range(1, 9))]
    game = plylens.load_game(lambda: replace(tictactoe_rules.rules(), moves=moves), compile=False)
    agent = plylens.load_agent(game, "minimax:depth=2")
    agent.name = name
    found = explain_move(game, agent, "1 4 2", regions={f"<script>{name}": ["b1", "c1"]})
    review = review_game(game, agent, "1 4 2 8")
    found.save(tmp_path / "why.html")
    review.save(tmp_path / "review.html")
    texts = [path.read_text() for path in tmp_path.glob("*.html")] + [
        found._repr_html_(),
        review._repr_html_(),
    ]
    for page in map(Page, texts):
        assert "script" not in page.tags and name in page.text
        assert page.sources and all(source.startswith(("data:image/png", "#")) for source in page.sources)
