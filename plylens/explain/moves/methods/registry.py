"""The table of explanation methods, which serves Python, the command line and the window alike."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, TypeAlias, TypeVar

from plylens.errors import PlylensError, unknown
from plylens.files import user_path

Function = TypeVar("Function", bound=Callable[..., Any])
Form: TypeAlias = Literal["effects", "shares", "values", "sufficient", "anchor", "counterfactual", "reason"]
"""What a method finds: signed effects with shares of their sizes, shares of 1, signed values, a set of pieces
to keep, a set that holds the decision near the position, a set to remove, or the pieces of a reason."""


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    function: Callable[..., Any] | str
    """`function(score, pieces)`. A built-in one is imported on use, so that `--help` needs no NumPy."""
    form: Form = "values"
    local: bool = False
    """Whether it stays near the position, and scores log-odds."""

    @property
    def built_in(self) -> bool:
        return isinstance(self.function, str)

    @property
    def finds_sets(self) -> bool:
        return self.form in ("sufficient", "anchor", "counterfactual")

    def __call__(self, score: Callable[..., Any], pieces: int, **offered: Any) -> Any:
        """Run it, with those of the `offered` keywords that its function names."""
        function = self.function
        if isinstance(function, str):
            function = resolve_name(f"{__package__}.{function}")
        named = inspect.signature(function).parameters
        return function(score, pieces, **{key: value for key, value in offered.items() if key in named})


MethodLike: TypeAlias = str | Path | Callable[..., Any]

METHODS = {
    method.name: method
    for method in (
        Method("local-lime", "Local subset-LIME", "local_lime:local_lime", "effects", local=True),
        Method("subset-lime", "Subset-LIME", "subset_lime:subset_lime", "shares"),
        Method("shapley", "Shapley values", "shapley:shapley", "values"),
        Method("sarfa", "SARFA", "sarfa:sarfa", "values", local=True),
        Method("sufficient", "Smallest sufficient set", "minimal_sets:sufficient_set", "sufficient"),
        Method("counterfactual", "Counterfactual", "minimal_sets:counterfactual", "counterfactual"),
    )
}
DEFAULT_METHOD = next(iter(METHODS))
ANCHOR = Method("sufficient", "Sufficient set, as an anchor", "anchors:anchor", "anchor", local=True)
"""What `sufficient` means for a network, unless a tolerance is given."""


def register_method(function: Function, name: str | None = None, title: str | None = None) -> Function:
    """Add an attribution method, by default under its function's name. This also works as a decorator.

    `function(score, pieces)` returns a signed value for each of that many pieces. `score` maps boolean masks
    [subsets, pieces], True where a piece is kept, to scores [subsets]. If it has parameters named `budget` or
    `rng`, they get the most subsets that it may score and a seeded NumPy generator.
    """
    method = _from_function(function, name, title)
    if method.name in METHODS and METHODS[method.name].built_in:
        raise PlylensError(f"{method.name} is a built-in method. Give yours another name.")
    METHODS[method.name] = method
    return function


def load_method(method: MethodLike) -> Method:
    """Take a name in the table, a function as for `register_method`, or a .py file that registers one."""
    if callable(method):
        return method if isinstance(method, Method) else _from_function(method)
    if (name := str(method)).lower().endswith(".py"):
        return _from_file(user_path(name).resolve())
    if name not in METHODS:
        raise unknown("method", name, METHODS, ", or give a .py file")
    return METHODS[name]


def _from_function(function: Callable[..., Any], name: str | None = None, title: str | None = None) -> Method:
    if not callable(function):
        raise PlylensError(f"A method is a function of (score, pieces), not {function!r}.")
    name = name or str(getattr(function, "__name__", type(function).__name__))
    try:
        signature = inspect.signature(function)
        signature.bind(None, 0, **dict.fromkeys(signature.parameters.keys() & {"budget", "rng"}))
    except (TypeError, ValueError):
        raise PlylensError(f"{name} must take (score, pieces), and may also take budget and rng.") from None
    return Method(name, title or name[0].upper() + name[1:].replace("_", " "), function)


def _from_file(path: Path) -> Method:
    """The table is left as it was, since no other process could import the file's functions by name."""
    from plylens.envs.user_modules import run_file  # --help does not wait for this

    before = METHODS.copy()
    try:
        run_file(path, ())
    finally:
        added = [METHODS.pop(name) for name in list(METHODS) if METHODS[name] is not before.get(name)]
        METHODS.update(before)
    if len(added) != 1:
        raise PlylensError(f"{path.name} must call plylens.register_method once, not {len(added)} times.")
    return added[0]
