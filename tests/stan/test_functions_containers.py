import numpy as np
import pytest
from builtins_support import build, check, evaluate, gradient, resolve
from scipy import linalg as la
from scipy import special as sp
from support import run_native

from lacewing.ir.expr import Axis, table
from lacewing.ir.tensor import Ragged, Tensor
from lacewing.stan.registry import SizeError

normal = np.random.default_rng(1).normal
V, W, LONG = normal(size=4), normal(size=4), normal(size=11)
A, B, TALL, POINTS = (normal(size=shape) for shape in ((4, 4), (4, 3), (5, 3), (4, 3)))
WIDE, DEEP = normal(size=(18, 25)), normal(size=(25, 20))
S = A @ A.T + np.eye(4)
L, LOWER = la.cholesky(S, lower=True), np.tril(A)
SHARES, SCALES = sp.softmax(V), np.array([0.8, 1.5, 2.0])
GAPS = la.norm(POINTS[:, None] - TALL, axis=2)
SCALED = la.norm((POINTS[:, None] - POINTS) / SCALES, axis=2)
COLUMNS, STARTS = [1, 4, 2, 3], [1, 3, 3, 5]
SPARSE = np.array([[V[0], 0, 0, V[1]], [0, 0, 0, 0], [0, V[2], V[3], 0]])
R = la.cholesky(TALL.T @ TALL)
EMPTY = np.empty(0)


def matern32(reach):
    return (1 + np.sqrt(3) * reach) * np.exp(-np.sqrt(3) * reach)


def matern52(reach):
    return (1 + np.sqrt(5) * reach + 5 * reach**2 / 3) * np.exp(-np.sqrt(5) * reach)


