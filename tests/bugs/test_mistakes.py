"""Each mistake must be refused with the line, the element and the datum at fault."""

import re

import numpy as np
import pytest

import lacewing as lw

NA = np.nan
MU = "mu ~ dnorm(0, 1)"
P = "p ~ dbeta(1, 1)"


def each(*statements, n=3):
    """A loop on line 2, whose statements start on line 3."""
    return [f"for (i in 1:{n}) {{", *statements, "}"]


def refusal(lines, data, block=()):
    text = "\n".join([*(["data {", *block, "}"] if block else []), "model {", *lines, "}"])
    with pytest.raises(lw.ModelError) as caught:
        lw.Model(text, data).sample(chains=1, draws=20, warmup=20, seed=1, progress=False)
    return caught.value


def assert_mentions(error, mentions):
    said = f"{str(error).splitlines()[0]} {error.advice}"  # without the quoted line
    for phrase in mentions.split("|"):
        assert re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", said), str(error)


IMPOSSIBLE_DATA = {
    "negative count": (
        [*each("y[i] ~ dpois(exp(mu))"), MU], {"y": [1, -9, 2]}, "line 3|y[2] is -9|at least 0"),
    "outcome coded 1 and 2": (
        [*each("y[i] ~ dbern(p)"), P], {"y": [1, 2, NA]}, "line 3|y[2] is 2|at most 1"),
    "share for a Bernoulli": (
        [*each("y[i] ~ dbern(p)"), P], {"y": [1, 0.5, 0]}, "y[2] is 0.5|whole number"),
    "percentage for a beta": (
        [*each("y[i] ~ dbeta(1, p)"), P], {"y": [0.1, 0.2, 35]}, "y[3] is 35"),
    "category counted from 0": (
        each("y[i] ~ dcat(w[])"), {"y": [1, 0, 2], "w": [1, 1]}, "y[2] is 0|at least 1"),
    "category beyond the weights": (
        each("y[i] ~ dcat(w[])"), {"y": [1, 3, 2], "w": [1, 1]}, "y[2] is 3|at most 2"),
    "count above a total that is partly missing": (
        [*each("y[i] ~ dbin(p, n[i])", "n[i] ~ dpois(9)"), P],
        {"y": [1, 12, 3], "n": [NA, 7, 8]}, "line 3|y[2] is 12|n[2] is 7"),
    "count above a derived total": (
        [*each("y[i] ~ dbin(p, n[i])", "n[i] <- a[i] + b[i]"), P],
        {"y": [1, 12, 3], "a": [3, 4, 5], "b": [1, 2, 3]}, "y[2] is 12|line 4|a[2] is 4|b[2] is 2"),
    "value outside its truncation": (
        [*each("y[i] ~ dnorm(mu, 1) T(limit,)"), MU],
        {"y": [3, 1, 4], "limit": 2}, "y[2] is 1|limit is 2"),
    "infinite value": (
        [*each("y[i] ~ dnorm(mu, 1)"), MU], {"y": [1, np.inf, NA]}, "y[2] is infinite"),
    "logarithm of a zero response": (
        [*each("z[i] ~ dnorm(mu, 1)", "z[i] <- log(y[i])"), MU],
        {"y": [1, 0, 2]}, "line 3|line 4|z[2]|y[2] is 0"),
    "root of a negative response": (
        [*each("z[i] ~ dnorm(mu, 1)", "z[i] <- sqrt(y[i])"), MU],
        {"y": [1, -4, 2]}, "line 3|line 4|z[2]|not a number|y[2] is -4"),
    "cells that miss their total": (
        ["y[1:3] ~ dmulti(w[], n)", "w[1:3] ~ ddirch(a[])"],
        {"y": [1, 2, 3], "n": 7, "a": [1, 1, 1]}, "line 2|n is 7|y[3] is 3"),
    "partly missing cells": (
        ["y[1:3] ~ dmulti(w[], 7)"], {"y": [1, NA, 3], "w": [1, 1, 1]}, "line 2|y[2]|missing"),
    "infinite part of a partly observed vector": (
        ["y[1:3] ~ dmnorm(m[], Q[,])"],
        {"y": [1, NA, np.inf], "m": [0, 0, 0], "Q": np.eye(3)}, "line 2|y[3] is infinite"),
    "zero for a lognormal": (
        [*each("y[i] ~ dlnorm(mu, 1)"), MU], {"y": [1, 0, 2]}, "line 3|y[2]|0"),
    "event with no exposure": (
        [*each("y[i] ~ dpois(p * years[i])"), P],
        {"y": [1, 4, 2], "years": [1, 0, 2]}, "line 3|y[2]|4|years[2] is 0"),
    "success at probability zero": (
        [*each("y[i] ~ dbern(q[i])"), MU],
        {"y": [1, 1, 0], "q": [0.5, 0, 0.5]}, "line 3|y[2] is 1|q[2] is 0"),
    "censoring flag against the time": (
        [*each("over[i] ~ dinterval(t[i], limit)", "t[i] ~ dexp(p)"), P],
        {"over": [1, 1, 0], "t": [NA, 2, 3], "limit": 5}, "line 3|over[2] is 1|t[2] is 2"),
    "text for numbers": (
        [*each("y[i] ~ dnorm(mu, 1)"), MU], {"y": ["1", "<5", "2"]}, 'line 3|y[2]|"<5"'),
}  # fmt: skip

