from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from accuracy_data import assert_same_posterior, importance_sample, marker_study
from scipy import stats
from scipy.special import boxcox, expit, log_expit, ndtr, ndtri
from shared_data import shared

import lacewing as lw
from lacewing.analyses.roc.people import read_status
from lacewing.data import read_table

EXAMPLE = Path(__file__).parents[2] / "examples" / "markers.csv"
ASAH = {"markers": "s100b,ndka", "status": "outcome", "positive": "Poor"}
STUDY = marker_study(150, seed=1, shifts=(2.5, 1.5), tests=[(0.85, 0.9), (0.7, 0.95)])


def roc(table, **options):
    result = lw.roc(table, **options, seed=1, progress=False)
    assert (result.trusted, result.fit.divergences) == (True, 0)
    return result


def empirical(table, markers):
    ill, well = (table.loc[table["status"] == d, markers] for d in (1, 0))
    return stats.mannwhitneyu(ill, well).statistic / len(ill) / len(well)


def test_asah_binormal():
    result = roc(shared("data/asah_markers/asah.csv"), **ASAH, transform="log")
    assert result["markers"]["empirical_auc"].round(3).tolist() == [0.731, 0.612]
    assert result["markers"]["auc"].tolist() == pytest.approx([0.741, 0.605], abs=0.008)
    for name, auc in zip(("s100b", "ndka"), result["markers"]["auc"], strict=True):
        curve = result["roc"].query("marker == @name")
        area = np.trapezoid(curve["sensitivity"], curve["false_positive_rate"])
        assert area == pytest.approx(auc, abs=0.003), name


def test_asah_nonparametric():
    path = shared("data/asah_markers/asah.csv")
    result = roc(path, **ASAH, method="nonparametric", cutoff="s100b=0.22")
    assert result["markers"]["auc"].tolist() == pytest.approx([0.731, 0.612], abs=0.01)
    asked = result["cutoffs"].query("chosen_by == 'request'").iloc[0]
    assert [asked["sensitivity"], asked["specificity"]] == pytest.approx(
        [26 / 41, 58 / 72], abs=0.008
    )


@pytest.mark.parametrize("method", ["parametric", "nonparametric"])
def test_a_difference_in_auc_is_paired(method):
    table = marker_study(300, seed=2, shifts=(1, 1), correlation=0.9)
    result = roc(table, markers="m1,m2", status="status", method=method)
    ill, well = (table.loc[table["status"] == d, ["m1", "m2"]].to_numpy() for d in (1, 0))
    wins = (ill[:, None] > well) @ [1.0, -1.0]
    delong = np.sqrt(wins.mean(axis=1).var() / len(ill) + wins.mean(axis=0).var() / len(well))
    assert result.fit["auc_difference"].std() == pytest.approx(delong, rel=0.15)