FORMULAS = [
    ("sum matrix", (B,), B.sum()),
    ("prod vector", (V,), V.prod()),
    ("min matrix", (B,), B.min()),
    ("sd vector", (LONG,), LONG.std(ddof=1)),
    ("log_sum_exp matrix", (B,), sp.logsumexp(B)),
    ("log_mix vector vector[]", (SHARES, B.T), np.log(np.exp(B.T) @ SHARES).sum()),
    ("norm1 vector", (V,), abs(V).sum()),
    ("distance vector row_vector", (V, W), la.norm(V - W)),
    ("softmax vector", (LONG,), sp.softmax(LONG)),
    ("log_softmax vector[]", (B,), sp.log_softmax(B, 1)),
    ("cumulative_sum vector", (V,), V.cumsum()),
    ("cumulative_sum real[]", (LONG,), LONG.cumsum()),
    ("sort_desc vector", (V,), np.sort(V)[::-1]),
    ("sort_indices_desc int[]", ([2, 5, 1],), [2, 1, 3]),
    ("rank vector int", (V, 2), (V[1] > V).sum()),
    ("quantile vector real[]", (LONG, SHARES), np.quantile(LONG, SHARES)),
    ("linspaced_vector int real real", (4, -1.0, 2.0), [-1, 0, 1, 2]),
    ("linspaced_int_array int int int", (4, 1, 8), [1, 3, 5, 7]),
    ("linspaced_int_array int int int", (5, 1, 2), [1, 1, 1, 2, 2]),
    ("* row_vector vector", (V, W), V @ W),
    ("* vector row_vector", (V, LONG), np.outer(V, LONG)),
    ("* row_vector matrix", (V, B), V @ B),
    ("* matrix matrix", (A, B), A @ B),
    ("* matrix matrix", (WIDE, DEEP), WIDE @ DEEP),
    ("crossprod matrix", (B,), B.T @ B),
    ("multiply_lower_tri_self_transpose matrix", (B,), np.tril(B) @ np.tril(B).T),
    ("diag_pre_multiply vector matrix", (V, B), np.diag(V) @ B),
    ("diag_post_multiply matrix vector", (B, SCALES), B * SCALES),
    ("add_diag matrix vector", (B, SCALES), B + np.eye(4, 3) * SCALES),
    ("quad_form matrix vector", (A, V), V @ A @ V),
    ("quad_form_sym matrix matrix", (S, B), B.T @ S @ B),
    ("quad_form_diag matrix vector", (A, V), A * np.outer(V, V)),
    ("trace_quad_form matrix matrix", (A, B), np.trace(B.T @ A @ B)),
    ("trace_gen_quad_form matrix matrix matrix", (R, A, B), np.trace(R @ B.T @ A @ B)),
    ("columns_dot_product matrix matrix", (B, POINTS), (B * POINTS).sum(0)),
    ("rows_dot_self row_vector", (V,), [V @ V]),
    ("columns_dot_self row_vector", (V,), V**2),
    ("\\ matrix vector", (A, V), la.solve(A, V)),
    ("/ matrix matrix", (B.T, A), B.T @ la.inv(A)),
    ("mdivide_left_tri_low matrix matrix", (A, B), la.solve(LOWER, B)),
    ("mdivide_right_tri_low row_vector matrix", (V, A), V @ la.inv(LOWER)),
    ("mdivide_left_spd matrix vector", (S, V), la.solve(S, V)),
    ("inverse_spd matrix", (S,), la.inv(S)),
    ("chol2inv matrix", (L,), la.inv(S)),
    ("generalized_inverse matrix", (B.T,), la.pinv(B.T)),
    ("cholesky_decompose matrix", (S,), L),
    ("determinant matrix", (A,), la.det(A)),
    ("log_determinant matrix", (A,), np.log(abs(la.det(A)))),
    ("log_determinant_spd matrix", (S,), np.log(la.det(S))),
    ("scale_matrix_exp_multiply real matrix matrix", (0.5, A, B), la.expm(A / 2) @ B),
    ("matrix_power matrix int", (A, 3), A @ A @ A),
    ("eigenvalues_sym matrix", (S,), la.eigvalsh(S)),
    ("qr_thin_Q matrix", (TALL,), TALL @ la.inv(R)),
    ("qr_R matrix", (TALL,), np.r_[R, np.zeros((2, 3))]),
    ("singular_values matrix", (B.T,), la.svdvals(B)),
    ("gp_exp_quad_cov real[] real real", (V, 2.0, 0.5), 4 * np.exp(-2 * (V[:, None] - V) ** 2)),
    ("gp_exponential_cov vector[] real real[]", (POINTS, 2.0, SCALES), 4 * np.exp(-SCALED)),
    ("gp_matern32_cov vector[] real real[]", (POINTS, 2.0, SCALES), 4 * matern32(SCALED)),
    ("gp_matern52_cov vector[] vector[] real real", (POINTS, TALL, 1.0, 2.0), matern52(GAPS / 2)),
    (
        "gp_periodic_cov vector[] vector[] real real real",
        (POINTS, TALL, 1.0, 2.0, 3.0),
        np.exp(-(np.sin(np.pi * GAPS / 3) ** 2) / 2),
    ),
    ("gp_dot_prod_cov vector[] real", (POINTS, 2.0), 4 + POINTS @ POINTS.T),
    ("csr_to_dense_matrix int int vector int[] int[]", (3, 4, V, COLUMNS, STARTS), SPARSE),
    (
        "csr_matrix_times_vector int int vector int[] int[] vector",
        (3, 4, V, COLUMNS, STARTS, W),
        SPARSE @ W,
    ),
]


@pytest.mark.parametrize(("call", "arguments", "expected"), FORMULAS, ids=[c[0] for c in FORMULAS])
def test_formulas(call, arguments, expected):
    check(call, arguments, expected)


