import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from shared_data import shared

import lacewing as lw
from lacewing.analyses.classify import parts
from lacewing.analyses.classify.classes import compare_covariances
from lacewing.analyses.classify.scoring import score_tables

methods = pytest.importorskip("lacewing.analyses.classify.methods")

ROOT = Path(__file__).parents[2]
METHODS = ["lda", "qda", "knn", "svm", "forest"]


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr(methods, "TREES", 10)
    monkeypatch.setattr(methods, "TRIAL_TREES", 3)


def cases(size=100, seed=1, gap=1.5):
    random = np.random.default_rng(seed)
    y = np.arange(size) % 2
    x = random.normal(size=(size, 2)) + gap * y[:, None]
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "sick": np.where(y, "yes", "no")})


def quick(table, **options):
    return lw.classify(table, **{"label": "sick", "tune": False, "seed": 1} | options)


def predictors(result):
    return list(result["classes"]["predictor"].unique())


@pytest.mark.parametrize(
    ("name", "label", "errors", "forest", "only", "p_qda", "better"),
    [
        ("ripley", "group", [108, 102, 94, 95], 107, [4, 10], 0.941, "tie"),
        ("pima", "type", [67, 78, 76, 77], 79, [21, 10], 0.025, "lda"),
    ],
)
def test_untuned_errors_on_ripleys_data(name, label, errors, forest, only, p_qda, better):
    train, test = (shared(f"data/two_class/{name}_{part}.csv") for part in ("train", "test"))
    result = quick(train, test=test, label=label)
    assert list(result["scores"]["errors"][:4]) == errors
    assert result["scores"]["errors"][4] == pytest.approx(forest, abs=5)  # it varies with the seed
    pair = result["pairs"].iloc[0]
    assert [pair["only_first_right"], pair["only_second_right"], pair["better"]] == [*only, better]
    assert 1 - pair["p_first_better"] == pytest.approx(p_qda, abs=5e-4)


def test_the_documented_command(command):
    line = re.search(r"lacewing (classify .*)", (ROOT / "docs/classify.md").read_text("utf-8"))[1]
    status, out, err = command(line.replace("examples/", f"{ROOT}/examples/"))
    assert status == 0 and "germinated = yes as positive" in out and "Left out seed_id" in err
    scores = pd.read_csv("seeds/scores.csv")
    assert ",".join(scores) == "method,errors,accuracy,sensitivity,specificity,auc"
    assert list(scores["method"]) == METHODS
    assert scores["errors"][0] > scores["errors"][1:].max()  # the true boundary is an ellipse
    tried = pd.read_csv("seeds/tuning.csv")["method"].value_counts()
    assert list(tried[METHODS]) == [1, 1, 26, 20, 6]
    assert Path("seeds/report.html").read_text("utf-8").count("<svg") >= 4

    calls = pd.read_csv("seeds/predictions.csv")
    actual = pd.read_csv(ROOT / "examples/seeds.csv")["germinated"]
    assert list(calls["actual"]) == list(actual[calls["row"] - 1]) and len(calls) == 60
    assert (calls["actual"] == "yes").mean() == pytest.approx((actual == "yes").mean(), abs=1 / 60)
    found = (calls["svm"] == "yes")[calls["actual"] == "yes"]
    row = pd.read_csv("seeds/intervals.csv").iloc[3]
    assert row["sensitivity"] == pytest.approx(found.mean())
    ends = stats.beta(1 + found.sum(), 1 + (~found).sum()).interval(0.95)
    assert (row["sensitivity_q2.5"], row["sensitivity_q97.5"]) == pytest.approx(ends)


def test_the_test_part_changes_no_choice(few_trees):
    test = cases(seed=2)
    spoilt = test.assign(sick=test["sick"][::-1].to_numpy())
    spoilt.loc[50:, ["a", "b"]] = [1e4, np.nan]
    first, second = (quick(cases(), test=each, tune=True) for each in (test, spoilt))
    assert first["tuning"].equals(second["tuning"]) and first["methods"].equals(second["methods"])
    assert first["predictions"][METHODS][:50].equals(second["predictions"][METHODS][:50])
    assert second.cautioned and "commoner class" in second.findings[-1]


