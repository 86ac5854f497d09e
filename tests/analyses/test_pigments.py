import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pigment_data import RATIOS, as_table, simulate
from scipy.optimize import minimize
from shared_data import shared

import lacewing as lw
from lacewing.analyses.pigments.least_squares import Alternation
from lacewing.analyses.pigments.mixture import Mixture
from lacewing.analyses.pigments.ratios import Ratios
from lacewing.errors import ModelError

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = {"method": "least-squares", "seed": 1}
SAMPLES = simulate(np.random.default_rng(1), 8, np.ones(6))[0]


def real(name):
    return shared(f"data/pigments/{name}.csv")


def rmse(found):
    return np.sqrt(np.square(found["residuals"]["scaled_residual"]).mean())


def test_the_figures_that_phytoclass_prints():
    ratios = real("phytoclass_fitted_ratios")
    found = lw.pigments(
        real("samples"), ratios=ratios, ratio_error=0, weights="phytoclass", **QUICK
    )
    assert rmse(found) == pytest.approx(0.02887119, abs=5e-9)
    first = found["residuals"].query("pigment == 'Tchla'").iloc[0]
    assert first["scaled_residual"] == pytest.approx(0.1642835, abs=5e-8)
    chlorophyll = found["shares"].groupby("sample", sort=False)["chlorophyll"].sum()
    np.testing.assert_allclose(chlorophyll, pd.read_csv(real("samples"))["Tchla"])


def test_ratios_fitted_within_ranges():
    prior = {"ratios": real("phytoclass_fitted_ratios"), "bounds": real("ratio_bounds")}
    found = lw.pigments(real("samples"), starts=3, **prior, **QUICK)
    assert list(found["starts"]["objective"]) == pytest.approx([340.443] * 3, abs=5e-4)
    assert rmse(found) == pytest.approx(0.02494, abs=5e-6)
    shares = [0.2305, 0.0394, 0.5247, 0.0015, 0.1470, 0.0385, 0.0184]
    assert list(found["taxa"]["mean_share"]) == pytest.approx(shares, abs=3e-4)


def test_a_taxon_whose_marker_is_absent_gets_almost_no_share():
    prior = {"ratios": real("phytoclass_fitted_ratios"), "bounds": real("ratio_bounds")}
    found = lw.pigments(real("samples"), seed=1, progress=False, **prior)
    assert found.trusted and not found.fit.posterior.stats["diverging"].any()
    assert found["taxa"].set_index("taxon").loc["Dinoflagellates-1", "mean_share_upper"] < 0.01
    assert (found["shares"].query("taxon == 'Dinoflagellates-1'")["share_lower"] == 0).mean() > 0.5
    diatoms = found["taxa"].set_index("taxon").loc["Diatoms-2"]
    assert diatoms["mean_share_lower"] < diatoms["least_squares"] < diatoms["mean_share_upper"]


def test_the_example_of_bce():
    ratios = pd.read_csv(real("bce_ratios"))
    sds = ratios.assign(**dict.fromkeys(ratios.columns[1:], 1))
    options = {"ratios": ratios, "sds": sds, "per_biomass": True, "weights": "equal"}
    found = lw.pigments(real("bce_samples"), **options, **QUICK)
    assert found["starts"]["objective"][0] == pytest.approx(0.593460, abs=5e-7)
    assert list(found["shares"]["share"][:5]) == pytest.approx([0, 0, 0, 0.7826, 0.2174], abs=5e-5)


def test_the_objective_falls_to_the_minimum_that_another_optimiser_finds():
    mean = RATIOS.to_numpy()
    sd = 0.3 * mean * (mean != 1)
    prior = Ratios(list(RATIOS.index), list(RATIOS), mean, sd)
    mixture = Mixture(list("abc"), SAMPLES.to_numpy()[:3], prior, "relative")
    path = [each.objective for each in itertools.islice(Alternation(mixture).descent(mean), 60)]
    assert (np.diff(path) <= 0).all()
    scaled, weights = mixture.scaled, mixture.weights

    def objective(x):
        ratios = mean.copy()
        ratios[sd > 0] = x[18:]
        misfit = (scaled - x[:18].reshape(3, 6) @ ratios) * weights
        return np.square(misfit).sum() + np.square((x[18:] - mean[sd > 0]) / sd[sd > 0]).sum()

    start = np.r_[np.full(18, 0.1), mean[sd > 0]]
    best = minimize(objective, start, method="SLSQP", bounds=[(0, None)] * len(start), tol=1e-12)
    assert path[-1] == pytest.approx(best.fun, rel=1e-5)


