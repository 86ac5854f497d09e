"""Programs past a limit are refused quickly, and long ones within the limits are answered."""

import json
import subprocess
import sys

import numpy as np
import pytest

import lacewing as lw
from lacewing.explanation.diagram import _MOST_NODES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

CAPPED = """
import json, os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
import lacewing as lw
def refusal(program):
    try:
        lw.Model(program, dialect="jags")
    except lw.ModelError as error:
        return str(error)
json.dump([refusal(program) for program in json.load(sys.stdin)], sys.stdout)
"""


def bugs(text):
    return f"model {{ p ~ dnorm(0, 1)\n{text} }}"


def stan(text):
    return f"parameters {{ real p; }} model {{\n{text} }}"


ONES = ", ".join("1" * 70)
TEN_BILLION = "10,000,000,000 elements"
BEYOND = [
    (bugs("x <- " + "(" * 300 + "p" + ")" * 300), "nested more than 100 deep"),
    (bugs("x <- " + ":".join("1" * 3000)), "nested too deeply"),
    (bugs("".join(f"for (i{k} in 1:1) " for k in range(17)) + "x <- p"), "more than 16 deep"),
    (bugs(f"x[{ONES}] <- p"), "70 dimensions"),
    (bugs("x[50000000, 50000000] <- p"), "limit is 200,000,000"),
    (bugs("for (i in 1:1e15) { x[i] <- p }"), "limit is 50,000,000"),
    (bugs("for (i in 1:1e5) { for (j in 1:1e5) { x[i, j] <- p } }"), TEN_BILLION),
    (bugs("v <- 1:1e5; x <- sum(v %*% t(v))"), TEN_BILLION),
    (bugs("v <- 1:1e5; for (i in 1:1e5) { x[i] <- sum(v / i) }"), TEN_BILLION),
    (bugs("/* " * 100_000), "never closed"),
    ("\nfunction() " + "#" * 100 + "\nx", "Expected model {"),
    (stan("{" * 300 + "}" * 300), "nested more than 100 deep"),
    (stan("target += sum([p]" + "[:]" * 20_000 + ");"), "nested too deeply"),
    (stan(f"array[{ONES}] real x;"), "70 dimensions"),
    (stan("print(" + "{" * 70 + "p" + "}" * 70 + ");"), "17 dimensions"),
    ("parameters {\ncov_matrix[100000] m; }", "100000 x 100000"),
    (stan("target += sum(identity_matrix(100000));"), TEN_BILLION),
    (stan("target += sum(linspaced_vector(10000000000, 0, 1));"), TEN_BILLION),
    (stan("vector[100000] v = linspaced_vector(100000, 0, 1); target += v * v';"), TEN_BILLION),
    (stan("array[100000] int g = rep_array(1, 100000); target += [[p]][g, g];"), TEN_BILLION),
    (stan("real x = 0; for (i in 1:4000000000) x = x / 2 + 1;"), "50,000,000 passes"),
    (stan("real x; int n = 9999; for (i in 1:n) for (j in 1:n) x /= 2;"), "50,000,000 passes"),
    (stan("real x; for (i in 1:20000) for (j in (i + 1):20000) x /= 2;"), "50,000,000 passes"),
    (stan("real x; for (i in 1:700) for (j in 1:i) for (k in 1:j) x /= 2;"), "50,000,000 passes"),
    (stan("vector[999] v; for (a in v) for (b in v) for (c in v) print(a);"), "50,000,000 passes"),
    (stan("real x = 1; while (x > 0) x += 1;"), "has not ended after 200,000"),
    (stan("vector[99999] v = ones_vector(99999); while (v[1]) v = reverse(v);"), "has not ended"),
    ("functions {\nreal f(real x) { return f(x); } }" + stan("target += f(1);"), "1,000 deep"),
]


def test_programs_past_a_limit_are_refused_under_caps_on_memory_and_time(tmp_path):
    for k in range(40):
        (tmp_path / f"{k}.stan").write_text(f'#include "{k + 1}.stan"\n' * 2)
    (tmp_path / "40.stan").write_text("target += p;")
    others = [stan(f'#include "{tmp_path}/0.stan"'), bugs("x <- p\n" * 1_000_000)]
    programs = json.dumps([program for program, _ in BEYOND] + others)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], input=programs, capture_output=True, text=True, check=True
    )
    *refusals, includes, length = json.loads(done.stdout)
    for refusal, (_, words) in zip(refusals, BEYOND, strict=True):
        assert words in refusal
        assert "line 2" in refusal
    assert "included more than 200 times" in includes
    assert "more than 5,000,000 characters" in length


def test_a_loop_is_not_refused_for_passes_that_it_skips():
    inner = "for (j in 1:n) x += 1;"
    for body in (f"if (i == 1) {inner}", f"{inner} break;", f"{inner} n = 0;"):
        text = f"real x = 0; int n = 9999; for (i in 1:9999) {{ {body} }} target += x * p;"
        assert lw.Model(stan(text)).log_density_gradient([0.0])[1] == 9999


def test_a_triangular_nest_is_refused_at_exactly_the_limit(monkeypatch):
    loops = "for (i in 2:n) for (h in 1:2) for (j in (i - 1):(n - 3)) for (k in 5:j) x += 1;"
    text = stan(f"real x = 0; int n = 30; {loops} target += x * p;")
    middle = [j for i in range(2, 31) for j in range(i - 1, 28)]
    innermost = 2 * sum(max(j - 4, 0) for j in middle)
    passes = 29 + 58 + 2 * len(middle) + innermost
    monkeypatch.setattr("lacewing.stan.tracer.MOST_PASSES", passes)
    assert lw.Model(text).log_density_gradient([0.0])[1] == innermost
    monkeypatch.setattr("lacewing.stan.tracer.MOST_PASSES", passes - 1)
    with pytest.raises(lw.ModelError, match="passes") as refusal:
        lw.Model(text).log_density_gradient([0.0])
    assert refusal.value.where.text.startswith("for (i")


def test_nested_ranges_are_each_read_once():
    count = "sum(g[1:" * 40 + "1" + "])" * 40
    model = lw.Model(stan(f"array[2] int g = {{1, 2}}; target += p * {count};"))
    assert model.log_density_gradient([0.0])[1] == 1


def test_a_sum_of_a_thousand_terms_has_its_gradient():
    terms = " + ".join(f"{k} * b[{k}]" for k in range(1, 1001))
    model = lw.Model(f"parameters {{ vector[1000] b; }} model {{ target += {terms}; }}")
    np.testing.assert_array_equal(model.log_density_gradient(np.ones(1000))[1], range(1, 1001))


def test_a_long_chain_of_definitions_is_explained_without_a_picture_of_each():
    chain = "\n".join(f"a{k + 1} <- a{k} / 2 + p" for k in range(_MOST_NODES))
    explanation = lw.Model(bugs(f"a0 <- p\n{chain}")).explain()
    assert f"{_MOST_NODES + 2} variables" in explanation.svg
