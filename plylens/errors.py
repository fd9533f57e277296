"""The error that a user's mistake raises, and the checks that several parts share."""

import difflib
from collections.abc import Iterable
from numbers import Integral, Real

MAX_CHOICES = 16
MAX_SEED = 2**63 - 1


class PlylensError(ValueError):
    """A mistake in what the user asked for. The message names the cause and the fix."""


def unknown(
    kind: str, name: str, known: Iterable[str], otherwise: str = "", most: int = MAX_CHOICES
) -> PlylensError:
    """Build the error for a name that is none of `known`."""
    names = list(known)
    close = difflib.get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    if len(names) > most:
        names = [*names[:most], f"or {len(names) - most} more"]
    choices = f"Choose from {', '.join(names)}{otherwise}." if names else "There are none."
    return PlylensError(f"Unknown {kind} {name!r}.{hint} {choices}")


def install_hint(extra: str) -> str:
    return f'In your copy of plylens, run: pip install ".[{extra}]"'


def check_format(path: object, found: object, known: int) -> None:
    if found != known:
        raise PlylensError(f"{path} has format {found!r}, but this plylens reads {known}. Upgrade plylens.")


def check_seed(seed: object) -> None:
    """None and NumPy's generators pass too."""
    if seed is not None and not hasattr(seed, "bit_generator"):
        check_count("seed", seed, 0, MAX_SEED)


def check_number(name: str, value: object, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or value < low or not value <= high:
        raise PlylensError(f"{name} must be a number from {low:,} to {high:,}, not {value!r}.")


def check_count(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise PlylensError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
