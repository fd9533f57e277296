"""The cards that recorded games leave out, and the rules that they seldom meet."""

from collections import Counter

import numpy as np
import pytest
from hearthstone import cardxml
from hearthstone.enums import CardSet, GameTag, Rarity
from hearthstone_data import get_carddefs_path

import plylens
from plylens.envs.games.hearthstone.cards.catalog import ALL, BY_NAME, FOR_DECKS
from plylens.envs.games.hearthstone.cards.dsl import CHARGE, TAUNT, Kind
from plylens.envs.games.hearthstone.display.text import card_text
from plylens.envs.games.hearthstone.engine import board
from plylens.envs.games.hearthstone.engine.state import SHOWN, attack_of
from plylens.envs.games.hearthstone.importers.decks import BY_KEY, CLASSES, key_of

YETI, RAPTOR, WISP = "Chillwind Yeti", "Bloodfen Raptor", "Silver Hand Recruit"


class Duel:
    """A position set up by hand. The mover has 10 mana, and all minions are awake."""

    def __init__(self, hand=(), own=(), enemy=(), hero="mage", enemy_hand=(), seed=0):
        self.game, self.seed = plylens.load_game("hearthstone"), seed
        self.position = self.game.position("keep keep")
        s = self.position[0]
        for side, cards, minions in zip(s.sides, (hand, enemy_hand), (own, enemy), strict=True):
            side.hand[:], side.held, side.mana, side.crystals = 0, len(cards), 10, 10
            for held, name in zip(side.hand, cards, strict=False):
                held.card, held.origin = BY_KEY.get(key_of(name)) or BY_NAME[name], SHOWN
            for name in minions:
                board.instantiate(s, unit := board.open_place(side, side.minions + 1), BY_NAME[name])
                unit.asleep = False
        s.sides[0].hero = CLASSES[hero]
        board.refresh_auras(s)

    def play(self, moves):
        for move in self.game.notation.parse(moves):
            self.position = self.game.step(self.position, [move], self.seed)
        return self

    def side(self, player=0):
        return self.position[0].sides[player]

    def stats(self, player=0):
        side = self.side(player)
        return [
            (attack_of(self.position[0], player, place), side.units[place].health)
            for place in range(1, side.minions + 1)
        ]

    def names(self, player=0):
        return [ALL[unit.card].name for unit in self.side(player).units[1 : self.side(player).minions + 1]]

    def hand(self, player=0):
        return [ALL[held.card].name for held in self.side(player).hand[: self.side(player).held]]

    def health(self, player=0):
        return self.side(player).units[0].health

    def legal(self, start=""):
        names = self.game.notation.names
        return [
            names[move]
            for move in np.flatnonzero(self.game.legal(self.position))
            if names[move].startswith(start)
        ]


def outcomes(moves, look, **setting):
    return Counter(look(Duel(**setting, seed=seed).play(moves)) for seed in range(90))


def test_the_table_agrees_with_the_games_own_data():
    data, _ = cardxml.load(get_carddefs_path())
    moved = {"Vanish", "Divine Spirit", "Mind Blast", "Northshire Cleric"}
    basic = [
        card
        for card in data.values()
        if card.card_set == CardSet.VANILLA and card.collectible and card.type.name != "HERO"
    ]
    assert {ALL[number].name for number in FOR_DECKS} == {
        card.name for card in basic if card.rarity == Rarity.FREE or card.name in moved
    }
    assert Counter(ALL[number].kind for number in FOR_DECKS) == {
        Kind.MINION: 59,
        Kind.SPELL: 69,
        Kind.WEAPON: 5,
    }
    for ours in ALL[3:]:
        theirs = data.get(f"VAN_{ours.id}") or data[ours.id]
        assert (ours.name, ours.kind.name, ours.cost, ours.attack) == (
            theirs.name,
            theirs.type.name.removeprefix("HERO_"),
            theirs.cost,
            theirs.atk,
        )
        assert (ours.health, ours.hero.name, ours.tribe) == (
            theirs.health or theirs.durability,
            theirs.card_class.name,
            theirs.race,
        )
        assert (
            ours.numbers in ([], [data[ours.id].dbf_id, theirs.dbf_id])
            if ours.numbers
            else not theirs.collectible
        )
        if ours.kind == Kind.MINION:
            marked = [theirs.tags.get(tag, 0) for tag in (GameTag.TAUNT, GameTag.CHARGE, GameTag.SPELLPOWER)]
            assert [bool(ours.keywords & TAUNT), bool(ours.keywords & CHARGE), ours.spell_damage] == marked