INVALID_PARAMETERS = {
    "zero precision": (["x ~ dnorm(0, 0)"], {}, "line 2|precision|0|x"),
    "limits the wrong way round": (["x ~ dunif(a, 1)"], {"a": 5}, "line 2|a is 5"),
    "empty truncation": (["x ~ dnorm(0, 1) T(a, 1)"], {"a": 5}, "line 2|a is 5"),
    "binomial arguments swapped": (
        [*each("y[i] ~ dbin(n[i], p)"), P], {"y": [1, 2, 3], "n": [9, 8, 7]}, "line 3|n[1] is 9"),
    "zero error among missing ones": (
        [*each("y[i] ~ dnorm(mu, w[i])", "w[i] <- pow(se[i], -2)", "se[i] ~ dunif(0, 5)"), MU],
        {"y": [1, 2, 3], "se": [NA, 1, 0]}, "line 3|line 4|se[3] is 0"),
    "bad datum far behind": (
        [*each("y[i] ~ dnorm(mu, a[i])", "a[i] <- 1 / b[i]", "b[i] <- c[i]", "c[i] <- d[i]",
               "d[i] <- e[i]", "e[i] <- f[i]", "f[i] <- se[i]"), MU],
        {"y": [1, 2, 3], "se": [1, 0, 1]}, "line 3|se[2] is 0"),
    "logarithm of a zero offset": (
        [*each("y[i] ~ dnorm(m[i], 1)", "m[i] <- mu + log(dose[i])"), MU],
        {"y": [1, 2, 3], "dose": [1, 0, 1]}, "line 3|line 4|dose[2] is 0"),
    "negative exposure": (
        [*each("y[i] ~ dpois(m[i])", "log(m[i]) <- mu + log(E[i])"), MU],
        {"y": [1, 2, 3], "E": [1, 1, -9]}, "line 4|E[3] is -9"),
    "constant covariate standardised": (
        [*each("y[i] ~ dnorm(mu * z[i], 1)", "z[i] <- (x[i] - mean(x)) / sd(x)"), MU],
        {"y": [1, 2, 3], "x": [4, 4, 4]}, "line 3|line 4|z[1]|x[1] is 4"),
    "negative weight among many": (
        ["k ~ dcat(w[])"], {"w": [1] * 8 + [-2, 1]}, "line 2|w[9] is -2"),
    "zero weight in a prior's mean": (
        ["x ~ dnorm(mean(lw[]), 1)", "for (i in 1:9) { lw[i] <- log(w[i]) }"],
        {"w": [0.5] * 7 + [0, 1]}, "line 2|line 3|w[8] is 0"),
    "precision that is not positive definite": (
        ["x[1:2] ~ dmnorm(m[], Q[,])"], {"m": [0, 0], "Q": [[1, 2], [2, 1]]},
        "line 2|Q[1,2] is 2|positive definite"),
    "too few degrees of freedom": (
        ["Q[1:3, 1:3] ~ dwish(R[,], k)"], {"R": np.eye(3), "k": 1}, "line 2|k is 1"),
}  # fmt: skip

