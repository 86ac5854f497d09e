"""Eigen and QR decompositions by reflections, for `ir.factorisations`. Vectors are rows here."""

import math
from collections.abc import Callable

from lacewing.ir import tridiagonal
from lacewing.ir.tridiagonal import TINY
from lacewing.native.compiled import Ints, Reals, compiled, helper, offset
from lacewing.native.dense import (
    add_multiple,
    all_finite,
    copy,
    dot,
    fill,
    is_symmetric,
    is_zero,
    set_identity,
)

SCRATCH: dict[str, Callable[..., int]] = {
    "eigenpairs": lambda n: n * n + 2 * n,
    "orthogonalise": lambda n, height, kept: height * (4 * n + 2 * kept),
}

_diagonalise = helper(tridiagonal.diagonalise)


@helper
def _set_normal(length: int, x: Reals, normal: Reals) -> float:
    """The unit normal of the mirror that takes x to its first axis. Returns where x lands."""
    size = math.sqrt(dot(length, x, x))
    image = -size if x[0] >= 0 else size
    distance = math.sqrt(2 * size * (size + abs(x[0])))
    scale = 1 / distance if distance > 0 else 0.0
    normal[0] = (x[0] - image) * scale
    for i in range(1, length):
        normal[i] = x[i] * scale
    return image


@helper
def _reflect(length: int, normal: Reals, count: int, rows: Reals, stride: int) -> None:
    for i in range(count):
        row = offset(rows, i * stride)
        add_multiple(length, -2 * dot(length, normal, row), normal, row)


@helper
def _tridiagonalise(n: int, a: Reals, beside: Reals, work: Reals) -> None:
    """Each row of a ends with the normal that cleared it."""
    for k in range(1, n):
        length, normal, rest = n - k, offset(a, (k - 1) * n + k), offset(a, k * n + k)
        if dot(length - 1, offset(normal, 1), offset(normal, 1)) <= TINY:
            beside[k - 1] = normal[0]
            fill(length, normal, 0.0)
            continue
        beside[k - 1] = _set_normal(length, normal, normal)
        for i in range(length):
            work[i] = dot(length, offset(rest, i * n), normal)
        add_multiple(length, -dot(length, work, normal), normal, work)
        for i in range(length):
            add_multiple(length, -2 * normal[i], work, offset(rest, i * n))
            add_multiple(length, -2 * work[i], normal, offset(rest, i * n))


@compiled
def eigenpairs(n: int, a: Reals, out: Reals, scratch: Reals, sizes: Ints) -> None:
    vectors, beside, scale = offset(out, n), offset(scratch, n * n), TINY
    if not (all_finite(n * n, a) and is_symmetric(n, a)):
        fill(n + n * n, out, math.nan)
        return
    for i in range(n * n):
        scale = max(scale, abs(a[i]))
    for i in range(n):
        for j in range(i + 1):
            scratch[i * n + j] = scratch[j * n + i] = a[i * n + j] / scale
    _tridiagonalise(n, scratch, beside, offset(beside, n))
    set_identity(n, vectors)
    for k in range(n - 1, 0, -1):
        _reflect(n - k, offset(scratch, (k - 1) * n + k), n - k, offset(vectors, k * n + k), n)
    for i in range(n):
        out[i] = scratch[i * n + i]
    if not _diagonalise(n, out, beside, n, vectors):
        fill(n + n * n, out, math.nan)
    for i in range(n):
        least = i
        for k in range(i + 1, n):
            if out[k] < out[least]:
                least = k
        out[least], out[i] = out[i], out[least] * scale
        one, other = offset(vectors, i * n), offset(vectors, least * n)
        for j in range(n):
            one[j], other[j] = other[j], one[j]


@compiled
def eigenpairs_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, sizes: Ints
) -> None:
    """Add V (diag(d values) + F * (V' dV)) V', where F[i, j] is 1 / (value j - value i)."""
    if is_zero(n + n * n, d_out):
        return
    vectors, d_vectors = offset(out, n), offset(d_out, n)
    only_values = is_zero(n * n, d_vectors)
    for i in range(n):
        vector = offset(vectors, i * n)
        fill(n, scratch, 0.0)
        add_multiple(n, d_out[i], vector, scratch)
        for j in range(0 if only_values else n):
            overlap = dot(n, vector, offset(d_vectors, j * n))
            if j != i and overlap != 0:
                add_multiple(n, overlap / (out[j] - out[i]), offset(vectors, j * n), scratch)
        for j in range(n):
            add_multiple(n, vector[j], scratch, offset(d_a, j * n))


