"""What a user can set about training."""

from dataclasses import dataclass
from typing import Literal

from plylens.errors import PlylensError, check_count, check_number, unknown

DEFAULT_ITERATIONS = 40


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    seconds: float | None = None
    """Train for this long in total."""
    iterations: int | None = None
    """Train for this many rounds of self-play and learning in total. The default is 40."""
    seed: int = 0
    """Seeds the network and the games."""

    architecture: Literal["mlp", "resnet"] | None = None
    """The kind of network. By default it follows from the shape of the observation."""
    width: int | None = None
    """Units or channels in each layer."""
    blocks: int | None = None
    """Residual blocks."""

    search: Literal["gumbel", "puct"] = "gumbel"
    """The search that self-play uses."""
    simulations: int | None = None
    """Simulations for each move of self-play. The default is 32, or 16 for an uncompiled game."""
    games: int | None = None
    """Games that are played side by side. The default is 512, or 16 for an uncompiled game."""
    learning_rate: float = 1e-2
    """The peak rate. It falls to zero over the run."""
    promote: float | None = None
    """Replace the best network only with one that scores this much against it, such as 0.55."""

    def __post_init__(self) -> None:
        if self.seconds is not None and self.iterations is not None:
            raise PlylensError("Give seconds or iterations, not both.")
        if self.seconds is not None:
            check_number("seconds", self.seconds, 0.1, 100_000_000)
        if self.iterations is not None:
            check_count("iterations", self.iterations, 1, 100_000_000)
        if self.promote is not None:
            check_number("promote", self.promote, 0, 1)
        if self.search not in ("gumbel", "puct"):
            raise unknown("search", self.search, ("gumbel", "puct"))
        check_count("seed", self.seed, 0, 2**63 - 1)
        if self.simulations is not None:
            check_count("simulations", self.simulations, 2, 10_000)
        if self.games is not None:
            check_count("games", self.games, 1, 65_536)
        check_number("learning_rate", self.learning_rate, 1e-8, 1)

    def share_done(self, iterations: int, seconds: float) -> float:
        """How much of the run's budget has been spent, from 0 to 1."""
        share = (
            seconds / self.seconds if self.seconds else iterations / (self.iterations or DEFAULT_ITERATIONS)
        )
        return min(share, 1.0)
