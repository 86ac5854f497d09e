"""`lacewing regress` as it is typed: its files, its notes and its refusals."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lacewing as lw
from lacewing.analyses.formulas.variables import Factor
from lacewing.analyses.regress.plots import exploration

EXAMPLE = Path(__file__).parents[2] / "examples" / "clinics.csv"
CLINICS = shlex.quote(str(EXAMPLE))
FRAME = pd.read_csv(EXAMPLE)


def test_a_fit_its_predictions_and_its_program(command):
    Path("new.csv").write_text("age,smoker,clinic\n50,no,A\n,no,A\n50,no,Z\n")
    line = f"regress 'pressure ~ age + smoker + (1|clinic)' {CLINICS} --seed 1"
    done = command(f"{line} --predict new.csv --out a")
    assert done.status == 0
    assert "new levels of clinic: Z" in done.err
    summary = pd.read_csv("a/summary.csv", index_col="name")
    names = ["Intercept", "age", "smoker[yes]", "sigma", "sd[clinic]", "clinic[A]"]
    assert list(summary.index[:6]) == names
    known, gap, new = pd.read_csv("a/predictions.csv").to_dict("records")
    assert known["expected"] == pytest.approx(
        summary["mean"][names] @ [1, 50, 0, 0, 0, 1], abs=0.01
    )
    assert np.isnan(gap["expected"])
    assert new["expected_q97.5"] - new["expected_q2.5"] > 3 * summary["mean"]["sd[clinic]"]
    page = Path("a/report.html").read_text()
    assert all(title in page for title in ["The data", "Groups", "Predictive checks", "Priors"])

    Path("shown.stan").write_text(command(f"{line} --show-model").out)
    assert command("run shown.stan a/data.json --seed 1 --out b").status == 0
    again = pd.read_csv("b/summary.csv", index_col="name")["mean"]
    assert again["b[2]"] == pytest.approx(summary["mean"]["smoker[yes]"], abs=0.1)

    assert command(f"regress 'pressure ~ (age|clinic)' {CLINICS} --seed 1 --out c").status == 0
    assert command("compare a c --out d").status == 0
    assert pd.read_csv("d/comparison.csv")["name"].tolist() == ["a", "c"]


def test_users_text_stays_text(tmp_path):
    odd = "a */ b;\n target += 9; <b>"
    frame = FRAME.rename(columns={"age": odd, "years": "sigma"}).assign(f=["=1+1", "<i>"] * 200)
    formula = f"pressure ~ `{odd}` + sigma + f + (1 | f)"
    result = lw.regress(formula, frame, seed=1, progress=False, out=tmp_path)
    assert "target" not in "".join(
        line.partition("//")[0] for line in result.specification.program.splitlines()
    )
    assert {"sigma", "`sigma`", "f[=1+1]", "1|f[=1+1]"} <= set(result.summary().index)
    assert result.summary().index.is_unique
    page = (tmp_path / "report.html").read_text()
    assert "9; <b>" not in page and "[<i>]" not in page


def test_the_plots_of_a_report_show_no_single_row():
    y, x = np.append(np.arange(99.0), 1e6), np.random.default_rng(0).normal(size=100)
    made = exploration("y", y, {"x": x, "f": Factor(1 * (y > 99), ["many", "one"])})
    _, by_x, by_level = ([line.get_ydata() for line in axes.lines] for axes in made.axes)
    assert np.size(by_x) == 10 and np.max(by_x) < 2e5
    assert np.ravel(by_level).tolist() == [49]


@pytest.mark.parametrize(
    ("formula", "message"),
    [("died ~ sex", "add --count Freq"), ("died ~ (1 | Freq)", "cannot be told from chance")],
)
def test_rows_that_are_not_what_they_seem_are_refused(formula, message):
    table = {"sex": list("ffmm"), "died": ["no", "yes"] * 2, "Freq": [344, 126, 367, 1364]}
    with pytest.raises(lw.ModelError, match=message):
        lw.regress(formula, table)


def findings(formula, table=FRAME, **options):
    result = lw.regress(formula, table, seed=1, progress=False, **options)
    return " ".join(result.findings + result.notes)


def test_separation_is_named_only_where_it_occurs():
    rare = FRAME.assign(rare=(FRAME.test == "pos") & (FRAME.index < 30))
    assert "as rare grows" in findings("test ~ age + rare", rare)
    rare.loc[np.flatnonzero(FRAME.test == "neg")[0], "rare"] = True
    assert "separated" not in findings("test ~ age + rare", rare)
    none = FRAME.assign(rare=(FRAME.visits == 0) & (FRAME.index < 90))
    assert "as rare grows" in findings("visits ~ age + rare", none, family="poisson")
    worst = FRAME.assign(rare=(FRAME.pain == "severe") & (FRAME.index < 90))
    assert "as rare grows" in findings("pain ~ age + rare", worst, levels="none,mild,severe")


def test_overdispersion_gaps_and_empty_cells_are_reported():
    assert "--family negative-binomial" in findings("visits ~ age", family="poisson")
    frame = FRAME[(FRAME.pain != "severe") | (FRAME.smoker == "no")]
    said = findings("pressure ~ pain * smoker + biopsy", frame)
    assert "held at 0: pain[severe]:smoker[yes]" in said
    assert f"Dropped {frame.biopsy.isna().sum()} of {len(frame)} rows" in said


def test_a_factor_s_own_order_is_kept():
    frame = FRAME.assign(pain=pd.Categorical(FRAME.pain, ["none", "mild", "severe"], ordered=True))
    assert "none < mild < severe" in findings("pain ~ age", frame, family="ordinal")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("'age + smoker'", "has no outcome"),
        ("'age ~ age'", "on both sides"),
        ("'pain ~ age' --family ordinal", "Nothing says how the levels of pain are ordered"),
        ("'pain ~ age' --levels none,mild,bad", 'is "severe", which is not one of'),
        ("'years ~ age' --family poisson", "line 2, column years"),
        ("'visits ~ age' --family binomial", "trials(n)"),
        ("'age | trials(visits) ~ 1'", "cannot exceed the trials"),
        ("'cbind(visits, age) ~ 1' --family poisson", "are binomial, not poisson"),
        ("'pressure ~ age + years + I(age - years)'", "exactly collinear with age and years"),
        ("'pressure ~ I(0 * age + 3)'", "is 3 in every row"),
        ("'I(2 * age) ~ age'", "exactly, so sigma would be 0"),
        ("'pressure ~ (1|clinic) + (age|clinic)'", "in two terms"),
        ("'pressure ~ age' --prior 'agee=normal(0,1)'", "Did you mean age?"),
        ("'pressure ~ age' --prior 'sigma=uniform(-2,-1)'", "allows no value"),
        ("'pressure ~ (age|clinic)' --prior 'cor=normal(0,1)'", "lkj(2)"),
        ("'test ~ age' --misclassified test", "there is no default"),
        ("'cbind(visits, age) ~ smoker' --misclassified smoker", "a row for each person"),
        ("'test ~ age' --sensitivity 0.8", "cannot determine specificity[test]"),
        ("'test ~ age' --sensitivity 0.2 --specificity 0.1", "no better than chance"),
        ("'test ~ age' --sensitivity 1 --specificity 1 --truth biopsy", "impossible"),
        ("'test ~ age' --misclassified says_smokes", "must use exactly one"),
        ("'test ~ age' --truth biopsy --prior 'sensitivity[x]=0.9'", "has no sensitivity[x]"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_written(command, words, message):
    done = command(f"regress {words} {CLINICS}")
    assert (done.status, list(Path().iterdir())) == (2, [])
    assert message in done.err


def test_a_category_sorted_by_default_is_not_taken_for_an_order():
    frame = FRAME.assign(pain=pd.Categorical(FRAME.pain.replace({"severe": "Severe"})))
    with pytest.raises(lw.ModelError, match="Nothing says how"):
        findings("pain ~ age", frame, family="ordinal")
