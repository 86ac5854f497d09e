"""Explanations of Stan programs."""

from xml.etree import ElementTree

import pytest

from lacewing import Model

SVG = "{http://www.w3.org/2000/svg}"
GROUPS = """data { int N; int J; vector[N] y; vector[N] x; array[N] int<upper=J> g; }
parameters {
  real a;
  real<lower=0> s;
  vector[J] b;
}
transformed parameters { vector[J] level = a + b; }
model {
  vector[N] mu;
  for (n in 1:N) mu[n] = level[g[n]] * x[n];
  s ~ normal(0, 2);
  b ~ normal(0, s);
  target += normal_lpdf(y | mu, 1);
}
generated quantities { real fresh = normal_rng(a, s); }"""
DATA = {"y": [1, 2, 3], "x": [1, 2, 4], "g": [1, 2, 2], "spare": 1}


def words(program, data=None):
    return " ".join(Model(program, data).explain().text.split())


@pytest.mark.parametrize(
    "said",
    [
        "a Stan program, has 3 observed values, 4 unknowns and 1 simulated value.",
        "3 a flat; improper",
        "11 s normal, mean 0, sd 2, truncated to at least 0 95% between 0.0627 and 4.48",
        "4.48; it is the sd of b",
        "12 b standardised: 2 effects",
        "3 a 1 NUTS",
        "never uses In the data: spare.",
    ],
)
def test_it_has_the_same_sections(said):
    assert said in words(GROUPS, DATA)


def test_declared_sizes_make_the_plates():
    root = ElementTree.fromstring(Model(GROUPS, DATA).explain().svg)
    kinds = {g.find(f"{SVG}text").text: g.get("class") for g in root.iter(f"{SVG}g")}
    assert kinds == {
        **dict.fromkeys("asb", "unknown"),
        "level": "derived",
        "mu": "derived",
        "x": "data",
        "y": "observed",
        "fresh": "simulated",
    }
    assert {"1:N (N = 3)", "1:J (J = 2)"} <= {text.text for text in root.iter(f"{SVG}text")}


@pytest.mark.parametrize(
    ("declaration", "model", "said"),
    [
        ("real<lower=0, upper=1> p;", "", "p flat, at least 0 and at most 1 Samplers"),
        ("simplex[3] p;", "", "p flat, declared as simplex Samplers"),
        ("vector[3] p;", "p[1] ~ std_normal();", "p flat, for 2 of its elements; improper"),
        ("real p;", "for (k in 1:2) target += -k * p^2;", "has 1 unknown and 2 other terms."),
        (
            "real<lower=0> p;",
            "target += normal_lpdf(p | 0, 1) - normal_lccdf(0 | 0, 1);",
            "p normal, mean 0, sd 1, truncated to at least 0",
        ),
        ("real p; } transformed parameters { real<lower=0> q = p^2;", "", "has 1 unknown."),
        ("real p, q;", "p ~ std_normal();", "q flat; improper"),
    ],
)
def test_priors_that_are_left_out_or_written_by_hand(declaration, model, said):
    assert said in words(f"parameters {{ {declaration} }} model {{ {model} }}")