SUBSCRIPTS = {
    "loop longer than the data": (
        [*each("y[i] ~ dnorm(mu, 1)", n="N"), MU],
        {"y": [1, 2, 3], "N": 4}, "line 3|line 2|y[4]|N is 4|only 3"),
    "more groups than effects": (
        [*each("y[i] ~ dnorm(u[g[i]], 1)"), "for (j in 1:J) { u[j] ~ dnorm(0, 1) }"],
        {"g": [1, 3, 2], "J": 2}, "line 3|line 5|g[2] is 3|u[3]"),
    "bad group among missing ones": (
        [*each("y[i] ~ dnorm(u[g[i]], 1)", "g[i] ~ dpois(1) T(1,)")],
        {"g": [NA, 7, 2], "u": [1, 2]}, "line 3|g[2] is 7"),
    "transposed matrix": (
        each("for (j in 1:2) { y[i, j] ~ dnorm(0, 1) }"),
        {"y": np.ones((2, 3))}, "line 3|y[3,1]|2 x 3"),
    "lag before the start": (each("x[i] ~ dnorm(x[i - 1], 1)"), {}, "line 3|x[0]|i = 1"),
    "loop from zero": (["for (i in 0:2) { x[i] ~ dnorm(0, 1) }"], {}, "line 2|x[0]"),
    "negative subscript": (["s <- sum(x[-1])"], {"x": [1, 2]}, "line 2|x[-1]"),
    "fractional group": (
        each("y[i] ~ dnorm(u[g[i]], 1)"), {"g": [1, 1.5, 2], "u": [1, 2]}, "line 3|g[2] is 1.5"),
    "missing group": (
        each("y[i] ~ dnorm(u[g[i]], 1)"), {"g": [1, NA, 2], "u": [1, 2]}, "line 3|g[2]|missing"),
    "missing loop bound": (
        each("for (j in 1:n[i]) { x[i, j] ~ dnorm(0, 1) }"), {"n": [1, NA, 2]},
        "line 3|n[2] is missing"),
    "unknown loop bound": (
        [*each("x[i] ~ dnorm(0, 1)", n="K"), "K ~ dpois(3)"], {}, "line 2|line 5|K"),
    "vector as a loop bound": (each("x[i] ~ dnorm(0, 1)", n="n"), {"n": [2, 3]}, "line 2|n"),
    "unknown on the left": (["k ~ dcat(w[])", "x[k] <- 1"], {"w": [1, 1]}, "line 3|line 2|k"),
    "empty slice": (each("s[i] <- sum(x[1:(i - 1)])"), {"x": [1, 2]}, "line 3|empty|i = 1"),
    "matrix with one subscript": (
        each("y[i] ~ dnorm(X[i], 1)"), {"X": np.ones((3, 2))}, "line 3|X[i]|3 x 2"),
    "subscript forgotten": (each("y[i] ~ dnorm(x, 1)"), {"x": [1, 2, 3]}, "line 3|x|vector of 3"),
    "no loop": (["y ~ dnorm(0, 1)"], {"y": [1, 2, 3]}, "line 2|y|loop"),
    "round brackets": (each("y[i] ~ dnorm(x(i), 1)"), {"x": [1, 2, 3]}, "line 3|x|square brackets"),
    "counter outside its loop": (
        [*each("y[i] ~ dnorm(m[i], 1)"), "m[i] <- 2"], {}, "line 5|line 2|counter"),
    "shapes that differ": (["s <- a + b"], {"a": [1, 2], "b": [1, 2, 3]}, "line 2|2|3"),
    "coefficients too few": (
        each("m[i] <- inprod(X[i,], b[])"), {"X": np.ones((3, 3)), "b": [1, 2]}, "line 3|inprod"),
    "empty data": (["s <- sum(x[])"], {"x": []}, "line 2|x|empty"),
    "endless loop": (each("x[i] ~ dnorm(0, 1)", n="N"), {"N": 1e12}, "line 2|N|limit"),
    "identifier as a size": (
        each("x[i] ~ dnorm(0, 1)", n="N"), {"N": 123456789}, "line 2|N is 123456789"),
    "identifier as a subscript": (
        each("x[id[i]] ~ dnorm(0, 1)"), {"id": [1, 2, 4e11]}, "line 3|id[3]|limit"),
    "vast nested loops": (
        each("for (j in 1:1e6) { x[i, j] <- 1 }", n="1e6"), {}, "line 3|limit"),
}  # fmt: skip

