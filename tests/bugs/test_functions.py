import numpy as np
import pytest
from scipy import linalg, special, stats
from support import native_gradient, run_native

from lacewing.bugs import library  # noqa: F401
from lacewing.bugs.registry import FUNCTIONS, ArgumentError
from lacewing.ir.expr import Axis, Expr, real, table
from lacewing.ir.ops import Type
from lacewing.ir.tensor import Tensor

V, W = np.array([3.0, -1, 3, 0.5]), np.array([1.0, 2, 4, 8])
M, S = np.array([[1.0, 2, 3], [4, 5, 6]]), np.array([[2.0, 0.5], [0.5, 1]])

SCALAR_CASES = [
    ("+", [2, 3], 5),
    ("+", [2], 2),
    ("-", [2, 3], -1),
    ("-", [2], -2),
    ("*", [0, -np.inf], 0),
    ("/", [1, 4], 0.25),
    ("^", [-1, 3], -1),
    ("pow", [4, 0.5], 2),
    ("%%", [-7, 3], 2),
    ("%/%", [-7, 3], -3),
    *[(name, [2, 2], 0) for name in ("<", ">", "!=")],
    *[(name, [2, 2], 1) for name in ("<=", ">=", "==", "equals")],
    *[(name, [1, 2], 1) for name in ("<", "<=", "!=", "&&")],
    ("&&", [0, 2], 0),
    ("||", [0, -2], 1),
    ("!", [0.5], 0),
    ("step", [0], 1),
    ("ifelse", [0, np.nan, 2], 2),
    ("abs", [-2], 2),
    *[(name, [0.3], getattr(np, name)(0.3)) for name in ("sqrt", "exp", "log")],
    *[
        (prefix + name, [x], getattr(np, ("arc" if prefix else "") + name)(x))
        for name, x in {
            "sin": 0.3,
            "cos": 0.3,
            "tan": 0.3,
            "sinh": 2,
            "cosh": 2,
            "tanh": 0.3,
        }.items()
        for prefix in ("", "a", "arc")
    ],
    ("logit", [0.2], np.log(0.25)),
    ("ilogit", [np.log(0.25)], 0.2),
    ("cloglog", [0.2], np.log(-np.log(0.8))),
    ("icloglog", [-50], np.exp(-50)),
    ("phi", [-1.2], stats.norm.cdf(-1.2)),
    ("probit", [0.2], stats.norm.ppf(0.2)),
    ("gammap", [2.5, 1.5], special.gammainc(2.5, 1.5)),
    ("logfact", [2.5], special.gammaln(3.5)),
    ("loggam", [2.5], special.gammaln(2.5)),
    ("round", [-2.5], -2),
    ("round", [2.5], 3),
    ("dround", [1.2345, 2], 1.23),
    ("dround", [1250, -2], 1200),
    ("dsum", [1, 2, 4], 7),
    ("pi", [], np.pi),
]
ARRAY_CASES = [
    ("sum", [V, M, 2], 28.5),
    ("prod", [V, 2], -9),
    ("max", [V, M], 6),
    ("min", [V, 0], -1),
    ("mean", [M], 3.5),
    ("geometric.mean", [W], 8**0.5),
    ("sd", [V], V.std(ddof=1)),
    ("sd", [3], 0),
    ("inprod", [V, W], V @ W),
    ("inprod", [M, M], 91),
    ("inprod", [2, 3], 6),
    *[("interp.lin", [x, W, V], np.interp(x, W, V)) for x in (0, 2, 5, 9)],
    ("dinterval", [2, W], 1),
    ("length", [M], 6),
    ("dim", [M], [2, 3]),
    ("c", [7, M, V], [7, 1, 4, 2, 5, 3, 6, *V]),
    ("sort", [V], np.sort(V)),
    ("order", [V], [2, 4, 1, 3]),
    ("rank", [V], [3, 1, 4, 2]),
    ("rank", [V, 1], 4),
    ("ranked", [V, 2.5], 0.5),
    ("t", [M], M.T),
    ("t", [V], [V]),
    ("%*%", [S, M], S @ M),
    ("%*%", [S[0], M], S[0] @ M),
    ("%*%", [M, M[0]], M @ M[0]),
    ("%*%", [V, W], V @ W),
    ("%*%", [V, [W]], np.outer(V, W)),
    ("%*%", [V, 2], 2 * V),
    ("inverse", [M[:, :2]], np.linalg.inv(M[:, :2])),
    ("inverse", [4], [[0.25]]),
    ("logdet", [S], np.log(1.75)),
    ("eigen.vals", [S], np.linalg.eigvalsh(S)),
    ("mexp", [M[:, :2]], linalg.expm(M[:, :2])),
]
CASES_OF_DATA = [
    ("rep", [[1, 2], 2], [1, 2, 1, 2]),
    ("rep", [[1, 2, 3], [2, 0, 1]], [1, 1, 3]),
    ("rep", [5, 3], [5, 5, 5]),
    *[("matrix.pow", [S, k], np.linalg.matrix_power(S, k)) for k in (0, 1, 6)],
]


