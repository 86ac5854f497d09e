import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from lacewing.analyses.beta_statements import parse_belief
from lacewing.analyses.beta_tables import read_priors
from lacewing.analyses.priors import parse_prior
from lacewing.errors import ModelError


@pytest.mark.parametrize(
    ("statement", "a", "b", "rule"),
    [
        ("beta(4.44,13.31)", 4.44, 13.31, "as given"),
        ("Beta( 2 , 3 )", 2, 3, "as given"),
        ("flat", 1, 1, "flat"),
        ("0.05 to 0.45 quarter-range", 4.44, 13.31, "quarter-range"),
        ("quarter-range rule: 5% to 45%", 4.44, 13.31, "quarter-range"),
        ("0.9 to 1", 71.25, 3.75, "quarter-range"),
        ("0.65-0.95 (quarter range)", 21.96, 5.49, "quarter-range"),
        (".35 to 1", 4.93, 2.37, "quarter-range"),
        ("0.05 to 0.45", 3.01, 11.19, "matching quantiles"),
        ("between 5% and 45%", 3.01, 11.19, "matching quantiles"),
        ("5\u201345 per cent", 3.01, 11.19, "matching quantiles"),
        ("95% sure it is between 0.05 and 0.45.", 3.01, 11.19, "matching quantiles"),
        ("most likely 0.9, 80% sure above 0.75", 9.875, 1.986, "most likely"),
        ("mode 10%, 80% sure it is below 25%", 1.986, 9.875, "most likely"),
        ("most likely 1, 97.5% sure it exceeds 0.99", 367.04, 1, "most likely"),
    ],
)
def test_statements_give_the_known_shapes(statement, a, b, rule):
    belief = parse_belief(statement)
    assert (belief.a, belief.b) == pytest.approx((a, b), abs=0.006)
    assert rule in belief.sentence
    assert belief.interval == pytest.approx(stats.beta(belief.a, belief.b).interval(0.95))


@pytest.mark.parametrize(
    "ends", [(1e-6, 1e-5), (0.001, 0.999), (0.499, 0.501), (0.99, 0.99999), (1e-4, 0.6)]
)
@pytest.mark.parametrize("level", [50, 95])
def test_matched_quantiles_are_met_at_the_extremes(ends, level):
    belief = parse_belief(f"{level}% sure {ends[0]} to {ends[1]}")
    assert stats.beta(belief.a, belief.b).interval(level / 100) == pytest.approx(ends, rel=1e-6)


@pytest.mark.parametrize("statement", ["0.95", 0.95, "95%", "fixed at 0.95"])
def test_one_number_fixes_the_value(statement):
    belief = parse_belief(statement)
    assert (belief.fixed, belief.mean, belief.interval) == (0.95, 0.95, (0.95, 0.95))


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("most likely 0.6, 90% sure above 0.8", "cannot be met by any beta"),
        ("most likely 0.9, 50% sure above 0.2", "from 80.0% to 100.0%"),
        ("most likely 0.9, 100% sure above 0.75", "100% sure"),
        ("0.45 to 0.05", "smaller value first"),
        ("5 to 45", "write 5%"),
        ("-0.1 to 0.4", "not a probability"),
        ("0.9 to 1 matched quantiles", "exactly 0 or 1"),
        ("beta(0, 2)", "must be positive"),
        ("beta(1e999, 2)", "too narrow"),
        ("0.5 to 0.50000001", "too narrow"),
        ("0,05 to 0,45", "take a point"),
        ("pretty good", "not understood"),
        ("", "not understood"),
        (float("nan"), "not understood"),
    ],
)
def test_statements_that_no_beta_meets_are_refused(statement, cause):
    with pytest.raises(ModelError, match=cause) as refusal:
        parse_belief(statement, "--prior")
    assert refusal.value.where == "--prior"


