from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from accuracy_data import assert_same_posterior

import lacewing as lw

CELLS = ("exposed_cases", "unexposed_cases", "exposed_noncases", "unexposed_noncases")
COUNTS = np.array([45, 94, 257, 945])
CONFOUNDER = {"confounder_exposed": 0.5, "confounder_unexposed": 0.2, "confounder_ratio": 3}


def bias(counts, **options):
    result = lw.bias(**dict(zip(CELLS, counts, strict=True)), **options, seed=1, progress=False)
    assert result.fit.converged
    assert result.fit.divergences == 0
    return result


@pytest.mark.parametrize(
    ("measure", "ratio", "variance"),
    [
        ("odds", 45 * 945 / (94 * 257), 1 / 45 + 1 / 94 + 1 / 257 + 1 / 945),
        ("risk", 45 / 302 / (94 / 1039), 1 / 45 - 1 / 302 + 1 / 94 - 1 / 1039),
    ],
)
def test_no_bias_gives_the_conventional_answer(measure, ratio, variance):
    found = bias(COUNTS, measure=measure).summary().loc[f"{measure}_ratio"]
    expected = ratio * np.exp(np.array([-1.96, 0, 1.96]) * np.sqrt(variance))
    assert found[["q2.5", "q50", "q97.5"]].tolist() == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("measure", ["odds", "risk"])
@pytest.mark.parametrize("misclassified", ["exposure", "outcome"])
def test_fixed_values_undo_every_bias_of_a_huge_study(measure, misclassified):
    """The population is built forwards, with a ratio of 2 in both strata of the confounder."""
    confounder = np.array([[0.5, 0.8], [0.5, 0.2]])  # (without or with it, exposed or not)
    effect = 0.05 * np.outer([1, 3], [2, 1])
    healthy = confounder * (1 if measure == "odds" else 1 - effect)
    cells = 1e11 * np.array([(confounder * effect).sum(axis=0), healthy.sum(axis=0)])
    selection = np.array([[0.9, 0.7], [0.3, 0.4]])
    groups = cells * selection if misclassified == "exposure" else (cells * selection).T
    positive = groups[:, 0] * [0.9, 0.75] + groups[:, 1] * [0.04, 0.02]
    seen = np.column_stack([positive, groups.sum(axis=1) - positive])
    result = bias(
        np.round(seen if misclassified == "exposure" else seen.T).ravel(),
        measure=measure,
        misclassified=misclassified,
        sensitivity=0.9,
        comparison_sensitivity=0.75,
        specificity=0.96,
        comparison_specificity=0.98,
        **{f"selection_{cell}": s for cell, s in zip(CELLS, selection.ravel(), strict=True)},
        **CONFOUNDER,
    )
    assert np.median(result.fit[f"{measure}_ratio"]) == pytest.approx(2, rel=1e-5)
    steps = result["sources"].set_index("adjustment")
    assert steps.loc["plus confounding", "closed_form"] == pytest.approx(2, rel=1e-8)
    alone = steps.loc["confounding alone", "closed_form"] / steps["closed_form"].iloc[0]
    assert alone == pytest.approx(1.4 / 2)


def test_priors_agree_with_importance_sampling_where_the_data_contradict_part_of_them():
    random, size = np.random.default_rng(1), 1_000_000
    se, sp = random.beta(16, 4, size), random.beta(30, 3, size)
    angles = random.uniform(np.arcsin(np.sqrt(1 - sp)), np.arcsin(np.sqrt(se)), (2, size))
    seen = np.sin(angles) ** 2  # Jeffreys's prior is flat in the angle
    likelihood = (seen.T ** [12, 6] * (1 - seen.T) ** [28, 54]).prod(axis=1)
    odds = (seen - (1 - sp)) / (se - seen)
    result = bias([12, 28, 6, 54], sensitivity="beta(16, 4)", specificity="beta(30, 3)")
    weights = likelihood / likelihood.sum()
    assert_same_posterior(result.fit["log_odds_ratio"], np.log(odds[0] / odds[1]), weights)
    assert_same_posterior(result.fit["specificity"], sp, weights)
    assert "rules out" in result.findings[-1]


def test_a_huge_table_leaves_the_uncertainty_of_the_priors():
    random, size = np.random.default_rng(1), 200_000
    se, sp, (q1, q0) = random.beta(40, 10, size), random.beta(40, 4, size), (45 / 139, 257 / 1202)
    possible = (1 - sp < q0) & (se > q1)
    se, sp = se[possible], sp[possible]
    ratio = (q1 - 1 + sp) / (se - q1) * (se - q0) / (q0 - 1 + sp)
    weights = (np.arcsin(np.sqrt(se)) - np.arcsin(np.sqrt(1 - sp))) ** -2
    result = bias(COUNTS * 10**8, sensitivity="beta(40, 10)", specificity="beta(40, 4)")
    levels = [0.1, 0.5, 0.9]
    expected = np.quantile(ratio, levels, weights=weights, method="inverted_cdf")
    assert np.quantile(result.fit["odds_ratio"], levels) == pytest.approx(expected, rel=0.02)