def data(value):
    return Tensor.of(np.array(value, float)) if np.ndim(value) else real(value)


def call(name, *arguments, dialect="jags"):
    (entry,) = [
        entry
        for entry in FUNCTIONS[name]
        if entry.accepts(len(arguments)) and entry.dialect in (None, dialect)
    ]
    kinds = [parameter.annotation for parameter in entry.parameters]
    kinds += kinds[-1:] * len(arguments)
    result = entry.build(
        *[
            Tensor((), argument) if kind is Tensor and isinstance(argument, Expr) else argument
            for argument, kind in zip(arguments, kinds, strict=False)
        ]
    )
    return result if isinstance(result, Tensor) else Tensor((), result)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"), SCALAR_CASES + ARRAY_CASES + CASES_OF_DATA
)
def test_on_data(name, arguments, expected):
    result = call(name, *map(data, arguments))
    assert result.body.type is Type.REAL
    np.testing.assert_allclose(result.values(), np.array(expected, float), 1e-12, strict=True)


@pytest.mark.parametrize(("name", "arguments", "expected"), ARRAY_CASES)
def test_on_unknowns(name, arguments, expected):
    found = run_native(lambda *unknowns: call(name, *unknowns), *arguments, whole=True)
    np.testing.assert_allclose(found, expected, 1e-12)


def test_trunc_depends_on_the_dialect():
    assert call("trunc", real(-1.5), dialect="bugs").values() == -2
    assert call("trunc", real(-1.5), dialect="jags").values() == -1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sum", np.sum),
        ("prod", np.prod),
        ("max", np.max),
        ("min", np.min),
        ("mean", np.mean),
        ("length", len),
        ("sd", lambda x: x.std(ddof=1)),
        ("inprod", lambda x: x @ x),
    ],
)
def test_reductions_ignore_padding(name, expected):
    row, cell, lengths = Axis(3), Axis(4), [2, 4, 3]
    padded = Tensor((cell,), table(W - 3, (cell,)), table(lengths, (row,)))
    found = call(name, *[padded] * (2 if name == "inprod" else 1)).body.over([row])
    np.testing.assert_allclose(found, [expected(W[:length] - 3) for length in lengths])


def test_interpolation_has_the_slope_of_its_segment():
    (slopes,) = native_gradient(lambda x: call("interp.lin", x, data(W), data(V)), [0, 3, 5, 9])
    np.testing.assert_allclose(slopes, [0, 2, -0.625, 0])


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("inprod", [V, M[0]], "first is a vector of length 4 and the second .* length 3"),
        ("inprod", [M, M.T], "same shape"),
        ("inprod", [V, S], "same shape"),
        ("%*%", [M, S], "cannot multiply a 2 x 3 matrix by a 2 x 2 matrix"),
        ("inverse", [M], "must be a square matrix, but it is a 2 x 3 matrix"),
        ("sort", [M], "must be a vector"),
        ("interp.lin", [1, V, W], "increasing"),
        ("interp.lin", [1, W, M[0]], "must have length 4"),
        ("ranked", [V, 5], "between 1 and 4, but it is 5"),
        ("rep", [V, [1, 2]], "one for each of the 4"),
        ("rep", [V, -1], "whole numbers"),
    ],
)
def test_arguments_that_do_not_fit_are_explained(name, arguments, message):
    with pytest.raises(ArgumentError, match=message):
        call(name, *map(data, arguments))


def test_every_function_has_a_line_for_the_reference():
    assert all(entry.build.__doc__ for entries in FUNCTIONS.values() for entry in entries)