def test_decompositions_multiply_back():
    vectors, values = (part.values() for part in build("eigendecompose_sym matrix", S))
    np.testing.assert_allclose(vectors * values @ vectors.T, S)
    check("eigenvectors_sym matrix", [S], vectors)
    for a in (B, B.T, np.outer(V, SCALES)):
        u, values, v = (part.values() for part in build("svd matrix", a))
        np.testing.assert_allclose(u * values @ v.T, a)
        np.testing.assert_allclose([u.T @ u, v.T @ v], [np.eye(3)] * 2, atol=1e-12)


def test_csr_extract():
    w, v, u = (part.values().tolist() for part in build("csr_extract matrix", SPARSE))
    assert (w, v, u) == (V.tolist(), COLUMNS, STARTS)


def test_slopes_where_elements_tie():
    assert gradient("max matrix", [[1, 3], [3, 0]])[0].tolist() == [[0, 0], [1, 0]]
    assert gradient("min vector", np.ones(20))[0].tolist() == [1] + [0] * 19
    assert gradient("sd vector", np.ones(4))[0].tolist() == [0.5] * 4


def test_eigenvectors_have_the_signs_that_stan_gives():
    a = np.array([[2.0, 1, 3], [1, -1, 2], [3, 2, 4]])
    assert np.sign(evaluate("eigenvectors_sym matrix", a)[0]).tolist() == [1, -1, 1]


def test_the_slope_of_a_factor_goes_to_the_lower_triangle():
    assert not np.triu(gradient("cholesky_decompose matrix", S)[0], 1).any()


@pytest.mark.parametrize(
    "name", ["cholesky_decompose", "eigenvalues_sym", "inverse_spd", "log_determinant_spd"]
)
def test_an_asymmetric_matrix_gives_nan(name):
    assert np.isnan(evaluate(f"{name} matrix", S + np.eye(4, k=1) / 100)).all()


@pytest.mark.parametrize(
    ("call", "arguments", "expected"),
    [
        ("sum vector", (EMPTY,), 0),
        ("prod vector", (EMPTY,), 1),
        ("max vector", (EMPTY,), -np.inf),
        ("min vector", (EMPTY,), np.inf),
        ("log_sum_exp vector", (EMPTY,), -np.inf),
        ("log_sum_exp vector", ([-np.inf, -np.inf],), -np.inf),
        ("dot_product vector vector", (EMPTY, EMPTY), 0),
        ("softmax vector", (EMPTY,), EMPTY),
        ("sort_asc vector", (EMPTY,), EMPTY),
        ("cumulative_sum vector", (EMPTY,), EMPTY),
        ("* matrix vector", (np.empty((2, 0)), EMPTY), [0, 0]),
        ("determinant matrix", (np.empty((0, 0)),), 1),
        ("cholesky_decompose matrix", (np.empty((0, 0)),), np.empty((0, 0))),
        ("variance vector", ([3.0],), 0),
        ("softmax vector", ([3.0],), [1]),
        ("\\ matrix vector", ([[2.0]], [3.0]), [1.5]),
        ("eigenvectors_sym matrix", ([[2.0]],), [[1]]),
    ],
)
def test_no_elements_or_one(call, arguments, expected):
    np.testing.assert_array_equal(evaluate(call, *arguments), expected)


@pytest.mark.parametrize(
    ("call", "exact"),
    [
        ("log_sum_exp vector", sp.logsumexp),
        ("max vector", np.max),
        ("variance vector", lambda x: x.var(ddof=1)),
        ("dot_product vector vector", lambda x: x @ x),
    ],
)
def test_lengths_that_vary_by_row(call, exact):
    lengths = [2, 4, 3, 2]

    def by_row(a):
        rows = a.axes[0]
        padded = Tensor(a.axes[1:], a.body, table(lengths, [rows]))
        builtin, types, _ = resolve(call)
        return Tensor((rows,), builtin.build(*[padded] * len(types)))

    expected = [exact(row[:length]) for row, length in zip(A, lengths, strict=True)]
    np.testing.assert_allclose(run_native(by_row, A, whole=True), expected)