def test_each_source_adds_its_own_variance():
    result = bias(COUNTS, selection_ratio="0.5 to 2", **CONFOUNDER)
    steps = result["sources"].set_index("adjustment")
    chance, selection = np.sqrt((1 / COUNTS).sum()), np.log(2) / 1.96
    widening = np.hypot(chance, selection) / chance
    assert steps.loc["plus selection", "widens_by"] == pytest.approx(widening, rel=0.03)
    assert steps.loc["plus confounding", ["moves_by", "widens_by"]].tolist() == pytest.approx(
        [0.7, 1]
    )


def test_no_stratum_of_the_confounder_has_a_risk_above_one():
    result = bias(
        [600, 400, 400, 600], measure="risk", **CONFOUNDER | {"confounder_ratio": "2 to 9"}
    )
    highest = result.fit["risk"].max(axis=-1) * result.fit["confounder_ratio"]
    assert 0.99 < highest.max() <= 1


def test_priors_that_the_table_nearly_rules_out_are_doubted():
    with pytest.warns(lw.ConvergenceWarning, match="Reconsider the priors"):
        result = bias(COUNTS * 1000, sensitivity=0.9, specificity="0.6 to 0.78")
    assert result.fit["specificity"].min() > 0.78


def test_a_file_gives_the_typed_table(command):
    Path("cells.csv").write_text(
        "smoker,group,n\nno,control,945\nyes,Case,45\nyes,control,257\nno,Case,94\n"
    )
    line = "bias cells.csv --exposure smoker --outcome group --sensitivity 0.8 --specificity 0.95"
    assert command(f"{line} --seed 1 --out fit").status == 0
    assert pd.read_csv("fit/cells.csv")["recorded"].tolist() == COUNTS.tolist()
    a, c = (45 - 139 * 0.05) / 0.75, (257 - 1202 * 0.05) / 0.75
    median = pd.read_csv("fit/summary.csv", index_col="name").loc["odds_ratio", "q50"]
    assert median == pytest.approx(a * (1202 - c) / (c * (139 - a)), rel=0.015)
    assert "What each source adds" in Path("fit/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitivity": 0.9, "specificity": 0.78}, "exposed non-cases would be negative"),
        ({"sensitivity": "0.1 to 0.15", "specificity": 1}, "unexposed .* would be negative"),
        ({"sensitivity": 0.4, "specificity": 0.6}, "no better than chance"),
        ({"sensitivity": 0.9}, "--specificity: this is needed with --sensitivity"),
        ({"comparison_sensitivity": 0.9}, "--sensitivity: this is needed"),
        ({"selection_exposed_cases": 0.5}, "--selection-unexposed-cases"),
        ({"selection_ratio": 2, "measure": "risk"}, "only an odds ratio"),
        (CONFOUNDER | {"confounder_ratio": "4 to 2"}, "not a ratio"),
        (
            {"measure": "rr", "confounder_exposed": 0.01, "confounder_unexposed": 0.01}
            | {"confounder_ratio": 50},
            "risk above 1",
        ),
        ({"exposed_cases": None}, "--exposed-cases: this is needed"),
        ({"exposed_cases": 0, "unexposed_cases": 0}, "no cases"),
        ({"exposed_cases": 1e13}, "at most"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.bias(**dict(zip(CELLS, COUNTS, strict=True)) | options)


@pytest.mark.parametrize(("heading", "rows"), [("n", [*range(4)] * 2), ("people", [0, 1, 2])])
def test_cells_are_never_taken_for_people(heading, rows):
    """Cells by stratum, and cells of which an empty one was left out."""
    cells = pd.DataFrame({"exposure": [1, 0, 1, 0], "outcome": [1, 1, 0, 0], heading: COUNTS})
    with pytest.raises(lw.ModelError, match=f"add --count {heading}"):
        lw.bias(cells.iloc[rows])


@pytest.mark.parametrize(
    "text",
    [
        ",exposed,unexposed\ncases,45,94\ncontrols,257,945\n",
        "group,Non-cases,Cases,Total\nUnexposed,945,94,1039\nExposed,257,45,302\n",
        "smoker,cases,controls\nno,94,945\nyes,45,257\n",
        "exposed,unexposed,group,remarks\n45,94,cases,\n257,945,controls,from 1998\n",
        "outcome,no,yes\nno,945,257\nyes,94,45\n",
    ],
)
def test_a_grid_is_read_either_way_round(tmp_path, text):
    (path := tmp_path / "grid.csv").write_text(text)
    data = lw.bias(path, show_model=True).specification.data
    assert [*data["positive"], *data["negative"]] == [45, 257, 94, 945]


def test_a_grid_that_does_not_say_which_way_it_lies_is_refused():
    with pytest.raises(lw.ModelError, match="no column outcome"):
        lw.bias({"x": ["yes", "no"], "yes": [45, 94], "no": [257, 945]})