def test_units_do_not_matter(few_trees):
    table = cases()
    scores = quick(table.assign(a=1e6 * table["a"], b=1e-6 * table["b"]))["scores"]
    pd.testing.assert_frame_equal(scores, quick(table)["scores"])


def test_the_positive_class_can_be_chosen(few_trees):
    usual, other = (quick(cases(), test=cases(seed=2), positive=p)["scores"] for p in (None, "NO"))
    assert list(usual["sensitivity"][:3]) == list(other["specificity"][:3])
    assert list(usual["auc"][:3]) == pytest.approx(list(other["auc"][:3]))
    assert usual["auc"].min() > 0.8


@pytest.mark.parametrize(
    ("negative", "positive"),
    [("control", "case"), ("-", "+"), (2, 10), ("F", "M"), ("no cancer", "cancer")],
)
def test_the_default_positive_class(few_trees, negative, positive):
    table = cases()
    result = quick(table.assign(sick=table["sick"].map({"no": negative, "yes": positive})))
    assert f"sick = {positive} as positive" in result.findings[1]


def test_columns_that_would_leak_are_left_out(few_trees):
    table = cases().sort_values("sick", kind="stable")
    table = table.assign(
        line=range(100),
        PatientID=np.arange(100) ** 2,
        name=[f"n{k}" for k in range(100)],
        code=np.where(table["sick"] == "yes", 1, 2),
        constant=3,
        salary=np.arange(100) * 913,  # sorted by it, but a measurement
    )
    result = quick(table)
    assert predictors(result) == ["a", "b", "salary"]
    assert len([note for note in result.notes if note.startswith("Left out")]) == 5
    assert result.cautioned and "from salary alone" in result.findings[3]
    assert not quick(table, ignore="salary").cautioned
    assert list(quick(table, predictors="code")["scores"]["errors"]) == [0] * 5


@pytest.mark.parametrize("by_id", [False, True])
def test_repeats_stay_on_one_side(few_trees, by_id):
    table = pd.concat([cases(gap=0)] * 4)
    if by_id:
        table = table.assign(patient=table.index, a=table["a"] + np.arange(400) * 1e-7)
    result = quick(table)
    assert set((result["predictions"]["row"] % 100).value_counts()) == {4}
    assert result["scores"]["accuracy"].max() < 0.8 and result["methods"]["cv_error"].min() > 0.3


def test_intervals_allow_for_groups():
    y, lean = np.arange(60) % 2 == 0, np.random.default_rng(1).normal(size=(2, 60))
    once = score_tables(y, np.arange(60), dict(zip("ab", lean, strict=True)))
    leans = dict(zip("ab", np.tile(lean, 5), strict=True))
    copied = score_tables(np.tile(y, 5), np.tile(np.arange(60), 5), leans)
    right = np.sum((lean[0] > 0) == y)
    wanted = stats.beta.ppf(0.025, 1 + right, 61 - right)
    assert once["intervals"]["accuracy_q2.5"][0] == pytest.approx(wanted)
    pd.testing.assert_frame_equal(copied["intervals"], once["intervals"])
    assert copied["pairs"]["p_first_better"][0] == pytest.approx(once["pairs"]["p_first_better"][0])


def test_rows_that_agree_by_chance_are_not_copies(few_trees):
    table = cases(400).round()
    assert quick(table).notes == [] and quick(table, test=cases(seed=2).round()).trusted
    random = np.random.default_rng(1)
    signs = random.random((400, 12)) < np.where(table["sick"] == "yes", 0.95, 0.02)[:, None]
    symptoms = pd.DataFrame(1 * signs).add_prefix("s").assign(sick=table["sick"])
    assert quick(symptoms[:200], test=symptoms[200:]).trusted


def test_a_few_groups_fill_every_fold():
    y, groups = np.arange(60) % 2 == 0, np.arange(60) // 10
    for seen, held in parts.folds(y, groups, seed=1):
        assert set(y[held]) == {True, False} and not set(groups[seen]) & set(groups[held])


def test_testing_on_the_training_rows_is_not_trusted(few_trees):
    with pytest.warns(lw.ConvergenceWarning, match="100 of the 100 test rows copy"):
        assert not quick(cases(), test=cases()).trusted


