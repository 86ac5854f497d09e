"""The functions of BUGS and JAGS that take whole vectors and matrices."""

from functools import reduce

import numpy as np

from lacewing.bugs.array_arguments import counts, describe, square_matrix, vector
from lacewing.bugs.registry import FUNCTIONS, ArgumentError
from lacewing.bugs.scope import LONGEST_AXIS
from lacewing.ir import linalg
from lacewing.ir.expr import Axis, Expr, real
from lacewing.ir.forms import Fold, Subscript, subscript, total
from lacewing.ir.functions import (
    equal,
    exp,
    floor,
    log,
    maximum,
    minimum,
    sqrt,
    times,
    where,
)
from lacewing.ir.tensor import Ragged, Tensor


@FUNCTIONS.define("sum")
def sum_of(*arrays: Tensor) -> Expr:
    """The sum of every element of every argument."""
    return reduce(Expr.__add__, [array.sum() for array in arrays])


@FUNCTIONS.define("prod")
def product_of(*arrays: Tensor) -> Expr:
    """The product of every element of every argument."""
    return reduce(times, [array.fold(Fold.PRODUCT) for array in arrays])


@FUNCTIONS.define("max")
def largest(*arrays: Tensor) -> Expr:
    """The largest element of any argument."""
    return reduce(maximum, [array.max() for array in arrays])


@FUNCTIONS.define("min")
def smallest(*arrays: Tensor) -> Expr:
    """The smallest element of any argument."""
    return reduce(minimum, [array.min() for array in arrays])


@FUNCTIONS.define("mean")
def mean(x: Tensor) -> Expr:
    """The mean of the elements."""
    return x.mean()


@FUNCTIONS.define("geometric.mean")
def geometric_mean(x: Tensor) -> Expr:
    """The geometric mean of the elements."""
    return exp(mean(x.map(log)))


@FUNCTIONS.define("sd")
def standard_deviation(x: Tensor) -> Expr:
    """The standard deviation of the elements, with n - 1 as the divisor; 0 for one element."""
    return sqrt(x.variance())


@FUNCTIONS.define("inprod")
def inner_product(x: Tensor, y: Tensor) -> Expr:
    """The sum of the products of corresponding elements."""
    matrices = any(sum(axis.size > 1 for axis in array.axes) > 1 for array in (x, y))
    if not equal(x.count, y.count).is_constant(True) or (matrices and x.shape != y.shape):
        raise ArgumentError(
            f"The arguments of inprod must have the same shape, "
            f"but the first is {describe(x)} and the second is {describe(y)}."
        )
    if not matrices:
        x, y = (vector(array, "Each argument of inprod") for array in (x, y))
    sizes = [min(a.size, b.size) for a, b in zip(x.axes, y.axes, strict=True)]
    products = Tensor.build(sizes, lambda *index: real(x[index]) * y[index])
    return Tensor(products.axes, products.body, x.length).sum()


@FUNCTIONS.define("interp.lin")
def interpolate(x: Expr, grid: Tensor, values: Tensor) -> Expr:
    """Linear interpolation at x on an increasing grid. Beyond the grid, the value at its end."""
    grid = vector(grid, "The grid of interp.lin")
    values = vector(values, "The vector of values of interp.lin", grid.size)
    if grid.body.is_data:
        falls = total(grid.size - 1, lambda k: grid[k + 1] < grid[k])
        if not falls.is_constant(0):
            raise ArgumentError("The grid of interp.lin must be in increasing order.")

    def rise(k: Expr) -> Expr:
        # The floor on the width turns a repeated grid point into a step.
        share = (x - grid[k]) / maximum(grid[k + 1] - grid[k], 1e-150)
        return (values[k + 1] - values[k]) * minimum(maximum(share, 0), 1)

    return values[0] + total(grid.size - 1, rise)


@FUNCTIONS.define("dinterval")
def interval(x: Expr, cut_points: Tensor) -> Expr:
    """How many of the cut points lie below x."""
    return vector(cut_points, "The second argument of dinterval").map(lambda cut: cut < x).sum()


@FUNCTIONS.define("dsum")
def sum_by_element(*terms: Expr) -> Expr:
    """The sum of the arguments, element by element."""
    return reduce(Expr.__add__, map(real, terms))


@FUNCTIONS.define("length")
def length(x: Tensor) -> Expr:
    """The number of elements."""
    return real(x.count)


@FUNCTIONS.define("dim")
def dimensions(x: Tensor) -> Tensor:
    """The size of each dimension."""
    return Tensor.of(np.array(x.shape or (1,), dtype=float))


@FUNCTIONS.define("c")
def combine(*arrays: Tensor) -> Tensor:
    """One vector of the elements of every argument. A matrix is read column by column."""
    axis = Axis(sum(array.size for array in arrays))
    result, start = None, 0
    for array in filter(lambda array: array.size, arrays):
        within = minimum(maximum(axis.index - start, 0), array.size - 1)
        part = real(linalg.transpose(array).flat(within))
        result = part if result is None else where(axis.index >= start, part, result)
        start += array.size
    return Tensor((axis,), real(0) if result is None else result)