FORMS = ["{} to {}", "{} sure {}-{}", "beta({},{})", "most likely {}, {} sure above {}", "{}"]
FORMS += ["normal({},{})", "half-cauchy({})", "uniform({},{})", "half-student_t({},{},{})"]
NUMBERS = st.sampled_from(["0", "1", "-1", ".5", "0.9", "5%", "95", "1e-300", "1e999", "nan", ""])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.builds(str.format, st.sampled_from(FORMS), NUMBERS, NUMBERS, NUMBERS) | st.text())
def test_any_text_gives_a_prior_or_an_explained_error(text):
    with contextlib.suppress(ModelError):
        lower, upper = parse_belief(text).interval
        assert 0 <= lower <= upper <= 1
    with contextlib.suppress(ModelError):
        prior = parse_prior(text, lower=0)
        assert 0 <= prior.limits[0] < prior.limits[1]
        assert "nan" not in prior.stan + prior.bugs


def priors_in(tmp_path, text):
    (tmp_path / "priors.csv").write_text(text, encoding="utf-8")
    return read_priors(tmp_path / "priors.csv")


@pytest.mark.parametrize(
    ("text", "a", "b"),
    [
        ("test,quantity,a,b\nx,sensitivity,4.44,13.31\n", 4.44, 13.31),
        ("Test;Parameter;Alpha;Beta\nx;Se;4,44;13,31\n", 4.44, 13.31),
        ("test,quantity,lower,upper\nx,sens,0.05,0.45\n", 3.01, 11.19),
        ("test,quantity,low,high,rule\nx,se,5%,45%,quarter-range\n", 4.44, 13.31),
        ("test,quantity,mode,bound,confidence\nx,se,0.9,0.75,0.8\n", 9.875, 1.986),
        ("test,quantity,mode,upper,sure\nx,se,0.1,0.25,80\n", 1.986, 9.875),
        ("test,quantity,most likely,x,conf,side\nx,se,0.9,0.75,80%,greater than\n", 9.875, 1.986),
        ('test,quantity,prior\nx,se,"most likely 0.9, 80% sure above 0.75"\n', 9.875, 1.986),
    ],
)
def test_priors_files(tmp_path, text, a, b):
    (prior,) = priors_in(tmp_path, text)
    assert (prior.quantity, prior.subject) == ("sensitivity", "x")
    assert (prior.belief.a, prior.belief.b) == pytest.approx((a, b), abs=0.006)


def test_rows_of_a_file_may_differ_in_form(tmp_path):
    text = "test,quantity,a,b,lower,upper,fixed\nx,se,2,3,,,\nx,sp,,,,,1\n,prevalence,,,0.9,1,\n"
    names = [prior.belief.name for prior in priors_in(tmp_path, text)]
    assert names == ["Beta(2, 3)", "fixed at 1", "Beta(71.25, 3.75)"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("test,quantity,a,b\nx,se,2,3\nx,sp,2,\n", "line 3.*gives a, which does not make"),
        ("test,quantity,a,b\nx,se,2,-3\n", "(?s)line 2.*must be positive"),
        ("test,quantity,mode,bound,pct\nx,se,0.9,0.75,80\n", "whether pct says how sure"),
        ("test,population,quantity,a,b\nx,north,se,2,3\n", "Only a prevalence"),
        ("diagnostic,quantity,a,b\nstool,se,2,3\n", 'whether "stool" is a test'),
        ("method,quantity,a,b\nstool,se,2,3\n", 'whether "stool" is a test'),
        (",quantity,a,b\nstool,se,2,3\n", 'whether "stool" is a test'),
        ("test,quantity,a,b\nstool,se,2,3\n,sp,9,1\n", "(?s)line 3.*test is missing"),
        ("test,a,b\nx,2,3\n", "no column called quantity"),
        ("test,quantity,a,alpha,b\nx,se,2,3,4\n", "mean the same thing"),
    ],
)
def test_bad_priors_files(tmp_path, text, cause):
    with pytest.raises(ModelError, match=cause):
        priors_in(tmp_path, text)
