"""The density, distribution and quantile functions that are generated for each distribution."""

import numpy as np
import pytest
from scipy import stats
from support import run_native

from lacewing.bugs import library  # noqa: F401
from lacewing.bugs.distribution_functions import register
from lacewing.bugs.registry import FUNCTIONS, ArgumentError
from lacewing.ir.expr import Expr, real
from lacewing.ir.tensor import Tensor

register()


def call(name, *arguments):
    (entry,) = [entry for entry in FUNCTIONS[name] if entry.accepts(len(arguments))]

    def build(*given):
        kinds = [parameter.annotation for parameter in entry.parameters]
        return entry.build(
            *[
                Tensor((), each) if kind is Tensor and isinstance(each, Expr) else each
                for each, kind in zip(given, kinds, strict=True)
            ]
        )

    return run_native(build, *arguments, whole=True)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("dnorm", (2, 1, 4), stats.norm.pdf(2, 1, 0.5)),
        ("pnorm", (2, 1, 4), stats.norm.cdf(2)),
        ("pnorm", (2, 1, -4), np.nan),
        ("qnorm", (0.975, 0, 1), stats.norm.ppf(0.975)),
        ("qnorm", (0, 0, 1), -np.inf),
        ("qnorm", (1.1, 0, 1), np.nan),
        ("logdensity.gamma", (2, 3, 1), stats.gamma.logpdf(2, 3)),
        ("dgamma", (-1, 3, 1), 0),
        ("pgamma", (-1, 3, 1), 0),
        ("qgamma", (1, 3, 1), np.inf),
        ("pdexp", (0, 0, 2), 0.5),
        ("pbeta", (2, 3, 1), 1),
        ("pbin", (2.7, 0.3, 5), stats.binom.cdf(2, 5, 0.3)),
        ("pbin", (9, 0.3, 5), 1),
        ("qbin", (0.5, 0.5, 3), 1),
        ("qpois", (0, 3), 0),
        ("dpois", (1.5, 2), 0),
        ("pdf.pois", (0.5, 1), np.exp(-1) * 2 / np.sqrt(np.pi)),
        ("cdf.pois", (-1, 2), 0),
        ("cdf.cat", (2, [1, 1, 2]), 0.5),
        ("pdf.cat", (7, [1, 1, 2]), 0),
        ("dev.exp", (3, 1), 6),
        ("rel.gpz", (-1, 1, 2), 1),
        ("haz.lin.fr", (3, 1, 2), 7),
        ("logdensity.interval", (1, 3, 2), 0),
        ("logdensity.multi", ([1, 1], [1, 1], 2), np.log(0.5)),
        ("pdf.dirich", ([0.2, 0.3, 0.5], [1, 1, 1]), 2),
    ],
)
def test_value(name, arguments, expected):
    np.testing.assert_allclose(call(name, *arguments), expected, rtol=1e-12)


def test_a_vector_of_the_wrong_length_is_refused():
    (entry,) = FUNCTIONS["logdensity.multi"]
    with pytest.raises(ArgumentError, match="must be a vector of length 2, but it is a vector of"):
        entry.build(Tensor.of(np.ones(3)), Tensor.of(np.ones(2)), real(3))


def test_each_dialect_keeps_its_own_hypergeometric():
    assert {entry.dialect for entry in FUNCTIONS["phyper"]} == {"bugs", "jags"}


def test_registering_again_changes_nothing():
    before = {name: len(entries) for name, entries in FUNCTIONS.items()}
    register()
    assert before == {name: len(entries) for name, entries in FUNCTIONS.items()}
