"""Linear systems, determinants, and eigen, QR and singular value decompositions."""

import functools

import numpy as np

from lacewing.ir import linalg, tridiagonal
from lacewing.ir.expr import Expr, real
from lacewing.ir.forms import Routine
from lacewing.ir.functions import fixed
from lacewing.ir.linalg import as_rows, product, routine, stacked, symmetric, transpose
from lacewing.ir.ops import Values
from lacewing.ir.tensor import Tensor

# What a solver may take a matrix to be. Of a triangular one it reads only the lower triangle.
GENERAL, POSITIVE_DEFINITE, LOWER, LOWER_TRANSPOSED = range(4)


def _solutions(a: Values, rows: Values, kind: int) -> Values:
    if kind >= LOWER:
        a = np.tril(a) if kind == LOWER else np.tril(a).T
    elif kind == POSITIVE_DEFINITE:
        np.linalg.cholesky(symmetric(a))
    return np.linalg.solve(a, rows.T).T


@functools.cache
def solver(order: int, kind: int) -> Routine:
    """Of a square matrix above some right-hand sides."""
    return routine(
        "solutions",
        lambda both: _solutions(both[:order], both[order:], kind),
        lambda n: (n - order) * order,
        sizes=(order, kind),
        work=lambda n: order**2 * (n - order if kind >= LOWER else n),
    )


def solve(a: Tensor, b: Tensor, kind: int = GENERAL) -> Tensor:
    """The vector or matrix x for which a x = b."""
    if not b.size:
        return b
    both = stacked(a, as_rows(transpose(b)))
    return transpose(both.through(solver(a.shape[0], kind), b.shape[::-1]))


@functools.cache
def determinant_of(order: int) -> Routine:
    return routine(
        "determinant",
        lambda a: (np.linalg.det(a), np.linalg.slogdet(a)[1]),
        lambda n: 2,
        sizes=(order,),
    )


def determinant(a: Tensor) -> tuple[Expr, Expr]:
    """The determinant, and the log of its absolute value."""
    if not a.size:
        return real(1), real(0)
    both = a.through(determinant_of(a.shape[0]), (2,))
    return both[0], both[1]


def _eigenpairs(a: Values) -> Values:
    values, vectors = np.linalg.eigh(symmetric(a))
    return np.vstack((values, tridiagonal.oriented(a, vectors).T))


EIGENPAIRS = routine("eigenpairs", _eigenpairs, lambda n: n + n * n)


def eigenpairs(a: Tensor) -> tuple[Tensor, Tensor]:
    """The eigenvectors of a symmetric matrix as columns, and its eigenvalues, which ascend."""
    n = a.shape[0]
    both = a.through(EIGENPAIRS, (n + 1, n))
    return Tensor.build((n, n), lambda i, k: both[k + 1, i]), Tensor.build(
        [n], lambda k: both[0, k]
    )


@functools.cache
def reflections(height: int, kept: int) -> Routine:
    """From the columns of a matrix to `kept` columns of Q, then the columns of R."""

    def one(columns: Values) -> Values:
        q, r = np.linalg.qr(columns.T, "reduced" if kept <= len(columns) else "complete")
        signs = np.ones(kept)
        signs[: min(r.shape)] = np.where(r.diagonal() < 0, -1, 1)
        return np.concatenate(((q * signs).T, r.T * signs), axis=None)

    return routine(
        "orthogonalise",
        one,
        lambda n: kept * (height + n),
        sizes=(height, kept),
        work=lambda n: height * min(n, height) * (n + kept),
    )


def qr(a: Tensor, thin: bool = True) -> tuple[Tensor, Tensor]:
    """Orthonormal columns, and an upper triangle with no negative number on its diagonal."""
    height, width = a.shape
    kept = min(height, width) if thin else height
    if not a.size:
        return Tensor.of(np.eye(height, kept)), Tensor.of(np.empty((kept, width)))
    both = transpose(a).through(reflections(height, kept), (kept * (height + width),))
    q = Tensor.build((height, kept), lambda i, k: both[k * height + i])
    return q, Tensor.build((kept, width), lambda k, j: both[kept * (height + j) + k])


def svd(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The thin U, the singular values, which descend, and V.

    V diagonalises a' a. Factorising a V then keeps U orthonormal even if some values are zero.
    """
    height, width = a.shape
    if height < width:
        v, values, u = svd(transpose(a))
        return u, values, v
    ascending, _ = eigenpairs(linalg.symmetric_part(product(transpose(a), a)))
    v = Tensor.build((width, width), lambda i, k: ascending[i, width - 1 - k])
    # The values are stationary in V, whose own slope is infinite where two of them meet.
    values = linalg.diagonal(qr(product(a, v.map(fixed)))[1])
    return qr(product(a, v))[0], values, v
