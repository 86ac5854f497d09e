import pytest

import lacewing as lw
from lacewing.checks.prior_statements import with_priors

DATA = {"y": 3}


def stan(statements, more=""):
    return f"""data {{ int y; }} parameters {{ real<lower=0> rate; }} {more}
    model {{ {statements} y ~ poisson(rate); }}"""


@pytest.mark.parametrize(
    ("program", "prior"),
    [
        ("model { rate ~ dgamma(1, 1)  y ~ dpois(rate) }", "dgamma(20, 2)"),
        ('m <- "model {\n rate ~ dexp(1);\n y ~ dpois(rate) }"', "dgamma(20, 2)"),
        (stan("rate ~ exponential(1);"), "gamma(20, 2)"),
        (stan("target += exponential_lpdf(rate | 1);"), "gamma(20, 2);"),
        (stan(""), "gamma(20, 2)"),
    ],
)
def test_a_refit_has_the_conjugate_posterior(program, prior):
    fit = lw.Model(program, DATA).sample(draws=4000, seed=1, progress=False)
    found = lw.other_priors(fit, {"rate": prior})
    old, new = found.table.to_dict("records")
    assert [new["mean"], new["sd"]] == pytest.approx([23 / 3, 23**0.5 / 3], rel=0.03)
    assert new["shift"] == pytest.approx((new["mean"] - old["mean"]) / old["sd"])
    assert [old["moved"], new["moved"]] == [False, True]
    assert "rate moves by +" in found.explain()


def test_a_prior_that_makes_no_difference():
    fit = lw.Model(stan(""), {"y": 400}).sample(seed=1, progress=False)
    assert "no mean moves" in lw.other_priors(fit, {"rate": "cauchy(0, 1000)"}).explain()


def test_bounds_stay_and_one_element_can_change():
    model = lw.Model("model { b[1] ~ dnorm(0, 1) T(0,)  b[2] ~ dnorm(0, 1) }")
    text = with_priors(model, {"b[1]": "dt(0, pow(2, -2), 1)"}).program.source.text
    assert text == "model { b[1] ~ dt(0, pow(2, -2), 1) T(0,)  b[2] ~ dnorm(0, 1) }"
    text = with_priors(model, {"b": "dnorm(0, 2) T(,1)"}).program.source.text
    assert text == "model { b[1] ~ dnorm(0, 2) T(,1)  b[2] ~ dnorm(0, 2) T(,1) }"


@pytest.mark.parametrize(
    ("program", "priors", "message"),
    [
        (stan(""), {"rat": "gamma(1, 1)"}, "Did you mean rate"),
        (stan(""), {"rate": "gamma(1, 1); y ~ poisson(2)"}, "not a distribution"),
        (stan("target += -rate;"), {"rate": "gamma(1, 1)"}, "no statement gives rate"),
        (
            stan("wait ~ gamma(2, 2);", "transformed parameters { real wait = 1 / rate; }"),
            {"rate": "gamma(1, 1)"},
            "no statement gives rate",
        ),
        ("model { r ~ dexp(1)  y ~ dpois(r) }", {"y": "dpois(1)"}, "y is not an unknown"),
    ],
)
def test_what_cannot_be_replaced_is_refused(program, priors, message):
    with pytest.raises(lw.ModelError, match=message):
        with_priors(lw.Model(program, DATA), priors)