@helper
def _triangulate(n: int, height: int, kept: int, a: Reals, scratch: Reals) -> None:
    """Scratch gets the columns of R, the normals and the columns of Q, before any sign changes."""
    normals, q = offset(scratch, n * height), offset(scratch, 2 * n * height)
    copy(n * height, a, scratch)
    for k in range(min(n, height)):
        corner, normal = offset(scratch, k * height + k), offset(normals, k * height + k)
        _set_normal(height - k, corner, normal)
        _reflect(height - k, normal, n - k, corner, height)
    fill(kept * height, q, 0.0)
    for k in range(kept - 1, -1, -1):
        at = k * height + k
        q[at] = 1.0
        if k < n:
            _reflect(height - k, offset(normals, at), kept - k, offset(q, at), height)


@helper
def _sign(n: int, height: int, r: Reals, k: int) -> float:
    return -1.0 if k < n and r[k * height + k] < 0 else 1.0


@compiled
def orthogonalise(n: int, a: Reals, out: Reals, scratch: Reals, sizes: Ints) -> None:
    height, kept = sizes[0], sizes[1]
    if not all_finite(n * height, a):
        fill(kept * (height + n), out, math.nan)
        return
    _triangulate(n, height, kept, a, scratch)
    for k in range(kept):
        sign = _sign(n, height, scratch, k)
        for i in range(height):
            out[k * height + i] = sign * scratch[(2 * n + k) * height + i]
        for j in range(n):
            out[kept * (height + j) + k] = sign * scratch[j * height + k] if k <= j else 0.0


@helper
def _undo_reflection(
    length: int, normal: Reals, d_normal: Reals, count: int, rows: Reals, d_rows: Reals, stride: int
) -> None:
    """Take the rows and their adjoints back through a mirror, which is its own inverse."""
    _reflect(length, normal, count, rows, stride)
    for i in range(count):
        row, d_row = offset(rows, i * stride), offset(d_rows, i * stride)
        add_multiple(length, -2 * dot(length, normal, row), d_row, d_normal)
        add_multiple(length, -2 * dot(length, normal, d_row), row, d_normal)
    _reflect(length, normal, count, d_rows, stride)


@compiled
def orthogonalise_adjoint(
    n: int, a: Reals, out: Reals, d_out: Reals, d_a: Reals, scratch: Reals, sizes: Ints
) -> None:
    height, kept = sizes[0], sizes[1]
    if is_zero(kept * (height + n), d_out):
        return
    _triangulate(n, height, kept, a, scratch)
    r, normals, q = scratch, offset(scratch, n * height), offset(scratch, 2 * n * height)
    d_r = offset(q, kept * height)
    d_normals, d_q = offset(d_r, n * height), offset(d_r, 2 * n * height)
    fill(2 * n * height, d_r, 0.0)
    for k in range(kept):
        sign = _sign(n, height, r, k)
        for i in range(height):
            d_q[k * height + i] = sign * d_out[k * height + i]
        for j in range(k, n):
            d_r[j * height + k] = sign * d_out[kept * (height + j) + k]
    for k in range(min(n, height)):
        at, length = k * height + k, height - k
        normal, d_normal = offset(normals, at), offset(d_normals, at)
        _undo_reflection(length, normal, d_normal, kept - k, offset(q, at), offset(d_q, at), height)
    for k in range(min(n, height) - 1, -1, -1):
        at, length = k * height + k, height - k
        normal, d_normal = offset(normals, at), offset(d_normals, at)
        x, d_x, image = offset(r, at), offset(d_r, at), r[at]
        _undo_reflection(length, normal, d_normal, n - k, x, d_x, height)
        if image != 0:
            # The normal is x - image e1, scaled to unit length, and the image is -+|x|.
            add_multiple(length, -dot(length, normal, d_normal), normal, d_normal)
            scale = normal[0] / (x[0] - image)
            add_multiple(length, scale, d_normal, d_x)
            add_multiple(length, -scale * d_normal[0] / image, x, d_x)
    add_multiple(n * height, 1.0, d_r, d_a)
