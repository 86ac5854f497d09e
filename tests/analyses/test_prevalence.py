import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lacewing as lw
from lacewing.analyses.beta_tables import named_priors
from lacewing.analyses.prevalence.design import design_of
from lacewing.analyses.prevalence.identification import identification_of
from lacewing.analyses.prevalence.patterns import read_patterns
from lacewing.analyses.prevalence.robustness import other_designs
from lacewing.data import read_table
from lacewing.errors import ModelError

EXAMPLES = Path(__file__).parents[2] / "examples"
TWO_BY_TWO = {"a": [1, 1, 0, 0], "b": [1, 0, 1, 0], "count": [38, 2, 87, 35]}


def expected_counts(people, prevalences, sensitivity, specificity):
    cells = np.array([*itertools.product((1, 0), repeat=len(sensitivity))])
    diseased, healthy = (
        np.where(cells, p, 1 - p).prod(axis=1)
        for p in (np.array(sensitivity), 1 - np.array(specificity))
    )
    frame = pd.DataFrame(cells, columns=[*"abcd"[: len(sensitivity)]])
    return pd.concat(
        frame.assign(g=g, count=np.round(people * (p * diseased + (1 - p) * healthy)))
        for g, p in enumerate(prevalences, 1)
    )


def analyse(table, tests="a,b", **options):
    return lw.prevalence(table, tests=tests, **({"seed": 1, "progress": False} | options))


def design_for(table, tests, priors=(), dependent=(), population=None):
    patterns = read_patterns(read_table(table), tests, "count", population, None, [])
    return design_of(patterns, [named_priors(priors)], dependent, None, True)


def test_the_command_writes_the_summary_and_a_program_that_runs(command):
    table, priors = EXAMPLES / "strongyloides.csv", EXAMPLES / "strongyloides_priors.csv"
    line = f"prevalence {table} --tests stool,serology --count count --priors {priors} --out r"
    status, out, err = command(f"{line} --seed 1")
    assert status == 0
    assert "At least 2 informative priors are needed. You gave enough" in err
    assert "24.7% by stool" in out
    summary = pd.read_csv("r/summary.csv", index_col="name")
    assert list(summary.index[:6]) == [
        "prevalence",
        "sensitivity[stool]",
        "sensitivity[serology]",
        "specificity[stool]",
        "specificity[serology]",
        "ppv[stool]",
    ]
    assert summary.loc["prevalence", "q50"] == pytest.approx(0.773, abs=0.015)
    assert "quarter-range rule" in Path("r/report.html").read_text(encoding="utf-8")
    assert command("run r/model.stan r/data.json --monitor prevalence --seed 2 --out s").status == 0
    assert pd.read_csv("s/summary.csv")["q50"][0] == pytest.approx(0.773, abs=0.015)


def test_people_in_any_coding_give_the_fit_of_their_counts():
    counted = analyse(TWO_BY_TWO)
    a, b = (np.repeat(TWO_BY_TWO[test], TWO_BY_TWO["count"])[::-1] for test in "ab")
    people = {"A": [*np.where(a, "Pos", "neg"), ""], "b": [*np.where(b, "+", "-"), "NA"]}
    listed = analyse(people)
    assert np.array_equal(listed.fit["prevalence"], counted.fit["prevalence"])
    assert "left out: 1." in listed.notes[0]
    assert "count was taken as the number of people" in counted.notes[0]


def test_derived_quantities_follow_their_definitions():
    fit = analyse(expected_counts(300, [0.1, 0.6], [0.8, 0.9], [0.95, 0.85]), population="g").fit
    pi, se, sp = fit["prevalence"][0, 0, 1], fit["sensitivity"][0, 0], fit["specificity"][0, 0]
    assert fit["ppv"][0, 0, 1] == pytest.approx(pi * se / (pi * se + (1 - pi) * (1 - sp)))
    assert fit["npv"][0, 0, 1] == pytest.approx((1 - pi) * sp / ((1 - pi) * sp + pi * (1 - se)))
    assert fit["lr_positive"][0, 0] == pytest.approx(se / (1 - sp))
    assert fit["lr_negative"][0, 0] == pytest.approx((1 - se) / sp)
    assert fit["sensitivity_difference"][0, 0] == pytest.approx(se[0] - se[1])


def test_a_perfect_test_gives_the_beta_posterior():
    result = analyse(TWO_BY_TWO, "a", count="count", prior=["se=1", "sp=1", "prev=beta(2,3)"])
    row = result.summary().loc["prevalence"]
    assert row["mean"] == pytest.approx(stats.beta(42, 125).mean(), abs=4 * row["mcse"])
    assert row["sd"] == pytest.approx(stats.beta(42, 125).std(), rel=0.1)
    assert "identifies them all" in " ".join(result.findings)


