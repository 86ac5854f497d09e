"""Formulas mean what they mean in R, and are never run as Python."""

import contextlib
import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lacewing as lw
from lacewing import ModelError, read_table
from lacewing.analyses.formulas import Design, complete_rows, expand, parse_formula

RANDOM = np.random.default_rng(2)
FRAME = pd.DataFrame(
    {
        "y": RANDOM.normal(size=60),
        "x": RANDOM.uniform(1, 9, 60),
        "z": RANDOM.normal(size=60),
        "f": np.tile(["a", "b", "c"], 20),
        "h": np.repeat(["u", "v"], 30),
    }
)


def design_of(formula, frame=FRAME):
    table = read_table(frame)
    design = Design(expand(parse_formula(formula), table))
    return design, design.rows(table)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("y ~ x * h", "Intercept x h[v] x:h[v]"),
        ("y ~ 0 + f + h", "f[a] f[b] f[c] h[v]"),
        ("y ~ h / x - 1", "h[u] h[v] h[u]:x h[v]:x"),
        ("y ~ (x + z + h)^2 - z:x", "Intercept x z h[v] x:h[v] z:h[v]"),
        ("y ~ . - f + (1 | h)", "Intercept x z"),
        ("y ~ I(x ** 2 - 1) + np.log( x )", "Intercept I(x^2-1) log(x)"),
        ("y ~ X + poly(z, 2)", "Intercept X poly(z,2)[1] poly(z,2)[2]"),
    ],
)
def test_columns_are_named_as_they_were_written(formula, names):
    assert design_of(formula)[1].fixed.names == names.split()


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_matrices_equal_those_of_r(tmp_path):
    formulas = [
        "y ~ x * f * h",
        "y ~ f / x + h",
        "y ~ x:f + z",
        "y ~ -1 + f * h",
        "y ~ (x + z + f)^2",
        "y ~ poly(x, 3) + poly(z, 2, raw = TRUE)",
        "y ~ scale(x) + I(-z^2 / 2 + (x > 4 & z < 0)) + pmax(x - mean(x), 0)",
        "y ~ cut(x, c(0, 3, 6, Inf)) + relevel(factor(f), ref = 'c')",
        "y ~ factor(f, levels = c('b', 'c', 'a')) + ifelse(h == 'u', x, 0)",
        "y ~ ns(x, 4)",
    ]
    FRAME.to_csv(tmp_path / "d.csv", index=False)
    lines = [f"write.csv(model.matrix({f}, d), row.names = FALSE); cat('@')" for f in formulas]
    script = "\n".join(["library(splines); d <- read.csv('d.csv')", *lines])
    printed = subprocess.check_output(["Rscript", "-"], input=script, text=True, cwd=tmp_path)
    for formula, text in zip(formulas, printed.split("@"), strict=False):
        theirs, ours = pd.read_csv(io.StringIO(text)).to_numpy(), design_of(formula)[1].fixed.values
        assert ours.shape == theirs.shape, formula
        if "ns(" in formula:  # the same curves in another basis
            ours = ours @ np.linalg.lstsq(ours, theirs)[0]
        np.testing.assert_allclose(ours, theirs, atol=1e-9, err_msg=formula)


def test_new_rows_are_coded_like_the_fitted_ones():
    design, rows = design_of("y ~ scale(x) * f + poly(z, 2) + ns(x, 3) + I(h == 'v')")
    again = design.rows(read_table(FRAME[4:5]))
    np.testing.assert_allclose(again.fixed.values, rows.fixed.values[4:5])
    with pytest.raises(ModelError, match='f is "d", a level that the fitted rows do not have'):
        design.rows(read_table(FRAME[:1].assign(f="d")))


def test_nested_groups_with_the_same_label_are_different_groups():
    outer, inner = design_of("y ~ (1 | h / f)")[1].varying
    assert (outer.name, inner.name) == ("h", "h:f")
    assert inner.group.levels == ["u:a", "u:b", "u:c", "v:a", "v:b", "v:c"]
    assert [inner.group.levels[k] for k in inner.group.codes] == list(FRAME.h + ":" + FRAME.f)


