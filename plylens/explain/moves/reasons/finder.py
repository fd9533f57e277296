"""From a position's candidate moves to the reason for one of them."""

from collections.abc import Iterator
from dataclasses import replace

from plylens.envs.game import Game
from plylens.envs.render.names import move_label, piece_labels, player_name
from plylens.explain.moves.reasons import threats
from plylens.explain.moves.reasons.features import Change, in_words
from plylens.explain.moves.reasons.phrases import Phrases
from plylens.explain.moves.reasons.result import Findings, Reason, Variation
from plylens.explain.moves.reasons.variations import Candidates
from plylens.explain.moves.reasons.wording import word_reason

MARGIN = 0.1  # in max returns


def find_reason(candidates: Candidates, move: int, foil: int | None = None) -> Reason:
    game, root = candidates.game, candidates.position
    say = Phrases(game, *_sides(game, candidates.mover), piece_labels(game, root))
    asked = [move] if foil is None or foil == move else [move, foil]
    labels = {move_label(game, root, each) for each in asked}  # a twin card is no alternative
    moves = asked + [each for each in candidates.moves if move_label(game, root, each) not in labels]
    main, *others = _contrasted([candidates.variation(each) for each in moves], say)
    others[:1] = map(candidates.with_pieces, others[:1])
    made = threats.threats_after(game, root, [move]) if _passes_turn(candidates, move) else []
    findings = Findings(
        main=candidates.with_pieces(main),
        alternatives=others,
        foil=others[0] if len(asked) > 1 else None,
        legal=int(game.legal(root).sum()),
        losing=sum(end.result == "loss" for each, end in candidates.outcomes.items() if each != move),
        stops=threats.stopped(game, root, move, threats.threats_after(game, root, [])),
        threats=made,
        forces=threats.forced_reply(game, root, move, made),
        margin=MARGIN * game.rules.max_return,
    )
    return word_reason(findings, say, searched=candidates.agent.capabilities.search)


def _sides(game: Game, mover: int) -> tuple[str, str]:
    if game.rules.board and game.players == 2:
        return player_name(game, mover), player_name(game, 1 - mover)
    return "the mover", "the opponent" if game.players == 2 else "an opponent"


def _contrasted(found: list[tuple[Variation, list[Change]]], say: Phrases) -> Iterator[Variation]:
    """Put changes into words, but for those that the first line shares with another.

    A card game's turn often differs from the next best only in its order, so its first line keeps them all.
    """
    for index, (variation, changes) in enumerate(found):
        rivals = found[:1] if index else found[1 : 1 + say.game.predictable]
        shared = {(each.feature, each.rises) for _, theirs in rivals for each in theirs}
        own = [each for each in changes if (each.feature, each.rises) not in shared]
        yield replace(variation, changes=in_words(say.game, own, say.mover, say.opponent))


def _passes_turn(candidates: Candidates, move: int) -> bool:
    game = candidates.game
    return game.predictable and game.step(candidates.position, [move])["player"][0] != candidates.mover