def test_a_latent_marker_with_a_limit_and_a_binary_test_agrees_with_importance_sampling():
    """The marker is reversed, so that its upper limit hides the healthiest."""
    floor, test = -0.8, STUDY["t1"].to_numpy()[:, None]
    held = np.maximum(STUDY["m1"], floor).to_numpy()[:, None]
    centre, scale = held[held > floor].mean(), held.std()
    y = (held - centre) / scale

    def joint(point):
        means, sds = [point[0], point[0] + np.exp(point[1])], np.exp(point[2:4])
        normal = [stats.norm(*each) for each in zip(means, sds, strict=True)]
        density = [np.where(held > floor, each.pdf(y), each.cdf(y)) for each in normal]
        share, se, sp = expit(point[4:])
        ill = share * density[1] * np.where(test, se, 1 - se)
        return (1 - share) * density[0] * np.where(test, 1 - sp, sp), ill

    def log_density(point):
        prior = point[1] - point[0] ** 2 / 8 - np.exp(point[1]) ** 2 / 18
        prior += (log_expit(point[4:]) + log_expit(-point[4:])).sum(0) - (point[2:4] ** 2).sum(
            0
        ) / 2
        return prior + 9 * log_expit(point[6]) + np.log(sum(joint(point)) + 1e-300).sum(axis=0)

    points, weights = importance_sample(log_density, [-0.5, 0.3, -0.5, -0.3, -1, 1.5, 2], 12_000)
    options = {"lower": "m1", "upper_limit": {"m1": -floor}, "cutoff": "-1", "ess": 2_000}
    table = STUDY.assign(m1=-STUDY["m1"])
    result = roc(table, markers="m1", tests="t1", prior={"specificity": "beta(10,1)"}, **options)
    shift, healthy_sd, ill_sd = np.exp(points[1:4])
    assert_same_posterior(result.fit["auc"], ndtr(shift / np.hypot(healthy_sd, ill_sd)), weights)
    assert_same_posterior(result.fit["prevalence"], expit(points[4]), weights)
    assert_same_posterior(result.fit["sensitivity"], expit(points[5]), weights)
    well, ill = joint(points)
    chances = ill / (ill + well + 1e-300) @ weights
    assert result["people"]["p_disease"].tolist() == pytest.approx(chances, abs=0.025)
    detected = ndtr((points[0] + shift - (1 - centre) / scale) / ill_sd)
    median = np.quantile(detected, 0.5, weights=weights, method="inverted_cdf")
    assert result["cutoffs"]["sensitivity"].iloc[1] == pytest.approx(median, abs=0.01)


def test_skewed_classes_get_a_box_cox_transform_that_agrees_with_importance_sampling():
    y, status = np.exp(0.9 * STUDY["m2"].to_numpy())[:, None], STUDY["status"].to_numpy(int)
    relative, scale = y / stats.gmean(y), np.log(y).std()

    def log_density(point):
        means, sds = np.array([point[0], point[0] + point[1]]), np.exp(point[2:4])
        likelihood = stats.norm.logpdf(
            boxcox(relative, point[4]) / scale, means[status], sds[status]
        )
        jacobian = (point[4] - 1) * np.log(relative)
        return (likelihood + jacobian).sum(axis=0) - [1 / 8, 1 / 18, 0.5, 0.5, 0.5] @ point**2

    points, weights = importance_sample(log_density, [0, 1, 0, 0, 0.1], 6_000)
    result = roc({"y": y.ravel(), "status": status}, markers="y", status="status", ess=2_000)
    assert_same_posterior(result.fit["power"], points[4], weights)
    assert_same_posterior(
        result.fit["auc"], ndtr(points[1] / np.hypot(*np.exp(points[2:4]))), weights
    )


def test_skewness_does_not_pass_for_disease():
    table = marker_study(300, seed=6, shifts=(2.5, 2.5, 2.5))
    markers = ["m1", "m2", "m3"]
    result = roc(np.exp(table[markers] / 2), markers=markers)
    assert result["markers"]["auc"].tolist() == pytest.approx(empirical(table, markers), abs=0.04)
    assert result.fit["prevalence"].mean() == pytest.approx(table["status"].mean(), abs=0.03)


@pytest.mark.parametrize("least", [0, -1], ids=["zeros", "negative values"])
def test_a_skewed_marker_that_has_no_log_keeps_its_auc(least):
    table = marker_study(400, seed=7, shifts=(1.5,))
    table["m1"] = np.floor(np.exp(table["m1"])) + least
    result = roc(table, markers="m1", status="status")
    assert result["markers"]["auc"].tolist() == pytest.approx(empirical(table, ["m1"]), abs=0.025)


def test_bins_do_not_understate_the_auc_of_a_rare_disease():
    table = marker_study(40_000, seed=8, shifts=(2.5,), prevalence=0.02)
    partly = table.assign(status=table["status"].where(table.index >= 100))
    result = roc(partly, markers="m1", status="status", method="nonparametric")
    assert result["markers"]["auc"].tolist() == pytest.approx(empirical(table, ["m1"]), abs=0.004)