DEFINITIONS = {
    "two priors": ([MU, "mu ~ dunif(0, 1)"], {}, "line 3|line 2|mu"),
    "prior inside the loop": (each("y[i] ~ dnorm(mu, 1)", MU), {}, "line 4|mu|out of the loop"),
    "running total": ([MU, "s <- 0", "s <- s + mu"], {}, "line 4|line 3|s"),
    "repeated group on the left": (
        each("u[g[i]] ~ dnorm(0, 1)"), {"g": [1, 2, 2]}, "line 3|u[2]|g[3] is 2"),
    "prior and formula": ([MU, "t ~ dexp(1)", "t <- exp(mu)"], {}, "line 3|line 4|t"),
    "formula for data": ([MU, "y <- mu"], {"y": 2.5}, "line 3|y|2.5"),
    "one name for a number and a vector": (
        ["b ~ dnorm(0, 1)", *each("b[i] ~ dnorm(0, 1)")], {}, "line 2|line 4|b"),
    "one name for a vector and a matrix": (
        ["b[1] <- 1", "b[2, 1] <- 1"], {}, "line 3|line 2|b"),
    "first element never defined": (
        ["for (t in 2:4) {", "x[t] ~ dnorm(x[t - 1], 1)", "}"], {}, "line 3|x[1]"),
    "gap in a sum": (
        ["for (t in 2:4) { x[t] ~ dnorm(0, 1) }", "s <- sum(x[])"], {}, "line 3|line 2|x[1]"),
    "defined only in an empty loop": (
        [*each("x[i] ~ dnorm(0, 1)", n="N"), "s <- x[1]"], {"N": 0}, "line 5|line 3|x"),
    "no prior": (each("y[i] ~ dnorm(0, tau)"), {}, "line 3|tau|prior"),
    "wrong case": (["x ~ dnorm(Mu, 1)", MU], {}, "line 2|Mu|mu"),
    "its own mean": (["x ~ dnorm(x, 1)"], {}, "line 2|x"),
    "each the other's mean": (["a ~ dnorm(b, 1)", "b ~ dnorm(a, 1)"], {}, "line 2|line 3|a|b"),
    "cycle through a formula": (
        ["tau ~ dgamma(1, s)", "s <- 1 / sqrt(tau)", "y ~ dnorm(0, tau)"], {"y": 1},
        "line 2|line 3|tau|s"),
    "missing value behind a mean": (
        ["m <- mean(x[])", "y ~ dnorm(m, 1)"], {"x": [1, NA, 3]}, "line 2|x[2]|missing"),
    "missing value that an unknown may pick": (
        ["k ~ dcat(w[])", "y ~ dnorm(x[k], 1)"], {"w": [1, 1, 1], "x": [1, NA, 3], "y": 1},
        "line 3|x[2]|missing"),
    "undefined element that an unknown may pick": (
        ["k ~ dcat(w[])", "m <- b[k]", "b[2] ~ dnorm(0, 1)"], {"w": [1, 1]}, "line 3|line 4|b[1]"),
    "a second mistake behind the first": (
        ["b[-1] ~ dnorm(0, 1)", *each("x[i] <- b[i]", n="last"), "last <- 2 + 1"], {}, "b[2]"),
    "counter defined": (each("i <- 2"), {}, "line 3|i|counter"),
}  # fmt: skip

