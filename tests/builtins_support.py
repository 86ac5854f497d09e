"""Calls Stan's built-in functions on arrays, as data and as unknowns in native code."""

import numpy as np
from support import finite_differences, native_gradient, run_native

import lacewing.stan.library  # noqa: F401
from lacewing.ir.expr import Expr, real
from lacewing.ir.tensor import Tensor
from lacewing.stan.registry import FUNCTIONS, result_type
from lacewing.stan.types import Type


def resolve(call):
    """The builtin, argument types and result type for text like "head vector int"."""
    name, *types = call.split()
    types = [Type.parse(text) for text in types]
    for builtin in FUNCTIONS[name]:
        for signature in builtin.signatures:
            if result := result_type(signature, types):
                return builtin, types, result
    return None, types, None


def _tensor(value):
    if isinstance(value, Tensor):
        return value
    return Tensor((), value) if isinstance(value, Expr) else Tensor.of(np.asarray(value, float))


def build(call, *arguments):
    builtin, _, _ = resolve(call)
    kinds, tensors = builtin.annotations, [_tensor(value) for value in arguments]
    if set(kinds) <= {Expr}:
        shape = max((tensor.shape for tensor in tensors), key=len, default=())
        return Tensor.build(
            shape, lambda *at: builtin.build(*[x[at] if x.axes else x.body for x in tensors])
        )
    given = [
        value if kind is int else tensor.body if kind is Expr else tensor
        for kind, value, tensor in zip(kinds, arguments, tensors, strict=True)
    ]
    result = builtin.build(*given)
    return result if isinstance(result, tuple) else _tensor(result).map(real)


def evaluate(call, *arguments):
    builtin, _, result = resolve(call)
    values = builtin.build(*arguments) if builtin.rearranges else build(call, *arguments).values()
    assert np.ndim(values) == result.rank
    return values


def _of_unknowns(call, arguments):
    """The real arguments, and the call as a function of them."""
    places = [k for k, kind in enumerate(resolve(call)[1]) if kind.base != "int"]

    def merged(*reals):
        return [dict(zip(places, reals, strict=True)).get(k, x) for k, x in enumerate(arguments)]

    return [np.asarray(arguments[k], float) for k in places], merged


def native(call, *arguments):
    reals, merged = _of_unknowns(call, arguments)
    return run_native(lambda *x: build(call, *merged(*x)), *reals, whole=True)


def gradient(call, *arguments, weights=1.0):
    reals, merged = _of_unknowns(call, arguments)

    def weighted(*unknowns):
        result = build(call, *merged(*unknowns))
        scales = Tensor.of(np.broadcast_to(weights, result.shape))
        return Tensor.build(result.shape, lambda *at: result[at] * scales[at])

    return native_gradient(weighted, *reals, whole=True)


def check(call, arguments, expected):
    """Folded and native values, and the slope along a direction that keeps matrices symmetric."""
    close = {"rtol": 1e-9, "atol": 1e-12}
    np.testing.assert_allclose(evaluate(call, *arguments), expected, **close)
    reals, merged = _of_unknowns(call, arguments)
    if not reals:
        return
    np.testing.assert_allclose(native(call, *arguments), expected, **close)
    random = np.random.default_rng(0)
    weights = random.normal(size=np.shape(expected))
    moves = [random.normal(size=x.shape) for x in reals]
    moves = [d + d.T if np.array_equal(x, x.T) else d for x, d in zip(reals, moves, strict=True)]

    def along(step):
        moved = [x + step[0] * move for x, move in zip(reals, moves, strict=True)]
        return (weights * evaluate(call, *merged(*moved))).sum()

    slopes = gradient(call, *arguments, weights=weights)
    slope = sum((each * move).sum() for each, move in zip(slopes, moves, strict=True))
    np.testing.assert_allclose(slope, finite_differences(along, np.zeros(1))[0], 2e-5, 1e-7)