def test_a_grave_misfit_is_not_trusted():
    table = STUDY.assign(m1=np.exp(STUDY["m1"]))
    with pytest.warns(lw.ConvergenceWarning, match="Normal classes fit m1 poorly"):
        lw.roc(table, markers="m1", status="status", transform="none", seed=1, progress=False)


def test_partial_verification_of_a_grade_agrees_with_its_conjugate_posterior():
    well, ill, unknown = np.array([[9, 6, 4, 1], [1, 3, 8, 14], [90, 50, 20, 5]])
    counts = np.concatenate([well, ill, unknown])
    table = {"grade": [1, 2, 3, 4] * 3, "status": np.repeat([0, 1, np.nan], 4), "count": counts}
    random, size = np.random.default_rng(1), 50_000
    grades = random.dirichlet(well + ill + unknown + 0.5, size)
    diseased = grades * random.beta(ill + 0.25, well + 0.25, (size, 4))
    first, second = (p / p.sum(axis=1, keepdims=True) for p in (grades - diseased, diseased))
    auc = np.einsum("ik,kl,il->i", second, np.tri(4) - np.eye(4) / 2, first)
    fit = roc(table, markers="grade", status="status", method="nonparametric", ess=2_000).fit
    assert_same_posterior(fit["auc"], auc, np.full(size, 1 / size))
    assert_same_posterior(fit["prevalence"], diseased.sum(axis=1), np.full(size, 1 / size))


@pytest.mark.filterwarnings("ignore::lacewing.ConvergenceWarning")
@pytest.mark.parametrize("tests", [["t1"], ["t1", "t2"]])
def test_correlated_likelihood_is_the_integral_over_the_shared_effect(tests):
    table, options = STUDY[:25], {"chains": 1, "draws": 20, "seed": 1, "progress": False}
    result = lw.roc(table, markers="m1,m2", tests=tests, correlated=True, **options)
    data, r = result.specification.data, np.linspace(-8, 8, 801)
    draw = {n: result.fit[n][0, -1] for n in ("mu", "sigma", "L", "loading", "positive_rate")}
    expected = np.zeros((25, 2))
    for d, i in np.ndindex(2, 25):
        factor, b = np.append(draw["sigma"][d], 1)[:, None] * draw["L"][d], draw["loading"][d]
        normal = stats.multivariate_normal([*draw["mu"][d], 0], factor @ factor.T)
        points = np.column_stack([np.tile(data["centred"][i] * data["slope"], (len(r), 1)), r])
        probits = ndtri(draw["positive_rate"][d]) * np.hypot(1, b) + b * r[:, None]
        chances = ndtr(data["result"][i] * probits).prod(axis=1)
        expected[i, d] = np.trapezoid(normal.pdf(points) * chances, r) * 2 * np.pi
    assert np.exp(result.fit["evidence"][0, -1]) == pytest.approx(expected, rel=0.01, abs=1e-6)


def test_correlated_markers_with_gaps_and_limits_recover_the_truth():
    table = marker_study(500, seed=3, correlation=0.6)
    table["m1"] = table["m1"].where(table.index % 8 > 0)
    table["m2"] = [f"{value:.4f}" if value > 0 else "<0" for value in table["m2"]]
    fit = roc(table, markers="m1,m2", status="status").fit
    shifts, covariance = np.array([2, 1.5]), 2.69 * np.array([[1, 0.6], [0.6, 1]])
    best = ndtr(np.sqrt(shifts @ np.linalg.solve(covariance, shifts)))
    for draws, truth in [
        (fit["auc"][..., 1], ndtr(1.5 / np.sqrt(2.69))),
        (fit["correlation"][..., 0, 0, 1], 0.6),
        (fit["auc_combined"], best),
    ]:
        assert abs(draws.mean() - truth) < 3 * draws.std() < 0.15


