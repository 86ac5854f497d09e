"""Kernels with known answers. Each frame is an array of doubles that starts with the dimension."""

import math

import numpy as np

from lacewing.native.compiled import Reals, compiled, offset, reals_at
from lacewing.samplers import Target


def make_target(kernel, dimension, *data, chains=4, cost=50.0, **options):
    frame = np.concatenate([[dimension], *map(np.ravel, data)], dtype=float)
    frames = [frame.copy() for _ in range(chains)]
    target = Target(dimension, kernel.address, [f.ctypes.data for f in frames], cost, **options)
    target.arrays = frames
    return target


def scattered(target, seed=0):
    return np.random.default_rng(seed).uniform(-2, 2, (len(target.frames), target.dimension))


@compiled(reassociate=True, contract=True)
def normal(frame: int, x: Reals, gradient: Reals) -> float:
    """Data: the mean and the precision matrix."""
    size, mean = int(reals_at(frame)[0]), offset(reals_at(frame), 1)
    total = 0.0
    for i in range(size):
        row, pull = offset(mean, (i + 1) * size), 0.0
        for j in range(size):
            pull += row[j] * (mean[j] - x[j])
        gradient[i] = pull
        total += pull * (x[i] - mean[i])
    return total / 2


def normal_target(mean, covariance, **options):
    scale = np.sqrt(np.diag(covariance))
    precision = np.linalg.inv(covariance / np.outer(scale, scale)) / np.outer(scale, scale)
    return make_target(normal, len(mean), mean, precision, **options)


@compiled(reassociate=True, contract=True)
def tied_normal(frame: int, x: Reals, gradient: Reals) -> float:
    """Standard normals, with a further precision on their sum. Data: that precision."""
    size, tie = int(reals_at(frame)[0]), reals_at(frame)[1]
    total = squares = 0.0
    for i in range(size):
        total += x[i]
        squares += x[i] * x[i]
    for i in range(size):
        gradient[i] = -x[i] - tie * total
    return -(squares + tie * total * total) / 2


@compiled
def log_gamma(frame: int, x: Reals, gradient: Reals) -> float:
    """Logarithms of gamma variables. Data: their shapes."""
    data, total = reals_at(frame), 0.0
    for i in range(int(data[0])):
        gradient[i] = data[i + 1] - math.exp(x[i])
        total += data[i + 1] * x[i] - math.exp(x[i])
    return total


@compiled
def student(frame: int, x: Reals, gradient: Reals) -> float:
    """Data: the degrees of freedom."""
    freedom, total = reals_at(frame)[1], 0.0
    for i in range(int(reals_at(frame)[0])):
        gradient[i] = -(freedom + 1) * x[i] / (freedom + x[i] ** 2)
        total -= (freedom + 1) / 2 * math.log1p(x[i] ** 2 / freedom)
    return total


@compiled
def funnel(frame: int, x: Reals, gradient: Reals) -> float:
    """x[0] ~ N(0, sd) is the log scale of x[i] exp((1 - centring) x[0]). Data: sd, centring."""
    size, sd, centring = int(reals_at(frame)[0]), reals_at(frame)[1], reals_at(frame)[2]
    precision, squares = math.exp(-2 * centring * x[0]), 0.0
    for i in range(1, size):
        gradient[i] = -precision * x[i]
        squares += precision * x[i] ** 2
    gradient[0] = -x[0] / sd**2 + centring * (squares - (size - 1))
    return -((x[0] / sd) ** 2 + squares) / 2 - centring * (size - 1) * x[0]


@compiled
def regression(frame: int, x: Reals, gradient: Reals) -> float:
    """Flat priors on the coefficients and the log sd. Data: the row count, then rows of (X, y)."""
    data = reals_at(frame)
    last, rows = int(data[0]) - 1, int(data[1])
    precision, squares = math.exp(-2 * x[last]), 0.0
    for j in range(last):
        gradient[j] = 0.0
    for i in range(rows):
        row = offset(data, 2 + i * (last + 1))
        residual = row[last]
        for j in range(last):
            residual -= row[j] * x[j]
        for j in range(last):
            gradient[j] += precision * residual * row[j]
        squares += precision * residual**2
    gradient[last] = squares - rows
    return -squares / 2 - rows * x[last]


@compiled
def one_test(frame: int, x: Reals, gradient: Reals) -> float:
    """Logits of prevalence, sensitivity and specificity given a million tests: a thin sheet."""
    p, se, sp = 1 / (1 + math.exp(-x[0])), 1 / (1 + math.exp(-x[1])), 1 / (1 + math.exp(-x[2]))
    apparent = p * se + (1 - p) * (1 - sp)
    pull = 98009 / apparent - 870950 / (1 - apparent)
    gradient[0] = 1 - 2 * p + pull * (se + sp - 1) * p * (1 - p)
    gradient[1] = 224.25 - 299 * se + pull * p * se * (1 - se)
    gradient[2] = 71.25 - 75 * sp - pull * (1 - p) * sp * (1 - sp)
    prior = math.log(p * (1 - p)) + 224.25 * math.log(se) + 74.75 * math.log(1 - se)
    prior += 71.25 * math.log(sp) + 3.75 * math.log(1 - sp)
    return prior + 98009 * math.log(apparent) + 870950 * math.log(1 - apparent)
