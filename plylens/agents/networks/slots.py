"""A network for games whose positions are made of like things, such as cards and minions."""

import numpy as np
import torch
from torch import Tensor, nn

from plylens.envs.rules import Slots

CHANNELS = 48  # for each thing
MIN_SPREAD = 1.0


class SlotStem(nn.Module):
    """Encodes all things alike, and sums each group into one picture of the position."""

    entries: Tensor
    identities: Tensor
    rest: Tensor
    membership: Tensor
    scale: Tensor

    def __init__(self, slots: Slots, size: int, width: int) -> None:
        super().__init__()
        groups = len(slots.groups)
        self.things, self.columns = slots.entries.shape
        membership = np.repeat(np.eye(groups, dtype=np.float32), slots.groups, axis=1)
        rest = np.setdiff1d(np.arange(size), np.append(slots.entries, slots.identities))
        # An entry of -1 reads a zero that is appended to the observation.
        layout = {
            "entries": slots.entries.ravel() % (size + 1),
            "identities": slots.identities % (size + 1),
            "rest": rest,
            "membership": membership,
        }
        for name, array in layout.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)
        self.register_buffer("scale", torch.ones(size))
        self.numbers = nn.Linear(self.columns, CHANNELS)
        self.kinds = nn.Embedding(slots.kinds, CHANNELS)
        self.groups = nn.Parameter(torch.zeros(groups, CHANNELS))
        self.places = nn.Parameter(torch.zeros(self.things, CHANNELS))
        nn.init.normal_(self.groups, std=0.3)
        self.kinds.weight.data *= 0.3
        self.gather = nn.Linear(groups * CHANNELS + len(rest), width)
        self._slots = slots

    def fit(self, observations: Tensor) -> None:
        """Scale each number by its size where it is present, alike for all things."""
        flat = observations.flatten(1)
        squares = flat.square().sum(dim=0).numpy()
        counts = (flat != 0).float().sum(dim=0).numpy()
        for column in self._slots.entries.T:
            entries = column[column >= 0]
            squares[entries] = squares[entries].sum() / len(entries)
            counts[entries] = counts[entries].sum() / len(entries)
        typical = np.sqrt(np.divide(squares, counts, out=np.ones_like(squares), where=counts > 0))
        self.scale.copy_(torch.tensor(1 / np.maximum(typical, MIN_SPREAD)))
        self.scale[self._slots.identities[self._slots.identities >= 0]] = 1

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return the picture [rows, width], and the things [rows, things, channels]."""
        flat = nn.functional.pad(observations.flatten(1) * self.scale, (0, 1))
        numbers = flat.index_select(1, self.entries).unflatten(1, (self.things, self.columns))
        identities = flat.index_select(1, self.identities).long()
        things = self.kinds(identities).add_(self.numbers(numbers))
        things = things.add_(self.membership.T @ self.groups + self.places).relu_()
        present = numbers.abs().amax(dim=2).sign().unsqueeze(1)
        sums = (self.membership * present) @ things
        rest = flat.index_select(1, self.rest)
        picture = self.gather(torch.cat([sums.flatten(1) * 0.5, rest], dim=1))
        return picture, things


class SlotPolicy(nn.Module):
    """Scores a move by how well the thing that acts goes with the thing that is acted upon."""

    pairs: Tensor

    def __init__(self, slots: Slots, width: int) -> None:
        super().__init__()
        sources, targets = slots.moves.T
        self.sources = int(sources.max()) + 1
        self.targets = int(targets.max()) + 1
        others = max(0, -int(targets.min()))
        columns = self.targets + others
        pairs = sources * columns + targets % columns
        self.register_buffer("pairs", torch.tensor(pairs), persistent=False)
        self.context = nn.Linear(width, CHANNELS)
        self.mix = nn.Linear(CHANNELS, CHANNELS, bias=False)
        self.query = nn.Linear(CHANNELS, CHANNELS + others)
        for weights in self.query.parameters():
            weights.data *= 0.1

    def forward(self, features: Tensor, things: Tensor) -> Tensor:
        involved = things[:, : max(self.sources, self.targets)]
        things = self.mix(involved).add_(self.context(features).unsqueeze(1)).relu_()
        queries = self.query(things[:, : self.sources])
        aimed = queries[:, :, :CHANNELS] @ things[:, : self.targets].transpose(1, 2) * CHANNELS**-0.5
        scores = torch.cat([aimed, queries[:, :, CHANNELS:]], dim=2)
        return scores.flatten(1).index_select(1, self.pairs)