def test_many_verified_people_give_their_own_moments():
    table = marker_study(5_000, seed=5, correlation=0.5, tests=[(0.8, 0.9)]).eval("m2 = m2 * 1e9")
    result = roc(table, markers="m1,m2", tests="t1", status="status")
    ill, well = (table.loc[table["status"] == d] for d in (1, 0))
    aucs = ndtr((ill.mean() - well.mean())[1:3] / np.hypot(ill.std(), well.std())[1:3])
    assert result["markers"]["auc"].tolist() == pytest.approx(aucs.tolist(), abs=0.001)
    means = result.summary()["mean"]
    assert means["correlation[diseased,m1,m2]"] == pytest.approx(
        ill["m1"].corr(ill["m2"]), abs=0.004
    )
    assert means["sensitivity[t1]"] == pytest.approx(ill["t1"].mean(), abs=0.002)
    assert np.count_nonzero(result.specification.data["people"]) == 16


def test_a_panel_says_nothing_of_the_prevalence():
    table = marker_study(400, seed=4, shifts=(7,), prevalence=0.5)
    hidden = (table["status"] == 0) | (table.index < 40)
    result = roc(
        table.assign(status=table["status"].mask(hidden)), markers="m1", status="status", panel=True
    )
    assert result.fit["prevalence"].mean() == pytest.approx(
        table["status"][hidden].mean(), abs=0.01
    )


def test_the_example(command):
    options = "--markers antigen,antibody --tests smear --method nonparametric"
    assert command(f"roc {EXAMPLE} {options} --seed 1 --out fit").status == 0
    summary = pd.read_csv("fit/summary.csv", index_col="name")
    assert summary.loc["auc[antigen]", "q2.5"] > 0.75
    assert {"auc_difference[antigen - antibody]", "sensitivity[smear]"} <= set(summary.index)
    assert len(pd.read_csv("fit/people.csv")) == 240
    assert "The fitted classes" in Path("fit/report.html").read_text()


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"method": "nonparametric"}, "one test .* not identified"),
        ({}, {"method": "nonparametric", "markers": "m1,m2"}, "two tests .* not identified"),
        ({}, {"method": "nonparametric", "tests": "t1,t2", "correlated": True}, "any shape"),
        (
            {"status": STUDY["status"].where(STUDY["m1"] > 0.5)},
            {"method": "nonparametric", "status": "status"},
            "outside the range in which anyone was verified",
        ),
        ({"m2": -STUDY["m2"]}, {"markers": "m1,m2", "tests": "t1,t2"}, "m2: .* opposite way"),
        ({"status": [1, None, None] * 50}, {"status": "status"}, "nobody is verified as healthy"),
        ({"status": 0}, {"status": "status"}, "measured in 0 of the diseased"),
        (
            {"status": ["a", "b", "c"] * 50},
            {"status": "status", "positive": "a"},
            "one other value",
        ),
        ({"status": ["a", "b"] * 75}, {"status": "status"}, "--positive"),
        ({}, {"transform": "log"}, "needs values above 0"),
        ({}, {"markers": "t1"}, "only 2 different"),
        ({"m1": ["<LOD", "2"] * 75}, {}, 'row 1, column m1: m1 is "<LOD"'),
        ({}, {"markers": "m1,m2", "cutoff": "1"}, "say which marker"),
        ({}, {"prior": {"sensitivity": "0.9"}}, "no sensitivity"),
        ({}, {"tests": "m1"}, "named twice"),
    ],
)
def test_mistakes(changes, options, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.roc(STUDY.assign(**changes), **{"markers": "m1"} | options)


def test_a_table_of_frequencies_is_never_taken_for_a_few_people():
    table = {"grade": [1, 2, 3, 4] * 2, "ill": np.repeat([0, 1], 4), "Freq": [9, 6, 4, 1] * 2}
    with pytest.raises(lw.ModelError, match="add --count Freq"):
        lw.roc(table, markers="grade", status="ill")


def test_an_unknown_status_is_not_health():
    table = read_table({"status": ["TB", "Unknown", "TB", "not done"]})
    np.testing.assert_array_equal(read_status(table, "status", "TB"), [1, np.nan, 1, np.nan])
