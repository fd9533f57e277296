"""Telling a board's axes apart in an observation from elsewhere."""


def planes_come_last(first: int, middle: int, last: int) -> bool:
    """Take two equal neighbours for a square board, and otherwise the shortest axis for the planes."""
    return first == middle or (middle != last and last < first)