CALLS = {
    "arrow for a tilde": (["x <- dnorm(0, 1)"], {}, "line 2|~"),
    "tilde for an arrow": ([MU, "x ~ exp(mu)"], {}, "line 3|<-"),
    "argument left out": (["x ~ dnorm(0)"], {}, "line 2|dnorm(mean, precision)"),
    "misspelt distribution": (["x ~ dpoisson(1)"], {}, "line 2|dpoisson|dpois"),
    "Stan's name": (["x ~ normal(0, 1)"], {}, "line 2|dnorm"),
    "R's function": (["x <- floor(2.5)"], {}, "line 2|floor|trunc"),
    "R's constant": (["x <- 2 * pi"], {}, "line 2|pi|pi <-"),
    "not a link": ([MU, "sqrt(x) <- mu"], {}, "line 3|sqrt|link"),
    "subscript on a call": (["n <- dim(X)[1]"], {"X": np.ones((2, 2))}, "line 2|dim(X)|name"),
    "truncation with no CDF": (
        [MU, "x ~ dround(mu, 1) T(0,)"], {"x": 1}, "line 3|dround|T()"),
    "truncated vector": (
        ["x[1:2] ~ dmnorm(m[], Q[,]) T(0,)"], {"m": [0, 0], "Q": np.eye(2)}, "line 2|T()"),
    "density of a formula": ([MU, "m <- 2 * mu", "d <- density(m, 1)"], {}, "line 4|m|stochastic"),
    "draw from a flat prior": (["x ~ dflat()", "r <- replicate.post(x)"], {}, "line 3|x"),
    "replicate.prior": ([MU, "r <- replicate.prior(mu)"], {}, "line 3|replicate.prior|supported"),
    "prior.p.value": ([MU, "r <- prior.p.value(mu)"], {}, "line 3|prior.p.value|supported"),
    "multi-state likelihood": (["x ~ dmstate(1, 2, 3)"], {}, "line 2|dmstate|supported"),
}  # fmt: skip

MISTAKES = IMPOSSIBLE_DATA | INVALID_PARAMETERS | SUBSCRIPTS | DEFINITIONS | CALLS


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake_is_explained(name):
    lines, data, mentions = MISTAKES[name]
    assert_mentions(refusal(lines, data), mentions)


@pytest.mark.parametrize(("datum", "mentions"), [(0, "line 5|line 2"), (-3, "line 2")])
def test_datum_behind_a_data_block_is_named(datum, mentions):
    block = ["for (i in 1:3) { z[i] <- log(y[i]) }"]
    lines = ["for (i in 1:3) { z[i] ~ dnorm(mu, 1) }", MU]
    error = refusal(lines, {"y": [1, datum, 2]}, block)
    assert_mentions(error, f"{mentions}|z[2]|y[2] is {datum}")


def test_declared_size_must_match_the_data():
    with pytest.raises(lw.ModelError) as caught:
        lw.Model("var y[N];\nmodel { y[1] ~ dnorm(0, 1) }", {"N": 3, "y": [1, 2]})
    assert_mentions(caught.value, "line 1|y|3|2")


def test_response_under_another_name_is_refused():
    error = refusal([MU, *each("y[i] ~ dnorm(mu, 1)")], {"Y": [1, 2, 3]})
    assert_mentions(error, "line 4|y has no data|hold Y")


def test_unused_data_of_a_like_name_and_another_size_are_pointed_out():
    model = lw.Model("model { for (i in 1:2) { y[i] ~ dnorm(0, 1) } }", {"Y": [1, 2, 3]})
    assert model.notes == [
        "y (line 1) has no data, so it is treated as unknown. The data hold Y, which is not used."
    ]


def test_loop_that_would_drop_all_rows_but_the_last_is_refused():
    error = refusal([MU, "for (i in N) { y[i] ~ dnorm(mu, 1) }"], {"N": 3, "y": [1, 2, 3]})
    assert_mentions(error, "line 3|1:N")


@pytest.mark.parametrize("first", ["1:m", "1:(2 * m)"])
def test_a_bound_that_divides_the_rows_is_not_taken_for_their_count(first):
    loops = [f"for (i in {rows}) {{ y[i] ~ dnorm(mu, 1) }}" for rows in (first, "(m + 1):3")]
    assert_mentions(refusal([MU, *loops], {"y": [1, 2, 3]}), "m is not in the data")


def test_loop_without_a_range_is_pointed_out():
    model = lw.Model("model { for (i in N) { y[i] ~ dnorm(0, 1) } }", {"N": 3})
    assert "write 1:N" in model.notes[0]
