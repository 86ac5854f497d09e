"""Fits a metric to draws and their gradients.

The fit minimises the Fisher divergence from a standard normal (Seyboldt, Carlson and Carpenter
2026): the inverse mass matrix M solves M cov(gradients) M = cov(draws). For a normal target that is
exact whatever the draws, so it works before the chains have mixed. Two departures: when draws are
few, the variance along each direction comes from draws that did not help to find it, and the rank
is chosen by predicted cost, not by a fixed cutoff.
"""

import numpy as np

from lacewing.native.compiled import Reals
from lacewing.samplers.metric import DENSE, RANK_STEP, Metric, product_cost

_DRAWS_TO_TRUST = 6  # Per direction: with this many, none are held out.
_HELD_OUT = 0.3
_RIDGE = 0.4
_OUTLIER = 8.0
_WIDEST_RATIO = 1e12  # Between variances. Beyond it, rounding would spoil the products.
_SUBSPACES = (512, 384, 256, 192, 128, 96, 64, 48, 32, 16)
_LARGEST_FULL_FIT = 1000


def starting_metric(gradient: Reals) -> Metric:
    """A guess from one gradient, which a coordinate near its mode must not blow up."""
    size = np.nan_to_num(np.abs(gradient), nan=1.0).clip(1.0, 1e40)
    return Metric.diagonal(size**-0.5)


def fit_metric(
    draws: Reals, gradients: Reals, previous: Metric, step_cost: float, allowance: float
) -> Metric:
    """The metric for arrays (chain, draw, dimension), fitted within `allowance` nanoseconds."""
    dimension = draws.shape[2]
    with np.errstate(all="ignore"):
        # Draw-major order, so that the rows held out are the latest of every chain.
        x, g = (_centred(values).reshape(-1, dimension) for values in (draws, gradients))
        scale = _scale(x, g, previous.scale)
        x /= scale
        g *= scale
        if _temper_outliers(x, g):
            correction = _scale(x, g, np.ones(dimension))
            scale *= correction
            x /= correction
            g *= correction
        size = _affordable_subspace(len(x), dimension, allowance)
        if size < 2 or not np.isfinite(x.sum() + g.sum()):
            return Metric.diagonal(scale)
        try:
            return _with_directions(x, g, scale, size, step_cost)
        except np.linalg.LinAlgError:
            return Metric.diagonal(scale)


def _centred(values: Reals) -> Reals:
    # Less the first draw, so that a chain that never moved gives exact zeros.
    centred = np.subtract(values.transpose(1, 0, 2), values[:, 0], order="C")
    centred -= centred.mean(axis=0)
    return centred


def _column_squares(values: Reals) -> Reals:
    squares: Reals = np.einsum("ij,ij->j", values, values)
    return squares


def _scale(x: Reals, g: Reals, fallback: Reals) -> Reals:
    spread, pull = _column_squares(x), _column_squares(g)
    # Where the log density is flat or linear, the gradient says nothing of the scale.
    scale = np.minimum(np.sqrt(np.sqrt(spread / pull)), np.sqrt(spread / len(x)) * 30)
    return np.where((scale > 1e-50) & (scale < 1e50), scale, fallback)