def test_a_routine_runs_for_each_row_and_refuses_padding():
    def by_row(a, b):
        return Tensor(b.axes[:1], build("\\ matrix vector", a, Tensor(b.axes[1:], b.body)).sum())

    np.testing.assert_allclose(run_native(by_row, A, B.T, whole=True), la.solve(A, B).sum(0))
    with pytest.raises(Ragged):
        resolve("sort_asc vector")[0].build(Tensor((Axis(4),), table(1.0), Axis(3).index))


M = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize(
    ("call", "arguments", "expected"),
    [
        ("size matrix", (M,), 6),
        ("size vector[]", (M,), 2),
        ("rows row_vector", (V,), 1),
        ("cols matrix", (M,), 3),
        ("dims real", (1.0,), []),
        ("' matrix", (M,), M.T),
        ("tail vector int", (V, 0), []),
        ("segment vector[] int int", (M, 2, 1), M[1:]),
        ("sub_col matrix int int int", (M, 2, 3, 1), [5]),
        ("block matrix int int int int", (M, 1, 2, 2, 2), M[:, 1:]),
        ("to_vector matrix", (M,), [0, 3, 1, 4, 2, 5]),
        ("to_array_1d real[,]", (M,), range(6)),
        ("to_matrix row_vector", (V,), [V]),
        ("to_matrix matrix int int", (M, 3, 2), [[0, 4], [3, 2], [1, 5]]),
        ("to_matrix real[] int int int", (M.ravel(), 2, 3, 0), M),
        ("rep_matrix vector int", (V, 2), np.c_[V, V]),
        ("rep_array vector int int", (V, 1, 2), [[V, V]]),
        ("append_row real vector", (1.0, V), [1, *V]),
        ("append_row row_vector row_vector", (V, W), [V, W]),
        ("append_col matrix vector", (B, V), np.c_[B, V]),
        ("append_array vector[] vector[]", (M, M), np.r_[M, M]),
        ("symmetrize_from_lower_tri matrix", (A,), LOWER + np.tril(A, -1).T),
        ("one_hot_int_array int int", (3, 2), [0, 1, 0]),
    ],
)
def test_rearrangements(call, arguments, expected):
    assert resolve(call)[0].rearranges
    np.testing.assert_array_equal(evaluate(call, *arguments), expected)


def test_rearrangements_keep_the_payload_of_a_nan():
    marked = (0x7FF8 << 48 | np.arange(1, 4)).view(float)
    square = evaluate("symmetrize_from_lower_tri matrix", evaluate("diag_matrix vector", marked))
    assert square.diagonal().tobytes() == marked.tobytes()
    assert evaluate("rep_vector real int", float(marked[1]), 1).tobytes() == marked[1].tobytes()


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("segment vector int int", (V, 3, 3), "segment asks for elements 3 to 5, but there are 4."),
        ("col matrix int", (M, 0), "col asks for column 0, but there are 3."),
        ("tail vector int", (V, 5), "tail asks for the last 5 elements, but there are 4."),
        ("rep_vector real int", (0.0, -1), "cannot be negative, but it is -1."),
        ("append_row matrix row_vector", (M, V), "first is 2 by 3 and the second is of size 4."),
        ("to_matrix vector int int", (V, 2, 3), "cannot make a 2 by 3 matrix of 4 elements."),
        ("dot_product vector vector", (V, LONG), "of size 4 and the second is of size 11."),
        ("* matrix vector", (M, V), "as many columns as the second has rows"),
        ("inverse matrix", (M,), "inverse needs a square matrix, but this one is 2 by 3."),
        ("rank vector int", (V, 5), "rank asks for element 5"),
        (
            "csr_to_dense_matrix int int vector int[] int[]",
            (3, 3, V, COLUMNS, STARTS),
            "of 3 columns has no column 4.",
        ),
    ],
)
def test_sizes_that_do_not_fit(call, arguments, message):
    with pytest.raises(SizeError, match=message):
        evaluate(call, *arguments)
