"""Random networks of the operations that are translated to ONNX, with all the arguments that torch takes."""

import random

import numpy as np
import torch
from torch import nn

from plylens.agents.networks.architectures import random_observations
from plylens.agents.networks.inference import NetworkEvaluator
from plylens.agents.networks.onnx_runtime import RuntimeEvaluator

F = nn.functional


class Step(nn.Module):
    """`function(x, *weights)`, with random weights of the given shapes."""

    def __init__(self, function, *shapes):
        super().__init__()
        self.function, self.weights = function, nn.ParameterList(torch.randn(each) / 2 for each in shapes)

    def forward(self, x):
        return self.function(x, *self.weights)


class Branch(nn.Module):
    def __init__(self, inner, join):
        super().__init__()
        self.inner, self.join = inner, join

    def forward(self, x):
        return self.join(self.inner(x), x)


def convolution(pick, shape):
    groups = pick([1, 1, shape[0]])
    return nn.Conv2d(
        shape[0],
        pick([shape[0], 3 * groups, groups if groups > 8 else 48 * groups]),
        kernel_size=pick([1, 3, 3, (2, 3)]),
        stride=pick([1, 1, 2, (2, 1)]),
        padding=pick([0, 1, 1, (2, 0), (1, 3), "same"]),
        dilation=pick([1, 1, 2, (1, 2)]),
        groups=groups,
        bias=pick([True, False]),
        padding_mode=pick(["zeros"] * 8 + ["circular"]),
    )


def functional_convolution(pick, shape):
    options = pick([{}, {"padding": 1}, {"stride": (2,)}, {"padding": [1], "dilation": 2}])
    return Step(lambda x, weight: F.conv2d(x, weight, **options), (4, shape[0], 2, 2))


def linear(pick, shape):
    first, width = pick([(nn.Flatten(), np.prod(shape))] * 19 + [(nn.Identity(), shape[-1])])
    return nn.Sequential(first, nn.Linear(width, pick([1, min(width, 128), 8, 96]), bias=pick([True, False])))


def layer_norm(pick, shape):
    axes = shape[pick(range(len(shape))) :]
    return nn.LayerNorm(axes, pick([1e-2, 1]), pick([True, False]), bias=pick([True, False]))


def batch_norm(pick, shape):
    kind = nn.BatchNorm2d if len(shape) == 3 else nn.BatchNorm1d
    return kind(shape[0], pick([1e-5, 1]), affine=pick([True, False]))


def activation(pick, shape):
    modules = [nn.ReLU(), nn.ReLU(True), nn.Tanh(), nn.Sigmoid(), nn.Dropout(), nn.Dropout(inplace=True)]
    return pick([*modules, Step(torch.tanh_), Step(torch.relu), Step(torch.Tensor.contiguous)])


def arithmetic(pick, shape):
    function = pick([torch.add, torch.sub, torch.mul, torch.Tensor.add_, torch.Tensor.mul_])
    broadcast = [pick([1, size]) for size in (1, *shape)][pick(range(len(shape) + 2)) :]
    number = pick([0, 1, -2, 0.5, True])
    return pick(
        [
            Step(function, broadcast),
            Step(lambda x, weights: function(weights.tanh(), x), broadcast),
            Step(lambda x: function(x, number)),
            Step(lambda x: function(x, x)),
        ]
    )


def indexing(pick, shape):
    parts = [slice(None)] * 4 + [slice(1, None), slice(-2, None), slice(-9, 99), slice(-1), 0, -1]
    index = pick([slice(None)] * 9 + parts), *(pick(parts) for _ in shape[: pick([1, 2, 3])])
    return Step(lambda x: x[index])


def reshaping(pick, shape):
    source, destination = (pick([*range(-len(shape), len(shape) + 1)]) for _ in range(2))
    return pick([Step(lambda x: x.movedim(source, destination)), nn.Flatten(), nn.Flatten(source)])


def branch(pick, shape):
    return Branch(pick(KINDS)(pick, shape), pick([torch.add, torch.sub, torch.mul, torch.Tensor.add_]))


KINDS = [convolution, convolution, functional_convolution, linear, linear, layer_norm, batch_norm]
KINDS += [activation, arithmetic, indexing, reshaping, branch, branch]


def generate(game, seed):
    """Layers are drawn at random, and kept if torch runs them on batches of several sizes."""
    pick, layers, shape = random.Random(seed).choice, [], game.rules.observation
    for _ in range(pick([3, 8, 16])):
        try:
            layer = pick(KINDS)(pick, shape).eval()
            outputs = {rows: layer(torch.zeros(rows, *shape)) for rows in (1, 2, 11)}
        except (RuntimeError, ValueError, IndexError):
            continue
        after = outputs[1].shape[1:]
        if after and 0 < after.numel() < 5000 and all(y.shape == (n, *after) for n, y in outputs.items()):
            layers, shape = [*layers, layer], tuple(after)
    head = nn.Linear(np.prod(shape), game.moves + 1, bias=pick([True, False]))
    network = nn.Sequential(*layers, nn.Flatten(), head, Step(lambda x: (x[:, :-1], x[:, -1].tanh())))
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor.mul_(torch.rand(tensor.shape) + 0.5).add_(0.1 * ("bias" in name or "mean" in name))
    return network


def check(game, seed):
    """Compare answers on observations that it was not verified on. Return whether it was translated."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(seed)
        network = generate(game, seed)
    examples, unseen = np.array_split(random_observations(game), 2)
    exact = NetworkEvaluator(game, network)
    fast, rounded = (
        RuntimeEvaluator(game, network, examples, int8=int8, threads=1) for int8 in (False, True)
    )
    for rows in (1, 2, 7, 100):
        for ours, expected in zip(fast(unseen[:rows]), exact(unseen[:rows]), strict=True):
            np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-3)
        logits, _ = rounded(unseen[:rows])
    expected, _ = exact(unseen[:100])
    assert np.abs(logits - expected).sum() <= 0.3 * np.abs(expected).sum()
    return fast._session is not None