def _temper_outliers(x: Reals, g: Reals) -> bool:
    """Limit the weight of a draw from a far tail or a lagging chain. Says if there was one."""
    sizes = np.einsum("ij,ij->i", x, x) + np.einsum("ij,ij->i", g, g)
    limit = _OUTLIER * np.sort(sizes)[len(sizes) * 2 // 3]
    if not sizes.max() > limit > 0:
        return False
    weights = np.sqrt(limit / np.maximum(sizes, limit))[:, None]
    x *= weights
    g *= weights
    return True


def _affordable_subspace(count: int, dimension: int, allowance: float) -> int:
    """How many directions to search among."""

    def cost(size: int) -> float:
        products = 0.15 * count * size + (0.5 * size**2 if size < dimension else 0)
        return 2e5 + 220 * size**2 + 0.4 * size**3 + products * dimension

    if count < 12:
        return 0
    sizes = [size for size in _SUBSPACES if size < 0.8 * dimension and size <= count]
    if dimension <= min(2 * count, _LARGEST_FULL_FIT):
        sizes.insert(0, dimension)
    return next((size for size in sizes if cost(size) <= allowance), 0)


def _leading_subspace(x: Reals, g: Reals, size: int) -> Reals:
    """Orthonormal columns near the leading principal axes of both (Halko et al. 2011)."""
    picked = np.linspace(0, len(x) - 1, size // 2).astype(int)
    sketches = [values.T @ (values @ values[picked].T) for values in (x, g)]
    return np.linalg.qr(np.hstack(sketches)).Q


def _principal_directions(x: Reals, g: Reals) -> Reals:
    """Eigenvectors, as columns, of the geometric mean of cov(x) and the inverse of cov(g)."""
    count, size = x.shape
    spread, pull = x.T @ x, g.T @ g
    for matrix in (spread, pull):
        matrix.flat[:: size + 1] += _RIDGE * size * min(1, size / count) + 1e-14 * matrix.trace()
    root = np.linalg.cholesky(pull)
    values, vectors = np.linalg.eigh(root.T @ spread @ root)
    half = np.linalg.solve(root.T, vectors * np.abs(values) ** 0.25)
    return np.linalg.eigh(half @ half.T).eigenvectors


def _with_directions(x: Reals, g: Reals, scale: Reals, size: int, step_cost: float) -> Metric:
    count, dimension = x.shape
    x_found, g_found = x, g
    if count < _DRAWS_TO_TRUST * dimension:
        split = count - int(_HELD_OUT * count)
        x_found, g_found, x, g = x[:split], g[:split], x[split:], g[split:]
    if size < dimension:
        basis = _leading_subspace(x_found, g_found, size)
        directions = basis @ _principal_directions(x_found @ basis, g_found @ basis)
    else:
        directions = _principal_directions(x_found, g_found)

    spread, pull = _column_squares(x @ directions), _column_squares(g @ directions)
    if outside := dimension - size:  # The directions not searched count as alike.
        spread = np.append(spread, np.full(outside, (np.vdot(x, x) - spread.sum()) / outside))
        pull = np.append(pull, np.full(outside, (np.vdot(g, g) - pull.sum()) / outside))
    variances = np.sqrt(spread / pull)
    variances[~((variances > 0) & (variances < np.inf))] = 1
    typical = np.sort(variances)[dimension // 2]
    variances = np.minimum(variances / typical, _WIDEST_RATIO**0.75)
    variances = np.maximum(variances, variances.max() / _WIDEST_RATIO)
    # One for a normal target; the excess is what no linear map removes.
    misfit = np.fmax(np.sqrt(spread * pull) / len(x), 1)

    order = np.argsort(-np.abs(np.log(variances[:size])), kind="stable")
    order = np.append(order, np.arange(size, dimension))
    kept = order[: _cheapest_rank(variances[order], misfit[order], size, step_cost)]
    return Metric(scale * np.sqrt(typical), directions[:, kept].T, variances[kept])


def _cheapest_rank(variances: Reals, misfit: Reals, most: int, step_cost: float) -> int:
    """How many of the leading directions to correct.

    Steps per effective draw go as the longest scale times the 4-norm of the frequencies (Langmore,
    Dikovsky, Geraedts, Norgaard and von Behren 2019).
    """

    def by_rank(combine: np.ufunc, corrected: Reals, uncorrected: Reals) -> Reals:
        before = combine.accumulate(np.append(0, corrected))
        after = combine.accumulate(np.append(uncorrected, 0)[::-1])[::-1]
        combined: Reals = combine(before, after)
        return combined

    dimension = len(variances)
    longest = by_rank(np.maximum, misfit, misfit * variances) ** 0.5
    steps = longest * by_rank(np.add, misfit**2, (misfit / variances) ** 2) ** 0.25
    dense = product_cost(dimension, DENSE)
    # Drawing the momentum takes products too.
    cheaper = [rank for rank in range(0, most, RANK_STEP) if product_cost(dimension, rank) < dense]
    return min(
        [*cheaper, most],
        key=lambda rank: (
            steps[rank] * (step_cost + 1.3 * min(product_cost(dimension, rank), dense))
        ),
    )
