"""Motifs in games with no board, from players whose rules were planted."""

from dataclasses import replace

import numpy as np
import pytest

import plylens
from plylens.envs.games import pig
from plylens.envs.games.hearthstone.engine.moves import ATTACK, PLACES
from plylens.explain.concepts.motifs.motif import Pattern
from plylens.explain.concepts.motifs.move_rules import WINS, RuleTable

KILLS = "kills the enemy minion that it targets"


class Prefers(plylens.Agent):
    """Gives 50 times the weight to the moves [rows, moves] that `liked` marks."""

    name = "planted"

    def __init__(self, game, liked):
        self.game, self._liked = plylens.load_game(game), liked

    def analyze(self, positions, rng=None):
        weights = self.game.legal(positions) * (1 + 49.0 * self._liked(positions))
        return plylens.Analysis(weights.argmax(axis=1), weights / weights.sum(axis=1, keepdims=True))


def good_trades(positions):
    """By arithmetic on the minions, without trying any move."""
    rows, mover = np.arange(len(positions)), positions["player"]
    own, enemy = (positions["sides"]["units"][rows, side] for side in (mover, 1 - mover))
    dealt, taken = (each["attack"] + each["surge"] + each["aura_attack"] for each in (own, enemy))
    good = (dealt[:, :, None] >= enemy["health"][:, None]) & (taken[:, None] < own["health"][:, :, None])
    good[:, 0] = good[:, :, 0] = False
    return np.pad(good.reshape(len(good), PLACES**2), [(0, 0), (ATTACK, 0)])


def test_a_planted_trade_is_found_and_breaking_it_matters_more_than_another_edit():
    agent = Prefers("hearthstone", good_trades)
    report = plylens.find_motifs(agent.game, agent, positions=8000)
    motif = report.motifs[0]
    assert set(motif.conditions) == {KILLS, "keeps the attacker alive"} and motif.precision > 0.95
    assert [each for each in report.motifs if not each.avoid] == [motif]
    assert motif.ablation.broken < motif.ablation.intact / 5 and motif.ablation.ratio > 10
    assert len(motif.examples) == 3
    for where in motif.examples:
        position = agent.game.position(where.moves, where.seed)
        assert good_trades(position)[0, agent.game.notation.move(where.move)]
        assert where.move in [each.move for each in report.match(position) if each.motif == motif]
    assert (
        f"It plays a move that {KILLS} and keeps the attacker alive" in str(report)
        and " attacks " in report._repr_html_()
    )


def test_holding_at_twenty_is_found_from_move_names_and_features():
    agent = Prefers("pig", lambda positions: (positions["at_stake"][:, None] >= 20) == [False, True])
    first = plylens.find_motifs("pig", agent, positions=8000).motifs[0]
    assert first.precision == 1 and not first.avoid
    assert first.description in (
        'hold when "points at stake" is at least 20',
        'roll when "points at stake" is under 20',
    )


def test_a_game_without_features_is_described_by_its_entries():
    game = plylens.load_game(lambda: replace(pig.rules(), features={}))
    agent = Prefers(game, lambda positions: (positions["at_stake"][:, None] >= 20) == [False, True])
    first = plylens.find_motifs(game, agent, positions=8000).motifs[0]
    assert '"own points at stake"' in first.description and first.precision > 0.95


def own_cards(positions):
    return positions["cards"][np.arange(len(positions)), positions["player"]]


def test_a_game_of_twelve_positions_has_rules():
    agent = Prefers("kuhn_poker", lambda positions: own_cards(positions)[:, None] == [0, 2])
    found = {each.description for each in plylens.find_motifs(agent.game, agent, positions=4000).motifs}
    assert found >= {'pass when "holds the jack"', 'bet when "holds the king"'}


def test_a_move_wins_only_if_it_does_whatever_is_hidden():
    game = plylens.load_game("kuhn_poker")
    facing_bets = game.step(game.start(60, 0), np.ones(60, int))
    table = RuleTable(game, facing_bets)
    assert (
        table.rows[table.fits(Pattern((WINS,)))].tolist()
        == np.flatnonzero(own_cards(facing_bets) == 2).tolist()
    )


@pytest.mark.parametrize("name", ["hearthstone", "kuhn_poker", "pig"])
def test_an_untrained_network_has_no_rule(name):
    agent = plylens.NetworkAgent(name, plylens.build_network(name), 0)
    assert plylens.find_motifs(name, agent, positions=4000).motifs == []


def test_a_games_own_facts_see_the_position_after_the_move():
    facts = {"banks points": lambda s, move, after: after.scores[s.player] > s.scores[s.player]}
    game = plylens.load_game(lambda: replace(pig.rules(), move_features=facts), compile=False)
    positions = game.start(2)
    positions["at_stake"] = 5
    assert game.move_features(positions, [0, 1], game.step(positions, [0, 1]))["banks points"].tolist() == [
        False,
        True,
    ]
    with pytest.raises(plylens.PlylensError, match=r"functions of \(s, move, after\)"):
        plylens.load_game(lambda: replace(pig.rules(), move_features={"rolls": lambda s, move: move == 0}))
