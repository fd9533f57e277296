"""Networks whose concepts are known, because they were put there."""

import numpy as np
import torch
from torch import nn


def clustered(k, rows=600, noise=0.25, seed=0):
    """Return a model, inputs of k kinds, and their kinds. Kind 0 raises the output, and kind 1 lowers it.

    The inputs are mostly noise. Only the layer `detect` has one unit for each kind, and `mix` rotates those.
    """
    rng = np.random.default_rng(seed)
    kinds = rng.choice(k, rows, p=(shares := rng.uniform(1, 2, k)) / shares.sum())
    inputs = np.hstack(
        [np.eye(k)[kinds] * 2 + noise * rng.normal(size=(rows, k)), 3 * rng.normal(size=(rows, 12))]
    )
    rotation = np.linalg.qr(rng.normal(size=(32, 32)))[0][:, : k + 12]
    gains, drive = np.r_[np.ones(k), np.full(12, 0.05)], np.r_[1, -1, np.zeros(k + 10)]
    model = nn.Sequential()
    for name, weights in {
        "stir": rotation,
        "detect": gains[:, None] * rotation.T,
        "mix": rotation,
        "head": [rotation @ drive],
    }.items():
        model.add_module(name, linear(weights))
        if name == "detect":
            model.add_module("relu", nn.ReLU(inplace=True))
    return model, inputs.astype(np.float32), kinds


def factored(weights, rows=1500, seed=0):
    """Return a model, its inputs, and independent factors that add `weights` to the output."""
    rng = np.random.default_rng(seed)
    factors = rng.random((rows, len(weights))) < 0.4
    rotation = np.linalg.qr(rng.normal(size=(40, 40)))[0]
    inputs = np.pad(factors, ((0, 0), (0, 40 - len(weights)))) + 0.2 * rng.normal(size=(rows, 40))
    model = nn.Sequential(linear(rotation), linear([rotation[:, : len(weights)] @ weights]), nn.Softplus())
    return model, inputs.astype(np.float32), factors


def linear(weights):
    weights = torch.tensor(np.array(weights), dtype=torch.float32)
    layer = nn.Linear(*weights.shape[::-1], bias=False)
    layer.weight.data = weights
    return layer


def shapes(rows=120, seed=0):
    """Return a convolutional model, images with one coloured cell, and those colours and cells."""
    rng = np.random.default_rng(seed)
    colours, cells = rng.integers(3, size=rows), rng.integers(36, size=rows)
    images = 0.05 * rng.random((rows, 3, 36))
    images[np.arange(rows), colours, cells] = 1
    spot = nn.Conv2d(3, 6, 1, bias=False)
    spot.weight.data = torch.eye(3).repeat(2, 1)[:, :, None, None]
    model = nn.Sequential(spot, nn.AdaptiveMaxPool2d(1), nn.Flatten(), linear(4 * np.eye(3, 6)))
    return model, images.reshape(rows, 3, 6, 6).astype(np.float32), colours, cells
