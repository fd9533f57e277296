"""From a position's candidate moves to the reason for one of them."""

from dataclasses import replace

from plylens.envs.render.names import move_label, piece_labels
from plylens.explain.moves.reasons import features, threats
from plylens.explain.moves.reasons.result import Findings, Reason
from plylens.explain.moves.reasons.variations import Candidates
from plylens.explain.moves.reasons.wording import Wording


def find_reason(candidates: Candidates, move: int, foil: int | None = None) -> Reason:
    game, root = candidates.game, candidates.position
    foil = None if foil == move else foil
    asked = [move] if foil is None else [move, foil]
    labels = {move_label(game, root, each) for each in asked}  # a twin card is no alternative
    order = asked + [each for each in candidates.moves if move_label(game, root, each) not in labels]
    found, changes = zip(*map(candidates.variation, order), strict=True)
    # What every line changes alike, such as the stage of the game, tells nothing about the choice.
    rivals: list[list[features.Change]] = [
        changes[1] if len(order) > 1 and game.predictable else [],
        *[changes[0]] * (len(order) - 1),
    ]
    main, *others = (
        replace(each, changes=features.in_words(game, _unlike(own, rival), *candidates.sides))
        for each, own, rival in zip(found, changes, rivals, strict=True)
    )
    main, others = candidates.with_pieces(main), [*map(candidates.with_pieces, others[:1]), *others[1:]]
    made = threats.threats_after(game, root, [move]) if _passes_turn(candidates, move) else []
    findings = Findings(
        main=main,
        alternatives=others,
        foil=None if foil is None else others[0],
        legal=int(game.legal(root).sum()),
        losing=sum(result == "loss" for each, (result, _) in candidates.outcomes.items() if each != move),
        stops=threats.stopped(game, root, move, threats.threats_after(game, root, [])),
        threats=made,
        forces=threats.forced_reply(game, root, move, made),
    )
    searched = candidates.agent.capabilities.search
    return Wording(game, findings, *candidates.sides, piece_labels(game, root), searched).reason()


def _unlike(own: list[features.Change], rival: list[features.Change]) -> list[features.Change]:
    shared = {(each.feature, each.after > each.before) for each in rival}
    return [each for each in own if (each.feature, each.after > each.before) not in shared]


def _passes_turn(candidates: Candidates, move: int) -> bool:
    game = candidates.game
    return game.predictable and game.step(candidates.position, [move])["player"][0] != candidates.mover
