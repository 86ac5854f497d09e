"""Text that means one thing in BUGS and another in JAGS."""

import numpy as np
import pytest
from scipy import stats

import lacewing as lw

pytestmark = pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")

DATA = {"x": [1, 10, 100, 1000], "n": 3}


def values_of(body, data=DATA, dialect=None):
    model = lw.Model(f"model {{ u ~ dunif(1, 4)\n {body} }}", data, dialect=dialect)
    return model.sample(chains=1, draws=300, seed=1, monitor=["u", "r"], progress=False)


@pytest.mark.parametrize(
    ("body", "dialect", "expected"),
    [
        ("r <- sum(x[1:n+1])", "bugs", 1111),
        ("r <- sum(x[1:n+1])", "jags", 1110),
        ("r <- sum(x[1:n-1])", None, 11),  # JAGS would ask for x[0]
        ("r <- sum(x[2+1:2])", None, 1100),  # in BUGS the range is empty
        ("r <- sum(x[1:n*1])", None, 111),  # they agree
        ("r = sum(x[1:n+1])", None, 1110),
        ("r <- sum(x[1:n+1]) + ranked(x[], 1)", None, 1112),
        ("r <- sum(x[1:n+1]) + length(x)", None, 1114),
        ("r <- trunc(-1.5)", "bugs", -2),
        ("r <- trunc(-1.5)", "jags", -1),
        ("r <- trunc(n / 2)", None, 1),
        ("r <- x[trunc(-0.5) + 1]", None, 1),
    ],
)
def test_reading(body, dialect, expected):
    assert values_of(body, dialect=dialect)["r"][0, 0] == expected


@pytest.mark.parametrize(
    "body",
    ["r <- sum(x[1:n+1])", "r <- trunc(-1.5)", "r <- trunc(u - 3)", "r ~ dhyper(3, 4, 7, 1)"],
)
def test_two_meanings_are_refused(body):
    with pytest.raises(lw.ModelError, match=r"(?s)line 2.*--dialect"):
        values_of(body)


def test_trunc_of_an_unknown_that_is_never_negative():
    fit = values_of("v <- 2 * u - 1\n r <- trunc(v)")
    np.testing.assert_array_equal(fit["r"], np.floor(2 * fit["u"] - 1))


@pytest.mark.parametrize(
    ("call", "dialect", "family"),
    [
        ("dhyper(3, 4, 7, 1)", "bugs", stats.hypergeom(7, 3, 4)),
        ("dhyper(6, 8, 9, 1)", "jags", stats.hypergeom(14, 6, 9)),
        ("dhyper(3, 4, 20, 1)", None, stats.hypergeom(20, 3, 4)),  # JAGS cannot draw 20 from 7
        ("dhyper(6, 8, 4, 1)", None, stats.hypergeom(14, 6, 4)),  # BUGS's total would be too small
    ],
)
def test_hypergeometric(call, dialect, family):
    drawn = values_of(f"r ~ {call}", dialect=dialect)["r"]
    assert drawn.mean() == pytest.approx(family.mean(), abs=0.2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("list(x = c(1, 10, 100, 1000), n = 3)", 1111), ("x <- c(1, 10, 100, 1000)\nn <- 3", 1110)],
)
def test_the_data_format_decides(tmp_path, text, expected):
    (path := tmp_path / "data.txt").write_text(text)
    assert values_of("r <- sum(x[1:n+1])", path)["r"][0, 0] == expected


def test_error_from_the_other_precedence_suggests_brackets():
    with pytest.raises(lw.ModelError, match=r"(?s)x\[0:2\].*read as JAGS.*brackets in 1:n-1"):
        values_of("r <- sum(x[1:n-1])", dialect="jags")


def test_jags_refuses_i_with_unknown_parameters():
    with pytest.raises(lw.ModelError, match=r"(?s)I\(\).*T\(\)"):
        values_of("r ~ dnorm(u, 1) I(0,)", dialect="jags")


def test_only_bugs_allows_fractional_counts():
    text, data = "model { m ~ dexp(1)\n y ~ dpois(m) }", {"y": 2.5}
    assert "y is 2.5, which is not a whole number" in lw.Model(text, data).notes[0]
    with pytest.raises(lw.ModelError, match=r"y is 2\.5.*whole number"):
        lw.Model(text, data, dialect="jags")
