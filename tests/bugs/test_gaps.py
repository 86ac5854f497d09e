"""Mistakes that could pass for an answer, or cost much before they show."""

import pytest
from posteriors import assert_mean

import lacewing as lw


def model(body, **data):
    return lw.Model(f"model {{ {body} }}", data)


@pytest.mark.parametrize(
    "body",
    [
        "k ~ dbern(0.5); y ~ dnorm(x[k + 1], 1)",
        "p ~ dbeta(1, 1); k ~ dbern(p); j <- 2 - k; y ~ dnorm(x[j], 1)",
        "u ~ dnorm(0, 1); y ~ dnorm(x[1 + step(u)], 1)",
    ],
)
def test_a_state_may_not_pick_a_missing_value(body):
    with pytest.raises(lw.ModelError, match=r"x\[2\] is missing in the data"):
        model(body, x=[1, None], y=1)


@pytest.mark.parametrize(
    "state",
    [
        "z[i] ~ dcat(p[i, 1:n[i]]); y[i] ~ dnorm(x[i, z[i]], 1)",
        "z[i] ~ dcat(p[i, ]); y[i] ~ dnorm(x[i, z[i]], 1)",
        "z[i] ~ dbin(0.5, n[i] - 1); y[i] ~ dnorm(x[i, z[i] + 1], 1)",
    ],
)
def test_gaps_that_the_prior_never_reaches_are_allowed(state):
    data = {"p": [[1, 1, 0], [1, 2, 1]], "x": [[-1, 1, None], [-1, 0, 1]], "n": [2, 3], "y": [0, 0]}
    ragged = model(f"for (i in 1:2) {{ {state} }}", **data)
    assert "summed out: 2 unknowns" in ragged.explain().text
    z = ragged.sample(draws=1000, seed=1, monitor="z")["z"][..., 0]
    assert_mean(z - z.min(), 0.5)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("x <- sum(rep(1, 1e9))", "rep would make 1,000,000,000 elements"),
        ("x <- sum(rep(p[], 1e30))", "rep would make"),
        ("x[1:3] ~ dsample(p[], 1)", "dsample is only for observed values"),
    ],
)
def test_what_cannot_be_done_is_refused(body, said):
    with pytest.raises(lw.ModelError, match=said):
        model(body, p=[1, 2, 3])


def test_a_simulated_node_with_invalid_parameters_names_its_line():
    invalid = model("z ~ dnorm(y, 1)\n tau ~ dnorm(0, 1)\n y ~ dnorm(0, tau)")
    with pytest.raises(lw.ModelError, match="line 3: y cannot be simulated"):
        invalid.sample(draws=100, seed=1, monitor="z")


@pytest.mark.parametrize(
    "program",
    [
        "model { for (i in 1:N) { y[i] ~ dnorm(m, 1) }; m ~ dflat() }",
        "data { int N; vector[N] y; } parameters { real m; } model { y ~ normal(m, 1); }",
    ],
)
def test_headings_in_another_case_are_pointed_out(program):
    with pytest.raises(
        lw.ModelError, match="case matters: the data have Y where the program has y"
    ):
        lw.Model(program, {"Y": [1, 2]})
