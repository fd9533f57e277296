"""Cards, positions and moves in words. A card's text is generated from its effects."""

import numpy as np

from plylens.envs.games.hearthstone import moves
from plylens.envs.games.hearthstone.cards import ALL, NO_CARD, POWERS
from plylens.envs.games.hearthstone.state import PLACES
from plylens.envs.games.hearthstone.view import VIEW, look
from plylens.envs.games.hearthstone.vocabulary import (
    CHARGE,
    CHILLING,
    DIVINE_SHIELD,
    FROZEN,
    FULLY,
    NOBODY,
    TAUNT,
    WINDFURY,
    Card,
    Effect,
    Event,
    Hero,
    Kind,
    Op,
    Scope,
    Who,
    Wound,
)
from plylens.envs.records import Record
from plylens.envs.rules import State

KEYWORDS = {
    TAUNT: "Taunt",
    CHARGE: "Charge",
    WINDFURY: "Windfury",
    DIVINE_SHIELD: "Divine Shield",
    CHILLING: "Freezes what it hurts",
    FROZEN: "Frozen",
}
FLAGS = {"taunt": "Taunt", "divine_shield": "Divine Shield", "windfury": "Windfury", "frozen": "Frozen"}
DEEDS = {
    Op.DAMAGE: "{amount} damage to {who}",
    Op.HEAL: "{who} healed by {amount}",
    Op.BUFF: "{gain} for {who}",
    Op.SURGE: "+{amount} attack until the turn ends for {who}",
    Op.SET_ATTACK: "attack set to {amount} for {who}",
    Op.SET_HEALTH: "health set to {amount} for {who}",
    Op.DOUBLE_HEALTH: "twice the health for {who}",
    Op.DESTROY: "kills {who}",
    Op.DOOM: "kills {who} when your next turn begins",
    Op.TRANSFORM: "turns {who} into a {cards}",
    Op.BOUNCE: "sends {who} back to hand",
    Op.STEAL: "brings {who} over to your side",
    Op.ARMOR: "+{amount} armour",
    Op.DRAW: "you draw {amount}",
    Op.DISCARD: "you lose a card at random",
    Op.COPY: "copies one of the enemy's cards at random",
    Op.TRACK: "you keep one of your next {amount} cards, and lose the rest",
    Op.MANA: "+{amount} mana until the turn ends",
    Op.CRYSTAL: "+{amount} spent crystal",
    Op.SUMMON: "brings {cards}",
    Op.EQUIP: "arms you with a {cards}",
    Op.SHARPEN: "+{amount} attack for your weapon",
    Op.DISARM: "breaks the enemy's weapon",
}
OCCASIONS = {
    Event.SUMMONED: "when {} arrives, ",
    Event.DAMAGED: "when {} is hurt, ",
    Event.HEALED: "when {} is healed, ",
    Event.ATTACKING: "when {} attacks, ",
    Event.TURN_ENDING: "after your turn, ",
    Event.ALWAYS: "while it lives, ",
}


def card_text(card: Card) -> str:
    parts = [name for keyword, name in KEYWORDS.items() if card.keywords & keyword]
    parts += [f"Spells deal {card.spell_damage} more"] * bool(card.spell_damage)
    aim = _who_text(card.aim, "a")
    for effect in card.effects:
        parts.append(_effect_text(effect, aim if effect.event == Event.PLAYED else "it", card.kind))
        aim = "it" if effect.who.scope == Scope.TARGET and effect.unless == NOBODY else aim
    return " ".join(f"{part[0].upper()}{part[1:]}." for part in parts)


def _effect_text(effect: Effect, target: str, kind: Kind) -> str:
    number = f"{effect.random} random" if effect.random else "random" if effect.split else "all"
    gains = [f"+{effect.amount}/+{effect.health}"] * bool(effect.amount or effect.health)
    text = DEEDS[effect.op].format(
        amount="all it has lost" if effect.amount == FULLY else effect.amount,
        who=target if effect.who.scope == Scope.TARGET else _who_text(effect.who, number),
        gain=" and ".join(gains + [name for keyword, name in KEYWORDS.items() if effect.keywords & keyword]),
        cards=" or ".join(effect.cards),
    )
    clauses = (
        (", once for each of {}", effect.per, "the"),
        (", if there is {}", effect.provided, "a"),
        (", unless there is {}", effect.unless, "a"),
    )
    text += "".join(
        clause.format(_who_text(who, how_many)) for clause, who, how_many in clauses if who != NOBODY
    )
    occasion = OCCASIONS.get(effect.event, "when played, " if kind == Kind.MINION else "")
    return occasion.format(_who_text(effect.watched, "a")) + text + ", a point at a time" * effect.split