@pytest.mark.parametrize("community", ["learned", "even"])
def test_the_posterior_is_that_of_the_plain_model(community):
    """Against importance sampling from the prior, which has no change of variables."""
    stated = np.array([[0.6, 0.1, 1], [0.2, 0.5, 1], [0, 0.9, 1]])
    measured, pigments = np.array([[0.5, 0.2, 1], [0.3, 0.3, 1]]), ["a", "b", "Tchla"]
    found = lw.pigments(
        pd.DataFrame(measured, columns=pigments),
        ratios=as_table(pd.DataFrame(stated, list("xyz"), pigments)),
        prior={"tau": "uniform(2, 4)", "total": "gamma(12, 20)"},
        community=community,
        seed=1,
        draws=2000,
        progress=False,
    )
    random, n = np.random.default_rng(1), 400_000
    ratios = random.normal(stated, stated * [0.3, 0.3, 0], (n, 3, 3))
    shapes = random.lognormal(0, 1, (n, 1, 3)) if community == "learned" else np.ones((n, 1, 3))
    shares = random.gamma(shapes.clip(min=0.25), 1 / shapes, (n, 2, 3))
    shares *= random.dirichlet(np.ones(3), (n, 1)) if community == "learned" else 1
    shares /= shares.sum(axis=2, keepdims=True)
    scaled = measured / measured.sum(axis=1, keepdims=True)
    sd = random.uniform(2, 4, (n, 1, 1)) * (0.1 * scaled.mean(axis=0) + 0.001)
    errors = (scaled - random.gamma(12, 1 / 20, (n, 2, 1)) * shares @ ratios) / sd
    weights = np.exp((-(errors**2) / 2 - np.log(sd)).sum(axis=(1, 2))) * (ratios >= 0).all((1, 2))
    weights *= (shapes > 0.25).all((1, 2))
    expected = np.average(shares, axis=0, weights=weights).ravel()
    np.testing.assert_allclose(found["shares"]["share"], expected, atol=0.012)
    expected = np.average(ratios[:, :, :2], axis=0, weights=weights)[stated[:, :2] > 0]
    np.testing.assert_allclose(found["ratios"]["ratio"], expected, atol=0.012)


def test_the_command(command):
    line = f"pigments {EXAMPLES}/pigments.csv --ratios {EXAMPLES}/pigment_ratios.csv"
    shown = command(f"{line} --show-model --prior 'tau=exponential(1)'")
    assert "tau ~ exponential(1);" in shown.out
    outcome = command(f"{line} --seed 1 --out out")
    assert outcome.status == 0 and "told apart" not in outcome.out
    shares = pd.read_csv("out/shares.csv")
    np.testing.assert_allclose(shares.groupby("sample")["share"].sum(), 1, atol=3e-6)  # 6 digits
    assert "Telling taxa apart" in Path("out/report.html").read_text("utf-8")


def test_taxa_that_cannot_be_told_apart():
    ratios = RATIOS.copy()
    ratios.loc["Twins"] = 1.02 * ratios.loc["Diatoms"]
    ratios.loc["Twins", "Tchla"] = 1
    found = lw.pigments(SAMPLES, ratios=as_table(ratios), starts=1, **QUICK)
    assert found.cautioned and found.findings[0].startswith("Diatoms and Twins cannot be told")
    ratios.loc["Twins"] = ratios.loc[["Dinoflagellates", "Cyanobacteria"]].mean()
    found = lw.pigments(SAMPLES, ratios=as_table(ratios), ratio_error=0, **QUICK)
    assert found.findings[0].startswith("Dinoflagellates, Cyanobacteria and Twins cannot be told")


def test_exact_mixtures_come_back_whatever_the_scale_of_the_ratios():
    shares = np.random.default_rng(1).dirichlet(np.ones(6), 5)
    samples = pd.DataFrame(shares @ RATIOS.to_numpy(), columns=RATIOS.columns.str.upper())
    ratios = RATIOS.div(RATIOS.sum(axis=1), axis=0).replace(0, np.nan).assign(source="cultures")
    found = lw.pigments(samples, ratios=as_table(ratios), **QUICK)
    assert found.trusted
    np.testing.assert_allclose(found["shares"]["share"], shares.ravel(), atol=1e-6)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (SAMPLES.drop(columns="Per"), {}, "no column for Per(.|\n)*--omit Per"),
        (SAMPLES.assign(Per=-1), {}, "column Per: .* cannot be negative"),
        (SAMPLES.assign(Tchla=0), {}, "row 1, column Tchla: Tchla is 0"),
        (SAMPLES, {"ratios": None}, "give each taxon's pigment ratios"),
        (SAMPLES, {"ratios": as_table(np.sign(RATIOS))}, "only which taxa hold which"),
        (SAMPLES, {"ratios": as_table(RATIOS.iloc[[0, 1, 0]])}, "Diatoms is listed twice"),
        (SAMPLES, {"ratios": as_table(RATIOS.replace(0.65, np.nan))}, "Fuco is missing"),
        (SAMPLES, {"taxa": "Diatom,Haptophytes"}, "Did you mean Diatoms"),
        (SAMPLES, {"omit": "tchla"}, "Tchla is needed"),
        (SAMPLES, {"sds": as_table(RATIOS[1:])}, "no entry for Fuco in Diatoms"),
        (SAMPLES, {"bounds": {"taxon": ["a"], "pigment": ["b"], "min": [2], "max": [1]}}, "above"),
        (SAMPLES, {"prior": "total=uniform(0,1)"}, "any positive value"),
        (SAMPLES, {"show_model": True, **QUICK}, "for --method bayesian only"),
    ],
)
def test_mistakes(samples, options, message):
    with pytest.raises(ModelError, match=message):
        lw.pigments(samples, **{"ratios": as_table(RATIOS), **options})
