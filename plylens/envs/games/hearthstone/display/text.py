"""Cards, positions and moves as text. A card's text is generated from its effects."""

from plylens.envs.dtypes import Record
from plylens.envs.games.hearthstone.cards import dsl
from plylens.envs.games.hearthstone.cards.catalog import ALL, NO_CARD, POWERS
from plylens.envs.games.hearthstone.cards.dsl import NOBODY, Event, Op, Scope, Who, Wound
from plylens.envs.games.hearthstone.engine import moves
from plylens.envs.games.hearthstone.engine.state import PLACES
from plylens.envs.games.hearthstone.observation.view import view_of
from plylens.envs.rules import State

KEYWORDS = {
    dsl.TAUNT: "Taunt",
    dsl.CHARGE: "Charge",
    dsl.WINDFURY: "Windfury",
    dsl.DIVINE_SHIELD: "Divine Shield",
    dsl.FREEZES: "Freezes what it hurts",
    dsl.FROZEN: "Frozen",
}
FLAGS = {"taunt": "Taunt", "divine_shield": "Divine Shield", "windfury": "Windfury", "frozen": "Frozen"}
OP_TEXTS = {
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
EVENT_TEXTS = {
    Event.SUMMONED: "when {} arrives, ",
    Event.DAMAGED: "when {} is hurt, ",
    Event.HEALED: "when {} is healed, ",
    Event.ATTACKING: "when {} attacks, ",
    Event.TURN_ENDING: "after your turn, ",
    Event.ALWAYS: "while it lives, ",
}
SCOPES = {Scope.NOT_SELF: "other", Scope.NOT_TARGET: "other", Scope.ADJACENT: "adjacent"}
WOUNDS = {Wound.DAMAGED: "wounded", Wound.UNDAMAGED: "unhurt", Wound.MORTAL: "dying"}
ARTICLES = {"a other": "another", "a e": "an e", "a u": "an u"}

CHANGES = {
    "facing lethal": ("{opponent} has lethal on the board", "{opponent} no longer has lethal on the board"),
    "facing taunt": ("", "no Taunt is in the way"),
    "enemy health": ("", "the enemy hero falls from {before} to {after}"),
    "own health": ("the hero rises from {before} to {after}", "the hero falls from {before} to {after}"),
    "enemy minions": ("", "the enemy's minions fall from {before} to {after}"),
    "own minions": (
        "friendly minions rise from {before} to {after}",
        "friendly minions fall from {before} to {after}",
    ),
    "cards in hand": ("the hand grows from {before} to {after} cards", ""),
}


def card_text(card: dsl.Card) -> str:
    parts = _keyword_names(card.keywords)
    if card.spell_damage:
        parts.append(f"Spells deal {card.spell_damage} more")
    aim = _who_text(card.aim, "a")
    for effect in card.effects:
        parts.append(_effect_text(effect, aim if effect.event == Event.PLAYED else "it", card.kind))
        if effect.who.scope == Scope.TARGET and effect.unless == NOBODY:
            aim = "it"
    return " ".join(f"{part[0].upper()}{part[1:]}." for part in parts)


def _keyword_names(keywords: int) -> list[str]:
    return [name for keyword, name in KEYWORDS.items() if keywords & keyword]


def _effect_text(effect: dsl.Effect, target: str, kind: dsl.Kind) -> str:
    number = "random" if effect.split else "all"
    if effect.random:
        number = f"{effect.random} random"
    gains = [f"+{effect.amount}/+{effect.health}"] if effect.amount or effect.health else []
    text = OP_TEXTS[effect.op].format(
        amount="all it has lost" if effect.amount == dsl.FULLY else effect.amount,
        who=target if effect.who.scope == Scope.TARGET else _who_text(effect.who, number),
        gain=" and ".join(gains + _keyword_names(effect.keywords)),
        cards=" or ".join(effect.cards),
    )
    if effect.per != NOBODY:
        text += f", once for each of {_who_text(effect.per, 'the')}"
    if effect.provided != NOBODY:
        text += f", if there is {_who_text(effect.provided, 'a')}"
    if effect.unless != NOBODY:
        text += f", unless there is {_who_text(effect.unless, 'a')}"
    if effect.split:
        text += ", a point at a time"
    trigger = EVENT_TEXTS.get(effect.event, "when played, " if kind == dsl.Kind.MINION else "")
    return trigger.format(_who_text(effect.watched, "a")) + text


def _who_text(who: Who, number: str) -> str:
    if who.scope == Scope.SELF:
        return "this minion"
    if not who.minions:
        return "your hero" if who.friends else "the enemy hero"
    adjectives = [SCOPES.get(who.scope), WOUNDS.get(who.wound)]
    if who.friends != who.enemies:
        adjectives.append("friendly" if who.friends else "enemy")
    noun = _noun(who) if number == "a" else f"{_noun(who)}s"
    text = " ".join([number, *filter(None, adjectives), noun])
    for wrong, right in ARTICLES.items():
        if text.startswith(wrong):
            text = right + text.removeprefix(wrong)
    if who.most_attack < Who().most_attack:
        return f"{text} of attack up to {who.most_attack}"
    return f"{text} of attack {who.least_attack} or more" if who.least_attack else text


def _noun(who: Who) -> str:
    if who.scope == Scope.TARGET:
        return "target"
    if who.tribe:
        return who.tribe.name.lower()
    return "character" if who.heroes else "minion"


def badges(entity: Record) -> list[str]:
    names = [name for flag, name in FLAGS.items() if entity[flag]]
    return [*names, "Doomed"] if entity.marked else names


def describe(s: State, player: int) -> str:
    view = view_of(s, player)
    own, enemy = view.sides
    lines = _side_lines(enemy, "e", f"{enemy.crystals} crystals")
    lines += _side_lines(own, "f", f"{view.mana} of {own.crystals} mana")
    for title, entities in (("Hand", view.hand), ("On offer", view.offers)):
        if cards := [f"{n} {_card_label(it)}" for n, it in enumerate(entities, start=1) if it.card]:
            lines.append(f"{title}: {', '.join(cards)}")
    return "\n".join(lines)


def _side_lines(side: Record, letter: str, mana: str) -> list[str]:
    hero = side.units[0]
    facts = [f"{hero.health} health"]
    if side.armor:
        facts.append(f"{side.armor} armour")
    facts += badges(hero)
    if side.weapon.card:
        facts.append(_fighter_label(side.weapon))
    facts += [mana, f"{side.hand_size} in hand", f"{side.deck_size} in deck"]
    lines = [f"{letter}0 {dsl.Hero(side.hero).name.title()}: {', '.join(facts)}"]
    for place, unit in enumerate(side.units):
        if place and unit.card != NO_CARD:
            line = ", ".join([f"  {letter}{place} {_fighter_label(unit)}", *badges(unit)])
            lines.append(f"{line}, ready" if unit.ready else line)
    return lines


def _fighter_label(entity: Record) -> str:
    return f"{ALL[entity.card].name} {entity.attack}/{entity.health}"


def _card_label(entity: Record) -> str:
    note = ", to swap" if entity.marked else ""
    return f"{ALL[entity.card].name} ({entity.cost}{note})"


def narrate(s: State, move: int) -> str:
    side = s.sides[s.player]

    def name(spot: int) -> str:
        owner = s.sides[s.player ^ (spot >= PLACES)]
        place = spot % PLACES
        return ALL[owner.units[place].card].name if place else dsl.Hero(owner.hero).name.title()

    kind, index, target = moves.decode(move)
    if kind == moves.ATTACK:
        return f"{name(index)} attacks {name(target)}"
    if kind == moves.USE:
        card = ALL[POWERS[side.hero] if index == moves.POWER else side.hand[index].card].name
        if target == moves.NO_TARGET:
            return card
        return f"{card} on own {name(target)}" if target < PLACES else f"{card} on {name(target)}"
    if kind == moves.SLOT:
        return f"Place left of {name(1 + index)}"
    return {
        moves.PICK: f"Pick card {1 + index}",
        moves.SWAP: f"Swap card {1 + index}",
        moves.END: "End turn",
        moves.KEEP: "Keep the rest",
    }[kind]
