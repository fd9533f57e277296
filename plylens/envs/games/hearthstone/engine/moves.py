"""The moves' numbers and names. A number always means the same places, whatever cards are in them."""

from plylens.envs.games.hearthstone.engine.state import MAX_HAND, MAX_MINIONS, MAX_OFFERS, PLACES

SPOTS = [f"{side}{place}" for side in "fe" for place in range(PLACES)]
NO_TARGET = len(SPOTS)
AIMS = NO_TARGET + 1
POWER = MAX_HAND  # it is used like one more card
MAX_SWAPS = 4

END, KEEP, SWAP = 0, 1, 2
PICK = SWAP + MAX_SWAPS
SLOT = PICK + MAX_OFFERS
USE = SLOT + MAX_MINIONS - 1  # plus AIMS times the card's index, plus the target's spot
ATTACK = USE + (POWER + 1) * AIMS  # plus PLACES times the attacker's place, plus the defender's

NAMES = [
    "end",
    "keep",
    *(
        f"{verb}{number + 1}"
        for verb, count in (("swap", MAX_SWAPS), ("pick", MAX_OFFERS), ("slot", USE - SLOT))
        for number in range(count)
    ),
    *(
        f"{verb}{aim}"
        for verb in (*(f"play{index + 1}" for index in range(MAX_HAND)), "power")
        for aim in (*(f":{spot}" for spot in SPOTS), "")
    ),
    *(f"{attacker}x{defender}" for attacker in SPOTS[:PLACES] for defender in SPOTS[PLACES:]),
]


def decode(move: int) -> tuple[int, int, int]:
    """Return the first move of its kind, the index of what acts, and the target's spot or NO_TARGET."""
    if move >= ATTACK:
        return ATTACK, (move - ATTACK) // PLACES, PLACES + (move - ATTACK) % PLACES
    if move >= USE:
        return USE, (move - USE) // AIMS, (move - USE) % AIMS
    kind = SLOT if move >= SLOT else PICK if move >= PICK else min(move, SWAP)
    return kind, move - kind, NO_TARGET