@FUNCTIONS.define("rep")
def repeat(x: Tensor, count: Tensor) -> Tensor:
    """A whole vector `count` times over or, given a count for each, each element that often."""
    x, repeats = combine(x), counts(count, "The second argument of rep")
    if repeats.size not in (1, x.size):
        raise ArgumentError(
            f"The second argument of rep must be one count, or one for each of the {x.size} "
            f"elements of the first, but it is {describe(count)}."
        )
    if (size := float(repeats.mean()) * x.size if x.size else 0) > LONGEST_AXIS:
        raise ArgumentError(f"rep would make {size:,.0f} elements. The limit is {LONGEST_AXIS:,}.")
    positions = np.arange(x.size)
    chosen = np.tile(positions, repeats[0]) if repeats.size == 1 else positions.repeat(repeats)
    return Tensor.of(chosen).map(x.__getitem__) if chosen.size else Tensor((Axis(0),), real(0))


@FUNCTIONS.define("sort")
def sort(x: Tensor) -> Tensor:
    """The elements in increasing order."""
    return linalg.sort(vector(x, "The argument of sort"))


@FUNCTIONS.define("order")
def order(x: Tensor) -> Tensor:
    """The position of the smallest element, the next smallest, and so on."""
    return linalg.order(vector(x, "The argument of order"))


@FUNCTIONS.define("rank")
def ranks(x: Tensor) -> Tensor:
    """The rank of each element. Of two that tie, the earlier ranks lower."""
    return linalg.order(linalg.order(vector(x, "The argument of rank")))


@FUNCTIONS.define("rank")
def rank_of(x: Tensor, position: Expr) -> Expr:
    """How many elements are at most `x[position]`."""
    x = vector(x, "The first argument of rank")
    chosen = x[_position(position, x.size, "rank")]
    return total(x.size, lambda k: x[k] <= chosen)


@FUNCTIONS.define("ranked")
def ranked(x: Tensor, rank: Expr) -> Expr:
    """The element of a given rank, where the smallest has rank 1."""
    x = vector(x, "The first argument of ranked")
    return linalg.sort(x)[_position(rank, x.size, "ranked")]


def _position(position: Expr, size: int, name: str) -> Expr:
    whole = floor(position + 1e-6)  # BUGS rounds down, as in ranked(x[], 0.95 * N)
    index = subscript(whole, Subscript(None, size))
    if position.is_data and not index.is_data:
        if position.axes:
            raise Ragged([position])
        raise ArgumentError(
            f"The second argument of {name} must be between 1 and {size}, "
            f"but it is {position.payload:g}."
        )
    return index


@FUNCTIONS.define("t")
def transpose(x: Tensor) -> Tensor:
    """The transpose. A vector becomes a matrix of one row."""
    if len(x.shape) > 2:
        raise ArgumentError(f"Only a vector or matrix can be transposed, not {describe(x)}.")
    return Tensor((Axis(1), *x.axes) if len(x.axes) == 1 else x.axes[::-1], real(x.body))


@FUNCTIONS.define("%*%")
def matrix_product(left: Tensor, right: Tensor) -> Tensor:
    """The matrix product. A vector is a row on the left, and a column on the right."""
    left, right = left.map(real), right.map(real)
    ranks = sorted((len(left.shape), len(right.shape)))
    if ranks[0] == 0 and ranks[1] < 2:
        scalar, other = (right, left) if left.axes else (left, right)
        return other.map(lambda value: value * scalar.body)
    if len(left.shape) == 1 and len(right.shape) == 2 and right.shape[0] == 1:
        left = Tensor((*left.axes, Axis(1)), left.body)  # x %*% t(y), an outer product
    if ranks[0] == 0 or ranks[1] > 2 or left.shape[-1] != right.shape[0]:
        raise ArgumentError(
            f"%*% cannot multiply {describe(left)} by {describe(right)}: "
            f"the first must have as many columns as the second has rows."
        )
    return linalg.product(left, right)


@FUNCTIONS.define("matrix.pow")
def matrix_power(x: Tensor, power: Expr) -> Tensor:
    """A square matrix multiplied by itself, to a whole power that is data."""
    x = square_matrix(x, "The first argument of matrix.pow")
    exponent = counts(Tensor((), power), "The second argument of matrix.pow").item()
    return linalg.power(x, exponent)


@FUNCTIONS.define("inverse", "inverse.chol", "inverse.lu")
def inverse(x: Tensor) -> Tensor:
    """The inverse of a square matrix."""
    return linalg.inverse(square_matrix(x, "The argument of inverse"))


@FUNCTIONS.define("logdet")
def log_determinant(x: Tensor) -> Expr:
    """The logarithm of the determinant of a symmetric, positive definite matrix."""
    return linalg.log_determinant(square_matrix(x, "The argument of logdet"))


@FUNCTIONS.define("eigen.vals")
def eigenvalues(x: Tensor) -> Tensor:
    """The eigenvalues of a symmetric matrix, in increasing order."""
    return linalg.eigenvalues(square_matrix(x, "The argument of eigen.vals"))


@FUNCTIONS.define("mexp")
def matrix_exponential(x: Tensor) -> Tensor:
    """The exponential of a square matrix."""
    return linalg.exponential(square_matrix(x, "The argument of mexp"))
