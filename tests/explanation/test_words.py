"""What an explanation says."""

import numpy as np
import pytest
from scipy import stats

from lacewing import Model
from lacewing.bugs import translate
from lacewing.data import read_data
from lacewing.errors import Source
from lacewing.explanation import explain
from lacewing.structure import Passes, Plan
from lacewing.text.numbers import number


def words(body, data=None, **options):
    """The text, with each run of white space as one blank."""
    return " ".join(str(Model(f"model {{{body}}}", data, **options).explain()).split())


def test_elements_are_counted_by_statement():
    program = """model {
      for (i in 1:5) {
        y[i] ~ dnorm(mu[i], 1)
        mu[i] <- a + half[i]
        half[i] <- x[i] / 2
      }
      a ~ dnorm(0, 1)
    }"""
    text = Model(program, {"y": [1, None, 3, None, 2], "x": [1, 2, 3, 4, 5]}).explain().text
    assert "has 3 observed values, 1 unknown and 2 simulated values." in text
    assert text.split("\n\n")[1].splitlines() == [
        "Nodes",
        "  line  node     observed  unknown  simulated  derived  constant",
        "     3  y[i]            3                   2                     2 missing in the data",
        "     4  mu[i]                                        5",
        "     5  half[i]                                                5",
        "     7  a                        1",
        "        in all          3        1          2        5         5",
    ]


@pytest.mark.parametrize(
    ("prior", "said", "reference"),
    [
        ("dnorm(0, 0.001)", "normal, mean 0, sd 31.6", stats.norm(0, 1000**0.5)),
        ("dnorm(-1, pow(5, -2))", "normal, mean -1, sd 5", stats.norm(-1, 5)),
        ("dnorm(0, 1) T(0,)", "normal, mean 0, sd 1, truncated to at least 0", stats.halfnorm()),
        ("dt(0, 0.25, 3)", "Student t, location 0, scale 2, degrees 3", stats.t(3, 0, 2)),
        ("dgamma(2, 4)", "gamma, shape 2, rate 4", stats.gamma(2, scale=0.25)),
        ("dbeta(2, 5)", "beta, a = 2, b = 5", stats.beta(2, 5)),
        ("dunif(0, 100)", "uniform, from 0 to 100", stats.uniform(0, 100)),
        ("dpois(20)", "Poisson, mean 20", stats.poisson(20)),
    ],
)
def test_a_fixed_prior_has_its_central_range(prior, said, reference):
    low, high = map(number, reference.ppf([0.025, 0.975]))
    assert f"{said} 95% between {low} and {high}" in words(f"x ~ {prior}")


@pytest.mark.parametrize(
    ("statements", "said"),
    [
        ("tau ~ dgamma(1, 1)", "which puts the sd of y between 0.521 and 6.28"),
        ("tau ~ dgamma(0.001, 0.001)", "the sd of y between 13,300 and over 1e100"),
        ("tau <- 1 / v; v ~ dunif(0, 100)", "which puts the sd of y between 1.58 and 9.87"),
        ("tau <- 1 / (s * s); s ~ dunif(0, 10)", "and 9.75; it is the sd of y"),
        ("tau <- pow(s, -2); s ~ dexp(1)", "y normal, mean m, sd s "),
        ("tau ~ dexp(1); sigma <- 1 / sqrt(tau)", "y normal, mean m, sd sigma "),
        ("tau ~ dexp(1)", "y normal, mean m, sd 1/sqrt(tau) "),
        ("tau <- 4", "y normal, mean m, sd 0.5 "),
    ],
)
def test_precisions_are_put_on_the_sd_scale(statements, said):
    text = words(f"y ~ dnorm(m, tau); m ~ dflat(); {statements}")
    assert said in text
    assert "m flat; improper" in text


def test_elements_with_priors_of_their_own():
    text = words("for (k in 1:2) { b[k] ~ dnorm(0, p[k]) }", {"p": [1, 100]})
    assert "b[1]: sd 1, 95% between -1.96 and 1.96 b[2]: sd 0.1, 95% between -0.196" in text


def test_subjects_are_summed_out_and_collapsed():
    body = "for (i in 1:N) { z[i] ~ dbern(p); y[i] ~ dbern(0.1 + 0.8 * z[i]) }; p ~ dbeta(1, 1)"
    text = words(body, {"y": np.arange(100_000) % 2})
    assert "z[i] summed out: 100,000 unknowns, independent, over 2 values" in text
    assert "collapsed: 100,000 subjects to 2 patterns" in text
    assert "sampler 1 p 1 NUTS Notes N is not in the data" in text


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (
            "z[1] ~ dbern(0.5); for (t in 2:3) { z[t] ~ dbern(0.1 + 0.8 * z[t - 1]) }"
            "for (t in 1:3) { y[t] ~ dnorm(z[t], 1) }",
            "z[t] summed out: 2 unknowns, chained to others",
        ),
        ("n ~ dpois(5); for (t in 1:3) { y[t] ~ dbin(0.5, n) }", "counts: that is a window"),
        ("m ~ dnorm(0, 1); t ~ dnorm(m, 1) C(0,)", "t integrated: 1 censored value"),
        ("m ~ dnorm(0, 1); t ~ dnorm(m, 1); y[1] ~ dinterval(t, 0)", "t integrated: 1 censored"),
        (
            "s ~ dexp(1); for (i in 1:3) { b[i] ~ dnorm(0, s); y[i] ~ dpois(exp(b[i])) }",
            "b[i] standardised: 3 effects",
        ),
        (
            "for (i in 1:60) { w[i] ~ dpois(m[g[i]]) }; for (k in 1:2) { m[k] ~ dexp(1) }",
            "w[i] collapsed: 60 rows to 2 patterns",
        ),
        (
            "c ~ dnorm(0, 1)\n m <- step(c)\n y[1] ~ dnorm(m, 1)\n unread <- step(c - 1)",
            "c 1 slice: the density jumps at a step or comparison (line 2)",
        ),
        ("c ~ dexp(1)\n y[1] ~ dunif(0, c)", "c 1 slice: the density jumps at a bound (line 2)"),
        ("a ~ dnorm(0, 1); y[1] ~ dnorm(cut(a), 1)", "it comes before a cut"),
        ("a ~ dpois(2); b ~ dpois(6); y[3] ~ dsum(a, b)", "so that every move keeps the sum"),
    ],
)
def test_what_was_done_and_why(body, said):
    assert said in words(body, {"y": [1, 0, 3], "w": np.arange(60), "g": np.arange(60) % 2 + 1})


def test_discrete_unknowns_that_are_not_summed_out():
    model = Model("model { z ~ dbern(0.5); n ~ dpois(3); y ~ dnorm(z + n, 1) }", {"y": 1})
    text = " ".join(model.explain(Passes(summing_out=False)).text.split())
    assert "z 1 enumeration 1 n 1 slice, on whole numbers" in text


def test_data_behind_a_setting_are_used():
    data = {"weight": 70, "height": 2, "shoe": 9}
    text = words("y ~ dnorm(m, 1); m ~ dnorm(0, 1)", data, set=["y=log(weight)", "h=height"])
    unused = text.partition("never uses")[2]
    assert "height and shoe" in unused
    assert "weight" not in unused


def test_remarks_are_printed_as_they_are():
    translation = translate(Source("m.bug", "model {\n x ~ dnorm(0, 1) }"), read_data(None))
    plan = Plan(translation.graph, Passes())
    plan.remarks += [(translation.graph.draws[0].span, "One  thing."), (None, "Another.")]
    assert "  Line 2: One  thing.\n  Another.\n" in explain(translation, plan).text