def _who_text(who: Who, number: str) -> str:
    if who.scope == Scope.SELF:
        return "this minion"
    if not who.minions:
        return "your hero" if who.friends else "the enemy hero"
    adjectives = [
        number,
        {Scope.NOT_SELF: "other", Scope.NOT_TARGET: "other", Scope.ADJACENT: "adjacent"}.get(who.scope, ""),
        {Wound.DAMAGED: "wounded", Wound.UNDAMAGED: "unhurt", Wound.MORTAL: "dying"}.get(who.wound, ""),
        "" if who.friends == who.enemies else "friendly" if who.friends else "enemy",
        "target"
        if who.scope == Scope.TARGET
        else who.tribe.name.lower()
        if who.tribe
        else "character"
        if who.heroes
        else "minion",
    ]
    text = " ".join(filter(None, adjectives)) + "s" * (number != "a")
    for wrong, right in (("a other", "another"), ("a e", "an e"), ("a u", "an u")):
        text = right + text.removeprefix(wrong) if text.startswith(wrong) else text
    limit = f" of attack {who.least_attack} or more" if who.least_attack else ""
    return text + (f" of attack up to {who.most_attack}" if who.most_attack < Who().most_attack else limit)


def view_of(s: State, player: int) -> Record:
    view = np.zeros(1, VIEW)[0]
    look(s, player, view)
    return view


def badges(thing: Record) -> list[str]:
    return [name for flag, name in FLAGS.items() if thing[flag]] + ["Doomed"] * bool(thing.marked)


def describe(s: State, player: int) -> str:
    view, lines = view_of(s, player), []
    for rival in (1, 0):
        camp, letter = view.camps[rival], "fe"[rival]
        hero, weapon = camp.units[0], camp.weapon
        facts = [f"{hero.health} health", f"{camp.armor} armour" * bool(camp.armor), *badges(hero)]
        facts += [f"{ALL[weapon.card].name} {weapon.attack}/{weapon.health}" * bool(weapon.card)]
        facts += [f"{camp.crystals} crystals" if rival else f"{view.mana} of {camp.crystals} mana"]
        facts += [f"{camp.hand_size} in hand", f"{camp.deck_size} in deck"]
        lines.append(f"{letter}0 {Hero(camp.hero).name.title()}: {', '.join(filter(None, facts))}")
        for place, unit in enumerate(camp.units):
            if place and unit.card != NO_CARD:
                notes = "".join(f", {each}" for each in badges(unit) + ["ready"] * bool(unit.ready))
                lines.append(f"  {letter}{place} {ALL[unit.card].name} {unit.attack}/{unit.health}{notes}")
    for title, things in (("Hand", view.hand), ("On offer", view.offers)):
        cards = [
            f"{n} {ALL[it.card].name} ({it.cost}{', to swap' * bool(it.marked)})"
            for n, it in enumerate(things, 1)
            if it.card
        ]
        lines += [f"{title}: {', '.join(cards)}"] * bool(cards)
    return "\n".join(lines)


def narrate(s: State, move: int) -> str:
    side = s.sides[s.player]

    def name(spot: int) -> str:
        owner = s.sides[s.player ^ (spot >= PLACES)]
        return ALL[owner.units[spot % PLACES].card].name if spot % PLACES else Hero(owner.hero).name.title()

    kind, index, target = moves.decode(move)
    if kind == moves.ATTACK:
        return f"{name(index)} attacks {name(target)}"
    if kind == moves.USE:
        card = ALL[POWERS[side.hero] if index == moves.POWER else side.hand[index].card].name
        return card if target == moves.NO_TARGET else f"{card} on {'own ' * (target < PLACES)}{name(target)}"
    if kind == moves.SLOT:
        return f"Place left of {name(1 + index)}"
    return {
        moves.PICK: "Pick card {}",
        moves.SWAP: "Swap card {}",
        moves.END: "End turn",
        moves.KEEP: "Keep the rest",
    }[kind].format(1 + index)