def test_spellings_of_yes_and_no_are_two_levels():
    frame = FRAME.assign(h=np.tile(["No", "yes", "YES", "no"], 15))
    assert design_of("y ~ h", frame)[1].fixed.values[:4, 1].tolist() == [0, 1, 1, 0]


def test_only_gaps_in_the_columns_used_drop_a_row():
    table = read_table(FRAME.assign(x=FRAME.x.where(FRAME.index > 1), z=np.nan))
    kept, notes = complete_rows(table, ["y", "x"])
    assert len(kept) == 58
    assert notes == ["Dropped 2 of 60 rows for missing values in x (2)."]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ xx", "There is no column xx"),
        ("y ~ x^2", r"write I\(x\^2\)"),
        ("y ~ x + 1 | f", "needs brackets"),
        ("y ~ log(x", "never closed"),
        ("y ~ log(z)", r"row \d+, column z: log\(z\) is not a number"),
        ("y ~ log(f)", 'f is "a", which is not a number'),
        ("y ~ I(f == 'd')", 'never "d"'),
        ("y ~ birth weight", "backticks"),
        ("y ~ print(x)", "no function print"),
        ("y ~ os.getcwd(x)", "no function os.getcwd"),
        ("y ~ I(FRAME)", "There is no column FRAME"),
        ("y ~ I(x.real)", r"There is no column x\.real"),
        ("y ~ " + "(" * 500 + "x" + ")" * 500, "nested"),
        ("y ~ I(" + "x*" * 500 + "x)", "nested"),
        ("y ~ " + "*".join(f"I(x+{k})" for k in range(30)), "more than 1,000 terms"),
        ("y ~ factor(x):factor(z)", "3,601 coefficients"),
    ],
    ids=lambda text: text[:24],
)
def test_mistakes_are_explained(formula, message):
    with pytest.raises(ModelError, match=message):
        design_of(formula)


def test_one_mistyped_number_does_not_make_a_factor():
    frame = FRAME.assign(x=["1.5", "<0.1", *map(str, FRAME.x[2:])])
    with pytest.raises(ModelError, match=r'(?s)row 2, column x: x is "<0.1".*factor\(x\)'):
        design_of("y ~ x", frame)


@pytest.mark.parametrize("formula", ["y ~ sex", "y ~ (1 | sex)", "y ~ I(sex == 'male')"])
def test_a_level_that_is_spelt_two_ways_is_refused(formula):
    table = {"y": [1, 2, 4, 3, 7], "sex": ["male", "female", "Male", "male", "female"]}
    with pytest.raises(lw.ModelError, match=r'(?s)row 3.*"Male" and "male".*factor\(sex\)'):
        lw.regress(formula, table, show_model=True)
    shown = lw.regress("y ~ factor(sex)", table, show_model=True)
    assert shown.specification.data["K"] == 2


def test_the_full_stop_leaves_out_a_column_with_no_heading():
    table = {"": [1, 2, 3, 4], "y": [1, 2, 4, 3], "x": [0, 5, 1, 1]}
    assert lw.regress("y ~ .", table, show_model=True).specification.labels["b"] == [["x"]]


OPERATORS = st.sampled_from(["+", "+", "-", "*", ":", "/", "^", "|", "||", "==", "<", "%in%", ","])
FUNCTIONS = st.sampled_from(["", "-", "I", "log", "factor", "cut", "c", "poly", "ns", "offset"])
EXPRESSIONS = st.recursive(
    st.sampled_from([*FRAME, *FRAME, ".", "0", "1", "2", "1e999", '"a"', "ref=1", "`"]),
    lambda inner: (
        st.tuples(inner, OPERATORS, inner).map("".join)
        | st.builds("{}({})".format, FUNCTIONS, inner)
    ),
    max_leaves=6,
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(["y", "h"]) | EXPRESSIONS, EXPRESSIONS)
def test_any_formula_gives_a_program_or_an_explained_error(left, right):
    with contextlib.suppress(ModelError):
        result = lw.regress(f"{left} ~ {right}", FRAME, show_model=True)
        assert all(np.isfinite(values).all() for values in result.specification.data.values())