def test_text_and_gaps(few_trees):
    table = cases(gap=0).assign(deck=np.tile(["1st", "2nd", "3rd", "2ND"], 25))
    table.loc[[3, 4], "a"], table.loc[5, "sick"], table.loc[7, "sick"] = np.nan, None, "YES"
    test = cases(20, seed=2).assign(deck=["1st", "2nd"] * 9 + ["3rd", "4th"])
    result = quick(table, test=test[["sick", "deck", "b", "a"]])
    assert predictors(result) == ["a", "b", "deck = 2nd", "deck = 3rd"]
    assert result["scores"]["errors"][:2].max() <= 1
    notes = " ".join(result.notes)
    assert "no sick (1)" in notes and "a (2) and deck (1)" in notes and "For qda" in notes
    assert "Box" in result.report().html()


def test_a_table_sorted_by_label_does_not_sway_equally_near_neighbours(few_trees):
    sign = ["u"] * 160 + ["v"] * 40 + ["u"] * 40 + ["v"] * 160
    table = pd.DataFrame({"sign": sign, "sick": ["no"] * 200 + ["yes"] * 200})
    assert list(quick(table, test=table)["scores"]["errors"]) == [80] * 5


def test_more_predictors_than_rows(few_trees):
    x = np.random.default_rng(1).normal(size=(40, 60)) + 2 * (np.arange(40) % 2)[:, None]
    table = pd.DataFrame(x).add_prefix("g").assign(sick=np.arange(40) % 2)
    assert quick(table)["scores"]["errors"][1:].max() == 0


def test_a_large_table_is_tuned_on_a_sample(few_trees, monkeypatch):
    monkeypatch.setattr(methods, "MOST_TUNING_ROWS", 100)
    result = quick(cases(800, gap=3), tune=True)
    assert "sample of 100" in result.notes[0] and result["scores"]["accuracy"].min() > 0.94
    assert (640 * result["methods"]["cv_error"]).round(9).map(float.is_integer).all()


def test_the_covariance_test_holds_its_level_and_has_power():
    random, y = np.random.default_rng(1), np.arange(60) < 20

    def chance(scale):
        x = random.normal(size=(60, 3)) * np.where(y, scale, 1)[:, None]
        sentence = compare_covariances(parts.Part(x, y, y, y), [0, 1, 2])
        return float(re.search(r"p = ([^)]+)", sentence)[1])

    assert stats.kstest([chance(1) for _ in range(400)], "uniform").pvalue > 0.01
    assert chance(3) < 1e-4


@pytest.mark.parametrize(
    ("row", "column", "cell", "options", "message"),
    [
        (4, "sick", "maybe", "", "line 6, column sick: the label must have two values"),
        (4, "a", "?", "", 'line 6, column a: a is "?"'),
        (4, "a", "inf", "", "line 6, column a: a is infinite"),
        (slice(8, None), "sick", "no", "", "10 or more independent rows where sick is yes"),
        (0, "a", "1", "--positive ill", 'sick is no or yes, never "ill"'),
        (0, "a", "1", "--ignore a,b", "No column is left"),
        (0, "a", "1", "--predictors sick", "sick is the label"),
        (slice(None), "sick", "", "", "No row has a value of sick"),
    ],
)
def test_mistakes(command, row, column, cell, options, message):
    table = cases().astype(str)
    table.loc[row, column] = cell
    table.to_csv("t.csv", index=False)
    status, _, err = command(f"classify t.csv --label sick --out out {options}")
    assert status == 2 and message in err and not Path("out").exists()


def test_mistakes_in_the_test_table():
    for test, message in [
        (cases().drop(columns="b"), "no column b"),
        (cases().replace("yes", "Y"), '"Y" is neither no nor yes'),
        (cases().assign(sick="no"), "where sick is yes, and there are 0"),
    ]:
        with pytest.raises(lw.ModelError, match=message):
            quick(cases(), test=test)


def test_without_the_extras():
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "soundfile", "kaldi_native_fbank", "pyannote"]))
import lacewing as lw
for call in (lambda: lw.classify({"y": [1]}, label="y"), lambda: lw.speakers("a.wav", speakers=2)):
    try:
        call()
    except lw.ModelError as error:
        print(error)
"""
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "classify extra" in out and "speakers extra" in out
