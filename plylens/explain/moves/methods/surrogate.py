"""A Gaussian process over subsets, whose Shapley values have a closed form.

With subsets as vectors x of 1 and -1, the kernel is sinh(sum of b[i] x[i] x'[i]). It spans every interaction
of an odd number of pieces, weighted by the product of their tanh(b). Fitting b finds the pieces that matter,
and so which interactions to expect. Even interactions have no Shapley value. A white term stands for
whatever else the scores hold, so the surrogate passes through every score that was seen.
"""

import numpy as np
from scipy import linalg, optimize, special

TUNING_SUBSETS, TUNING_STEPS = 256, 20
LOG_B, LOG_WHITE = (-9.0, 0.5), (-16.0, 0.0)  # bounds


def surrogate_shapley(
    masks: np.ndarray, odd_parts: np.ndarray, direct: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return values [pieces] and their jackknife errors.

    `direct` [subsets, pieces] is what each subset's own odd part adds to each value.
    """
    signs, size = 2.0 * masks - 1, np.abs(odd_parts).max()
    if size == 0:
        return np.zeros(masks.shape[1]), np.zeros(masks.shape[1])
    few = np.linspace(0, len(masks) - 1, min(len(masks), TUNING_SUBSETS)).astype(int)
    b, white = _tune(signs[few], odd_parts[few] / size)
    inverse, _ = _inverse(_kernel(signs, b)[0] + white * np.eye(len(masks)))
    weights, effects = inverse @ odd_parts, _kernel_shapley(signs, b) + white * direct
    left_out = (inverse @ effects) * (weights / np.diag(inverse))[:, None]
    sizes, pieces = masks.sum(axis=1), masks.shape[1]
    unsampled = 1 - np.bincount(sizes)[sizes] * (1 + (2 * sizes == pieces)) / special.comb(pieces, sizes)
    return weights @ effects, np.sqrt(np.maximum(unsampled, 0) @ left_out**2)


def _kernel(signs: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return sinh and cosh of the weighted products, both over exp(sum of b) so that they cannot overflow."""
    products = (signs * b) @ signs.T
    rising, falling = np.exp(products - b.sum()), np.exp(-products - b.sum())
    return (rising - falling) / 2, (rising + falling) / 2


def _inverse(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Also return half the logarithm of the determinant."""
    factor = linalg.cholesky(matrix, lower=True, check_finite=False)
    lower = linalg.lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T, np.log(np.diag(factor)).sum()


def _tune(signs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """Choose b and the white term by marginal likelihood, with a weak preference for b that are alike."""
    count, pieces = signs.shape

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        b, white, spread = np.exp(logs[:-1]), np.exp(logs[-1]), logs[:-1] - logs[:-1].mean()
        odd, even = _kernel(signs, b)
        inverse, half_log_determinant = _inverse(odd + white * np.eye(count))
        weights = inverse @ targets
        variance = targets @ weights / count + 1e-30
        slope = (inverse - np.outer(weights, weights) / variance) / 2
        by_b = ((slope * even) @ signs * signs).sum(axis=0) - (slope * odd).sum()
        total = count * np.log(variance) / 2 + half_log_determinant + spread @ spread / 4
        return total, np.append(by_b * b + spread / 2, np.trace(slope) * white)

    start = np.append(np.full(pieces, np.log(2 / pieces)), -6)
    bounds = [LOG_B] * pieces + [LOG_WHITE]
    logs = optimize.minimize(
        cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": TUNING_STEPS}
    ).x
    return np.exp(logs[:-1]), np.exp(logs[-1])


def _kernel_shapley(signs: np.ndarray, b: np.ndarray) -> np.ndarray:
    """[subsets, pieces]: the Shapley values of the kernel about each subset.

    A value is the piece's mean gain when each other piece is there with probability t, integrated over t.
    The kernel is a product over pieces, so that is a polynomial, which quadrature integrates exactly.
    """
    with_piece, without = np.exp(b * (signs - 1)), np.exp(b * (-signs - 1))
    integral = np.zeros_like(signs)
    for t, weight in zip(*special.roots_sh_legendre(min(len(b) // 2 + 1, 32)), strict=True):
        factors = t * with_piece + (1 - t) * without
        integral += weight * factors.prod(axis=1, keepdims=True) / factors
    return (with_piece - without) * integral
