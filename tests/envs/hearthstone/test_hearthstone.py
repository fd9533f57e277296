"""Hearthstone as a whole: recorded games, invariants, secrets, decks and agents."""

import copy
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hearthstone.deckstrings import write_deckstring
from hearthstone.enums import FormatType
from hypothesis import given, settings
from hypothesis import strategies as st

import plylens
from benchmarks.hearthstone_engine import soak
from benchmarks.hearthstone_oracle import compare, read_games
from plylens import PlylensError
from plylens.envs.games.hearthstone.cards.catalog import ALL, POOLS
from plylens.envs.games.hearthstone.cards.dsl import Hero
from plylens.envs.games.hearthstone.encodings import ENCODINGS
from plylens.envs.games.hearthstone.engine.state import SHOWN
from plylens.envs.games.hearthstone.importers.decks import read_deck
from tests.envs.hearthstone.test_hearthstone_cards import YETI, Duel

ROOT = Path(__file__).parents[3]
MAGE = [ALL[number] for number in POOLS[Hero.MAGE][:15]]  # the ten of its class, and five neutral ones
PLAN = [Hero.MAGE, *sorted(POOLS[Hero.MAGE][:15].repeat(2))]
CODE = write_deckstring([(card.numbers[1], 2) for card in MAGE], [637], FormatType.FT_CLASSIC)


@pytest.fixture(scope="module")
def game():
    return plylens.load_game("hearthstone")


def mixed_stages(game, count):
    return game.wander(game.start(count, 0), np.arange(count) % 90, 0)


def test_recorded_games_match_at_every_step_and_a_changed_one_does_not(game):
    records = read_games(ROOT / "tests/data/fireplace_games.jsonl.gz")
    assert [compare(game, record) for record in records] == [(set(), None)] * 12
    changed = copy.deepcopy(records[0])
    changed["steps"][20]["legal"].append("play 10")
    assert compare(game, changed)[1]["step"] == 20


def test_random_games_keep_the_invariants(game):
    assert soak(game, 3000, np.random.default_rng(0))["cut_off"] == 0


@pytest.mark.parametrize("options", [{}, {"open_decks": True}, {"encoding": "alphastone"}], ids=str)
def test_hidden_cards_change_no_observation_picture_or_guess(options):
    game = plylens.load_game("hearthstone", **options)
    real = mixed_stages(game, 900)
    other = game.resample(real, 1)
    assert (other != real).mean() > 0.95
    assert np.array_equal(game.observe(real), game.observe(other))
    assert np.array_equal(game.resample(real, 2), game.resample(other, 2))
    for these, those in zip(real[::30], other[::30], strict=True):
        assert game.rules.table(these, int(these.player)) == game.rules.table(those, int(these.player))


@pytest.mark.parametrize("name", ["pretrained:simulations=20", "greedy", "uct:simulations=20"])
def test_hidden_cards_change_no_analysis(game, name):
    real, agent = mixed_stages(game, 60), plylens.load_agent(game, name)
    these, those = agent.analyze(real, 0), agent.analyze(game.resample(real, 1), 0)
    assert np.array_equal(these.policy, those.policy) and np.array_equal(these.value, those.value)


@pytest.mark.parametrize("is_open", [False, True])
def test_guesses_come_from_the_class_unless_the_lists_are_open(is_open):
    game = plylens.load_game("hearthstone", second=CODE, open_decks=is_open)
    enemies = game.resample(game.position("keep keep").repeat(200), 0)["sides"][:, 1]
    guessed = np.hstack([enemies["hand"]["card"][:, :4], enemies["deck"][:, :26]])
    assert set(guessed.flat) == set(PLAN[1:] if is_open else POOLS[Hero.MAGE])
    assert max(max(Counter(row).values()) for row in guessed) == 2
    assert (enemies["hand"]["origin"][:, 4] == SHOWN).all() and ALL[
        enemies["hand"]["card"][0, 4]
    ].name == "The Coin"


