import pytest
from scipy import stats

from lacewing.analyses.beta_statements import parse_belief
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
