"""The symmetric QR algorithm (Golub and Van Loan, section 8.3).

Shifts, rotations and tolerances are chosen as in Eigen, because they settle the sign of each
eigenvector, which Stan programs can see. Native code compiles `diagonalise` as it stands.
"""

import math
import sys

import numpy as np

from lacewing.ir.ops import Values

TINY = sys.float_info.min
_EPSILON = sys.float_info.epsilon
_STEPS_PER_VALUE = 30


def diagonalise(n: int, diagonal: Values, beside: Values, width: int, rows: Values) -> bool:
    """Rotate a tridiagonal matrix until it is diagonal, and n rows of `width` numbers with it."""
    end = n - 1
    for _ in range(_STEPS_PER_VALUE * n):
        for i in range(end):
            if (beside[i] / _EPSILON) ** 2 <= abs(diagonal[i]) + abs(diagonal[i + 1]) + TINY:
                beside[i] = 0.0
        while end > 0 and beside[end - 1] == 0:
            end -= 1
        if end == 0:
            return True
        start = end - 1
        while start > 0 and beside[start - 1] != 0:
            start -= 1
        half_gap, last = (diagonal[end - 1] - diagonal[end]) / 2, beside[end - 1]
        shift = abs(last)
        if half_gap != 0:
            shift = last * last / (half_gap + math.copysign(math.hypot(half_gap, last), half_gap))
        lead, bulge = diagonal[start] - (diagonal[end] - shift), beside[start]
        for k in range(start, end):
            if bulge == 0:
                break
            radius = math.hypot(lead, bulge)
            c, s = lead / radius, -bulge / radius
            first, between, second = diagonal[k], beside[k], diagonal[k + 1]
            upper, lower = s * first + c * between, s * between + c * second
            diagonal[k] = c * (c * first - s * between) - s * (c * between - s * second)
            diagonal[k + 1] = s * upper + c * lower
            lead = beside[k] = c * upper - s * lower
            if k > start:
                beside[k - 1] = c * beside[k - 1] - s * bulge
            if k < end - 1:
                bulge = -s * beside[k + 1]
                beside[k + 1] *= c
            one, other = k * width, (k + 1) * width
            for j in range(width):
                above, below = rows[one + j], rows[other + j]
                rows[one + j], rows[other + j] = c * above - s * below, s * above + c * below
    return False


def oriented(a: Values, vectors: Values) -> Values:
    """The ascending eigenvectors of `a`, as columns, with the signs that the algorithm gives.

    Following one probe through the rotations is enough to tell, and takes O(n^2) steps.
    """
    n = len(a)
    probe = np.sin(np.arange(1, n + 1) ** 2.0)
    rest, turned, beside = a / (abs(a).max() or 1), probe.copy(), np.zeros(n)
    for k in range(1, n):
        normal = rest[k:, k - 1].copy()
        beside[k - 1] = normal[0]
        if normal[1:] @ normal[1:] > TINY:
            beside[k - 1] = np.linalg.norm(normal) * (-1 if normal[0] >= 0 else 1)
            normal[0] -= beside[k - 1]
            normal /= np.linalg.norm(normal)
            for part in (rest[k:, k:], rest[k:, k:].T, turned[k:]):
                part -= 2 * np.multiply.outer(normal, normal @ part)
    diagonal = rest.diagonal().copy()
    diagonalise(n, diagonal, beside, 1, turned)
    return np.asarray(vectors * np.where(turned[diagonal.argsort()] * (probe @ vectors) < 0, -1, 1))