def test_both_encodings_name_their_numbers():
    duel = Duel(
        ["Fireball", "Sen'jin Shieldmasta"], ["Frostwolf Grunt"], [YETI, "Water Elemental"], hero="rogue"
    )
    duel.side(1).armor = 4
    duel.play("power f0xe2")
    alphastone = plylens.load_game("hearthstone:encoding=alphastone").observe(duel.position)[0]
    by_index = {
        6: 1,
        20: 27,
        21: 30,
        22: 0,
        25: 8,
        26: 1,
        27: 1,
        28: 1,
        34: 2,
        37: 1,
        40: 1,
        115: 6,
        116: 5,
        180: 1,
        181: 4,
        184: 5,
        187: 1,
    }
    assert len(alphastone) == 263 and {index: alphastone[index] for index in by_index} == by_index
    assert [ENCODINGS["alphastone"].names[index] for index in (6, 116, 187)] == [
        "own class is rogue",
        "enemy minion 2: health",
        "hand 2: taunt",
    ]
    complete = dict(zip(ENCODINGS["complete"].names, duel.game.observe(duel.position)[0], strict=True))
    by_name = {
        "own hero: frozen": 1,
        "enemy armor": 4,
        "hand 2: attack": 3,
        "own deck size": 26,
        "enemy minion 2: damage taken": 1,
    }
    assert {name: complete[name] for name in by_name} == by_name and ALL[
        int(complete["hand 1: card"])
    ].name == "Fireball"


def test_lethal_is_named_taken_and_explained():
    duel = Duel(["Fireball", "River Crocolisk"], [YETI], ["Boulderfist Ogre"])
    duel.side(1).units[0].health = 4
    features = duel.game.features(duel.position)
    assert [
        features[name][0] for name in ("lethal on board", "facing taunt", "board advantage", "card advantage")
    ] == [1, 0, -4, 2]
    duel.side(0).units[1].asleep = True
    for name in ("greedy", "pretrained"):
        assert (
            duel.game.notation.names[plylens.load_agent(duel.game, name).act(duel.position, 0)[0]]
            == "play1:e0"
        )
    found = plylens.explain_move(duel.game, "pretrained:simulations=0", duel.position, move="play1:e0")
    assert set(found.relevance) == {"f1", "e1", "card1", "card2"} and next(iter(found.relevance)) == "card1"


def test_the_pretrained_network_beats_greedy_which_beats_random_with_any_decks():
    assert plylens.match("hearthstone:preset=thesis", "greedy", "random").score > 0.95
    assert plylens.match("hearthstone", "pretrained:simulations=0", "greedy", games=400).score > 0.55
    assert plylens.match("hearthstone:preset=thesis", "pretrained:simulations=0", "random").score > 0.95


@pytest.mark.parametrize("algo", ["alphazero", "ppo"])
def test_it_trains_resumes_and_refuses_other_decks_in_the_same_run(algo, tmp_path):
    small = {"algo": algo, "games": 8, "moves": 4, "batch_size": 16}
    for iterations in (1, 2):
        agent = plylens.train("hearthstone", tmp_path, iterations=iterations, **small)
    assert agent.network.architecture.kind == "slots"
    with pytest.raises(PlylensError, match="another game"):
        plylens.train("hearthstone:first=mage", tmp_path, iterations=3, **small)


@pytest.mark.parametrize(
    "text",
    [
        CODE,
        f" {CODE.rstrip('=')}\n",
        write_deckstring([(card.numbers[0], 2) for card in MAGE], [2829], FormatType.FT_WILD),
        "### Mine\n# Class: Mage\n# Format: Wild\n#\n"
        + "".join(f"# 2x ({card.cost}) {card.name}\n" for card in MAGE)
        + f"#\n{CODE}\n# To use this deck, copy it",
        "### Mine\n# Class: Mage\n" + "".join(f"# 2x ({card.cost}) {card.name}\n" for card in MAGE),
        ", ".join(card.name for card in MAGE * 2),
        [card.name for card in MAGE * 2],
    ],
)
def test_a_deck_is_read_in_every_usual_form(text):
    assert read_deck(text).tolist() == PLAN


