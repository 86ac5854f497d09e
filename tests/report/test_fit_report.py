import numpy as np
import pytest
from scipy import stats

import lacewing as lw
from lacewing.report.document import Grid, Plot
from lacewing.report.fit_report import sampling_sections

MEAN = "model { m ~ dnorm(0, %s)\n for (i in 1:N) { y[i] ~ dnorm(m, 1) }\n %s }"


def blocks(report, title, kind):
    (section,) = [section for section in report.sections if section.title == title]
    return [block for block in section.blocks if isinstance(block, kind)]


def test_the_hospitals_report_has_every_part_and_the_right_mid_p_values(hospitals):
    report = hospitals.report()
    assert report.trusted and report.verdict[0].startswith("The sampling converged")
    table = blocks(report, "Fit to the data", Grid)[0].frame
    assert float(table["mid p"][0]) == pytest.approx(0.228, abs=0.015)
    assert float(table["mid p, new unit"][0]) == pytest.approx(0.024, abs=0.006)
    page = report.html()
    parts = [
        "Verdict<",
        "Box plots",
        "Traces",
        "Rank plots",
        "Pairs",
        "predictive medians",
        "predictive distribution",
        "Prior against posterior",
        "dbin(theta[h]",
        "No-U-Turn",
    ]
    places = [page.index(part) for part in parts]
    assert places == sorted(places) and len(page) < 1_500_000


def test_an_unconverged_fit_is_marked_from_the_first_line(funnel):
    report = funnel.report()
    assert not report.trusted and report.verdict[0].startswith("Not converged")
    assert any("diverged" in paragraph for paragraph in report.verdict)
    assert "Crosses mark" in blocks(report, "Convergence", Plot)[-1].caption
    assert "no observations" in blocks(report, "Fit to the data", str)[0]
    assert "not to be trusted" in funnel._repr_html_()
    assert sampling_sections(funnel)[0].blocks[0].startswith("Not converged")


def test_an_outlier_and_a_conflicting_prior_reach_the_verdict(sample):
    y = np.append(4 + stats.norm.ppf(np.linspace(0.1, 0.9, 39)), 10)
    verdict = sample(MEAN % (4, ""), {"y": y, "N": 40}).report().verdict
    assert verdict[1].endswith("deserve a look: y[40].")
    assert "notable say in m" in verdict[2]


def test_data_from_the_model_raise_no_alarm_and_wider_data_do(sample):
    y = np.random.default_rng(1).normal(size=2000)
    suited, wide = (sample(MEAN % (0.01, ""), {"y": k * y, "N": 2000}).report() for k in (1, 1.3))
    assert suited.verdict[1].endswith("no more than chance allows.") and len(suited.verdict) == 2
    assert "may not suit the data" in wide.verdict[1]
    intervals, densities = blocks(wide, "Fit to the data", Plot)
    assert "1,000 of the 2,000" in intervals.caption
    assert densities.draw().axes[0].get_title("left") == f"y[{np.abs(y).argmax() + 1}]"


def test_prior_and_posterior_curves_are_the_exact_ones(sample):
    fit = sample("model { p ~ dbeta(4, 6)\n y ~ dbin(p, 20) }", {"y": 12})
    prior, posterior = lw.plots.prior_posterior(fit).axes[0].lines
    for line, family in ((prior, stats.beta(4, 6)), (posterior, stats.beta(16, 14))):
        x, height = line.get_data()
        assert np.abs(height - family.pdf(x)).max() < 0.12 * family.pdf(x).max()


def test_an_improper_prior_leaves_out_only_its_own_unknown(sample):
    program = """data { vector[3] y; } parameters { real m; real<lower=0> s; }
    model { s ~ exponential(1); y ~ normal(m, s); }"""
    fit = sample(program, {"y": [1, 2, 3]}, draws=200)
    assert blocks(fit.report(), "Priors", Plot)[0].caption.endswith("drawn from: m.")
    with pytest.raises(lw.ModelError, match="improper"):
        lw.plots.prior_posterior(fit, "m")


def test_the_cells_of_a_multinomial_are_predicted_one_by_one(sample):
    program = "model { p ~ ddirch(a)\n y ~ dmulti(p, 100) }"
    fit = sample(program, {"y": [10, 30, 60], "a": [1, 1, 1]})
    (axes,) = lw.plots.observed_predicted(fit).axes
    predicted, observed = axes.lines[0].get_data()
    assert observed.tolist() == [10, 30, 60]
    assert predicted == pytest.approx(
        stats.betabinom(100, [11, 31, 61], [92, 72, 42]).median(), abs=1
    )


def test_a_long_array_is_cut_short_and_the_report_says_so(sample):
    program = "model { for (i in 1:1200) { b[i] ~ dnorm(z, 1) }\n z ~ dnorm(0, 1) }"
    report = sample(program, draws=100, monitor="b,z").report()
    (summary,) = blocks(report, "Summary", Grid)
    assert summary.frame["name"][0] == "z" and "400 of 1,201 rows" in summary.caption
    assert "1,193 of the 1,201" in blocks(report, "Convergence", Plot)[0].caption


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("nodes", "options"),
    [
        ("", {"draws": 1, "chains": 1}),
        ("k <- 3", {"monitor": "k"}),
        ("h <- exp(200 * m)\n for (j in 1:2) { a[j] <- log(m - j)\n b[j] <- 1 / step(m - j) }", {}),
    ],
)
def test_awkward_draws_still_give_a_report(sample, nodes, options):
    fit = sample(MEAN % (1, nodes), {"y": [1, 2, 3], "N": 3}, **{"draws": 100, **options})
    assert "predictive distribution" in fit.report().html()