def test_a_cards_text_comes_from_its_effects():
    texts = {card.name: card_text(card) for card in ALL}
    assert texts["Swipe"] == "4 damage to an enemy character. 1 damage to all other enemy characters."
    assert texts["Houndmaster"] == "When played, +2/+2 and Taunt for a friendly beast."


def test_arcane_missiles_are_three_single_points_and_spare_the_dying():
    found = outcomes(
        "play1",
        lambda duel: (duel.side(1).minions, 30 - duel.health(1)),
        hand=["Arcane Missiles"],
        enemy=[WISP],
    )
    assert set(found) == {(0, 2), (1, 3)} and 3 <= found[1, 3] <= 22  # one time in eight
    assert Duel(["Arcane Missiles"], ["Ogre Magi"]).play("play1").health(1) == 26


@pytest.mark.parametrize(("card", "left"), [("Multi-Shot", 2), ("Cleave", 3)])
def test_two_different_enemy_minions_are_hit_and_needed(card, left):
    found = outcomes(
        "play1", lambda duel: tuple(health for _, health in duel.stats(1)), hand=[card], enemy=[YETI] * 3
    )
    assert set(found) == {(left, left, 5), (left, 5, left), (5, left, left)}
    assert Duel([card], [YETI], [YETI]).legal("play") == []


def test_animal_companion_brings_one_of_three():
    found = outcomes(
        "play1",
        lambda duel: (*duel.names()[1:], *duel.stats(), *duel.legal("f2")),
        hand=["Animal Companion"],
        own=[YETI],
    )
    assert set(found) == {
        ("Misha", (4, 5), (4, 4)),
        ("Leokk", (5, 5), (2, 4)),
        ("Huffer", (4, 5), (4, 2), "f2xe0"),
    }
    assert Duel(["Animal Companion"], [WISP] * 7).legal("play") == []


def test_mind_vision_copies_a_card_and_leaves_it():
    found = outcomes(
        "play1",
        lambda duel: (*duel.hand(), len(duel.hand(1))),
        hand=["Mind Vision"],
        enemy_hand=[YETI, "Sap"],
    )
    assert set(found) == {(YETI, 2), ("Sap", 2)}
    assert Duel(["Mind Vision"]).play("play1").hand() == []


@pytest.mark.parametrize(
    ("card", "move", "health", "board"),
    [("Soulfire", "play1:e0", 26, []), ("Felstalker", "play1", 30, [(4, 3)])],
)
def test_a_random_other_card_is_discarded(card, move, health, board):
    assert set(outcomes(move, lambda duel: tuple(duel.hand()), hand=[card, YETI, RAPTOR])) == {
        (YETI,),
        (RAPTOR,),
    }
    duel = Duel([card]).play(move)
    assert (duel.health(1), duel.stats(), duel.side().mana) == (health, board, 10 - 2 * len(board))


def test_tracking_keeps_one_of_the_top_three_and_never_tires():
    duel = Duel(["Tracking", "Tracking"])
    size = duel.side().undrawn
    second = ALL[duel.side().deck[size - 2]].name
    assert duel.play("play1").legal() == ["pick1", "pick2", "pick3"]
    assert duel.play("pick2").hand() == ["Tracking", second] and duel.side().undrawn == size - 3
    duel.side().undrawn = 0
    assert duel.play("play1").health() == 30 and "end" in duel.legal()


def test_totemic_call_never_repeats_a_totem():
    totems = ["Searing Totem", "Stoneclaw Totem", "Wrath of Air Totem", "Healing Totem"]
    assert set(outcomes("power", lambda duel: duel.names()[-1], own=totems[:2], hero="shaman")) == set(
        totems[2:]
    )
    assert Duel(own=totems, hero="shaman").legal("power") == []
    assert Duel(["Hellfire"], [YETI, "Healing Totem"]).play("power:f1 end").stats()[0] == (4, 5)


def test_holy_nova_hurts_all_enemies_and_heals_all_friends():
    duel = Duel(["Whirlwind", "Holy Nova"], [YETI, "Northshire Cleric"], [YETI])
    duel.side().units[0].health = 20
    duel.play("play1 play1")
    assert (duel.health(), duel.health(1), duel.stats(), duel.stats(1)) == (
        22,
        28,
        [(4, 5), (1, 3)],
        [(4, 2)],
    )
    assert len(duel.hand()) == 2 and duel.side().mana == 4


def test_holy_smite_deals_two_to_anyone():
    assert Duel(["Holy Smite"]).play("play1:e0").health(1) == 28


def test_power_word_shield_costs_one_and_draws():
    duel = Duel(["Power Word: Shield"], enemy=[YETI]).play("play1:e1")
    assert (duel.stats(1), len(duel.hand()), duel.side().mana) == ([(4, 7)], 1, 9)