def test_with_everything_fixed_it_is_bayes_rule():
    result = analyse(TWO_BY_TWO, "a", count="count", prior=["se=0.8", "sp=0.9", "prev=0.2"])
    assert result.summary().loc["ppv[a]", "mean"] == pytest.approx(0.16 / 0.24)


@pytest.mark.parametrize(
    ("tests", "populations", "dependent", "expected"),
    [
        (1, 1, [], (1, 3, 1)),
        (1, 3, [], (3, 5, 3)),
        (2, 1, [], (3, 5, 3)),
        (2, 2, [], (6, 6, 6)),
        (3, 1, [], (7, 7, 7)),
        (2, 1, ["a,b"], (3, 7, 3)),
        (2, 3, ["a,b"], (9, 9, 7)),
        (2, 4, ["a,b"], (12, 10, 8)),
        (3, 1, ["a,b"], (7, 9, 7)),
        (3, 2, ["a,b"], (14, 10, 10)),
        (4, 1, ["a,b"], (15, 11, 11)),
    ],
)
def test_ranks(tests, populations, dependent, expected):
    table = expected_counts(20, [0.3] * populations, [0.9] * tests, [0.9] * tests)
    found = identification_of(design_for(table, "abcd"[:tests], (), dependent, "g"))
    assert (found.freedom, found.parameters, found.rank) == expected


def test_the_rank_check_names_what_is_undetermined_and_counts_useful_priors():
    table = expected_counts(200, [0.3, 0.6], [0.9, 0.8], [0.9, 0.8])
    found = identification_of(design_for(table, "ab", ["sp[a]=1"]))
    assert found.undetermined == ["prevalence", "sensitivity[a]", "specificity[b]"]
    # With one population, the sensitivity of a test moves with the specificity of the other.
    for priors, lacking in [([], 2), (["se[a]=.8-.9", "sp[b]=.7-.9"], 1), (["se=.7-.9"], 0)]:
        assert identification_of(design_for(table, "ab", priors)).lacking == lacking


def test_equal_prevalences_lose_rank_at_the_fit():
    table = expected_counts(2000, [0.3, 0.305], [0.9, 0.8], [0.95, 0.9])
    said = " ".join(analyse(table, population="g").findings)
    assert "cannot be told apart, so the rank falls from 6 to 4" in said


def test_testing_only_the_positives_again_is_no_misfit():
    table = {"a": [1, 1, 0], "b": [1, 0, None], "count": [1800, 900, 7300]}
    result = analyse(table, prior=["se=.85-.95", "sp=.85-.95"])
    said = " ".join(result.findings)
    assert "2 degrees of freedom" in said
    assert "fails" not in said
    assert result["patterns"]["predicted"].tolist() == pytest.approx(table["count"], rel=0.01)


def test_priors_that_the_counts_contradict_fail_the_fit_check():
    table = {"a": [1, 0], "count": [100, 9900]}
    result = analyse(table, "a", prior=["se=.8-.9", "sp=beta(800,200)"])
    assert "fit check fails" in result.findings[0]
    assert "Verdict: the model is in doubt" in result.report().html()


def test_the_mass_that_the_label_rule_removes():
    design = design_for(TWO_BY_TWO, "a", ["se=beta(2,1)"])
    assert design.mass_removed == pytest.approx(1 / 3, abs=1e-4)  # the mean of 1 - sensitivity
    assert design_for(TWO_BY_TWO, "a", ["sp=0.9"]).mass_removed == pytest.approx(0.1, abs=1e-4)


def test_without_the_rule_each_chain_holds_both_labellings():
    table = expected_counts(10_000, [0.2], [0.9, 0.8, 0.85], [0.95, 0.9, 0.9])
    result = analyse(table, "a,b,c", label_rule=False)
    assert result.trusted
    assert (result.fit["prevalence"] > 0.5).mean(axis=1) == pytest.approx(0.5, abs=0.07)
    assert "traded places" in " ".join(result.findings)


def test_a_reversed_test_is_pointed_out():
    table = expected_counts(1000, [0.3], [0.9, 0.9, 0.2], [0.9, 0.9, 0.2])
    assert "c is positive more often in the healthy" in " ".join(analyse(table, "a,b,c").findings)