@settings(derandomize=True, database=None, max_examples=40)
@given(
    st.permutations(MAGE),
    st.lists(
        st.sampled_from(
            [
                "2 {}",
                "2x {}",
                "{} x2",
                "{} X 2",
                "- 2 \u00d7 {}",
                "{}\t2",
                "{},2",
                '"{}";2',
                "{0}\n\n {0}  # twice",
            ]
        ),
        min_size=15,
        max_size=15,
    ),
    st.sampled_from([str.upper, str.lower, str]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_deck_file_is_read_as_people_type_it(tmp_path_factory, cards, forms, case, newline):
    path = tmp_path_factory.mktemp("decks") / "mön deck.txt"
    path.write_text(
        "\n".join(form.format(case(card.name)) for form, card in zip(forms, cards, strict=True)),
        "utf-8-sig",
        newline=newline,
    )
    assert read_deck(str(path)).tolist() == PLAN


def test_a_decks_path_or_code_may_stand_in_a_games_name(tmp_path):
    (path := tmp_path / "deck.txt").write_text(CODE)
    assert (
        plylens.load_game("hearthstone", first=[card.name for card in MAGE * 2]).start()[0].sides[0].hero
        == Hero.MAGE
    )
    sides = plylens.load_game(f"hearthstone:first={path},second={CODE}").start()[0].sides
    assert (
        sorted([*sides[0].deck[:27], *sides[0].hand["card"][:3]]) == PLAN[1:] and sides[1].hero == Hero.MAGE
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 Fireball\n2 Leeroy Jenkins", "Line 2: 'Leeroy Jenkins' is not a supported card"),
        ("Fireball, Firebal", "Did you mean Fireball"),
        ("2 Fireball\n", "30 cards, not 2"),
        ("3 Fireball\n", "has 3 of Fireball"),
        ("\n".join(f"2 {card.name}" for card in MAGE[1:]) + "\n2 Sap", "mixes mage and rogue"),
        ("\n".join(f"2 {ALL[number].name}" for number in POOLS[Hero.MAGE][-15:]), "only neutral cards"),
        (CODE[:30], "damaged or cut off"),
        (write_deckstring([(559, 1)], [637], FormatType.FT_WILD), "not Leeroy Jenkins"),
        ("magee", "not random, a class"),
    ],
)
def test_a_wrong_deck_is_refused_by_name(text, message):
    with pytest.raises(PlylensError, match=message):
        read_deck(text)


def test_observing_reads_no_memory_that_has_been_freed():
    code = (
        "import plylens; game = plylens.load_game('hearthstone'); start = game.start(1, 0); "
        "assert (game.observe(start) == game.reload(compile=False).observe(start)).all()"
    )
    overwriting_freed_memory = os.environ | {"MALLOC_PERTURB_": "165"}
    subprocess.run([sys.executable, "-c", code], env=overwriting_freed_memory, cwd=ROOT, check=True)


def test_one_class_may_have_more_cards_than_the_others(tmp_path):
    shutil.copytree(ROOT / "plylens", tmp_path / "plylens", ignore=shutil.ignore_patterns("pretrained"))
    basic = tmp_path / "plylens/envs/games/hearthstone/cards/basic.py"
    new_row = 'Hero.MAGE: [spell("EX1_279 1087", "Pyroblast", 10, damage(10), aim=ANYONE),'
    basic.write_text(basic.read_text().replace("Hero.MAGE: [", new_row))
    code = """
import plylens
from plylens.envs.games.hearthstone.cards.catalog import ALL
game = plylens.load_game("hearthstone:first=mage,second=rogue,compile=false")
sides = game.resample(game.start(50, 0), 0)["sides"]
mage, rogue = ({ALL[card].name for card in sides["deck"][:, seat, :26].flat} for seat in range(2))
assert "Pyroblast" in mage - rogue and "Nothing" not in mage | rogue
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