def test_charge_adds_two_attack_and_may_hit_the_hero():
    assert Duel([YETI, "Charge"]).play("play1 play1:f1 f1xe0").health(1) == 24


def test_warsong_commander_hurries_small_minions_for_good():
    duel = Duel(["Murloc Tidehunter", YETI, "Fireball"], ["Warsong Commander"]).play("play1 play1 play1:f1")
    assert duel.names() == ["Murloc Tidehunter", "Murloc Scout", YETI] and duel.legal("f") == [
        "f1xe0",
        "f2xe0",
    ]


def test_innervate_gives_two_mana_up_to_ten_for_one_turn():
    duel = Duel(["Innervate", "Innervate", YETI])
    duel.side().crystals = 3
    assert duel.play("play1").side().mana == 10
    assert duel.play("play2 play1").side().mana == 8 and duel.play("end end").side().mana == 4


def test_grimscale_oracle_helps_all_other_murlocs():
    duel = Duel(own=["Grimscale Oracle", "Murloc Raider", RAPTOR], enemy=["Murloc Raider"])
    assert (duel.stats(), duel.stats(1)) == ([(1, 1), (3, 1), (3, 2)], [(3, 1)])
    assert duel.play("power:f1").stats(1) == [(2, 1)]


def test_sacrificial_pact_takes_any_demon():
    duel = Duel(["Sacrificial Pact"], ["Voidwalker", YETI], ["Dread Infernal"])
    duel.side().units[0].health = 9
    assert duel.legal("play") == ["play1:f1", "play1:e1"]
    assert (duel.play("play1:e1").health(), duel.stats(1)) == (14, [])


def test_starving_buzzard_draws_for_other_beasts_and_tokens():
    duel = Duel(["Starving Buzzard", "Razorfen Hunter", RAPTOR])
    assert [len(duel.play("play1").hand()) for _ in range(3)] == [2, 2, 2] and duel.stats()[0] == (2, 1)


def test_humility_overrides_buffs_but_not_auras():
    duel = Duel(["Blessing of Might", "Rockbiter Weapon", "Humility"], [YETI, "Raid Leader"]).play(
        "play1:f1 play1:f1 play1:f1"
    )
    assert duel.stats()[0] == (2, 5) and duel.play("end").stats()[0] == (2, 5)


def test_hunters_mark_sets_health_beneath_an_aura():
    duel = Duel(["Hunter's Mark", "Assassinate"], enemy=[YETI, "Stormwind Champion"]).play(
        "power:e1 play1:e1"
    )
    assert duel.stats(1)[0] == (5, 2) and duel.play("play1:e2").stats(1) == [(4, 1)]


def test_a_stolen_minion_keeps_its_wounds_and_goes_to_the_right():
    duel = Duel(["Moonfire", "Mind Control"], [WISP], [YETI, RAPTOR]).play("play1:e1 play1:e1")
    assert duel.stats() == [(1, 1), (4, 4)] and duel.legal("f2") == []


def test_a_returned_minion_forgets_everything():
    duel = Duel(["Hand of Protection", "Vanish", "Sap"], [RAPTOR]).play("play1:f1 play1")
    assert duel.hand() == ["Sap", RAPTOR] and duel.play("play2").legal("f1") == []
    assert duel.side().units[1].keywords == 0


def test_a_slot_places_the_next_minion_beside_an_aura():
    duel = Duel([RAPTOR, "Fireball"], [WISP, YETI, "Flametongue Totem"]).play("slot3")
    assert duel.legal() == ["play1"] and duel.play("play1").stats() == [(1, 1), (4, 5), (5, 2), (0, 3)]


def test_full_hands_burn_and_empty_decks_tire_and_both_heroes_may_die():
    duel = Duel(["Sprint", *[WISP] * 9])
    duel.side().undrawn, duel.side().armor = 2, 1
    assert (len(duel.play("play1").hand()), duel.health()) == (10, 28)
    duel = Duel(["Hellfire"])
    duel.side(0).units[0].health = duel.side(1).units[0].health = 3
    assert duel.play("play1").position["over"] and not duel.position["returns"].any()


def test_the_mulligan_never_gives_back_the_same_card_and_the_second_player_gets_the_coin():
    game = plylens.load_game("hearthstone")
    before, after = (game.position(moves)[0] for moves in ("", "swap1 swap3 keep keep"))
    old, new = before.sides[0], after.sides[0]
    assert new.hand["card"][:3].tolist() == [old.deck[26], old.hand[1].card, old.deck[25]]
    assert sorted([*new.hand["card"][:4], *new.deck[:26]]) == sorted([*old.hand["card"][:3], *old.deck[:27]])
    assert ALL[after.sides[1].hand[4].card].name == "The Coin" and (new.mana, new.held) == (1, 4)