@pytest.mark.parametrize("people", [1e6, 1e10])
def test_one_test_on_very_many_people_gives_the_limit(people):
    """The shares are then known, so the prior is weighted by 1 / youden for each population."""
    table = expected_counts(people, [0.05, 0.3], [0.8], [0.95])
    result = analyse(table, "a", population="g", prior=["se=beta(16,4)", "sp=beta(30,2)"])
    random, shares = np.random.default_rng(1), np.array([[0.0875], [0.275]])
    se, sp = random.beta(16, 4, 400_000), random.beta(30, 2, 400_000)
    limit = (shares + sp - 1) / (se + sp - 1)
    weights = ((limit > 0) & (limit < 1)).all(axis=0) / (se + sp - 1) ** 2
    rows = result.summary()[:2]
    assert result.trusted
    assert (abs(rows["mean"] - limit @ weights / weights.sum()) < 4 * rows["mcse"]).all()


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"a": [1, 1, 2, 0]}, {}, 'row 3, column a: a is "2"'),
        ({"count": [1, -2, 3, 4]}, {}, "cannot be negative"),
        ({"count": [0, 0, 0, 0]}, {}, "Nobody in this table"),
        ({"b": [None] * 4}, {"count": "count"}, "Nobody has a result for b"),
        ({}, {"tests": "a"}, "add --count count"),
        ({"g": ["north", "North"] * 2}, {"population": "g"}, "differ only in letter case"),
        ({"g": ["x", "y", "Total", "x"]}, {"population": "g"}, 'row 3.*"Total" seems to count'),
        ({}, {"count": "a"}, "named twice"),
        ({}, {"prior": "se[c]=0.9"}, 'no test "c"'),
        ({}, {"prior": "sensitivty[a]=0.9"}, "Did you mean sensitivity"),
        ({}, {"prior": "prevalence[north]=0.9"}, "only one"),
        ({}, {"prior": "0.2 to 0.4"}, "which quantity"),
        ({}, {"prior": ["se[a]=0.9", "sensitivity[A]=0.8"]}, "already has a prior"),
        ({}, {"prior": ["se=1", "sp=1"]}, "rule out results that were seen: a positive, b neg"),
        ({}, {"prior": ["se=.1-.2", "sp=.1-.2"]}, "no better than chance"),
        ({}, {"dependent": "a"}, "two tests or more"),
        ({}, {"dependent": "a,x"}, 'no test "x"'),
    ],
)
def test_bad_input_is_named(changes, options, message):
    with pytest.raises(ModelError, match=message):
        analyse(TWO_BY_TWO | changes, **options)


def test_names_stay_text(tmp_path):
    name = "<b>{{ 1/0 }}$x$"
    table = {name: [1, 0, 1, 0], "g": ["=1+1", "=1+1", "<i>", "<i>"], "count": [5, 9, 7, 3]}
    result = analyse(table, [name], population="g", robustness=True, out=tmp_path)
    assert f"sensitivity[{name}]" in result.summary().index
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>{{" not in page
    assert "<i>" not in page
    assert ",=1+1" not in (tmp_path / "naive.csv").read_text(encoding="utf-8")


def test_a_priors_file_may_name_other_tests_unless_one_could_be_a_slip():
    table = {"stool": [1, 0], "count": [40, 122]}
    result = analyse(table, "stool", priors=EXAMPLES / "strongyloides_priors.csv")
    assert result["estimates"]["prior"][2] == "Beta(71.25, 3.75)"
    with pytest.raises(ModelError, match="Did you mean stool"):
        analyse(table, "stool", priors={"test": ["stol"], "quantity": ["se"], "fixed": [0.3]})


@pytest.mark.parametrize("copies", [1, 3])
def test_counts_under_any_heading_are_never_taken_for_a_few_people(copies):
    table = pd.concat([pd.DataFrame(TWO_BY_TWO).rename(columns={"count": "patients"})] * copies)
    with pytest.raises(ModelError, match="add --count patients"):
        analyse(table)


def test_a_result_may_be_missing_in_words():
    table = read_table({"a": ["pos"] * 4, "b": ["missing", "Not done", "", "neg"]})
    patterns = read_patterns(table, ["a", "b"], None, None, None, [])
    assert dict(zip(patterns.spelled(), patterns.count, strict=True)) == {"+?": 3, "+-": 1}
    with pytest.raises(ModelError, match="neither positive nor negative"):
        table.take([0]).flags("b")


def test_subsets_that_omit_the_test_that_chose_who_was_retested_are_left_out():
    whole = expected_counts(5000, [0.1], [0.9, 0.8, 0.85], [0.95, 0.9, 0.9])
    retested = whole.assign(b=whole["b"].where(whole["a"] == 1))
    at_random = pd.concat([whole, whole.assign(b=np.nan)])
    notes = []
    assert len(other_designs(design_for(at_random, [*"abc"]), notes)) == 6
    assert not notes
    assert list(other_designs(design_for(retested, [*"abc"]), notes)) == [
        "a",
        "c",
        "a + b",
        "a + c",
    ]
    assert "leaves out b and b + c." in notes[0]
